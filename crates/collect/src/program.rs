//! The launched program: held back until its events are open, then left to itself.

use std::ffi::{CString, OsString};
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use nix::errno::Errno;
use nix::sys::signal::{Signal, kill};
use nix::sys::wait::{Id, WaitPidFlag, WaitStatus, waitid};
use nix::unistd::{Pid, read, write};
use pitot_result::Exit;

use crate::failure::{CANNOT_RUN, Failure, NOT_FOUND};
use crate::signals::Signals;
use crate::sys::process::{self, Held};

#[derive(Debug, Clone)]
pub(crate) struct Ended {
    pub exit: Exit,
    pub user_ns: u64,
    pub system_ns: u64,
}

pub(crate) struct Program {
    pid: Pid,
    name: OsString,
    /// Until it is released.
    pipes: Option<(OwnedFd, OwnedFd)>,
    witness: Option<Pid>,
    ended: Option<Ended>,
    signals: Signals,
}

impl Program {
    pub fn hold(command: &[OsString], signals: &Signals) -> Result<Self, Failure> {
        let arguments = command
            .iter()
            .map(|argument| CString::new(argument.as_bytes()))
            .collect::<Result<Vec<_>, _>>();
        let arguments =
            arguments.map_err(|_| Failure::new("an argument of the program holds a NUL byte"))?;
        let (Some(name), Some(program)) = (command.first(), arguments.first()) else {
            return Err(Failure::new("there is no program to run")
                .help("name one: `pitot record -- PROGRAM`"));
        };
        let Held {
            pid,
            go,
            exec_errno,
        } = process::fork_held(program, &arguments, &signals.inherited)
            .map_err(Failure::exhausted("start the program"))?;
        *signals.program() = Some(pid);
        let pipes = Some((go, exec_errno));
        let mut program = Self {
            pid,
            name: name.clone(),
            pipes,
            witness: None,
            ended: None,
            signals: signals.clone(),
        };
        program.witness = Some(
            signals
                .fork_witness()
                .map_err(Failure::exhausted("start a helper process"))?,
        );
        Ok(program)
    }

    pub fn pid(&self) -> Pid {
        self.pid
    }

    /// Returns once the program is running, or cannot be.
    pub fn release(&mut self) -> Result<(), Failure> {
        let Some((go, exec_errno)) = self.pipes.take() else {
            return Ok(());
        };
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
        self.reap(WaitPidFlag::WNOHANG)
    }

    pub fn wait(&mut self) -> Option<&Ended> {
        self.reap(WaitPidFlag::empty())
    }

    fn reap(&mut self, flags: WaitPidFlag) -> Option<&Ended> {
        let flags = flags | WaitPidFlag::WEXITED | WaitPidFlag::WNOWAIT;
        // nix gives EINVAL for death by a real-time signal, which is an end like any other.
        if self.ended.is_none() && waitid(Id::Pid(self.pid), flags) != Ok(WaitStatus::StillAlive) {
            *self.signals.program() = None;
            self.ended = process::reap(self.pid)
                .ok()
                .map(|(status, usage)| ended(status, &usage));
        }
        self.ended.as_ref()
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        // First the witness, which holds a copy of the pipe that a held child waits on.
        if let Some(witness) = self.witness {
            let _ = kill(witness, Signal::SIGKILL);
            let _ = process::reap(witness);
        }
        if self.pipes.take().is_some() {
            self.wait();
        }
    }
}

fn ended(status: i32, usage: &libc::rusage) -> Ended {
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
        ..Failure::new(format!("cannot run `{}`: {}", name.display(), errno.desc())).help(help)
    }
}
