//! A working directory of a test's own, with the commands that run in it.

use std::ffi::OsStr;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Once};

use nix::unistd::Uid;
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT};
use tempfile::TempDir;

use crate::{Ran, Report, Running};

const NOBODY: u32 = 65534;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum User {
    Current,
    /// `nobody` if the tests run as root.
    Unprivileged,
}

pub struct Sandbox {
    directory: TempDir,
    pitot: PathBuf,
    programs: PathBuf,
    drops_root: bool,
}

impl Sandbox {
    pub fn new(pitot: &str, programs: &str, user: User) -> Self {
        static RESTORED: Once = Once::new();
        RESTORED.call_once(restore_signals);
        let directory = TempDir::with_prefix("pitot-test-").unwrap();
        let drops_root = user == User::Unprivileged && Uid::effective().is_root();
        let mut pitot = PathBuf::from(pitot);
        if drops_root {
            // The checkout may be closed to other users. `cp` does the writing, since a file that
            // this process had open for that could still be open in a sibling test's child.
            fs::set_permissions(&directory, Permissions::from_mode(0o777)).unwrap();
            let copy = directory.path().join(".pitot");
            if fs::hard_link(&pitot, &copy).is_err() {
                Ran::of(Command::new("cp").arg(&pitot).arg(&copy)).ok();
            }
            pitot = copy;
        }
        Self {
            directory,
            pitot,
            programs: programs.into(),
            drops_root,
        }
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.directory.path().join(name)
    }

    /// A file in `tests/programs`.
    pub fn source(&self, name: &str) -> PathBuf {
        self.programs.join(name)
    }

    pub fn pitot_path(&self) -> &Path {
        &self.pitot
    }

    /// Compiles `tests/programs/NAME.c` with `-O2 -g` and no frame pointers, and gives `./NAME`.
    pub fn build(&self, name: &str, flags: &[&str]) -> String {
        let mut cc = Command::new("cc");
        cc.args(["-O2", "-g", "-fomit-frame-pointer", "-pthread", "-o"])
            .arg(self.path(name));
        Ran::of(cc.arg(self.source(&format!("{name}.c"))).args(flags)).ok();
        format!("./{name}")
    }

    /// Any program, here and as this sandbox's user, with `$PITOT` naming the binary.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command
            .current_dir(&self.directory)
            .env("PITOT", &self.pitot)
            .env("XDG_STATE_HOME", self.path(".state"))
            .env("XDG_DATA_HOME", self.path(".data"))
            .env_remove("DEBUGINFOD_URLS")
            .stdin(Stdio::null());
        if self.drops_root {
            command
                .uid(NOBODY)
                .gid(NOBODY)
                .env("HOME", self.directory.path());
            command.env("PATH", "/usr/local/bin:/usr/bin:/bin");
        }
        command
    }

    pub fn pitot_command(&self, arguments: &[&str]) -> Command {
        let mut command = self.command(&self.pitot);
        command.args(arguments);
        command
    }

    pub fn pitot(&self, arguments: &[&str]) -> Ran {
        Ran::of(&mut self.pitot_command(arguments))
    }

    /// Starts pitot in a process group of its own.
    pub fn spawn(&self, arguments: &[&str]) -> Running {
        Running::start(&mut self.pitot_command(arguments))
    }

    pub fn shell(&self, script: &str) -> Ran {
        Ran::of(self.command("bash").args(["-c", script]))
    }

    /// Records `cpu-clock`, which every machine has, and expects success.
    pub fn record(&self, arguments: &[&str]) -> Ran {
        self.pitot(&[&["record", "-e", "cpu-clock"], arguments].concat())
            .ok()
    }

    pub fn report(&self, arguments: &[&str]) -> Report {
        Report(self.json(&[&["report"], arguments].concat()))
    }

    /// Any command's `--format json`.
    pub fn json(&self, arguments: &[&str]) -> serde_json::Value {
        self.pitot(&[arguments, &["--format", "json"]].concat())
            .ok()
            .json()
    }

    /// Each stack, root first, with its samples.
    pub fn stacks(&self, arguments: &[&str]) -> Vec<(Vec<String>, u64)> {
        let folded = self
            .pitot(&[&["export", "--to", "folded"], arguments].concat())
            .ok();
        let parse = |line: &str| {
            let (stack, samples) = line.rsplit_once(' ').unwrap();
            (
                stack.split(';').map(Into::into).collect(),
                samples.parse().unwrap(),
            )
        };
        folded.stdout.lines().map(parse).collect()
    }
}

/// Tests that run in the background or under `nohup` start with these ignored, and so would their
/// children. A handled signal is the default again after `exec`.
fn restore_signals() {
    for signal in [SIGHUP, SIGINT, SIGQUIT] {
        signal_hook::flag::register_conditional_default(signal, Arc::new(AtomicBool::new(true)))
            .unwrap();
    }
}

/// A path under the public test data, which lies beside the checkout or at `$PITOT_TEST_DATA`.
pub fn shared_data(path: &str) -> PathBuf {
    let beside = concat!(env!("CARGO_MANIFEST_DIR"), "/../../../shared/data");
    let path = Path::new(&std::env::var_os("PITOT_TEST_DATA").unwrap_or(beside.into())).join(path);
    path.canonicalize()
        .unwrap_or_else(|error| panic!("{}: {error}", path.display()))
}
