//! Runs a thread's work in a session of its own. Linux shares a CPU between sessions before it
//! shares it between their threads, but a thread cannot leave its process's session. So the work
//! goes to a process that shares all of the thread's memory, while the thread sleeps.

use std::ffi::{c_int, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use nix::errno::Errno;
use nix::sys::prctl;
use nix::sys::signal::{SigSet, Signal};
use nix::unistd::{getpid, getppid, setsid};

use super::stack::Mapping;
use crate::fatal;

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
        (None, None) => give_up("ended before its work did", ""),
    }
}

fn lend_thread(mut work: &mut dyn FnMut()) {
    extern "C" fn enter(work: *mut c_void) -> c_int {
        // SAFETY: this is the reference below, which outlives the child.
        unsafe { (*work.cast::<&mut dyn FnMut()>())() };
        0
    }
    let (Ok(stack), Ok(())) = (Mapping::stack(STACK_BYTES), SigSet::all().thread_block()) else {
        return;
    };
    // With no exit signal, no other wait in pitot sees the child.
    let flags = libc::CLONE_VM | libc::CLONE_FILES | libc::CLONE_FS;
    // SAFETY: the child has its own stack, and this thread's thread-local storage, which the
    // allocator and `errno` need. Until the child has ended, this thread makes only the raw system
    // call below, which touches none of that unless it fails.
    let child = unsafe { libc::clone(enter, stack.top(), flags, (&raw mut work).cast()) };
    if child <= 0 {
        return;
    }
    let mut status: c_int = 0;
    let (to, no_usage) = (&raw mut status, 0usize);
    // SAFETY: the kernel writes only to `status`.
    while unsafe { libc::syscall(libc::SYS_wait4, child, to, libc::__WCLONE, no_usage) } < 0 {
        // The child may still be running on `stack`, so this must not return.
        if Errno::last() != Errno::EINTR {
            give_up("cannot be waited for: ", Errno::last().desc());
        }
    }
    match Signal::try_from(libc::WTERMSIG(status)) {
        _ if status == 0 => {}
        Ok(signal) => give_up("was killed by ", signal.as_str()),
        Err(_) => give_up("ended before its work did", ""),
    }
}

/// A child that was killed may have held any lock, so nothing can be put in order.
fn give_up(what: &str, detail: &str) -> ! {
    fatal::exit(&[
        "error: pitot-read, the process that collects the samples, ",
        what,
        detail,
        "\n  note: the program runs on, and what was recorded so far can be read\n  \
         help: record again; if nobody killed it, look in `dmesg` for a lack of memory\n",
    ])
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

    #[test]
    fn a_guard_lies_below_the_stack() {
        let (local, maps) = super::run(|| {
            let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
            ((&raw const maps).addr(), maps)
        });
        let address = |text| usize::from_str_radix(text, 16).unwrap();
        let guards = maps.lines().filter(|line| line.contains(" ---p "));
        let ends = guards.map(|line| address(line.split(['-', ' ']).nth(1).unwrap()));
        let room = local - ends.filter(|&end| end < local).max().unwrap();
        assert!((super::STACK_BYTES - 65536..super::STACK_BYTES).contains(&room));
    }
}
