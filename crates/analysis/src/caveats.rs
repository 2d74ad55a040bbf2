//! Says where a profile is partial or doubtful, when that matters, and what to do about it.

use pitot_result::{Note, Rate, RunStatus, StackEnd, Unit};
use rustc_hash::FxHashMap;

use crate::{EventOverview, Filter, Overview, Profile, RunOverview};

/// A smaller share of the samples changes no conclusion, and is left to the JSON.
const WORTH_SAYING: f64 = 0.01;
/// Samples that stand for less of the counter's total than this give a skewed picture.
const ENOUGH_COVERAGE: f64 = 0.8;
/// Each CPU keeps the remainder of a period, so a gap of a few is always there.
const USUAL_GAP_IN_PERIODS: f64 = 10.0;

pub(crate) fn all(profile: &Profile, filter: &Filter) -> Vec<Note> {
    let overview = &profile.overview;
    let mut notes: Vec<Note> = overview.runs.iter().filter_map(unfinished).collect();
    notes.extend(
        overview
            .runs
            .iter()
            .flat_map(|run| run.run.notes.iter().cloned()),
    );
    for event in &overview.events {
        let runs: Vec<_> = (overview.runs.iter())
            .filter_map(|run| {
                Some((
                    run,
                    run.run
                        .events
                        .iter()
                        .position(|own| own.name == event.name)?,
                ))
            })
            .collect();
        let recorded: u64 = runs
            .iter()
            .map(|(run, index)| run.sampled[*index].samples)
            .sum();
        notes.extend(losses(event, recorded));
        notes.extend(multiplexing(event));
        notes.extend(
            runs.iter()
                .map(|&(run, index)| coverage(run, index))
                .find(|notes| !notes.is_empty())
                .unwrap_or_default(),
        );
        if recorded == 0
            && event.is_sampled
            && runs
                .iter()
                .all(|(run, _)| run.run.status == RunStatus::Complete)
        {
            notes.push(no_samples(event));
        }
    }
    if overview.stacks.total() == 0 && *filter != Filter::default() {
        notes.push(
            Note::new("no sample passes the filters")
                .with_help("`pitot report --by process,thread,module` shows what there is"),
        );
    }
    notes.extend(stack_ends(overview));
    notes.extend(unnamed(profile));
    notes
}

fn percent(share: f64) -> String {
    if share > 0.0 && share < 0.0005 {
        "under 0.1 %".into()
    } else {
        format!("{:.1} %", 100.0 * share)
    }
}

fn unfinished(RunOverview { run, .. }: &RunOverview) -> Option<Note> {
    let cause = run.error.as_deref().unwrap_or("the cause was not recorded");
    let message = match run.status {
        RunStatus::Complete => return None,
        RunStatus::Pending => format!("run {} has not been started", run.id),
        RunStatus::Recording => format!(
            "run {} is still being recorded, and these are its samples so far",
            run.id
        ),
        RunStatus::Failed => format!(
            "run {} failed, and these are its samples up to then: {cause}",
            run.id
        ),
        RunStatus::Interrupted => format!(
            "run {} was interrupted, and these are its samples up to then: {cause}",
            run.id
        ),
    };
    Some(Note::new(message))
}

fn losses(event: &EventOverview, recorded: u64) -> impl Iterator<Item = Note> {
    let (name, lost, throttled) = (&event.name, event.loss.lost, event.loss.throttled);
    let lost = (lost > 0).then(|| {
        let share = percent(lost as f64 / (lost as f64 + recorded as f64));
        Note::new(format!("{lost} samples of {name} ({share}) were lost, because they came faster than pitot could take them"))
            .with_help("sample less often (-F, -c), copy less stack (--stack-size), or allow more locked memory (`ulimit -l`)")
    });
    let throttled = (throttled > 0).then(|| {
        Note::new(format!("the kernel throttled {name} {throttled} times for sampling too fast, so its figures are too low"))
            .with_help("sample less often (-F, -c)")
    });
    lost.into_iter().chain(throttled)
}

fn multiplexing(event: &EventOverview) -> Option<Note> {
    let message = match event.share? {
        0.0 => format!(
            "{} never got a counter, so nothing is known of it",
            event.name
        ),
        share => format!(
            "{} had a counter for {} of the time, so its counts are scaled estimates",
            event.name,
            percent(share)
        ),
    };
    Some(Note::new(message).with_help("record fewer events at a time"))
}

fn no_samples(event: &EventOverview) -> Note {
    match event.counted {
        Some(0) => Note::new(format!(
            "{} has no samples, because it never happened",
            event.name
        )),
        _ => Note::new(format!(
            "{} has no samples: the program did too little to fill one sampling period",
            event.name
        ))
        .with_help("give it more work, or sample more often (-F, -c)"),
    }
}

/// Compares the samples with the counter that ran beside them.
fn coverage(run: &RunOverview, index: usize) -> Vec<Note> {
    let (event, sampled, loss) = (
        &run.run.events[index],
        run.sampled[index],
        run.losses[index],
    );
    let (Some(outcome), Some(counted)) = (&run.run.outcome, run.run.totals(index).counted) else {
        return Vec::new();
    };
    let period = match event.rate {
        Rate::Counted => return Vec::new(),
        Rate::Period(period) => period as f64,
        Rate::Frequency(hz) if event.unit == Unit::Nanoseconds => 1e9 / hz.max(1) as f64,
        Rate::Frequency(_) => (sampled.count as f64 / sampled.samples.max(1) as f64).max(1.0),
    };
    // Lost, throttled and damaged samples have warnings of their own.
    let missing = loss.lost.saturating_add(
        run.run
            .totals(index)
            .samples
            .saturating_sub(sampled.samples),
    );
    let (covered, counted) = (
        sampled.count as f64 + missing as f64 * period,
        counted as f64,
    );
    let falls_short_of = |whole: f64| {
        covered < ENOUGH_COVERAGE * whole && whole - covered > USUAL_GAP_IN_PERIODS * period
    };
    if loss.throttled > 0 || !falls_short_of(counted) {
        return Vec::new();
    }

    // A clock counts in both modes, whichever it samples.
    let (user, system) = (outcome.user_ns as f64, outcome.system_ns as f64);
    let unsampled_mode = match (event.unit, event.user, event.kernel) {
        (Unit::Nanoseconds, true, false) if user + system > 0.0 => {
            Some(("the kernel", system / (user + system)))
        }
        (Unit::Nanoseconds, false, true) if user + system > 0.0 => {
            Some(("user mode", user / (user + system)))
        }
        _ => None,
    };
    let mut notes = Vec::new();
    if let Some((mode, share)) = unsampled_mode.filter(|&(_, share)| share > 0.1) {
        notes.push(Note::new(format!(
            "{} of the CPU time was in {mode}, which {} did not sample",
            percent(share),
            event.name
        )));
    }
    if falls_short_of(counted * (1.0 - unsampled_mode.map_or(0.0, |(_, share)| share))) {
        let message = format!(
            "the samples cover only {} of the counted {}, and miss the rest: a process or thread that ends within one \
             sampling period yields no sample",
            percent(covered / counted),
            event.name
        );
        let help = match (event.unit, event.rate) {
            (Unit::Events, Rate::Frequency(_)) => {
                "give a short fixed period with -c; a frequency also lags behind bursts"
            }
            _ => "sample more often, with a higher -F or a shorter -c",
        };
        notes.push(Note::new(message).with_help(help));
    }
    notes
}

fn stack_ends(overview: &Overview) -> Vec<Note> {
    let stack_bytes = overview
        .runs
        .iter()
        .map(|run| run.run.stack_bytes)
        .max()
        .unwrap_or(0);
    let total = overview.stacks.total() as f64;
    let mut ends: Vec<_> = overview.stacks.ends().collect();
    ends.sort_by_key(|&(_, samples)| std::cmp::Reverse(samples));
    let note = |(end, samples): (StackEnd, u64)| {
        let (what, help) = explain(end, stack_bytes)?;
        let share = samples as f64 / total;
        let matters = (share >= WORTH_SAYING && samples > 1) || end == StackEnd::ThirtyTwoBit;
        matters
            .then(|| Note::new(format!("{} of the stacks {what}", percent(share))).with_help(help))
    };
    ends.into_iter().filter_map(note).collect()
}

fn explain(end: StackEnd, stack_bytes: u32) -> Option<(String, &'static str)> {
    const FRAME_POINTERS: &str =
        "build with -fno-omit-frame-pointer, and pitot follows frame pointers from there";
    let (what, help) = match end {
        StackEnd::Root | StackEnd::NotRequested => return None,
        StackEnd::CopyExhausted => {
            let what = format!(
                "are truncated: they are deeper than the {} KiB that the kernel copied",
                stack_bytes.div_ceil(1024)
            );
            let more = "allow more locked memory (`ulimit -l`) or lower -F, for a copy of up to 64 KiB; or set --stack-size";
            return Some((
                what,
                if stack_bytes < 60 << 10 {
                    more
                } else {
                    FRAME_POINTERS
                },
            ));
        }
        StackEnd::RootByGuess => (
            "are inferred: they cross code without unwind tables by its frame pointer, and may lack a caller",
            "`--stacks dwarf` cuts them there instead",
        ),
        StackEnd::StackUnreadable => (
            "are truncated where the kernel's copy stopped, at an untouched page or the end of a signal stack",
            FRAME_POINTERS,
        ),
        StackEnd::NoUnwindInfo => (
            "are truncated in code that has no unwind tables",
            "build it with -fasynchronous-unwind-tables or -fno-omit-frame-pointer",
        ),
        StackEnd::BadFrame => (
            "are truncated where unwinding led outside any code",
            "look for assembly with wrong CFI, or switched stacks, at the roots in `pitot export --to folded`",
        ),
        StackEnd::ChainLimit => (
            "are truncated at the kernel's limit on frame-pointer chains",
            "ask for a higher `sysctl kernel.perf_event_max_stack`",
        ),
        StackEnd::NoFramePointer => (
            "are truncated at a function that keeps no frame pointer",
            "use `--stacks auto`, and build all the code with -fno-omit-frame-pointer if the stacks are very deep",
        ),
        StackEnd::Overloaded => (
            "were truncated because pitot fell behind",
            "sample less often (-F, -c), or leave pitot a free CPU",
        ),
        StackEnd::ThirtyTwoBit => (
            "are of a 32-bit process, for which pitot names the sampled function but not its callers",
            "build it for 64 bits to get whole stacks",
        ),
        StackEnd::Damaged => (
            "lost their callers to damage, and are under [damaged]",
            "copy the result again if the original is whole",
        ),
    };
    Some((what.into(), help))
}

fn unnamed(profile: &Profile) -> Option<Note> {
    let tree = &profile.tree;
    let mut by_module = FxHashMap::<u32, u64>::default();
    for cell in &profile.cells {
        let function = tree.function(tree.site(tree.node(cell.node).site).function);
        if !function.has_name {
            *by_module.entry(function.module).or_default() += cell.weight.samples;
        }
    }
    let samples: u64 = by_module.values().sum();
    let (module, _) = by_module
        .into_iter()
        .max_by_key(|&(module, samples)| (samples, tree.module_name(module)))?;
    let share = samples as f64 / profile.overview.stacks.total() as f64;
    let help = match tree.module_name(module) {
        "[anon]" | "[unknown]" => "no file backs that code, so there is nothing to name it from",
        "[kernel]" => "run as root, or ask for `sysctl kernel.kptr_restrict=0`",
        "[vdso]" => {
            "the kernel ships the vDSO without its inner names; the callers show which call it was"
        }
        _ => {
            "install its debug symbols or point PITOT_DEBUG_DIRS at them, or build it without stripping, and record again"
        }
    };
    let message = format!(
        "{} of the samples are in unnamed code, most in {}",
        percent(share),
        tree.module_path(module)
    );
    (share >= WORTH_SAYING && samples > 1).then(|| Note::new(message).with_help(help))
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
        };
        let event = EventOverview {
            loss,
            ..EventOverview::new("cycles".into())
        };
        let notes: Vec<String> = losses(&event, 75).map(|note| note.to_string()).collect();
        assert!(
            notes[0].starts_with("25 samples of cycles (25.0 %) were lost")
                && notes[0].contains("ulimit -l")
        );
        assert!(notes[1].contains("throttled cycles 3 times") && notes[1].contains("-F"));
    }
}
