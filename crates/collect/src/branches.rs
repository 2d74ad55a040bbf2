//! Which event's samples get the branch stacks of `--branches`.

use pitot_events::{Catalogue, EventKind};
use pitot_ingest::BranchEvents;
use pitot_result::{Rate, Run};

use crate::plan::PlannedRun;
use crate::prepare::PreparedEvent;
use crate::{Failure, probe};

/// Zen 3 notes branches only for this event, and does not tell whether they were predicted.
const BRS_EVENT: &str = "branch-brs";

/// What `--branches` must sample besides cycles, for a user who names no events.
pub fn event_for_branches(catalogue: &Catalogue) -> Option<String> {
    let event = format!("cpu/{BRS_EVENT}/");
    let (_, errors) = catalogue.resolve_all(std::slice::from_ref(&event), &[]);
    errors.is_empty().then_some(event)
}

/// Takes the first event that the kernel accepts, and gives the names of those that this adds.
pub(crate) fn add_to_first(runs: &mut [PlannedRun], offline: bool) -> Result<Vec<String>, Failure> {
    let mut refusal = None;
    for PlannedRun { run, events } in runs {
        let is_able = |(_, it): &(usize, &PreparedEvent)| {
            it.event.kind == EventKind::Hardware && it.rate != Rate::Counted && !it.is_carried
        };
        for (index, PreparedEvent { event, rate, .. }) in events.iter().enumerate().filter(is_able)
        {
            match (!offline).then(|| probe::samples_branches(event, *rate)) {
                Some(Err(errno)) => _ = refusal.get_or_insert((event.name.clone(), errno)),
                _ => {
                    run.setup.with_branches = Some(index);
                    return Ok(add_events(run));
                }
            }
        }
    }
    let failure = match refusal {
        Some((event, errno)) => {
            Failure::new(format!("the kernel gives no branch stacks with {event}: {}", std::io::Error::from(errno)))
                .note("they take an Intel CPU, AMD's Zen 4 or a later one, an EPYC of Zen 3, or Arm's BRBE, and most virtual machines hide them")
        }
        None => Failure::new("--branches needs samples of a hardware event")
            .help("add -e cycles; `pitot doctor` says whether this machine has counters"),
    };
    Err(failure.help("without --branches, you still get loops and a profile for clang"))
}

/// They come after all the run's other events.
pub(crate) fn add_events(run: &mut Run) -> Vec<String> {
    let source = run.setup.with_branches;
    let Some(source) = source.and_then(|index| run.events.get(index)).cloned() else {
        return Vec::new();
    };
    let added = Vec::from_iter(BranchEvents::definitions(
        &source,
        !source.name.contains(BRS_EVENT),
    ));
    run.events.extend(added.clone());
    added.into_iter().map(|event| event.name).collect()
}
