//! Runs `pitot record` into a scratch directory, and replaces it before it has grown large.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, IsTerminal, Seek};
use std::os::fd::OwnedFd;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use pitot_collect::{Action, Collection, RetryState};
use pitot_report::heading;
use pitot_result::{Diagnostic, Event, LogTail, Recipe, Scope, StoredResult};
use tempfile::TempDir;

use super::Options;
use super::window::Window;

const MAX_LOG_BYTES: u64 = 32 << 20;

pub struct Recording {
    pub log: LogTail,
    pub events: Vec<Event>,
    /// What is watched.
    pub title: String,
}

/// What a recorder that takes another's place is to watch.
struct Replacement {
    /// Empty for the whole system.
    pids: BTreeSet<u32>,
    options: Vec<String>,
    errors: File,
}

pub struct Recorder {
    /// The first, if it has launched a program. It waits for that even once it has been replaced.
    launcher: Option<Child>,
    /// The one that is recording, if it is not the launcher.
    watcher: Option<Child>,
    /// Where they write, in place of the terminal.
    sink: Option<OwnedFd>,
    generation: u64,
    replacement: Option<Replacement>,
    recording: Option<Recording>,
    /// The first recording's, with its title.
    recipe: Option<(Recipe, String)>,
    scratch: TempDir,
}

/// This very program, even if its file has been replaced since.
pub fn pitot() -> Command {
    let path = std::env::current_exe().ok().filter(|path| path.exists());
    Command::new(path.unwrap_or("/proc/self/exe".into()))
}

/// Also what a recorder keeps outside its result, which may be the command's secrets.
pub fn forget(result: &Path) {
    // What stays expires by itself, or is in a temporary directory.
    let _ = RetryState::for_result(result).forget();
    let _ = std::fs::remove_dir_all(result);
}

impl Recorder {
    pub fn start(options: &Options, scratch: TempDir, sink: Option<OwnedFd>) -> io::Result<Self> {
        let mut recorder = Self {
            launcher: None,
            watcher: None,
            sink,
            generation: 0,
            replacement: None,
            recording: None,
            recipe: None,
            scratch,
        };
        let mut command = recorder.command(options, &options.scope)?;
        if options.command.is_empty() {
            recorder.watcher = Some(command.spawn()?);
        } else {
            recorder.launcher = Some(command.arg("--").args(&options.command).spawn()?);
        }
        Ok(recorder)
    }

    fn path(&self) -> PathBuf {
        self.scratch.path().join(self.generation.to_string())
    }

    fn command(&self, options: &Options, scope: &[String]) -> io::Result<Command> {
        let mut command = pitot();
        command.args(["record", "-q", "-o"]).arg(self.path());
        command.args(&options.sampling).args(scope);
        // What the user has redirected stays as it is.
        if let Some(sink) = &self.sink {
            // A prompt for a password would share the keys with `top`.
            pitot_collect::withhold_terminal(&mut command);
            if io::stdin().is_terminal() {
                command.stdin(Stdio::null());
            }
            if io::stdout().is_terminal() {
                command.stdout(sink.try_clone()?);
            }
            if io::stderr().is_terminal() {
                command.stderr(sink.try_clone()?);
            }
        }
        Ok(command)
    }

    /// Absent until the recorder has opened its events.
    pub fn recording(&mut self) -> Option<&mut Recording> {
        if self.recording.is_none() {
            let result = StoredResult::open(&self.path()).ok()?;
            let (part, manifest) = (&result.parts[0], &result.parts[0].manifest);
            let run = manifest.runs.first().filter(|run| run.attempt > 0)?;
            let first = (manifest.recipe.clone()?, heading::subject(manifest));
            self.recording = Some(Recording {
                log: LogTail::open(part, run).ok()?,
                events: run.events.clone(),
                title: self.recipe.get_or_insert(first).1.clone(),
            });
        }
        self.recording.as_mut()
    }

    pub fn has_started(&mut self) -> bool {
        self.recording().is_some()
    }

    pub fn is_full(&self, max_entries: usize) -> bool {
        self.recording
            .as_ref()
            .is_some_and(|Recording { log, .. }| {
                let tables = log.tables();
                let tasks = tables.threads.len() + tables.processes.len();
                tables.stacks.len() + tables.frames.len() + tasks > max_entries
                    || log.bytes_read() > MAX_LOG_BYTES
            })
    }

    /// Ends the recording, and starts another of the same tasks.
    pub fn replace(&mut self, options: &Options, window: &Window) -> io::Result<()> {
        let (Some((recipe, _)), Some(Recording { log, .. })) = (&self.recipe, &self.recording)
        else {
            return Ok(());
        };
        let (mut pids, mut takes_children) = (BTreeSet::new(), recipe.takes_children);
        match &recipe.scope {
            Scope::System => {}
            Scope::Processes(first) => pids.extend(first),
            Scope::Program => {
                pids.extend(self.launcher.as_ref().map(Child::id));
                takes_children = true;
            }
        }
        // Those that were started since had inherited the events, and may be nobody's children now.
        if recipe.scope != Scope::System {
            let tables = log.tables();
            let process = |thread: u32| tables.threads[thread as usize].process as usize;
            pids.extend((window.threads()).map(|thread| tables.processes[process(thread)].pid));
        }
        pids.retain(|&pid| pitot_collect::may_attach_to(pid));
        let mut scope = Vec::new();
        match recipe.scope {
            Scope::System => scope.push("--all-cpus".into()),
            _ if pids.is_empty() => return Ok(()),
            _ => scope.extend(takes_children.then(|| "--children".into())),
        }
        if let Some(cpus) = &recipe.cpus {
            let cpus = Vec::from_iter(cpus.iter().map(u32::to_string));
            scope.push(format!("--cpus={}", cpus.join(",")));
        }
        self.end_recording();
        self.start_replacement(options, pids, scope)
    }

    fn start_replacement(
        &mut self,
        options: &Options,
        pids: BTreeSet<u32>,
        others: Vec<String>,
    ) -> io::Result<()> {
        forget(&self.path());
        (self.generation, self.recording) = (self.generation + 1, None);
        let errors = tempfile::tempfile()?;
        let mut command = self.command(options, &others)?;
        command.args(pids.iter().map(|pid| format!("--pid={pid}")));
        self.watcher = Some(command.stderr(errors.try_clone()?).spawn()?);
        self.replacement = Some(Replacement {
            pids,
            options: others,
            errors,
        });
        Ok(())
    }

    /// Like `has_ended`, but a replacement that failed because one of its processes had just ended
    /// is started again without that.
    pub fn is_over(&mut self, options: &Options) -> io::Result<bool> {
        if !self.has_ended() {
            return Ok(false);
        }
        let status = self.watcher.as_mut().and_then(|it| it.try_wait().ok()?);
        let has_failed = status.is_some_and(|it| !it.success());
        let Some(mut failed) = self.replacement.take_if(|_| has_failed) else {
            return Ok(true);
        };
        let count = failed.pids.len();
        (failed.pids).retain(|&pid| pitot_collect::may_attach_to(pid));
        if failed.pids.len() == count {
            failed.errors.rewind()?;
            match &self.sink {
                Some(sink) => io::copy(&mut failed.errors, &mut File::from(sink.try_clone()?))?,
                None => io::copy(&mut failed.errors, &mut io::stderr())?,
            };
        } else if failed.pids.is_empty() {
            self.watcher = None;
        } else {
            self.start_replacement(options, failed.pids, failed.options)?;
            return Ok(false);
        }
        Ok(true)
    }

    /// What a recorder that has ended had to say of its run.
    pub fn notes(&self) -> Vec<Diagnostic> {
        let parts = StoredResult::open(&self.path())
            .into_iter()
            .flat_map(|it| it.parts);
        let runs = parts.flat_map(|part| part.manifest.runs);
        runs.flat_map(|run| run.notes).collect()
    }

    fn end_recording(&mut self) {
        // Each fails only if the recorder has ended by itself.
        if let Some(watcher) = &mut self.watcher {
            let _ = watcher.kill().and_then(|()| watcher.wait());
        } else if let Some(launcher) = &mut self.launcher
            && self.generation == 0
            && matches!(launcher.try_wait(), Ok(None))
        {
            let _ = Collection::of_recorder(launcher.id()).send(Action::Cancel, None);
        }
    }

    /// Leaves the program running. From now on, only its end counts.
    pub fn stop(&mut self) {
        self.end_recording();
        self.await_program();
    }

    /// A signal has ended the recording, or is about to.
    pub fn await_program(&mut self) {
        self.sink = None;
        if self.launcher.is_some() && self.watcher.is_some() {
            self.end_recording();
            self.watcher = None;
        }
    }

    /// The recorder sees to it that the program gets it once.
    pub fn pass_on(&mut self, signal: Signal) {
        if let Some(launcher) = &mut self.launcher
            && matches!(launcher.try_wait(), Ok(None))
        {
            let _ = kill(Pid::from_raw(launcher.id() as i32), signal);
        }
    }

    fn children(&mut self) -> impl Iterator<Item = &mut Child> {
        self.launcher.iter_mut().chain(&mut self.watcher)
    }

    pub fn has_ended(&mut self) -> bool {
        self.children().next().is_none()
            || (self.children()).any(|child| !matches!(child.try_wait(), Ok(None)))
    }

    /// The program's, or else the recorder's own, as a shell would show it.
    pub fn status(&mut self) -> u8 {
        let status = self.children().find_map(|child| child.try_wait().ok()?);
        let status = status.and_then(|own| own.code().or(own.signal().map(|it| 128 + it)));
        status.unwrap_or(0) as u8
    }
}

impl Drop for Recorder {
    fn drop(&mut self) {
        self.stop();
        forget(&self.path());
    }
}
