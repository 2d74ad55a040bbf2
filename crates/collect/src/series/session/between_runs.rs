//! Waits for one launch's program before the next, and answers calls meanwhile.

use std::time::Instant;

use pitot_result::{HEARTBEAT_INTERVAL, JournalEntry, unix_now_ms};

use super::Session;
use super::recorded::kill;
use crate::control::{Action, Call, Origin, State, Status};
use crate::launch::Program;
use crate::measure::End;
use crate::message::Message;
use crate::sys::process::KILL_POLL_INTERVAL;

impl Session {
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
        let kills_program = self.context.recipe.timing.kills_program;
        let (mut has_said_so, mut last_heartbeat) = (false, Instant::now());
        loop {
            if self.is_over || self.context.signals.is_ending() {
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
                    self.context
                        .part
                        .manifest_mut()
                        .journal
                        .push(JournalEntry { unix_ms, text });
                }
                running = program.remains().then(|| program.pid());
            }
            let message = match running {
                Some(_) if kills_program => {
                    self.context.messages.recv_timeout(KILL_POLL_INTERVAL).ok()
                }
                Some(pid) => {
                    if !std::mem::replace(&mut has_said_so, true) {
                        self.log(format!("waiting for the program (pid {pid}) to end before the next launch; --kill would end it"));
                    }
                    self.context.messages.recv_timeout(HEARTBEAT_INTERVAL).ok()
                }
                None => self.context.messages.try_recv().ok(),
            };
            match (message, running) {
                (Some(Message::Control(call)), _) => self.answer_between_runs(call),
                (None, None) => break,
                _ => {}
            }
            if last_heartbeat.elapsed() >= HEARTBEAT_INTERVAL {
                let _ = self.context.part.heartbeat();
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
}
