//! The thread that watches waits. It stays in pitot's own process, since Yama lets only an
//! ancestor look into the program.

use std::io;
use std::sync::Arc;
use std::thread::{self, JoinHandle};

use nix::sys::eventfd::{EfdFlags, EventFd};
use nix::sys::prctl;
use nix::unistd::Uid;
use pitot_result::{Diagnostic, diagnostic};

use super::edges::Edges;
use super::watcher::{Refusal, Watcher};
use crate::host;
use crate::sys::thread::ask_for_real_time;

/// Dropping it ends the thread, and waits for that.
pub(crate) struct WatcherThread {
    stop: Arc<EventFd>,
    thread: Option<JoinHandle<Option<Refusal>>>,
}

impl WatcherThread {
    pub fn start(watcher: Watcher, edges: Arc<Edges>) -> io::Result<Self> {
        let stop = Arc::new(EventFd::from_flags(EfdFlags::EFD_CLOEXEC)?);
        let own_stop = stop.clone();
        let work = move || {
            // With slack its timer would fire with the program's, as their waits end.
            let _ = prctl::set_timerslack(1);
            ask_for_real_time();
            watcher.run(&edges, &own_stop)
        };
        let thread = thread::Builder::new().name("pitot-waits".into());
        let thread = Some(thread.spawn(work)?);
        Ok(Self { stop, thread })
    }

    pub fn finish(&mut self) -> Option<Diagnostic> {
        let _ = self.stop.write(1);
        self.thread.take()?.join().ok()?.map(explain)
    }
}

impl Drop for WatcherThread {
    fn drop(&mut self) {
        self.finish();
    }
}

fn explain(refusal: Refusal) -> Diagnostic {
    let yama: u32 = host::read("/proc/sys/kernel/yama/ptrace_scope").unwrap_or(0);
    let (cause, help) = match (refusal, yama) {
        (Refusal::ForeignProc, _) => (
            "/proc is of another PID namespace",
            "mount this namespace's own, as `unshare --mount-proc` does",
        ),
        (Refusal::Privileged, _) => (
            "they are set-user-ID or have capabilities",
            "run them as the user that they would become",
        ),
        (_, 3..) => (
            "kernel.yama.ptrace_scope is 3",
            "record on a machine where it is lower",
        ),
        (_, 1..) if !Uid::effective().is_root() => (
            "kernel.yama.ptrace_scope is above 0",
            "run as root; at 1 it is enough to launch the program under pitot",
        ),
        _ => (
            "they changed their user, forbid it, or are in a container that does",
            "run as root, with CAP_SYS_PTRACE in a container",
        ),
    };
    diagnostic!(
        WaitsUnreadable,
        "pitot may not look into some processes, because {cause}; their waits have times, but no stacks",
        cause
    )
    .with_help(help)
}
