//! Finds the files whose place other memory has taken unseen, as `realloc` can. The kernel reports
//! neither `munmap` nor `mremap`.

use std::sync::Arc;

use super::regions::{Backing, Regions};
use crate::order::procfs;

/// Between two looks at a process that has mapped no file meanwhile.
const INTERVAL_NS: u64 = 20_000_000;
/// A line of `/proc/PID/maps` takes about a microsecond, and earns a pause of fifty.
const PAUSE_NS_PER_LINE: u64 = 50_000;
const MAX_AHEAD_NS: u64 = 2_000_000_000;

#[derive(Default)]
pub(super) struct StaleFiles {
    /// The end of the pauses that have been earned.
    busy_until: u64,
}

impl StaleFiles {
    pub fn drop_from(&mut self, regions: &mut Arc<Regions>, pid: u32, time: u64) {
        let is_fresh =
            (regions.checked).is_some_and(|last| time.saturating_sub(last) < INTERVAL_NS);
        if is_fresh || self.busy_until.saturating_sub(time) > MAX_AHEAD_NS {
            return;
        }
        let (live, regions) = (procfs::all_maps(pid), Arc::make_mut(regions));
        let anonymous = (live.iter().map(Backing::of)).filter(|(_, it)| *it == Backing::Anonymous);
        anonymous.for_each(|region| regions.insert(region));
        regions.checked = Some(time);
        let pause = PAUSE_NS_PER_LINE * (live.len() as u64 + 1);
        self.busy_until = self.busy_until.max(time).saturating_add(pause);
    }
}
