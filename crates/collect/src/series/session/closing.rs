//! Finishes the result, and answers those who asked for that.

use pitot_result::RunStatus;

use super::{Progress, Recorded, Session};
use crate::Failure;
use crate::control::{Action, State, Status};
use crate::measure::{Message, Stage};
use crate::series::{provenance, verdict};

impl Session {
    pub fn abandon(self, failure: Failure) -> Failure {
        self.close();
        failure
    }

    pub(super) fn close(mut self) -> Recorded {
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
        // If this fails, so does closing the part, which says why.
        if has_data
            && self.stage.part.restore().is_ok()
            && let Some(wanted) = self.stage.part.displaced_from()
        {
            (self.progress)(Progress::Notice(&format!(
                "{} was replaced while it was being recorded, so the result is {}",
                wanted.display(),
                self.stage.part.result_path().display()
            )));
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
