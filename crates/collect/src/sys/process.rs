//! Forking. pitot has threads, so a child may only make calls that take no lock: everything
//! that it needs is made ready beforehand.

use std::ffi::CString;
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::ptr;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use nix::errno::Errno;
use nix::fcntl::OFlag;
use nix::sys::prctl;
use nix::sys::resource::{Resource, setrlimit};
use nix::sys::signal::{SigHandler, SigSet, Signal, signal};
use nix::sys::wait::{Id, WaitPidFlag, WaitStatus, waitid};
use nix::unistd::{ForkResult, Pid, dup2_stdin, fork, getpid, getppid, pipe2, read, write};

/// From SIGTERM to SIGKILL.
pub const KILL_GRACE: Duration = Duration::from_secs(3);
/// How often to go on with a kill.
pub const KILL_POLL_INTERVAL: Duration = Duration::from_millis(10);

static IGNORED_SIGPIPE: AtomicBool = AtomicBool::new(false);
static WAS_CLOSED: [AtomicBool; 3] = [const { AtomicBool::new(false) }; 3];

/// Before `main`, Rust's runtime ignores SIGPIPE and fills closed standard descriptors.
#[used]
// SAFETY: the function needs nothing of that runtime.
#[unsafe(link_section = ".init_array")]
static BEFORE_MAIN: extern "C" fn() = {
    extern "C" fn note_what_was_inherited() {
        IGNORED_SIGPIPE.store(is_ignored(Signal::SIGPIPE), Relaxed);
        for (fd, was_closed) in (0..).zip(&WAS_CLOSED) {
            // SAFETY: this only asks about a number.
            was_closed.store(unsafe { libc::fcntl(fd, libc::F_GETFD) } < 0, Relaxed);
        }
    }
    note_what_was_inherited
};

/// What pitot changes for itself, and gives back to the program.
#[derive(Clone, Copy)]
pub struct Inherited {
    pub signal_mask: SigSet,
    pub ignores_children: bool,
    pub open_file_limits: (u64, u64),
}

/// A child that waits for a byte on `go` before it runs the program, and exits if `go` closes.
pub struct Held {
    pub pid: Pid,
    pub go: OwnedFd,
    /// Yields the errno of a failed `exec`, or closes when one succeeds.
    pub exec_errno: OwnedFd,
}

/// The first of `arguments` names the program.
pub fn fork_held(
    arguments: &[CString],
    environment: &[CString],
    stdin: Option<OwnedFd>,
    inherited: &Inherited,
) -> nix::Result<Held> {
    let program = arguments.first().ok_or(Errno::EINVAL)?;
    let pointers = |strings: &[CString]| -> Vec<_> {
        strings
            .iter()
            .map(|string| string.as_ptr())
            .chain([ptr::null()])
            .collect()
    };
    let (argv, envp) = (pointers(arguments), pointers(environment));
    let ((wait, go), (exec_errno, report)) = (pipe2(OFlag::O_CLOEXEC)?, pipe2(OFlag::O_CLOEXEC)?);
    // SAFETY: the child makes only plain system calls and `execvpe`, which does not allocate.
    if let ForkResult::Parent { child } = unsafe { fork() }? {
        return Ok(Held {
            pid: child,
            go,
            exec_errno,
        });
    }
    drop(go);
    if read(&wait, &mut [0]) == Ok(1) {
        set_ignored(Signal::SIGPIPE, IGNORED_SIGPIPE.load(Relaxed));
        for (fd, _) in (0..).zip(&WAS_CLOSED).filter(|(_, was)| was.load(Relaxed)) {
            // SAFETY: nothing uses it between here and `exec`.
            unsafe { libc::close(fd) };
        }
        set_ignored(Signal::SIGCHLD, inherited.ignores_children);
        let _ = setrlimit(
            Resource::RLIMIT_NOFILE,
            inherited.open_file_limits.0,
            inherited.open_file_limits.1,
        );
        let _ = inherited.signal_mask.thread_set_mask();
        let _ = stdin.as_ref().map(dup2_stdin);
        // SAFETY: both arrays end with a null pointer, and the strings outlive the call.
        unsafe { libc::execvpe(program.as_ptr(), argv.as_ptr(), envp.as_ptr()) };
        let _ = write(&report, &Errno::last_raw().to_ne_bytes());
    }
    exit_now(127)
}

/// Forks a process that only tells us, through `report_signal`, of each of `signals` that it
/// gets. They must be blocked. It dies with the calling thread.
pub fn fork_witness(signals: &SigSet, report_signal: i32) -> nix::Result<Pid> {
    let parent = getpid();
    // SAFETY: the child makes only plain system calls.
    if let ForkResult::Parent { child } = unsafe { fork() }? {
        return Ok(child);
    }
    let _ = prctl::set_pdeathsig(Signal::SIGKILL);
    // So that `killall pitot` does not look like a signal to the whole job.
    let _ = prctl::set_name(c"signal-witness");
    while getppid() == parent {
        if let Ok(signal) = signals.wait() {
            let value = libc::sigval {
                sival_ptr: ptr::without_provenance_mut(signal as usize),
            };
            // SAFETY: the value is only carried, never followed.
            unsafe { libc::sigqueue(parent.as_raw(), report_signal, value) };
        }
    }
    exit_now(0)
}

/// Adds a real-time signal, for which nix has no name.
pub fn with_signal(set: SigSet, signal: i32) -> SigSet {
    let mut raw = *set.as_ref();
    // SAFETY: `raw` is a copy of an initialised set, and stays initialised.
    unsafe {
        libc::sigaddset(&mut raw, signal);
        SigSet::from_sigset_t_unchecked(raw)
    }
}

/// Whether a child has yet to end. It is not reaped.
pub fn is_running(child: Pid) -> bool {
    let flags = WaitPidFlag::WEXITED | WaitPidFlag::WNOHANG | WaitPidFlag::WNOWAIT;
    waitid(Id::Pid(child), flags) == Ok(WaitStatus::StillAlive)
}

/// The wait status and the resources used, once the child has ended.
pub fn reap(pid: Pid) -> nix::Result<(i32, libc::rusage)> {
    let (mut status, mut usage) = (0, MaybeUninit::zeroed());
    // SAFETY: both pointers are to local values of the right types.
    Errno::result(unsafe { libc::wait4(pid.as_raw(), &mut status, 0, usage.as_mut_ptr()) })?;
    // SAFETY: `rusage` is all integers, and started as zeros.
    Ok((status, unsafe { usage.assume_init() }))
}

pub fn is_ignored(signal: Signal) -> bool {
    let mut action = MaybeUninit::<libc::sigaction>::zeroed();
    // SAFETY: with no new action this only fills in the old one; zeros are a valid `sigaction`.
    unsafe {
        libc::sigaction(signal as i32, ptr::null(), action.as_mut_ptr());
        action.assume_init().sa_sigaction == libc::SIG_IGN
    }
}

pub fn set_ignored(which: Signal, is_ignored: bool) {
    let handler = if is_ignored {
        SigHandler::SigIgn
    } else {
        SigHandler::SigDfl
    };
    // SAFETY: neither disposition runs any of our code.
    let _ = unsafe { signal(which, handler) };
}

/// Exits without running destructors or waiting for any lock.
pub fn exit_now(status: i32) -> ! {
    // SAFETY: `_exit` is always safe to call.
    unsafe { libc::_exit(status) }
}
