//! A command in the background.

use std::fs;
use std::io::{Read, Seek};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Output};
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill, killpg};
use nix::unistd::Pid;

use crate::Ran;

/// Far longer than anything takes, even on a busy machine. It only turns a hang into a failure.
const PATIENCE: Duration = Duration::from_secs(60);

/// Dropping it kills its whole process group.
pub struct Running {
    child: Child,
    /// Files and not pipes, which a program that outlives pitot would hold open.
    outputs: [tempfile::NamedTempFile; 2],
}

impl Running {
    pub fn start(command: &mut Command) -> Self {
        let outputs = [(); 2].map(|()| tempfile::NamedTempFile::new().unwrap());
        command
            .stdout(outputs[0].reopen().unwrap())
            .stderr(outputs[1].reopen().unwrap());
        Self {
            child: command.process_group(0).spawn().unwrap(),
            outputs,
        }
    }

    pub fn pid(&self) -> i32 {
        self.child.id() as i32
    }

    pub fn signal(&self, signal: Signal) {
        kill(Pid::from_raw(self.pid()), signal).unwrap();
    }

    /// As a terminal does.
    pub fn signal_group(&self, signal: Signal) {
        killpg(Pid::from_raw(self.pid()), signal).unwrap();
    }

    pub fn stdout(&self) -> String {
        String::from_utf8_lossy(&self.output(0)).into()
    }

    pub fn stderr(&self) -> String {
        String::from_utf8_lossy(&self.output(1)).into()
    }

    /// Waits for `text` on stdout or stderr.
    #[track_caller]
    pub fn wait_for(&self, text: &str) {
        let start = Instant::now();
        while !self.stdout().contains(text) && !self.stderr().contains(text) {
            assert!(
                start.elapsed() < PATIENCE,
                "no {text:?} in:\n{}{}",
                self.stdout(),
                self.stderr()
            );
            std::thread::sleep(Duration::from_millis(5));
        }
    }

    pub fn has_ended(&mut self) -> bool {
        self.child.try_wait().unwrap().is_some()
    }

    #[track_caller]
    pub fn wait(&mut self) -> Ran {
        wait_until("the command to end", || self.has_ended());
        let status = self.child.wait().unwrap();
        Output {
            status,
            stdout: self.output(0),
            stderr: self.output(1),
        }
        .into()
    }

    fn output(&self, which: usize) -> Vec<u8> {
        let (mut file, mut bytes) = (self.outputs[which].as_file(), Vec::new());
        file.rewind()
            .and_then(|()| file.read_to_end(&mut bytes))
            .unwrap();
        bytes
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = killpg(Pid::from_raw(self.pid()), Signal::SIGKILL);
        let _ = self.child.wait();
    }
}

#[track_caller]
pub fn wait_until(what: &str, mut is_so: impl FnMut() -> bool) {
    let start = Instant::now();
    while !is_so() {
        assert!(start.elapsed() < PATIENCE, "waited in vain for {what}");
        std::thread::sleep(Duration::from_millis(5));
    }
}

/// A zombie is not.
pub fn is_alive(pid: i32) -> bool {
    fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|stat| !stat.contains(") Z "))
}
