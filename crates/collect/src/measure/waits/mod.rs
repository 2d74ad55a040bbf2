//! The source of a run's waits: switch records, and looks at blocked threads through `/proc`.

mod calls;
mod descriptors;
mod edges;
mod looks;
mod memory;
mod pacing;
mod sockets;
mod stack;
mod thread;
mod waking;
mod watcher;

pub(super) use edges::Edges;
pub(super) use thread::WatcherThread;
pub(super) use waking::Waking;
pub(super) use watcher::Watcher;
