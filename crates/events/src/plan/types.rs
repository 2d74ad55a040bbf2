//! What the planner is given, and what it gives back.

use crate::Event;

/// Opens the events as one group, leader first, and sees whether it runs. The error says why not.
pub type Proof<'a> = &'a dyn Fn(&[&Event]) -> Result<(), String>;

#[derive(Clone, Copy, Debug, Default)]
pub struct PlanOptions<'a> {
    /// Launch as often as it takes to multiplex nothing.
    pub multi_run: bool,
    /// Sets of indices, such as a metric's inputs, to keep together if they fit. Where sets
    /// overlap and not all can be kept, the earlier ones are.
    pub together: &'a [Vec<usize>],
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Plan {
    /// Every event is in exactly one group of one run, and a pinned one in one group of each.
    pub runs: Vec<Run>,
    /// The events that were asked to be pinned, and those that must share their groups.
    pub pinned: Vec<usize>,
    /// The indices in `together` of the sets that are not counted at the same time.
    pub split: Vec<usize>,
    /// Some groups take turns on a PMU.
    pub is_multiplexed: bool,
    /// With `multi_run`: every run has `instructions`, or a counter free for it.
    pub has_room_for_instructions: bool,
    /// No plan with the same sets together is shorter. Else the search gave up, or a proof failed.
    pub is_optimal: bool,
    /// What the plan takes the core PMUs to be, in words. Empty if it uses none.
    pub counters: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Run {
    /// Indices of events, leader first. A group is opened once for each core type or uncore box,
    /// with the members that have an encoding there.
    pub groups: Vec<Vec<usize>>,
    /// One of the run's own events that counts instructions, and so needs no second counter.
    pub instructions: Option<usize>,
}
