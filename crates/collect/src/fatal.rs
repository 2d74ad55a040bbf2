//! Ends pitot when it cannot go on or even unwind. Nothing here allocates or takes a lock.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicI32};
use std::time::Instant;

use nix::sys::signal::{Signal, kill};
use nix::unistd::{Pid, write};

use crate::failure::PITOT_FAILED;
use crate::sys::process::{self, KILL_GRACE, KILL_POLL_INTERVAL};

/// 0 while none is running.
static PROGRAM: AtomicI32 = AtomicI32::new(0);
static IS_EXITING: AtomicBool = AtomicBool::new(false);
static HAS_GIVEN_CAUSE: AtomicBool = AtomicBool::new(false);
static KILLS_PROGRAM: AtomicBool = AtomicBool::new(false);

/// Names the program that pitot must not exit before: its caller would take it to have ended.
pub(crate) fn outlive(program: Option<Pid>) {
    PROGRAM.store(program.map_or(0, Pid::as_raw), SeqCst);
}

/// If this is false after [`outlive`], any exit will wait for that program.
pub(crate) fn is_exiting() -> bool {
    IS_EXITING.load(SeqCst)
}

/// For `--kill`, whose program may never end by itself.
pub(crate) fn kill_program_first() {
    KILLS_PROGRAM.store(true, SeqCst);
}

/// Prints `message`, unless another thread has given its cause, and waits for the program.
pub(crate) fn exit(message: &[&str]) -> ! {
    if !IS_EXITING.swap(true, SeqCst) {
        for piece in message {
            let _ = write(std::io::stderr(), piece.as_bytes());
        }
        HAS_GIVEN_CAUSE.store(true, SeqCst);
    }
    // An exit now would cut the other thread's message short. It may have been killed, though.
    let deadline = Instant::now() + KILL_GRACE;
    while !HAS_GIVEN_CAUSE.load(SeqCst) && Instant::now() < deadline {
        std::thread::sleep(KILL_POLL_INTERVAL);
    }
    let (started, mut sent) = (Instant::now(), None);
    while let pid @ 1.. = PROGRAM.load(SeqCst)
        && process::is_running(Pid::from_raw(pid))
    {
        let due = match started.elapsed() < KILL_GRACE {
            true => Signal::SIGTERM,
            false => Signal::SIGKILL,
        };
        if KILLS_PROGRAM.load(SeqCst) && sent.replace(due) != Some(due) {
            let _ = kill(Pid::from_raw(pid), due);
        }
        std::thread::sleep(KILL_POLL_INTERVAL);
    }
    process::exit_now(PITOT_FAILED.into())
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    #[test]
    fn a_second_failure_lets_the_first_finish_its_message() {
        const IN_CHILD: &str = "PITOT_TEST_FAIL_TWICE";
        let message = ["piece "; 5000];
        if std::env::var_os(IN_CHILD).is_some() {
            std::thread::spawn(move || super::exit(&message));
            while !super::is_exiting() {
                std::thread::yield_now();
            }
            super::exit(&["second"]);
        }
        let child = Command::new(std::env::current_exe().unwrap())
            .args(["--exact", std::thread::current().name().unwrap()])
            .env(IN_CHILD, "1")
            .output()
            .unwrap();
        assert_eq!(child.status.code(), Some(125));
        assert_eq!(child.stderr.len(), message.concat().len());
    }
}
