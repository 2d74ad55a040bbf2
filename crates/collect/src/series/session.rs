//! Takes the runs in turn, so that none can cost another its data.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender};
use pitot_result::{
    HEARTBEAT_INTERVAL, JournalEntry, PartWriter, Recipe, Run, RunStatus, unix_now_ms,
};

use super::{post_mortem, provenance, verdict};
use crate::Failure;
use crate::control::{Action, Call, IttLibrary, Origin, Server, State, Status};
use crate::failure::PITOT_FAILED;
use crate::launch::{Environment, Launcher, Program, Signals, Stdin};
use crate::measure::{End, Measured, Message, Stage, measure};
use crate::plan::PlannedRun;
use crate::runtimes::Runtimes;

const MOST_EVENTS_IN_A_LINE: usize = 6;
const MOST_PIDS_IN_A_LINE: usize = 6;

pub enum Progress<'a> {
    /// A run's events are open.
    Started,
    /// A line of the log of runs.
    Logged {
        entry: &'a JournalEntry,
        /// The share of the runs that is done, and the time that the rest will take at that pace.
        outlook: Option<(f64, Duration)>,
    },
    /// `--kill` has gone on to SIGKILL, as the text says.
    Forced(&'a str),
}

/// Signals, watched since before there was anything to clean up.
pub(super) struct Watched {
    signals: Signals,
    sender: Sender<Message>,
    messages: Receiver<Message>,
    witness: Witness,
}

struct Witness(Signals);

impl Drop for Witness {
    fn drop(&mut self) {
        self.0.dismiss_witness();
    }
}

impl Watched {
    pub fn new() -> Result<Self, Failure> {
        let (sender, messages) = crossbeam_channel::unbounded();
        let signals = Signals::watch(sender.clone())?;
        Ok(Self {
            witness: Witness(signals.clone()),
            signals,
            sender,
            messages,
        })
    }
}

pub(super) struct Launch {
    pub command: Vec<OsString>,
    pub environment: Environment,
    pub stdin: Stdin,
}

pub(super) struct Session {
    pub stage: Stage,
    /// Whether the log of runs is shown as well as kept.
    pub is_verbose: bool,
    progress: Box<dyn Fn(Progress)>,
    outlook: Option<(f64, Duration)>,
    /// The latest, which may still be running.
    program: Option<Program>,
    has_launched: bool,
    /// No further launch is to be made.
    is_over: bool,
    /// They are answered once the result is finished.
    stop_calls: Vec<Call>,
    failures: Vec<Failure>,
    exit_status: u8,
    latest: Status,
    server: Option<Server>,
    companions: Companions,
}

/// What must last as long as the program does.
struct Companions {
    _itt: Option<IttLibrary>,
    _runtimes: Arc<Runtimes>,
    witness: Witness,
}

/// A result that is finished, as far as it could be. The program may still be running.
pub struct Recorded {
    /// Absent if it was cancelled.
    pub result: Option<PathBuf>,
    pub failures: Vec<Failure>,
    program: Option<Program>,
    exit_status: u8,
    kills_program: bool,
    progress: Box<dyn Fn(Progress)>,
    companions: Companions,
}

impl Recorded {
    /// The program's process id, if pitot has to wait for it.
    pub fn running_program(&mut self) -> Option<i32> {
        let program = self.program.as_mut()?;
        // After a signal the program may be writing a checkpoint, and its sender sets the deadline.
        while self.kills_program && !self.companions.witness.0.is_ending() {
            kill(program, &self.progress);
            if !program.remains() {
                break;
            }
            std::thread::sleep(Program::POLL_INTERVAL);
        }
        program.try_wait().is_none().then(|| program.pid().as_raw())
    }

    pub fn was_signalled(&self) -> bool {
        self.companions.witness.0.is_ending()
    }

    /// Whether the status will not be 0, as far as is known.
    pub fn has_failed(&mut self) -> bool {
        let ended = self.program.as_mut().and_then(Program::try_wait);
        !self.failures.is_empty() || ended.is_some_and(|ended| ended.exit.status() != 0)
    }

    /// Waits for the program, and gives the status that pitot should exit with.
    pub fn wait(&mut self) -> u8 {
        self.running_program();
        let last = self.program.as_mut().map_or(0, Program::wait_for_status);
        match self.failures.first() {
            Some(failure) => failure.exit_status,
            None if self.exit_status != 0 => self.exit_status,
            None => last,
        }
    }
}

/// Goes on with the kill, and gives what it has told the user.
fn kill(program: &mut Program, progress: &dyn Fn(Progress)) -> Option<String> {
    let forced = program.kill();
    let pids = Vec::from_iter(forced.iter().take(MOST_PIDS_IN_A_LINE).map(u32::to_string));
    let more = match forced.len() - pids.len() {
        _ if forced.is_empty() => return None,
        0 => String::new(),
        more => format!(" and {more} more"),
    };
    let text = format!(
        "SIGTERM did not end the program in time, so pid {}{more} got SIGKILL",
        pids.join(", ")
    );
    progress(Progress::Forced(&text));
    Some(text)
}

pub(super) fn event_list(run: &Run) -> String {
    let names: Vec<&str> = run
        .events
        .iter()
        .take(MOST_EVENTS_IN_A_LINE)
        .map(|event| &*event.name)
        .collect();
    match run.events.len() - names.len() {
        0 => names.join(", "),
        more => format!("{} and {more} more", names.join(", ")),
    }
}

impl Session {
    pub fn open(
        watched: Watched,
        part: PartWriter,
        recipe: Recipe,
        launch: Launch,
        is_kept: bool,
        progress: Box<dyn Fn(Progress)>,
    ) -> Result<Self, Failure> {
        let Watched {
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
        environment.extend(
            server
                .iter()
                .map(Server::environment)
                .chain(itt.iter().flatten().map(IttLibrary::environment)),
        );
        let handicaps = [
            ("`pitot control`", server.as_ref().err()),
            ("the ITT API", itt.as_ref().err()),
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
        let runtimes = Arc::new(Runtimes::new(&recipe.runtime_flags, &command, &environment));
        let mut session = Self {
            stage: Stage {
                recipe,
                launcher: None,
                runtimes: runtimes.clone(),
                part,
                signals,
                sender,
                messages,
                bound_cpus: None,
                sharers: 1,
            },
            is_verbose: true,
            progress,
            outlook: None,
            program: None,
            has_launched: false,
            is_over: false,
            stop_calls: Vec::new(),
            failures: Vec::new(),
            exit_status: 0,
            latest,
            server: server.ok(),
            companions: Companions {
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
            .then(|| Launcher::new(&command, environment, &runtimes.variables, stdin))
            .transpose()
        {
            Ok(launcher) => session.stage.launcher = launcher,
            Err(failure) => return Err(session.abandon(failure)),
        }
        Ok(session)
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
        self.stage.part.manifest_mut().journal.push(entry);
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

    /// An error means that there is no point in any other run.
    fn run(
        &mut self,
        PlannedRun { mut run, events }: PlannedRun,
        is_first: bool,
    ) -> Result<(), Failure> {
        let all = &self.stage.part.manifest().runs;
        let (earlier, is_alone) = (
            all.iter()
                .find(|known| known.id == run.id)
                .unwrap_or(&run)
                .clone(),
            all.len() == 1,
        );
        let title = format!("run {} of {}", run.id, all.len());
        run.setup.note_count = run.notes.len();
        self.log(format!("{title} starts: {}", event_list(&run)));
        let Measured {
            end,
            program,
            log,
            mut failure,
            ended_in_delay,
        } = match measure(&mut self.stage, &mut run, &events, &|| {
            (self.progress)(Progress::Started)
        }) {
            Ok(measured) => measured,
            Err(failure) => {
                if run.attempt > earlier.attempt {
                    let _ = self.stage.part.undo_run(&run, &earlier);
                }
                if is_first && (is_alone || failure.exit_status != PITOT_FAILED) {
                    return Err(failure);
                }
                self.fail(earlier, Some(failure), None);
                return Ok(());
            }
        };
        self.latest = Status {
            run: run.id,
            seconds: run
                .outcome
                .as_ref()
                .map_or(0.0, |outcome| outcome.duration_ns as f64 / 1e9),
            sampled_seconds: run.measured_time().as_secs_f64(),
            ..self.latest
        };
        if matches!(&end, End::Asked(call) if call.request.action == Action::Cancel) {
            drop(log);
            self.failures.extend(
                self.stage
                    .part
                    .undo_run(&run, &earlier)
                    .err()
                    .map(Failure::from),
            );
            self.log(format!("{title} was cancelled"));
            self.wind_up(end, program);
            return Ok(());
        }

        // Alone, a run is whatever its user let it be. Among others, it must match them.
        let cut_by = match &end {
            End::Signalled(signal) if !is_alone => Some(signal.as_str()),
            End::Asked(call) if !is_alone && call.request.origin == Origin::User => {
                Some("`pitot control stop`")
            }
            _ => None,
        };
        run.error = cut_by
            .map(|cause| format!("it was ended by {cause} after {:.1} s", self.latest.seconds));
        run.status = if cut_by.is_some() {
            RunStatus::Interrupted
        } else {
            RunStatus::Complete
        };
        let written = log.map(|log| self.stage.part.finish_run(&mut run, log));
        if let Some(Err(error)) = written {
            // The disk would fail the other runs too, and they are better left to `retry`.
            (failure, self.is_over) = (Some(error.into()), true);
        }
        let shortfall = match is_alone {
            false if ended_in_delay => run.notes.last().map(|note| note.message.clone()),
            false => starved_event(&run),
            true => None,
        };
        self.is_over |= is_first
            && ended_in_delay
            && run.outcome.as_ref().is_some_and(|outcome| {
                outcome.exit.as_ref().is_some_and(|exit| exit.status() == 0)
            });
        if failure.is_some() || shortfall.is_some() {
            self.fail(run, failure, shortfall);
        } else {
            self.conclude(run, &title);
        }
        let _ = self.stage.part.heartbeat();
        self.wind_up(end, program);
        Ok(())
    }

    fn conclude(&mut self, mut run: Run, title: &str) {
        let exit = run
            .outcome
            .as_ref()
            .and_then(|outcome| outcome.exit.clone())
            .filter(|exit| exit.status() != 0);
        // Taken now, since only a later run may show that this one has failed.
        run.post_mortem = exit
            .as_ref()
            .map(|_| post_mortem::take(None, self.stage.part.result_path()));
        self.stage.part.put_run(&run);
        let outliers = verdict::outliers(&self.stage.part.manifest().runs);
        if outliers.iter().all(|(id, _)| *id != run.id) {
            let exit = exit
                .map(|exit| format!("; the program {exit}"))
                .unwrap_or_default();
            self.log(format!(
                "{title} is {} after {:.1} s{exit}",
                run.status.as_str(),
                self.latest.seconds
            ));
        }
        for (id, cause) in outliers {
            let outlier = self
                .stage
                .part
                .manifest()
                .runs
                .iter()
                .find(|run| run.id == id)
                .cloned();
            outlier
                .into_iter()
                .for_each(|outlier| self.fail(outlier, None, Some(cause.clone())));
        }
    }

    /// For pitot's own `failure`, or else for another `cause`.
    fn fail(&mut self, mut run: Run, failure: Option<Failure>, cause: Option<String>) {
        let own_cause = failure.as_ref().map(|failure| {
            [std::slice::from_ref(&failure.message), &failure.notes[..]]
                .concat()
                .join("; ")
        });
        let cause = own_cause.or(cause).unwrap_or_default();
        self.log(format!(
            "run {} of {} failed: {cause}",
            run.id, self.latest.runs
        ));
        let call = failure
            .as_ref()
            .and_then(|failure| failure.call.as_deref().cloned());
        if call.is_some() || run.post_mortem.is_none() {
            run.post_mortem = Some(post_mortem::take(call, self.stage.part.result_path()));
        }
        (run.status, run.error) = (RunStatus::Failed, Some(cause));
        self.stage.part.put_run(&run);
        self.failures
            .extend(failure.filter(|failure| !self.failures.contains(failure)));
    }

    /// Takes note of what ended a launch, and of its program.
    pub fn wind_up(&mut self, end: End, program: Option<Program>) {
        (self.program, self.has_launched) = (program, true);
        if let End::Asked(call) = end {
            self.stop(call);
        }
    }

    fn stop(&mut self, call: Call) {
        self.is_over |=
            call.request.origin == Origin::User || call.request.action == Action::Cancel;
        self.stop_calls.push(call);
    }

    /// Waits for the latest program, and says whether the collection is to go on after it.
    pub fn may_launch(&mut self) -> bool {
        let kills_program = self.stage.recipe.timing.kills_program;
        let (mut has_said_so, mut last_heartbeat) = (false, Instant::now());
        loop {
            if self.is_over || self.stage.signals.is_ending() {
                return false;
            }
            // A call that comes before the first launch is meant for it.
            if !self.has_launched {
                return true;
            }
            self.answer_stop_calls(State::Stopped);
            let mut running = None;
            if let Some(program) = &mut self.program {
                if kills_program && let Some(text) = kill(program, &self.progress) {
                    let unix_ms = unix_now_ms();
                    self.stage
                        .part
                        .manifest_mut()
                        .journal
                        .push(JournalEntry { unix_ms, text });
                }
                running = program.remains().then(|| program.pid());
            }
            let message = match running {
                Some(_) if kills_program => self
                    .stage
                    .messages
                    .recv_timeout(Program::POLL_INTERVAL)
                    .ok(),
                Some(pid) => {
                    if !std::mem::replace(&mut has_said_so, true) {
                        self.log(format!("waiting for the program (pid {pid}) to end before the next launch; --kill would end it"));
                    }
                    self.stage.messages.recv_timeout(HEARTBEAT_INTERVAL).ok()
                }
                None => self.stage.messages.try_recv().ok(),
            };
            match (message, running) {
                (Some(Message::Control(call)), _) => self.answer_between_runs(call),
                (None, None) => break,
                _ => {}
            }
            if last_heartbeat.elapsed() >= HEARTBEAT_INTERVAL {
                let _ = self.stage.part.heartbeat();
                last_heartbeat = Instant::now();
            }
        }
        let status = self
            .program
            .take()
            .map_or(0, |mut program| program.wait_for_status());
        if self.exit_status == 0 {
            self.exit_status = status;
        }
        true
    }

    fn answer_between_runs(&mut self, call: Call) {
        match call.request.action {
            Action::Stop | Action::Cancel => self.stop(call),
            Action::Status => call.answer(Ok(Status {
                state: State::Waiting,
                ..self.latest
            })),
            _ => call.answer(Err("it is between two runs".into())),
        }
    }

    fn answer_stop_calls(&mut self, state: State) {
        self.stop_calls.drain(..).for_each(|call| {
            call.answer(Ok(Status {
                state,
                ..self.latest
            }))
        });
    }

    pub fn abandon(self, failure: Failure) -> Failure {
        self.close();
        failure
    }

    fn close(mut self) -> Recorded {
        let runs = &mut self.stage.part.manifest_mut().runs;
        runs.iter_mut().for_each(|run| {
            run.notes
                .retain(|note| !note.message.starts_with(verdict::UNEQUAL_WORK))
        });
        if let (Some(note), Some(run)) = (
            verdict::unequal_work(runs),
            runs.iter_mut()
                .find(|run| run.status == RunStatus::Complete),
        ) {
            run.notes.push(note);
        }
        let has_data = runs.iter().any(|run| run.status != RunStatus::Pending);
        if !has_data || runs.iter().all(|run| run.status == RunStatus::Complete) {
            provenance::forget_environment(self.stage.part.manifest());
        }
        let Self {
            stage:
                Stage {
                    part,
                    messages,
                    recipe,
                    ..
                },
            mut failures,
            mut stop_calls,
            server,
            latest,
            ..
        } = self;
        let result = has_data.then(|| part.result_path().to_owned());
        match has_data {
            true => failures.extend(
                part.close()
                    .err()
                    .map(Failure::from)
                    .filter(|_| failures.is_empty()),
            ),
            false => part.discard(),
        }
        drop(server);
        // Whoever else has asked for a stop has got it. The other callers learn that it is over.
        stop_calls.extend(messages.try_iter().filter_map(|message| match message {
            Message::Control(call) if call.request.action == Action::Stop => Some(call),
            _ => None,
        }));
        for call in stop_calls {
            let state = if call.request.action == Action::Cancel {
                State::Cancelled
            } else {
                State::Stopped
            };
            call.answer(
                failures
                    .first()
                    .map_or(Ok(Status { state, ..latest }), |failure| {
                        Err(format!("it has stopped, but {}", failure.message))
                    }),
            );
        }
        let kills_program = recipe.timing.kills_program;
        Recorded {
            result,
            failures,
            program: self.program,
            exit_status: self.exit_status,
            kills_program,
            progress: self.progress,
            companions: self.companions,
        }
    }
}

/// With a run to itself, an event that never got a counter was kept from it by another program.
fn starved_event(run: &Run) -> Option<String> {
    let is_long_enough = run.measured_time() > Duration::from_millis(200);
    let (event, _) = run
        .events
        .iter()
        .zip(&run.outcome.as_ref()?.totals)
        .find(|(_, totals)| totals.share == Some(0.0))?;
    is_long_enough.then(|| {
        format!(
            "{} never got a counter; another program may hold the PMU",
            event.name
        )
    })
}
