//! Says why an analysis cannot be measured here, in one message.

use pitot_events::{Catalogue, EventKind};

use crate::analysis::{Analysis, Origin};
use crate::error::{Explain, MetricError, error};
use crate::formula::Leaf;
use crate::resolver::Target;

const MAX_NAMED: usize = 8;

/// What one of an analysis's events or metrics needs and the machine lacks.
pub(crate) struct Gap {
    pub place: String,
    pub lacking: Vec<Leaf>,
}

pub(crate) fn refusal(target: Target<'_>, analysis: &Analysis, gaps: &[Gap]) -> MetricError {
    let (catalogue, name) = (target.catalogue, &analysis.name);
    let lacking = || {
        gaps.iter()
            .flat_map(|gap| gap.lacking.iter().map(|leaf| (&gap.place, leaf)))
    };
    if analysis.origin == Origin::User
        && let Some(fault) = wrong_names(catalogue, lacking())
    {
        return fault;
    }
    let is_hardware = |(_, leaf): (&String, &Leaf)| {
        let event = match leaf {
            Leaf::Name(name) => catalogue.find(name).ok().flatten(),
            _ => None,
        };
        event.is_some_and(|event| event.kind == EventKind::Hardware)
    };
    let is_unknown =
        |(_, leaf): (_, &Leaf)| matches!(leaf, Leaf::Name(name) if !catalogue.knows(name));
    let needs_counters = analysis.origin != Origin::User || lacking().any(is_hardware);
    if !target.is_offline && !catalogue.has_core_pmu() && needs_counters {
        return error(format!(
            "the analysis `{name}` needs hardware counters, which this machine does not have"
        ))
        .because("the kernel lists no PMU for the CPU, as in most virtual machines")
        .advise(
            "`--analysis hotspots` works here, and so do events such as cpu-clock and page-faults;\n\
             `pitot doctor` says what would unlock more",
        );
    }

    let cpu = catalogue.cpu().map_or("this machine".into(), |cpu| {
        format!("this CPU ({})", cpu.title())
    });
    let fault = error(format!("the analysis `{name}` cannot be measured on {cpu}"));
    let mut names: Vec<String> = Vec::new();
    for (_, leaf) in lacking() {
        if !names.contains(&leaf.to_string()) {
            names.push(leaf.to_string());
        }
    }
    let (top, see) = (
        &analysis.top,
        "`pitot analyses` says which analyses work here",
    );
    let fault =
        match catalogue.coverage().is_ok_and(|own| !own.is_complete) && lacking().any(is_unknown) {
            true => fault.advise(format!(
                "pitot has only some of this CPU's events; {}",
                catalogue.way_to_more_events()
            )),
            false => fault,
        };
    let is_for_some = !top.cpus.is_empty() || top.variants.iter().any(|own| !own.cpus.is_empty());
    let fault = match (&analysis.warnings[..], &names[..]) {
        ([unreadable, ..], []) => error(&unreadable.message).advise("choose another metric"),
        (_, []) if is_for_some => fault.because("it is written for other CPUs").advise(see),
        (_, []) => error(format!("the analysis `{name}` has no events"))
            .advise("give it `events = [\"…\"]`, or a [[metric]] whose formula names some"),
        _ => fault
            .because(format!("it lacks, or cannot open, {}", some_of(&names)))
            .advise(format!(
                "{see}, and `pitot events NAME` why an event does not"
            )),
    };
    match &top.works_on {
        Some(cpus) if names.is_empty() || lacking().any(is_unknown) => {
            fault.because(format!("it works on {cpus}"))
        }
        _ => fault,
    }
}

/// The first misspelled name with its diagnosis, and where the others are.
fn wrong_names<'a>(
    catalogue: &Catalogue,
    lacking: impl Iterator<Item = (&'a String, &'a Leaf)>,
) -> Option<MetricError> {
    let mut wrong = lacking.filter(|(_, leaf)| match leaf {
        Leaf::Name(name) => catalogue.find(name) == Ok(None),
        Leaf::Constant(name) => !Catalogue::CONSTANTS.contains(&name.as_str()),
        Leaf::Question(..) => false,
    });
    let (place, first) = wrong.next()?;
    let mut fault = match first {
        Leaf::Name(name) => match catalogue.resolve(std::slice::from_ref(name)) {
            Err(faults) => faults.into_iter().next()?,
            Ok(_) => error(format!("`{name}` is not one event"))
                .advise("give each event a string of its own, without braces or wildcards"),
        },
        _ => error(format!("{first} is not a constant")).because(format!(
            "there are #seconds, #{}",
            Catalogue::CONSTANTS.join(", #")
        )),
    };
    fault.message.insert_str(0, &format!("{place}: "));
    let others = wrong.filter(|(_, leaf)| *leaf != first);
    let others = Vec::from_iter(others.map(|(place, leaf)| format!("{leaf} ({place})")));
    Some(match others.is_empty() {
        true => fault,
        false => fault.because(format!("also unknown here: {}", some_of(&others))),
    })
}

pub(crate) fn some_of(names: &[String]) -> String {
    match names.split_at_checked(MAX_NAMED) {
        Some((first, rest)) if !rest.is_empty() => {
            format!("{} and {} more", first.join(", "), rest.len())
        }
        _ => names.join(", "),
    }
}
