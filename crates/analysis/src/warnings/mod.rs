//! Says where a profile is partial or doubtful, when that matters, and what to do about it.

mod condense;
mod coverage;
mod data;
mod events;
mod java;
mod parallel;
mod runs;
mod stacks;
mod topdown;
mod wakers;

use pitot_result::{Diagnostic, DiagnosticCode, Measure, StoredResult, diagnostic};

pub(crate) use self::condense::RankDiagnostic;
use crate::{Filter, Profile, SteadyState, text};

pub(crate) const ONLY_COUNTS: &str = "these events were only counted, so there are no samples";
pub(crate) const TAKE_SAMPLES: &str = "sample them with `pitot record`";

/// Those about the recording, and those about the figures.
pub(crate) fn all(
    result: &StoredResult,
    profile: &Profile,
    filter: &Filter,
    damage: Vec<RankDiagnostic>,
    of_metrics: Vec<Diagnostic>,
) -> (Vec<Diagnostic>, Vec<Diagnostic>) {
    let overview = &profile.overview;
    let mut notes: Vec<RankDiagnostic> = Vec::new();
    if let Some(ranks) = overview
        .ranks
        .as_ref()
        .filter(|ranks| !ranks.missing.is_empty())
    {
        let is = if ranks.expected - ranks.present == 1 {
            "is"
        } else {
            "are"
        };
        let warning = diagnostic!(
            RanksMissing,
            "{missing} {is} missing, so the figures are of {present} of the job's {expected} ranks",
            missing = text::numbered("rank", &ranks.missing),
            present = ranks.present,
            expected = ranks.expected
        );
        let help = "look for their errors in the job's output; every rank must see the same directory, and run under `pitot record`";
        notes.push((None, warning.with_help(help)));
    }
    notes.extend(damage);
    notes.extend(runs::all(result, overview, filter));

    let mut general = events::all(overview);
    general.extend(of_metrics);
    general.extend(topdown::uneven_sums(profile));
    if overview.has_only_counts() {
        general.extend(
            filter
                .steady
                .then(|| diagnostic!(EventNotSampled, "{ONLY_COUNTS}").with_help(TAKE_SAMPLES)),
        );
    } else if overview.stacks.total() == 0 && overview.is_filtered {
        let note = diagnostic!(NothingSelected, "no sample passes the filters");
        general.push(note.with_help("`pitot report --by process,thread,module` shows what there is, and `pitot info` the times"));
    } else if filter.steady && overview.steady.is_none() {
        let note = diagnostic!(
            NoSteadyState,
            "there is no steady state, so nothing was left out: the profile keeps changing, or has too few samples to tell"
        );
        general.push(
            note.with_help(
                "let the program run longer, or choose a window with --since and --until",
            ),
        );
    }
    general.extend(overview.steady.as_ref().and_then(SteadyState::warning));
    general.extend(stacks::stack_ends(result, profile));
    general.extend(java::inlining(result, profile));
    general.extend(parallel::estimated(profile));
    general.extend(wakers::unknown(profile));
    general.extend(data::missing(profile, filter).or_else(|| data::unnamed_heap(profile)));
    general.extend(stacks::unnamed(result, profile));
    notes.extend(general.into_iter().map(|note| (None, note)));
    let rank_count = overview.ranks.as_ref().map_or(1, |ranks| ranks.present);
    let has_kernel_row = (overview.events.iter())
        .all(|event| event.measure == Measure::CpuTime || event.measure == Measure::Cycles)
        && overview
            .time_account()
            .is_some_and(|account| account.unsampled.is_some());
    (condense::condense(notes, rank_count).into_iter()).partition(|warning| {
        warning.code.is_about_recording()
            || (warning.code == DiagnosticCode::UserModeOnly && has_kernel_row)
    })
}
