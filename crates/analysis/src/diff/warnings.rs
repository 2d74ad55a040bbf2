//! Reasons why a difference may not be the program's.

use pitot_result::{Diagnostic, Exit, Measure, diagnostic};

use super::change::{Change, DiffRow};
use super::times;
use crate::{EventOverview, Profile, RunOverview};

/// So many functions, with so many samples each, must move together to suggest the machine.
const MIN_FUNCTIONS: usize = 3;
const MIN_SAMPLES: u64 = 100;
/// A function moves with the total if it is within this many of its margins of doing so.
const MAX_MARGINS: f64 = 1.5;
/// With so much of a CPU, a program has no room to take more when it gets slower.
const ALWAYS_BUSY: f64 = 0.9;

/// Less work must not pass for faster work.
pub(super) fn obstacle(profiles: [&Profile; 2], events: [&EventOverview; 2]) -> Option<Diagnostic> {
    if events.iter().any(|event| !event.is_whole)
        || profiles.iter().any(|profile| profile.overview.is_damaged)
    {
        let help = "`pitot info RESULT` says what is missing; record it again, or finish it with `pitot retry RESULT`";
        return Some(diagnostic!(CannotCompare, "a result is not complete").with_help(help));
    }
    let is_unseen = |event: &&EventOverview| {
        let is_known_zero = match event.is_from_switches() {
            true => !profiles[1].overview.is_filtered,
            false => event.counted == Some(0),
        };
        event.share == Some(0.0)
            || (event.is_sampled && event.weight.samples == 0 && !is_known_zero)
    };
    let was_never_on = |profile: &&Profile| {
        profile
            .overview
            .runs
            .iter()
            .all(|run| run.measured_us() == 0)
    };
    if events.iter().any(is_unseen) || profiles.iter().any(was_never_on) {
        return Some(
            diagnostic!(CannotCompare, "a result has measured none of it")
                .with_help("check the filters, or give the program more work"),
        );
    }
    // A clock counts in both modes, whichever it samples.
    let is_by_counter = matches!(events[0].measure, Measure::CpuTime | Measure::ModeTime)
        && !profiles[0].overview.is_filtered;
    (unequal_endings(profiles))
        .or_else(|| cut_off(profiles))
        .or_else(|| unequal_modes(profiles, &events[0].name).filter(|_| !is_by_counter))
}

/// Collection that ends before the program does has seen an unknown part of its work.
fn cut_off(profiles: [&Profile; 2]) -> Option<Diagnostic> {
    let help =
        "record until the program ends, or choose the same work with marks, --since and --until";
    let overviews = profiles.map(|profile| &profile.overview);
    if overviews
        .iter()
        .any(|overview| overview.is_imported || overview.is_filtered)
    {
        return None;
    }
    let [old, new] = overviews.map(|overview| {
        let mut outcomes = overview
            .runs
            .iter()
            .filter_map(|run| run.run.outcome.as_ref());
        outcomes.any(|outcome| outcome.exit.is_none())
    });
    let is_always_busy = |run: &RunOverview| {
        let cpu_ns = times::cpu_ns_of(run);
        cpu_ns.is_some_and(|cpu_ns| cpu_ns as f64 / 1e3 >= ALWAYS_BUSY * run.measured_us() as f64)
    };
    let cause = match (old, new) {
        (true, true) if overviews[1].runs.iter().any(is_always_busy) => {
            "the program was cut off, and was busy throughout, as it would be however slow"
        }
        _ if old != new => "the program ran to its end in only one of the results",
        _ => return None,
    };
    Some(diagnostic!(CannotCompare, "{cause}", cause).with_help(help))
}

fn unequal_endings(profiles: [&Profile; 2]) -> Option<Diagnostic> {
    let worst = |profile: &Profile| -> Option<Exit> {
        let runs = profile.overview.runs.iter().filter(|run| run.is_complete());
        runs.filter_map(|run| run.run.outcome.as_ref()?.exit.clone())
            .max_by_key(Exit::status)
    };
    let (before, after) = (worst(profiles[0])?, worst(profiles[1])?);
    (before != after).then(|| {
        diagnostic!(
            UnequalConditions,
            "the program {before} before, and {after} after",
            before,
            after
        )
        .with_help("compare runs that did the same work")
    })
}

pub(super) fn common_factor(total: &Change, rows: &[DiffRow]) -> Option<Diagnostic> {
    let factor = total.after.count as f64 / total.before.count as f64;
    let large = || {
        rows.iter()
            .filter(|row| row.change.before.samples.max(row.change.after.samples) >= MIN_SAMPLES)
    };
    let moves_along = |DiffRow { change, .. }: &DiffRow| {
        let excess = change.after.count as f64 - factor * change.before.count as f64;
        change
            .margin
            .is_some_and(|margin| excess.abs() <= MAX_MARGINS * margin)
    };
    (total.is_significant && large().count() >= MIN_FUNCTIONS && large().all(moves_along)).then(|| {
        diagnostic!(
            CommonFactor,
            "every large function changed by about the same factor, {factor:.2}",
            factor
        )
            .with_help("a busier machine, another clock speed or another input does that too; record both again, in turn")
    })
}

pub(super) fn all(profiles: [&Profile; 2], events: [&EventOverview; 2]) -> Vec<Diagnostic> {
    let mut warnings = Vec::new();
    if events.iter().any(|event| event.repeats.is_empty())
        && events.iter().all(|event| event.sampled_runs.is_empty())
    {
        let warning = diagnostic!(
            SingleRun,
            "one run of each cannot show the noise between runs, such as a busier machine or another clock speed"
        );
        warnings.push(warning.with_help("to allow for that noise, record each with --repeat 5"));
    }
    let [old, new] = profiles.map(|profile| &profile.overview);
    if old.steady.is_some() || new.steady.is_some() {
        let warning = diagnostic!(
            UnequalConditions,
            "each result has its own steady state, so the counts compare only if both windows hold the same work"
        );
        warnings.push(
            warning.with_help("marks around the same work, with --since and --until, are surer"),
        );
    }
    warnings.extend(unequal_endings(profiles));
    let ranks = [old, new].map(|overview| overview.ranks.as_ref().map_or(1, |ranks| ranks.present));
    if ranks[0] != ranks[1] {
        warnings.push(diagnostic!(
            UnequalConditions,
            "the counts are sums over {before} and {after} ranks",
            before = ranks[0],
            after = ranks[1]
        ));
    }
    warnings.extend(unequal_modes(profiles, &events[0].name));
    warnings
}

fn unequal_modes(profiles: [&Profile; 2], name: &str) -> Option<Diagnostic> {
    let modes = profiles.map(|profile| {
        let mut all = profile.overview.runs.iter().flat_map(|run| &run.run.events);
        all.find(|event| event.name == name)
            .map(|event| (event.user, event.kernel))
    });
    (modes[0] != modes[1]).then(|| {
        diagnostic!(
            UnequalConditions,
            "only one of the results has {name} in both user and kernel mode",
            name
        )
        .with_help("record both as the same user, or both with :u")
    })
}
