//! Says where a profile is partial or doubtful, when that matters, and what to do about it.

mod condense;
mod coverage;
mod events;
mod java;
mod runs;
mod stacks;
mod topdown;

use pitot_result::{Note, StoredResult};

pub(crate) use self::condense::RankNote;
use crate::{Filter, Profile, SteadyState, prose};

pub(crate) const ONLY_COUNTS: &str = "these events were only counted, so there are no samples";
pub(crate) const TAKE_SAMPLES: &str = "sample them with `pitot record`";

pub(crate) fn all(
    result: &StoredResult,
    profile: &Profile,
    filter: &Filter,
    damage: Vec<RankNote>,
    of_metrics: Vec<Note>,
) -> Vec<Note> {
    let overview = &profile.overview;
    let mut notes: Vec<RankNote> = Vec::new();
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
        let message = format!(
            "{} {is} missing, so the figures are of {} of the job's {} ranks",
            prose::numbered("rank", &ranks.missing),
            ranks.present,
            ranks.expected
        );
        let help = "look for their errors in the job's output; every rank must see the same directory, and run under `pitot record`";
        notes.push((None, Note::new(message).with_help(help)));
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
                .then(|| Note::new(ONLY_COUNTS).with_help(TAKE_SAMPLES)),
        );
    } else if overview.stacks.total() == 0 && overview.is_filtered {
        let note = Note::new("no sample passes the filters");
        general.push(note.with_help("`pitot report --by process,thread,module` shows what there is, and `pitot info` the times"));
    } else if filter.steady && overview.steady.is_none() {
        let note = Note::new(
            "there is no steady state, so nothing was left out: the profile keeps changing, or has too few samples to tell",
        );
        general.push(
            note.with_help(
                "let the program run longer, or choose a window with --since and --until",
            ),
        );
    }
    general.extend(overview.steady.as_ref().and_then(SteadyState::doubt));
    general.extend(stacks::stack_ends(result, profile));
    general.extend(java::inlining(result, profile));
    general.extend(stacks::unnamed(profile));
    notes.extend(general.into_iter().map(|note| (None, note)));
    condense::condense(
        notes,
        overview.ranks.as_ref().map_or(1, |ranks| ranks.present),
    )
}
