//! The source of a run's waits: switch records, and looks at blocked threads through `/proc`.

mod budget;
mod calls;
mod descriptors;
mod edges;
mod holders;
mod looks;
mod memory;
mod namespace;
mod pacing;
mod placement;
mod privileged;
mod sockets;
mod stack;
mod thread;
mod unix_peer;
mod waking;
mod watcher;

pub(super) use edges::Edges;
pub(super) use thread::WatcherThread;
pub(super) use waking::Waking;
pub(super) use watcher::Watcher;
