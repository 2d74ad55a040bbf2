//! Follows a run until something ends it: keeps its window, and answers control.

use std::time::{Duration, Instant};

use nix::sys::signal::Signal;
use pitot_result::{HEARTBEAT_INTERVAL, Mark, Run, Scope};

use super::breakdown::Splitter;
use super::cpu_time::CpuMeter;
use super::extra_events::Gate;
use super::switch::Switch;
use super::waits::Edges;
use super::window::Window;
use super::{RunContext, machine_lock};
use crate::control::{Action, Call, Origin, Status};
use crate::host::TaskStat;
use crate::launch::Program;
use crate::message::Message;

/// A thread that is being forked can miss a switch, so each is made again a little later.
const SECOND_SWITCH_DELAY: Duration = Duration::from_millis(5);
/// Before Linux 5.3, nothing wakes us when a process that is not our child ends.
const TARGET_POLL_INTERVAL: Duration = Duration::from_millis(100);
/// A write to a slow file system this close to an edge could make it late.
const QUIET_BEFORE_EDGE: Duration = Duration::from_secs(1);

const MAX_MARKS: usize = 10_000;
const MAX_LABEL_BYTES: usize = 256;

pub(crate) enum End {
    /// The program, or every attached process.
    Exited,
    DurationOver,
    Signalled(Signal),
    /// By `stop` or `cancel`, whose sender waits for the result.
    Asked(Call),
    WriteFailed,
}

pub(super) struct Supervisor<'a> {
    pub context: &'a mut RunContext,
    pub run: &'a mut Run,
    pub program: Option<&'a mut Program>,
    pub targets: Vec<TaskStat>,
    pub switches: Vec<Switch<'a>>,
    pub extra_events: &'a Gate,
    pub edges: Vec<&'a Edges>,
    pub meter: &'a mut CpuMeter,
    pub window: &'a mut Window,
    pub started: Instant,
    pub second_switch: Option<Duration>,
    pub splitter: Option<Splitter<'a>>,
}

impl Supervisor<'_> {
    /// The events are off when it returns. Gives the run's length too.
    pub fn supervise(mut self) -> (End, Duration) {
        let end = self.follow();
        self.switch(false);
        let elapsed = self.started.elapsed();
        self.window.close(elapsed);
        if let Some(splitter) = &mut self.splitter {
            splitter.end_interval(elapsed, self.window, self.meter);
        }
        (end, elapsed)
    }

    fn follow(&mut self) -> End {
        let mut next_heartbeat = HEARTBEAT_INTERVAL;
        loop {
            if self.has_exited() {
                return End::Exited;
            }
            self.keep_window();
            let now = self.started.elapsed();
            if self.window.is_over(now) {
                return End::DurationOver;
            }
            if now >= next_heartbeat {
                if self
                    .window
                    .next_edge()
                    .is_none_or(|edge| edge > now + QUIET_BEFORE_EDGE)
                {
                    self.save();
                }
                next_heartbeat = now + HEARTBEAT_INTERVAL;
            }
            let is_near_edge = self
                .window
                .next_edge()
                .is_some_and(|edge| edge < now + TARGET_POLL_INTERVAL);
            if !self.targets.is_empty() && !is_near_edge {
                self.meter.glance(now);
            }
            let poll = (!self.targets.is_empty()).then(|| now + TARGET_POLL_INTERVAL);
            let awaits_lock = self.switches.iter().any(Switch::awaits_lock);
            let lock = awaits_lock.then(|| now + machine_lock::POLL_INTERVAL);
            let split = (self.splitter.as_mut())
                .and_then(|splitter| splitter.advance(now, self.window, self.meter));
            let wakes = [
                self.window.next_edge(),
                self.second_switch,
                poll,
                lock,
                split,
            ];
            let wake = wakes
                .into_iter()
                .flatten()
                .fold(next_heartbeat, Duration::min);
            match self.context.messages.recv_deadline(self.started + wake) {
                Ok(Message::Ending(signal)) => return End::Signalled(signal),
                Ok(Message::WriteFailed) => return End::WriteFailed,
                Ok(Message::Control(call))
                    if matches!(call.request.action, Action::Stop | Action::Cancel) =>
                {
                    return End::Asked(call);
                }
                Ok(Message::Control(call)) => self.answer(call),
                Ok(Message::ChildChanged) | Err(_) => {}
            }
        }
    }

    fn has_exited(&mut self) -> bool {
        let has_ended = self
            .program
            .as_mut()
            .is_some_and(|program| program.try_wait().is_some());
        (has_ended && !self.outlasts_program())
            || (!self.targets.is_empty() && !self.targets.iter().any(TaskStat::is_alive))
    }

    fn outlasts_program(&self) -> bool {
        let timing = &self.context.recipe.timing;
        let planned = timing
            .delay
            .saturating_add(timing.duration.unwrap_or_default());
        // A program that has ended in a pause of its own would leave it paused for ever.
        timing.outlasts_program && !(self.window.is_paused && self.started.elapsed() >= planned)
    }

    fn keep_window(&mut self) {
        let now = self.started.elapsed();
        let has_changed = self.window.update(now).is_some();
        if has_changed || self.second_switch.is_some_and(|due| due <= now) {
            self.switch(self.window.is_on());
            self.second_switch = has_changed.then(|| self.started.elapsed() + SECOND_SWITCH_DELAY);
        }
        self.switches.iter_mut().for_each(Switch::take_lock_if_free);
    }

    fn switch(&mut self, is_on: bool) {
        self.switches
            .iter_mut()
            .for_each(|switch| switch.set(is_on));
        self.extra_events.set(is_on);
        self.edges.iter().for_each(|edges| edges.set(is_on));
        let is_measured = self.context.recipe.scope == Scope::Program;
        let program = self.program.as_mut().filter(|_| is_measured);
        let ended = program.and_then(|program| program.try_wait());
        let times = ended.map(|ended| [ended.user_ns, ended.system_ns]);
        self.meter.set(is_on, times);
    }

    fn answer(&mut self, call: Call) {
        let (action, origin) = (call.request.action, call.request.origin);
        let mut outcome = Ok(());
        match action {
            Action::Pause => self.window.is_paused = true,
            Action::Resume => {
                self.window.is_paused = false;
                // The program does not know that its user asked for a delay.
                if origin == Origin::User {
                    self.window.end_delay();
                }
            }
            Action::Mark => outcome = self.mark(call.request.label.clone()),
            Action::Status | Action::Stop | Action::Cancel => {}
        }
        self.keep_window();
        if action != Action::Status && origin != Origin::Itt {
            self.save();
        }
        let now = self.started.elapsed();
        call.answer(outcome.map(|()| Status {
            state: self.window.state(),
            run: self.run.id,
            runs: self.context.part.manifest().runs.len(),
            seconds: now.as_secs_f64(),
            sampled_seconds: self.window.time_on(now).as_secs_f64(),
        }));
    }

    fn mark(&mut self, label: Option<String>) -> Result<(), String> {
        let label = label.unwrap_or_else(|| format!("mark-{}", self.run.marks.len() + 1));
        if label.len() > MAX_LABEL_BYTES || self.run.marks.len() >= MAX_MARKS {
            return Err(format!(
                "a run holds up to {MAX_MARKS} marks, with labels of up to {MAX_LABEL_BYTES} bytes"
            ));
        }
        self.run.marks.push(Mark {
            label,
            time_us: self.started.elapsed().as_micros() as u64,
        });
        Ok(())
    }

    fn save(&mut self) {
        if self.run.attempt > 0 {
            self.run.windows = self.window.stored();
            self.context.part.put_run(self.run);
        }
        // A missed heartbeat harms no sample, and the log's own writes report a full disk.
        let _ = self.context.part.heartbeat();
    }
}
