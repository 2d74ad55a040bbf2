//! The launched program: held back until its events are open, then left to itself.

use std::ffi::OsString;
use std::fs;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use nix::errno::Errno;
use nix::sys::signal::Signal;
use nix::sys::wait::{Id, WaitPidFlag, WaitStatus, waitid};
use nix::unistd::{Pid, read, write};
use pitot_result::Exit;

use super::Signals;
use super::descendants::{self, Kill};
use super::input::Feeder;
use super::launcher::Launcher;
use crate::failure::{CANNOT_RUN, Failure, NOT_FOUND};
use crate::sys::process::{self, Held, KILL_POLL_INTERVAL};
use crate::{fatal, limits};

#[derive(Debug, Clone)]
pub(crate) struct Ended {
    pub exit: Exit,
    pub user_ns: u64,
    pub system_ns: u64,
    pub first_thread: Option<FirstThread>,
}

pub(crate) struct Program {
    pid: Pid,
    name: OsString,
    /// Until it is released.
    pipes: Option<(OwnedFd, OwnedFd)>,
    ended: Option<Ended>,
    was_killed: bool,
    kill: Option<Kill>,
    signals: Signals,
    _feeder: Option<Feeder>,
}

impl Program {
    /// For before the first launch, so that a kill finds the orphans too.
    pub fn prepare_to_kill() {
        descendants::adopt_orphans();
        fatal::kill_program_first();
    }

    pub fn hold(launcher: &Launcher, is_sampled: bool, signals: &Signals) -> Result<Self, Failure> {
        let (stdin, feeder) = launcher.stdin.open()?;
        let Held {
            pid,
            go,
            exec_errno,
        } = process::fork_held(
            &launcher.arguments,
            if is_sampled {
                &launcher.sampled_environment
            } else {
                &launcher.environment
            },
            stdin,
            &signals.inherited,
        )
        .map_err(|errno| {
            limits::exhausted("start the program")(errno).in_call("fork", errno, None)
        })?;
        *signals.program() = Some(pid);
        Ok(Self {
            pid,
            name: launcher.name.clone(),
            pipes: Some((go, exec_errno)),
            ended: None,
            was_killed: false,
            kill: None,
            signals: signals.clone(),
            _feeder: feeder,
        })
    }

    pub fn pid(&self) -> Pid {
        self.pid
    }

    /// Returns once the program is running, or cannot be.
    pub fn release(&mut self) -> Result<(), Failure> {
        let Some((go, exec_errno)) = self.pipes.take() else {
            return Ok(());
        };
        fatal::outlive(Some(self.pid));
        if fatal::is_exiting() {
            drop(go);
            fatal::exit(&[]);
        }
        let mut errno = [0; 4];
        // If the child has been killed meanwhile, its status says so.
        match write(&go, &[0]).and_then(|_| read(&exec_errno, &mut errno)) {
            Ok(4) => {
                self.wait();
                Err(cannot_run(
                    Path::new(&self.name),
                    Errno::from_raw(i32::from_ne_bytes(errno)),
                ))
            }
            _ => Ok(()),
        }
    }

    pub fn try_wait(&mut self) -> Option<&Ended> {
        descendants::reap_orphans(self.ended.is_none().then_some(self.pid));
        self.reap(WaitPidFlag::WNOHANG)
    }

    pub fn wait(&mut self) -> Option<&Ended> {
        while descendants::adopts_orphans() && self.is_running() {
            std::thread::sleep(KILL_POLL_INTERVAL);
        }
        self.reap(WaitPidFlag::empty())
    }

    /// What a shell would show, but 0 if pitot ended it.
    pub fn wait_for_status(&mut self) -> u8 {
        let status = self.wait().map_or(0, |ended| ended.exit.status() as u8);
        if self.was_killed { 0 } else { status }
    }

    /// Starts to end the program and its descendants, or goes on with that. It is to be called
    /// while anything [remains](Self::remains), and gives those that it has now sent SIGKILL.
    pub fn kill(&mut self) -> Vec<u32> {
        self.was_killed |= self.is_running();
        self.kill.get_or_insert_with(Kill::start).advance()
    }

    /// Whether the program, or a descendant that is being killed, has yet to end.
    pub fn remains(&mut self) -> bool {
        self.is_running() || self.kill.as_ref().is_some_and(|kill| !kill.is_over())
    }

    fn is_running(&mut self) -> bool {
        self.try_wait().is_none()
    }

    fn reap(&mut self, flags: WaitPidFlag) -> Option<&Ended> {
        let flags = flags | WaitPidFlag::WEXITED | WaitPidFlag::WNOWAIT;
        // nix gives EINVAL for death by a real-time signal, which is an end like any other.
        if self.ended.is_none() && waitid(Id::Pid(self.pid), flags) != Ok(WaitStatus::StillAlive) {
            *self.signals.program() = None;
            fatal::outlive(None);
            let first_thread = FirstThread::of(self.pid);
            self.ended = process::reap(self.pid)
                .ok()
                .map(|(status, usage)| ended(status, &usage, first_thread));
        }
        self.ended.as_ref()
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        if self.pipes.take().is_some() {
            self.wait();
        }
    }
}

fn ended(status: i32, usage: &libc::rusage, first_thread: Option<FirstThread>) -> Ended {
    let exit = if libc::WIFSIGNALED(status) {
        let number = libc::WTERMSIG(status);
        let name = Signal::try_from(number)
            .map_or_else(|_| format!("signal {number}"), |signal| signal.to_string());
        Exit::Signal { number, name }
    } else {
        Exit::Code(libc::WEXITSTATUS(status))
    };
    let ns = |time: libc::timeval| time.tv_sec as u64 * 1_000_000_000 + time.tv_usec as u64 * 1000;
    Ended {
        exit,
        user_ns: ns(usage.ru_utime),
        system_ns: ns(usage.ru_stime),
        first_thread,
    }
}

fn cannot_run(name: &Path, errno: Errno) -> Failure {
    let is_path = name.as_os_str().as_bytes().contains(&b'/');
    let help: String = match errno {
        Errno::ENOENT if is_path && name.exists() => "the file is there, so the interpreter or loader that it names is not".into(),
        Errno::ENOENT if name.is_file() => format!("it is not on PATH; to run the one here, write ./{}", name.display()),
        Errno::ENOENT if !is_path => "it is not on PATH; check the spelling, or give its path".into(),
        Errno::EACCES if name.is_dir() => "that is a directory; name the program in it".into(),
        Errno::EACCES => "make it executable with `chmod +x`, and check the permissions of its directory and mount".into(),
        _ => "check the path, and that the program runs without pitot".into(),
    };
    let exit_status = if errno == Errno::ENOENT {
        NOT_FOUND
    } else {
        CANNOT_RUN
    };
    Failure {
        exit_status,
        ..Failure::new(format!("cannot run `{}`: {}", name.display(), errno.desc()))
            .help(help)
            .in_call("execve", errno, None)
    }
}

/// A process's first thread, as `schedstat` has it. It can be read until the process is reaped.
#[derive(Debug, Clone, Copy)]
pub(crate) struct FirstThread {
    pub running_ns: u64,
    pub queued_ns: u64,
}

impl FirstThread {
    pub fn of(pid: Pid) -> Option<Self> {
        let text = fs::read_to_string(format!("/proc/{pid}/schedstat")).ok()?;
        let mut numbers = text.split_whitespace().map(|number| number.parse().ok());
        Some(Self {
            running_ns: numbers.next()??,
            queued_ns: numbers.next()??,
        })
    }
}
