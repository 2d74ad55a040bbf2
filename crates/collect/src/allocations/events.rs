//! The events that `--allocations` adds to a run. They come after those of waits.

use pitot_ingest::AllocationEvents;
use pitot_result::{Rate, Run};

/// Gives their names. A run that samples nothing has no records of mappings, and gets none.
pub(crate) fn add_to(run: &mut Run) -> Option<Vec<String>> {
    run.events.iter().find(|it| it.rate != Rate::Counted)?;
    let added = AllocationEvents::definitions();
    run.events.extend(added.clone());
    Some(added.map(|event| event.name).into())
}

pub(crate) fn of(run: &Run) -> Option<AllocationEvents> {
    let first = run.events.iter().position(|it| it.is_of_allocations())? as u32;
    Some(AllocationEvents {
        allocated: first,
        peak: first + 1,
    })
}
