//! Runs a thread's work in a session of its own. Linux shares a CPU between sessions before it
//! shares it between their threads, but a thread cannot leave its process's session. So the work
//! goes to a process that shares all of the thread's memory, while the thread sleeps.

use std::ffi::{c_int, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use nix::sys::prctl;
use nix::sys::signal::{SigSet, Signal, kill};
use nix::unistd::{getpid, getppid, setsid};

const STACK_BYTES: usize = 1 << 20;

/// Where no process can be started, `work` runs in the calling thread. All signals stay blocked
/// in that thread.
pub fn run<T>(work: impl FnOnce() -> T) -> T {
    let (parent, mut work, mut outcome) = (getpid(), Some(work), None);
    let mut in_child = || {
        let _ = prctl::set_pdeathsig(Signal::SIGKILL);
        if getppid() == parent {
            let _ = setsid();
            outcome = work.take().map(|work| catch_unwind(AssertUnwindSafe(work)));
        }
    };
    lend_thread(&mut in_child);
    match (outcome, work) {
        (Some(outcome), _) => outcome.unwrap_or_else(|panic| resume_unwind(panic)),
        (None, Some(work)) => work(),
        (None, None) => die(),
    }
}

fn lend_thread(mut work: &mut dyn FnMut()) {
    extern "C" fn enter(work: *mut c_void) -> c_int {
        // SAFETY: this is the reference below, which outlives the child.
        unsafe { (*work.cast::<&mut dyn FnMut()>())() };
        0
    }
    if SigSet::all().thread_block().is_err() {
        return;
    }
    let mut stack = Vec::<u128>::with_capacity(STACK_BYTES / size_of::<u128>());
    let top = stack.spare_capacity_mut().as_mut_ptr_range().end;
    // With no exit signal, no other wait in pitot sees the child.
    let flags = libc::CLONE_VM | libc::CLONE_FILES | libc::CLONE_FS;
    let mut status: c_int = 0;
    // SAFETY: the child has its own stack, and this thread's thread-local storage, which the
    // allocator and `errno` need. Until the child has ended, this thread makes one raw system
    // call, which touches none of that, and with every signal blocked cannot fail.
    unsafe {
        let child = libc::clone(enter, top.cast(), flags, (&raw mut work).cast());
        if child > 0 {
            libc::syscall(
                libc::SYS_wait4,
                child,
                &raw mut status,
                libc::__WCLONE,
                0usize,
            );
        }
    }
    if status != 0 {
        die();
    }
}

/// A child that was killed may have held any lock. A thread would have taken pitot with it.
fn die() -> ! {
    let _ = kill(getpid(), Signal::SIGKILL);
    std::process::abort()
}

#[cfg(test)]
mod tests {
    use nix::unistd::getsid;

    #[test]
    fn the_work_has_its_own_session_and_the_callers_memory() {
        let mut written = Vec::new();
        let session = super::run(|| {
            written.extend(0..100_000);
            getsid(None)
        });
        assert_ne!(session, getsid(None));
        assert_eq!(written.len(), 100_000);
    }
}
