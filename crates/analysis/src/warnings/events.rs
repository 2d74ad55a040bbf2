//! Events that were lost, multiplexed or never sampled.

use std::collections::BTreeMap;

use pitot_result::{Diagnostic, Measure, Rate, diagnostic};

use super::coverage::coverage;
use crate::text::{percent, some_of};
use crate::{EventOverview, Overview, Weight};

const MAX_NAMES: usize = 6;
/// With fewer, the 95 % interval of an even split is wider than 20 points either way.
const MIN_SAMPLES: u64 = 20;

pub(super) fn all(overview: &Overview) -> Vec<Diagnostic> {
    let (mut notes, mut without_samples) = (Vec::new(), BTreeMap::<Cause, Vec<_>>::new());
    for event in overview.events.iter().filter(|event| event.is_sampled) {
        let is_it = |own: &pitot_result::Event| own.name == event.name && own.rate != Rate::Counted;
        let runs = || {
            (overview.runs.iter())
                .filter_map(|run| Some((run, run.run.events.iter().position(is_it)?)))
        };
        let recorded: u64 = runs().map(|(run, index)| run.sampled[index].samples).sum();
        notes.extend(losses(event, recorded, overview.is_imported));
        let gaps = runs()
            .filter(|_| !is_aside(overview, event))
            .map(|(run, index)| coverage(run, index))
            .find(|notes| !notes.is_empty());
        let has_kernel = runs().any(|(run, index)| run.run.events[index].kernel);
        let has_user = runs().any(|(run, index)| run.run.events[index].user);
        // Damage, losses and a clock's time in the other mode have warnings of their own.
        let is_explained = runs().any(|(run, index)| run.run.totals(index).samples > 0)
            || event.loss.lost > 0
            // A program need not wait or allocate at all.
            || event.is_of_allocations()
            || matches!(event.measure, Measure::WaitTime | Measure::QueueTime | Measure::MispredictionRecords)
            || (event.measure == Measure::CpuTime
                && overview.has_waits())
            || (gaps.is_some() && event.measure == Measure::CpuTime && has_user != has_kernel);
        notes.extend(gaps.unwrap_or_default());
        // If the events were never on, the recorder has said why.
        let was_on = runs().any(|(run, _)| run.measured_us() > 0);
        if recorded == 0 && was_on && event.is_whole && event.share != Some(0.0) && !is_explained {
            let cause = match (event.counted, has_user, has_kernel) {
                (Some(0), true, false) => Cause::NeverInUserMode,
                (Some(0), false, true) => Cause::NeverInKernel,
                (Some(0), ..) => Cause::Never,
                _ if event.measure == Measure::BranchRecords => Cause::NoBranches,
                _ => Cause::TooLittle,
            };
            without_samples.entry(cause).or_default().push(event);
        }
    }
    for (cause, events) in without_samples {
        notes.extend(about(events.into_iter(), |names, many| {
            cause.note(&names, many)
        }));
    }
    let unfiltered = overview
        .events
        .iter()
        .filter(|event| !event.is_sampled && overview.is_filtered);
    notes.extend(about(unfiltered, |names, _| {
        diagnostic!(
            FilterIgnored,
            "the filters do not apply to what was only counted: {names}",
            names
        )
    }));
    notes.extend(few_samples(overview));
    notes.extend(multiplexing(&overview.events));
    notes
}

/// `--data` adds page faults for first touches. Those of a program's start alone need no warning.
fn is_aside(overview: &Overview, event: &EventOverview) -> bool {
    const MAX_FAULTS: u64 = 2000;
    let is_few = event.name == "page-faults" && event.counted.is_some_and(|all| all < MAX_FAULTS);
    is_few && overview.events[0].name != event.name && overview.has_data()
}

/// Where every event has its own sample, a few are still the whole truth.
fn few_samples(overview: &Overview) -> Option<Diagnostic> {
    // Beside waits, a program may well use next to no CPU time.
    let (events, has_waits) = (&overview.events, overview.has_waits());
    let scant = events
        .iter()
        .filter(|event| !is_aside(overview, event) && !event.measure.is_from_branch_stacks())
        .filter(|event| !event.is_of_allocations())
        .filter(|event| {
            let Weight { count, samples } = event.weight;
            let is_time = event.is_from_switches() || event.measure == Measure::CpuTime;
            (1..MIN_SAMPLES).contains(&samples) && count > samples && !(has_waits && is_time)
        });
    about(scant, |names, many| {
        let (has, its) = if many {
            ("have", "their")
        } else {
            ("has", "its")
        };
        diagnostic!(
            FewSamples,
            "{names} {has} fewer than {MIN_SAMPLES} samples here, so {its} shares may be off by 20 points or more",
            names
        )
        .with_help("give the program more work, or sample more often (--interval, -c, --calibrate)")
    })
}

/// Why an event has no samples.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Cause {
    Never,
    NeverInUserMode,
    NeverInKernel,
    TooLittle,
    NoBranches,
}

impl Cause {
    fn note(self, names: &str, many: bool) -> Diagnostic {
        let (has, it) = if many {
            ("have", "they")
        } else {
            ("has", "it")
        };
        let never = format!("{names} {has} no samples, because {it} never happened");
        match self {
            Self::Never => diagnostic!(NoSamples, "{never}", never),
            Self::NeverInUserMode => {
                diagnostic!(NoSamples, "{never} in user mode, and the kernel was not measured", never).with_help(
                    "the kernel is measured for root, or with kernel.perf_event_paranoid at 1, unless the event has :u",
                )
            }
            Self::NeverInKernel => diagnostic!(NoSamples, "{never} in the kernel, and user mode was not measured", never)
                .with_help("leave out :k"),
            Self::NoBranches => diagnostic!(NoSamples, "{names} has no samples, because none came with a branch stack", names)
                .with_help("give the program more work; in a virtual machine, ask whether it passes the CPU's branch records through"),
            Self::TooLittle => diagnostic!(
                NoSamples,
                "{names} {has} no samples: the program did too little to fill one sampling period",
                names
            )
            .with_help("give it more work, or sample more often (--interval, -c)"),
        }
    }
}

/// One note for all the events, if there are any. It is told whether there are several.
fn about<'a>(
    events: impl Iterator<Item = &'a EventOverview>,
    note: impl Fn(String, bool) -> Diagnostic,
) -> Option<Diagnostic> {
    let names: Vec<&str> = events.map(|event| event.name.as_str()).collect();
    (!names.is_empty()).then(|| note(some_of(&names, MAX_NAMES), names.len() > 1))
}

fn multiplexing(events: &[EventOverview]) -> impl Iterator<Item = Diagnostic> {
    let starved = about(
        events.iter().filter(|event| event.share == Some(0.0)),
        |names, many| {
            let it = if many { "them" } else { "it" };
            diagnostic!(
                NeverScheduled,
                "{names} never got a counter, so nothing is known of {it}",
                names
            )
        },
    );
    let shared = || {
        events
            .iter()
            .filter(|event| event.share.is_some_and(|share| share > 0.0))
    };
    let shares = || shared().filter_map(|event| event.share);
    let (least, most) = (
        percent(shares().fold(1.0, f64::min)),
        percent(shares().fold(0.0, f64::max)),
    );
    let span = if least == most {
        least
    } else {
        format!("{least} to {most}")
    };
    let scaled = about(shared(), |names, many| {
        let its = if many { "their" } else { "its" };
        diagnostic!(
            Multiplexed,
            "{names} had a counter for {span} of the time, so {its} counts are scaled estimates",
            names,
            span
        )
    });
    let help = "for exact counts, record fewer events at a time or use --multi-run";
    starved
        .into_iter()
        .chain(scaled)
        .map(move |note| note.with_help(help))
}

fn losses(
    event: &EventOverview,
    recorded: u64,
    is_imported: bool,
) -> impl Iterator<Item = Diagnostic> {
    let (name, lost, throttled) = (&event.name, event.loss.lost, event.loss.throttled);
    let (recorder, help) = match is_imported {
        true => (
            "perf",
            "sample less often (-F, -c), or give `perf record` larger rings with -m",
        ),
        false => (
            "pitot",
            "sample less often (--interval, -c), copy less stack (--stack-size), or allow more locked memory (`ulimit -l`)",
        ),
    };
    let taken = recorded.saturating_add(event.loss.thinned);
    let lost = (lost > 0).then(|| {
        let share = percent(lost as f64 / (lost as f64 + taken as f64));
        diagnostic!(
            SamplesLost,
            "{lost} samples of {name} ({share}) were lost, because they came faster than {recorder} could take them",
            lost,
            name,
            share
        )
            .with_help(help)
    });
    let throttled = (throttled > 0).then(|| {
        diagnostic!(
            Throttled,
            "the kernel throttled {name} {throttled} times, because it or its group sampled too fast, so its figures are too low",
            name,
            throttled
        )
            .with_help("sample less often (--interval, -F, -c)")
    });
    let thinned = (taken > recorded).then(|| {
        diagnostic!(
            RateLowered,
            "pitot fell behind, and lowered its rate evenly: {kept} samples of {name} stand for {taken}; counts and shares allow for that",
            kept = recorded,
            name,
            taken
        )
        .with_help("for less noise, leave pitot a free CPU; or sample less often (--interval, -c)")
    });
    lost.into_iter().chain(throttled).chain(thinned)
}

#[cfg(test)]
mod tests {
    use pitot_result::Loss;

    use super::*;

    #[test]
    fn each_kind_of_loss_is_named_with_its_size_and_remedy() {
        let loss = Loss {
            lost: 25,
            throttled: 3,
            thinned: 45,
        };
        let event = EventOverview {
            loss,
            ..EventOverview::new("cycles".into())
        };
        let notes: Vec<String> = losses(&event, 30, false)
            .map(|note| note.to_string())
            .collect();
        assert!(
            notes[0].starts_with("25 samples of cycles (25.0 %) were lost")
                && notes[0].contains("ulimit -l")
        );
        assert!(notes[1].contains("throttled cycles 3 times") && notes[1].contains("-F"));
        assert!(notes[2].contains("30 samples of cycles stand for 75;"));
    }
}
