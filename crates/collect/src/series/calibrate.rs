//! Counts first, and chooses fixed periods from the counts.

use std::collections::HashMap;
use std::time::Duration;

use pitot_result::{Diagnostic, Rate, Run, diagnostic};

use super::session::Session;
use crate::measure::measure;
use crate::plan::PlannedRun;
use crate::{Failure, rates};

/// For a running process, when neither a duration nor a program sets the time.
const DURATION_WITHOUT_END: Duration = Duration::from_secs(1);

/// Leaves `runs` as they are if the user ends the collection meanwhile.
pub(super) fn calibrate(
    session: &mut Session,
    counting: Vec<PlannedRun>,
    hz: u64,
    runs: &mut [PlannedRun],
) -> Result<(), Failure> {
    let (mut periods, mut notes) = (HashMap::new(), Vec::new());
    let (launches, timing) = (counting.len(), session.context.recipe.timing);
    if session.context.launcher.is_none() {
        session
            .context
            .recipe
            .timing
            .duration
            .get_or_insert(DURATION_WITHOUT_END);
    }
    for (index, PlannedRun { mut run, events }) in counting.into_iter().enumerate() {
        if !session.may_launch() {
            return Ok(());
        }
        session.log(format!(
            "calibration {} of {launches}: counting {}",
            index + 1,
            super::session::event_list(&run)
        ));
        let measured = measure(&mut session.context, &mut run, &events, &|| ())?;
        if measured.ended_in_delay {
            let note = super::consistency::why_nothing_was_measured(&run).unwrap_or_default();
            return Err(Failure::new(format!("cannot calibrate: {note}")).help("shorten --delay"));
        }
        session.wind_up(measured.end, measured.program);
        notes.extend(bad_exit(&run));
        let Some(outcome) = &run.outcome else {
            continue;
        };
        // The whole system has no task's time.
        let cpu_count = session
            .context
            .recipe
            .cpus
            .as_ref()
            .map_or(session.context.part.manifest().machine.cpus.len(), Vec::len);
        let cpu_ns = outcome.task_ns.unwrap_or_else(|| {
            (run.measured_time().as_nanos() as u64).saturating_mul(cpu_count as u64)
        });
        for (prepared, totals) in events.iter().zip(&outcome.totals) {
            let share = totals.share.unwrap_or(1.0);
            if let Some(count) = totals.counted.filter(|_| share > 0.0 && cpu_ns > 0) {
                periods.insert(
                    prepared.event.name.clone(),
                    rates::calibrated(&prepared.event, count as f64 / share, cpu_ns, hz),
                );
            }
        }
    }
    session.context.recipe.timing = timing;
    if !session.may_launch() {
        return Ok(());
    }
    for PlannedRun { run, events } in runs {
        for (stored, prepared) in run
            .events
            .iter_mut()
            .zip(events)
            .filter(|(stored, _)| stored.rate != Rate::Counted)
        {
            match periods.get(&stored.name) {
                Some(&rate @ Rate::Period(period)) => {
                    (stored.rate, prepared.rate) = (rate, rate);
                    session.log(format!(
                        "calibration: {} gets a period of {period}",
                        stored.name
                    ));
                }
                _ => {
                    if let Some(period) = rates::default_period(&prepared.event, 1.0) {
                        let rate = rates::settle(&prepared.event, Rate::Period(period)).0;
                        (stored.rate, prepared.rate) = (rate, rate);
                    }
                    run.notes.push(diagnostic!(
                        CalibrationIncomplete,
                        "{event} was not counted in calibration, so it is sampled at its usual rate",
                        event = stored.name
                    ));
                }
            }
        }
        run.notes.extend(notes.iter().cloned());
        session.context.part.put_run(run);
    }
    Ok(())
}

fn bad_exit(run: &Run) -> Option<Diagnostic> {
    let exit = run
        .outcome
        .as_ref()?
        .exit
        .as_ref()
        .filter(|exit| exit.status() != 0)?;
    Some(diagnostic!(
        CalibrationIncomplete,
        "the program {exit} in calibration, so the periods may not suit a whole run",
        exit
    ))
}
