//! Takes the runs in turn, so that none can cost another its data.

mod between_runs;
mod close;
mod one_run;
mod progress;
mod recorded;
mod signal_watch;

use std::ffi::OsString;
use std::sync::Arc;
use std::time::{Duration, Instant};

use pitot_result::{JournalEntry, PartWriter, Recipe, Run, unix_now_ms};

pub use self::progress::Progress;
use self::recorded::KeepAlive;
pub use self::recorded::Recorded;
pub(super) use self::signal_watch::SignalWatch;
use crate::Failure;
use crate::allocations::{self, Preload};
use crate::control::{Call, IttLibrary, Server, State, Status};
use crate::launch::{Environment, Launcher, Program, Stdin};
use crate::measure::RunContext;
use crate::plan::PlannedRun;

const MAX_LISTED_EVENTS: usize = 6;

pub(super) struct Launch {
    pub command: Vec<OsString>,
    pub environment: Environment,
    pub stdin: Stdin,
}

pub(super) struct Session {
    pub context: RunContext,
    /// Whether the log of runs is shown as well as kept.
    pub is_verbose: bool,
    progress: Box<dyn Fn(Progress)>,
    outlook: Option<(f64, Duration)>,
    /// The latest, which may still be running.
    program: Option<Program>,
    has_launched: bool,
    /// If not, the caller removes the result once it has read it.
    is_kept: bool,
    /// No further launch is to be made.
    is_over: bool,
    /// They are answered once the result is finished.
    stop_calls: Vec<Call>,
    failures: Vec<Failure>,
    exit_status: u8,
    latest: Status,
    server: Option<Server>,
    keep_alive: KeepAlive,
}

pub(super) fn event_list(run: &Run) -> String {
    let names: Vec<&str> = run
        .events
        .iter()
        .take(MAX_LISTED_EVENTS)
        .map(|event| &*event.name)
        .collect();
    match run.events.len() - names.len() {
        0 => names.join(", "),
        more => format!("{} and {more} more", names.join(", ")),
    }
}

impl Session {
    pub fn open(
        watched: SignalWatch,
        part: PartWriter,
        recipe: Recipe,
        launch: Launch,
        is_kept: bool,
        progress: Box<dyn Fn(Progress)>,
    ) -> Result<Self, Failure> {
        let SignalWatch {
            signals,
            sender,
            messages,
            witness,
        } = watched;
        let Launch {
            command,
            mut environment,
            stdin,
        } = launch;
        if recipe.timing.kills_program {
            Program::prepare_to_kill();
        }
        let result = std::path::absolute(part.result_path())
            .ok()
            .filter(|_| is_kept);
        let server = Server::start(result, sender.clone());
        let itt = (!command.is_empty()).then(IttLibrary::new).transpose();
        let names_code = (recipe.runtime_flags.iter()).any(|flag| flag == pitot_runtimes::ITT_JIT);
        environment.extend(
            server.iter().map(Server::environment).chain(
                itt.iter()
                    .flatten()
                    .flat_map(|itt| itt.environment(names_code)),
            ),
        );
        let ring = itt.iter().flatten().next().map(|itt| itt.ring.as_ref());
        let handicaps = [
            ("`pitot control`", server.as_ref().err()),
            ("the ITT API", itt.as_ref().err()),
            ("ITT's tasks and frames", ring.and_then(Result::err)),
        ];
        let handicaps = handicaps.map(|(what, error)| {
            error.map(|error| format!("{what} cannot reach this collection: {error}"))
        });
        let latest = Status {
            state: State::Waiting,
            run: 0,
            runs: part.manifest().runs.len(),
            seconds: 0.0,
            sampled_seconds: 0.0,
        };
        let runtimes = Arc::new(pitot_runtimes::prepare(&recipe, &environment));
        let mut session = Self {
            context: RunContext {
                recipe,
                launcher: None,
                runtimes: runtimes.clone(),
                itt_ring: ring.and_then(Result::ok).cloned(),
                allocation_ring: None,
                part,
                signals,
                sender,
                messages,
                bound_cpus: None,
                cpuset: None,
                sharers: 1,
                breakdown: None,
            },
            is_verbose: true,
            progress,
            outlook: None,
            program: None,
            has_launched: false,
            is_kept,
            is_over: false,
            stop_calls: Vec::new(),
            failures: Vec::new(),
            exit_status: 0,
            latest,
            server: server.ok(),
            keep_alive: KeepAlive {
                _itt: itt.ok().flatten(),
                _runtimes: runtimes.clone(),
                witness,
            },
        };
        handicaps
            .into_iter()
            .flatten()
            .for_each(|handicap| session.log(handicap));
        match (!command.is_empty())
            .then(|| {
                let mut when_sampled = runtimes.variables.clone();
                when_sampled.extend(session.preload(&environment)?);
                Launcher::new(&command, environment, &when_sampled, stdin)
            })
            .transpose()
        {
            Ok(launcher) => session.context.launcher = launcher,
            Err(failure) => return Err(session.abandon(failure)),
        }
        Ok(session)
    }

    /// Gives the variables that `--allocations` needs, if any run has its events.
    fn preload(&mut self, environment: &Environment) -> Result<Environment, Failure> {
        let mut runs = self.context.part.manifest().runs.iter();
        if !runs.any(|run| allocations::events::of(run).is_some()) {
            return Ok(Environment::new());
        }
        let Preload { ring, variables } = Preload::new(environment)?;
        self.context.allocation_ring = Some(ring);
        Ok(variables)
    }

    pub fn log(&mut self, text: String) {
        let entry = JournalEntry {
            unix_ms: unix_now_ms(),
            text,
        };
        if self.is_verbose {
            (self.progress)(Progress::Logged {
                entry: &entry,
                outlook: self.outlook.take(),
            });
        }
        self.context.part.manifest_mut().journal.push(entry);
    }

    pub fn run_all(mut self, runs: Vec<PlannedRun>) -> Result<Recorded, Failure> {
        let (count, mut started) = (runs.len(), None);
        for (done, planned) in runs.into_iter().enumerate() {
            if !self.may_launch() {
                break;
            }
            let elapsed = started.get_or_insert_with(Instant::now).elapsed();
            self.outlook = (done > 0).then(|| {
                (
                    done as f64 / count as f64,
                    elapsed / done as u32 * (count - done) as u32,
                )
            });
            if let Err(failure) = self.run(planned, done == 0) {
                return Err(self.abandon(failure));
            }
        }
        Ok(self.close())
    }
}
