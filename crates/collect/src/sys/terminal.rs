//! Keeps a child from the controlling terminal.

use std::fs::File;
use std::os::fd::AsRawFd;
use std::os::unix::process::CommandExt;
use std::process::Command;

/// Neither it nor its descendants can open `/dev/tty`. They stay in the job, and get its signals.
pub fn withhold_terminal(command: &mut Command) {
    let Ok(terminal) = File::open("/dev/tty") else {
        return;
    };
    let give_up = move || {
        // SAFETY: the request takes no argument, and changes only the caller, which leads no session.
        unsafe { libc::ioctl(terminal.as_raw_fd(), libc::TIOCNOTTY) };
        Ok(())
    };
    // SAFETY: it makes one system call, and takes no lock.
    unsafe { command.pre_exec(give_up) };
}
