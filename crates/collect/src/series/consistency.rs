//! Judges runs by each other: which have failed, and whether they did the same work.

use pitot_result::{Diagnostic, DiagnosticCode, Exit, Outcome, Run, RunStatus, diagnostic};

/// What an interrupt or a watchpoint's trap may add to the program's time, in a virtual machine.
const MAX_NS_PER_HIT: u64 = 100_000;
/// Instructions repeat almost exactly; time depends on caches, clocks and neighbours.
const INSTRUCTION_TOLERANCE: (f64, f64) = (0.02, 1e5);
const TIME_TOLERANCE: (f64, f64) = (0.25, 30e6);

pub(super) fn why_nothing_was_measured(run: &Run) -> Option<String> {
    let found = (run.notes.iter()).find(|note| note.code == DiagnosticCode::NothingMeasured);
    found.map(|note| note.message.clone())
}

fn badness(outcome: &Outcome) -> u8 {
    match outcome.exit {
        None | Some(Exit::Code(0)) => 0,
        Some(Exit::Code(_)) => 1,
        Some(Exit::Signal { .. }) => 2,
    }
}

fn complete(runs: &[Run]) -> impl Iterator<Item = (&Run, &Outcome)> {
    runs.iter()
        .filter(|run| run.status == RunStatus::Complete)
        .filter_map(|run| Some((run, run.outcome.as_ref()?)))
}

/// The complete runs whose program ended worse than in another, with the cause. A program that
/// always ends the same way has not failed.
pub(super) fn outliers(runs: &[Run]) -> Vec<(u32, String)> {
    let best = complete(runs)
        .map(|(_, outcome)| badness(outcome))
        .min()
        .unwrap_or(0);
    let cause = |(run, outcome): (&Run, &Outcome)| {
        let exit = outcome.exit.as_ref().filter(|_| badness(outcome) > best)?;
        Some((
            run.id,
            format!(
                "the program {exit} after {:.1} s",
                outcome.duration_ns as f64 / 1e9
            ),
        ))
    };
    complete(runs).filter_map(cause).collect()
}

pub(super) fn unequal_work(runs: &[Run]) -> Option<Diagnostic> {
    let has_instructions = complete(runs).all(|(_, outcome)| outcome.instructions.is_some());
    // The least and the most that the program itself may have done.
    let work = |(run, outcome): (&Run, &Outcome)| {
        if has_instructions {
            return outcome.instructions.map(|count| (run.id, count, count));
        }
        let is_trapped = |index: usize| {
            run.setup
                .spellings
                .get(index)
                .is_some_and(|spelling| spelling.to_ascii_lowercase().starts_with("mem:"))
        };
        let hits =
            outcome
                .totals
                .iter()
                .enumerate()
                .map(|(index, totals)| match is_trapped(index) {
                    true => totals.counted.unwrap_or(0),
                    false => (totals.samples.saturating_add(totals.loss.lost))
                        .saturating_add(totals.loss.thinned),
                });
        let overhead = hits
            .fold(0, u64::saturating_add)
            .saturating_mul(MAX_NS_PER_HIT);
        outcome
            .task_ns
            .map(|ns| (run.id, ns.saturating_sub(overhead), ns))
    };
    let all: Vec<_> = complete(runs).filter_map(work).collect();
    let &(small_run, _, small) = all.iter().min_by_key(|&&(_, _, most)| most)?;
    let &(large_run, at_least, large) = all.iter().max_by_key(|&&(_, least, _)| least)?;
    let (share, slack) = if has_instructions {
        INSTRUCTION_TOLERANCE
    } else {
        TIME_TOLERANCE
    };
    let amount = |work: u64| {
        if has_instructions {
            format!("{work} instructions")
        } else {
            format!("{:.2} s of CPU time", work as f64 / 1e9)
        }
    };
    (at_least as f64 > small as f64 * (1.0 + share) + slack).then(|| {
        diagnostic!(UnequalWork, "the runs did different amounts of work: {small} in run {small_run} and {large} in run {large_run}",
            small = amount(small), small_run, large = amount(large), large_run)
            .with_help("figures from different runs may not be comparable; give the program the same input and seed each time")
    })
}

#[cfg(test)]
mod tests {
    use pitot_result::Stacks;

    use super::*;

    fn runs(outcomes: impl IntoIterator<Item = Outcome>) -> Vec<Run> {
        let run = |(id, outcome)| Run {
            status: RunStatus::Complete,
            outcome: Some(outcome),
            ..Run::pending(id, Vec::new(), Stacks::None)
        };
        (1..).zip(outcomes).map(run).collect()
    }

    #[test]
    fn only_a_run_that_ended_worse_than_another_has_failed() {
        let failed = |statuses: &[i32]| {
            let exit = |&status: &i32| {
                if status < 0 {
                    Exit::Signal {
                        number: -status,
                        name: "SIG".into(),
                    }
                } else {
                    Exit::Code(status)
                }
            };
            let runs = runs(statuses.iter().map(|status| Outcome {
                exit: Some(exit(status)),
                ..Outcome::default()
            }));
            outliers(&runs)
                .into_iter()
                .map(|(id, _)| id)
                .collect::<Vec<_>>()
        };
        assert_eq!(failed(&[3, 3, 3]), [0; 0]);
        assert_eq!(failed(&[1, 0, -6]), [1, 3]);
        assert_eq!(failed(&[3, -11, 3]), [2]);
    }

    #[test]
    fn instructions_are_held_to_a_closer_match_than_time() {
        let differ = |work: fn(u64) -> Outcome, second| {
            unequal_work(&runs([work(1_000_000_000), work(second)])).is_some()
        };
        let by_time = |ns| Outcome {
            task_ns: Some(ns),
            ..Outcome::default()
        };
        let by_instructions = |count| Outcome {
            instructions: Some(count),
            ..Outcome::default()
        };
        assert_eq!(
            [
                differ(by_time, 1_100_000_000),
                differ(by_time, 1_500_000_000)
            ],
            [false, true]
        );
        assert_eq!(
            [
                differ(by_instructions, 1_010_000_000),
                differ(by_instructions, 1_100_000_000)
            ],
            [false, true]
        );
    }
}
