//! Makes one run, and judges how it went.

use std::time::Duration;

use pitot_result::{Run, RunStatus};

use super::progress::Progress;
use super::{Session, event_list};
use crate::Failure;
use crate::control::{Action, Origin, Status};
use crate::failure::PITOT_FAILED;
use crate::measure::{End, Measured, measure};
use crate::plan::PlannedRun;
use crate::series::{consistency, post_mortem};

impl Session {
    /// An error means that there is no point in any other run.
    pub(super) fn run(
        &mut self,
        PlannedRun { mut run, events }: PlannedRun,
        is_first: bool,
    ) -> Result<(), Failure> {
        let all = &self.context.part.manifest().runs;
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
        } = match measure(&mut self.context, &mut run, &events, &|| {
            (self.progress)(Progress::Started)
        }) {
            Ok(measured) => measured,
            Err(failure) => {
                if run.attempt > earlier.attempt {
                    let _ = self.context.part.undo_run(&run, &earlier);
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
                self.context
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
        let written = log.map(|log| self.context.part.finish_run(&mut run, log));
        if let Some(Err(error)) = written {
            // The disk would fail the other runs too, and they are better left to `retry`.
            (failure, self.is_over) = (Some(error.into()), true);
        }
        let shortfall = match is_alone {
            false if ended_in_delay => consistency::why_nothing_was_measured(&run),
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
        let _ = self.context.part.heartbeat();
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
            .map(|_| post_mortem::take(None, self.context.part.result_path()));
        self.context.part.put_run(&run);
        let outliers = consistency::outliers(&self.context.part.manifest().runs);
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
                .context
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
            run.post_mortem = Some(post_mortem::take(call, self.context.part.result_path()));
        }
        (run.status, run.error) = (RunStatus::Failed, Some(cause));
        self.context.part.put_run(&run);
        self.failures
            .extend(failure.filter(|failure| !self.failures.contains(failure)));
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
