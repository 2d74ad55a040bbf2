//! Finishes the result, and answers those who asked for that.

use pitot_result::{DiagnosticCode, FinishedPart, RunStatus};

use super::progress::Progress;
use super::{Recorded, Session};
use crate::Failure;
use crate::control::{Action, State, Status};
use crate::measure::RunContext;
use crate::message::Message;
use crate::series::{consistency, provenance};

impl Session {
    pub fn abandon(self, failure: Failure) -> Failure {
        self.close();
        failure
    }

    pub(super) fn close(mut self) -> Recorded {
        let runs = &mut self.context.part.manifest_mut().runs;
        runs.iter_mut().for_each(|run| {
            run.notes
                .retain(|note| note.code != DiagnosticCode::UnequalWork)
        });
        if let (Some(note), Some(run)) = (
            consistency::unequal_work(runs),
            runs.iter_mut()
                .find(|run| run.status == RunStatus::Complete),
        ) {
            run.notes.push(note);
        }
        let has_data = runs.iter().any(|run| run.status != RunStatus::Pending);
        if !has_data || runs.iter().all(|run| run.status == RunStatus::Complete) {
            provenance::forget_environment(self.context.part.manifest());
        }
        // If this fails, so does closing the part, which says why.
        if has_data
            && self.context.part.restore().is_ok()
            && let Some(wanted) = self.context.part.displaced_from()
        {
            (self.progress)(Progress::Notice(&format!(
                "{} was replaced while it was being recorded, so the result is {}",
                wanted.display(),
                self.context.part.result_path().display()
            )));
        }
        let Self {
            context:
                RunContext {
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
        // Asked first, so that it cannot remove the result and end unseen.
        let runs_on = (self.program.as_mut()).is_some_and(|program| program.try_wait().is_none());
        let mut at_risk = None;
        match has_data {
            true => match part.close() {
                Ok(part) => at_risk = (runs_on && self.is_kept).then_some(part),
                Err(error) => failures.extend(failures.is_empty().then(|| error.into())),
            },
            false => part.discard(),
        }
        at_risk.iter_mut().for_each(FinishedPart::release_files);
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
            at_risk,
            program: self.program,
            exit_status: self.exit_status,
            kills_program,
            progress: self.progress,
            keep_alive: self.keep_alive,
        }
    }
}
