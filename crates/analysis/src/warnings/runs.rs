//! Runs that did not complete, and what their recorders had to say.

use pitot_result::{Diagnostic, DiagnosticCode, RunStatus, StoredResult, diagnostic};

use super::RankDiagnostic;
use crate::text::{numbered, ranges, some_of};
use crate::{Filter, Overview, RunOverview};

const MAX_NAMES: usize = 8;

pub(super) fn all(
    result: &StoredResult,
    overview: &Overview,
    filter: &Filter,
) -> Vec<RankDiagnostic> {
    let retry = retry_command(result);
    let mut notes = Vec::new();
    for runs in overview.runs.chunk_by(|a, b| a.part == b.part) {
        let mut own: Vec<Diagnostic> = runs
            .iter()
            .filter_map(|run| unfinished(overview, run, runs.len() > 1, &retry))
            .collect();
        own.extend(
            those(runs, |run| run.run.status == RunStatus::Pending).map(|which| {
                diagnostic!(
                    RunPending,
                    "nothing is known of the events of {which}, which did not start",
                    which
                )
                .with_help(format!(
                    "once the recorder has ended, {retry} does the runs that are not complete"
                ))
            }),
        );
        for label in filter.marks() {
            let lacks = |run: &RunOverview| {
                run.run.status != RunStatus::Pending
                    && run.run.marks.iter().all(|mark| mark.label != label)
            };
            own.extend(those(runs, lacks).map(|which| {
                diagnostic!(
                    MarkMissing,
                    "the mark {label} is not in {which}, and is taken to lie after the end",
                    label,
                    which
                )
            }));
        }
        own.extend(runs.iter().filter_map(failed_rank));
        own.extend(runs.iter().flat_map(|run| run.run.notes.iter().cloned()));
        notes.extend(own.into_iter().map(|note| (runs[0].rank, note)));
    }
    notes
}

/// Outside a job, the heading or the run's status says this.
fn failed_rank(run: &RunOverview) -> Option<Diagnostic> {
    let exit = run.rank.and(run.failed_exit())?;
    let note = diagnostic!(
        RankFailed,
        "the program {exit}, so its work may be cut short, and ranks may look out of balance",
        exit
    );
    Some(note.with_help("look for the first error in the job's output"))
}

/// Without a path, `retry` would launch whichever result is the newest.
fn retry_command(result: &StoredResult) -> String {
    let path = result.path.to_string_lossy();
    let dashes = if path.starts_with('-') { "-- " } else { "" };
    match shlex::try_quote(&path) {
        Ok(path) if !result.is_packed() => format!("`pitot retry {dashes}{path}`"),
        _ => "`pitot retry` on the unpacked result".into(),
    }
}

impl Overview {
    /// For a result that is about to be removed, and so cannot be retried.
    pub fn withdraw_retry(&mut self) {
        let offers_retry = |own: &&mut Diagnostic| {
            matches!(
                own.code,
                DiagnosticCode::RunPending | DiagnosticCode::RunIncomplete
            )
        };
        let warnings = self.warnings.iter_mut().filter(offers_retry);
        for help in warnings.flat_map(|warning| &mut warning.help) {
            *help = "with -o the result is kept, and `pitot retry` can finish it".into();
        }
    }
}

fn those(runs: &[RunOverview], fits: impl Fn(&RunOverview) -> bool) -> Option<String> {
    let mut ids: Vec<u32> = runs
        .iter()
        .filter(|run| fits(run))
        .map(|run| run.run.id)
        .collect();
    ids.sort_unstable();
    (!ids.is_empty()).then(|| numbered("run", &ranges(ids)))
}

fn unfinished(
    overview: &Overview,
    RunOverview { run, .. }: &RunOverview,
    is_one_of_several: bool,
    retry: &str,
) -> Option<Diagnostic> {
    let (id, cause) = (
        run.id,
        run.error.as_deref().unwrap_or("the cause was not recorded"),
    );
    let what = match run.status {
        RunStatus::Complete | RunStatus::Pending => return None,
        RunStatus::Recording => {
            return Some(diagnostic!(
                RunRecording,
                "run {id} is still being recorded, and these are its samples so far",
                id
            ));
        }
        RunStatus::Failed => "failed",
        RunStatus::Interrupted => "was interrupted",
    };
    if !is_one_of_several {
        return Some(diagnostic!(
            RunIncomplete,
            "run {id} {what}, and these are its samples up to then: {cause}",
            id,
            what,
            cause
        ));
    }
    let cut: Vec<&str> = (overview.events.iter())
        .filter(|event| !event.is_whole && run.events.iter().any(|own| own.name == event.name))
        .map(|event| event.name.as_str())
        .collect();
    let effect = match cut.len() {
        0 => "and is left out".into(),
        _ => format!(
            "so the figures of {} are incomplete",
            some_of(cut, MAX_NAMES)
        ),
    };
    Some(
        diagnostic!(
            RunIncomplete,
            "run {id} {what}, {effect}: {cause}",
            id,
            what,
            effect,
            cause
        )
        .with_help(format!(
            "{retry} does it again, and keeps the complete runs"
        )),
    )
}
