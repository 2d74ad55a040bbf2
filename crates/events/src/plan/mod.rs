//! Packs events into the fewest groups and runs that the CPU's counters allow.
//!
//! ```text
//! events ─ needs ─▶ what each asks of each PMU          (the only part that knows of CPUs)
//!        ─ units ─▶ the sets that must stay together
//!        ─ pack  ─▶ turns: what the PMUs hold at once   (asks `checker`, which asks `fit`)
//! ```
//!
//! A turn is a run of its own, or a group that the kernel multiplexes with the others.

mod bound;
mod checker;
mod fit;
mod needs;
mod pack;
mod types;
mod units;

use std::collections::BTreeSet;

use crate::cpu::Vendor;
use crate::{Catalogue, Event, EventError};
use checker::Checker;
use needs::Model;
pub use types::{Plan, PlanOptions, Proof, Run};
use units::{Unit, Units};

impl Catalogue {
    /// Frees the members of each `{…}:W` that cannot be counted at once, and gives their names.
    pub fn split_weak_groups(
        &self,
        events: &mut [Event],
        proof: Option<Proof<'_>>,
    ) -> Vec<Vec<String>> {
        let weak = events.iter().filter(|event| event.weak_group);
        let groups: BTreeSet<usize> = weak.filter_map(|event| event.group).collect();
        let mut split = Vec::new();
        for group in groups.into_iter().map(Some) {
            let has_shares = (events.iter()).any(|e| e.group == group && e.is_topdown_metric());
            let is_beside = |e: &Event| e.pinned || has_shares && e.is_slots() && e.group.is_none();
            let trial = events.iter().filter(|e| e.group == group || is_beside(e));
            let trial: Vec<Event> = trial.cloned().collect();
            if (self.plan(&trial, PlanOptions::default(), proof)).is_ok() {
                continue;
            }
            let free = |event: &mut Event| {
                (event.group, event.weak_group, event.leader_samples) = (None, false, false);
                event.name.clone()
            };
            let members = events.iter_mut().filter(|event| event.group == group);
            split.push(members.map(free).collect());
        }
        split
    }

    /// With a `proof`, every group of the plan has passed it.
    pub fn plan(
        &self,
        events: &[Event],
        options: PlanOptions<'_>,
        proof: Option<Proof<'_>>,
    ) -> Result<Plan, Vec<EventError>> {
        let model = Model::new(self, events, options.multi_run)?;
        let mut checker = Checker::new(&model, proof);
        let plan = attempt(&mut checker, options)?;
        if checker.confirms(&plan) {
            return Ok(plan);
        }
        // The PMU is not as the tables say, so let it have its say on every step.
        checker.proves_each_step = true;
        attempt(&mut checker, options)
    }

    /// A plan in which every group leaves a counter free for cycles. `None` if there is no such
    /// plan, or if the CPU has a fixed counter for them, as all but AMD's do.
    pub fn plan_with_spare_counter(
        &self,
        events: &[Event],
        options: PlanOptions<'_>,
        proof: Option<Proof<'_>>,
    ) -> Option<Plan> {
        let cycles = (self.machine.vendor() == Vendor::Amd).then(|| self.look_up("cycles"))?;
        let spare = Event {
            pinned: true,
            ..cycles.ok()?
        };
        let mut plan = self
            .plan(&[events, &[spare]].concat(), options, proof)
            .ok()?;
        let is_real = |&event: &usize| event < events.len();
        plan.pinned.retain(is_real);
        for run in &mut plan.runs {
            run.groups
                .iter_mut()
                .for_each(|group| group.retain(is_real));
            run.groups.retain(|group| !group.is_empty());
        }
        Some(plan)
    }
}

fn attempt(checker: &mut Checker<'_>, options: PlanOptions<'_>) -> Result<Plan, Vec<EventError>> {
    let model = checker.model;
    let units = Units::new(checker, options)?;
    let rivals = units.rivals(model, options.multi_run);
    let mut is_optimal = !checker.proves_each_step;
    let mut turns = Vec::new();
    for units in &rivals {
        let packed = pack::fewest(checker, units, bound::min_turns(model, units));
        is_optimal &= packed.is_optimal;
        turns.push(packed.turns);
    }
    let max_turns = turns.iter().map(Vec::len).max().unwrap_or(1);
    let roomy = with_room_for_instructions(checker, &rivals, max_turns);
    let has_room_for_instructions = roomy.is_some();

    let mut runs = vec![Run::default(); if options.multi_run { max_turns } else { 1 }];
    for turns in roomy.unwrap_or(turns) {
        for (number, turn) in turns.iter().enumerate() {
            let run = &mut runs[if options.multi_run { number } else { 0 }];
            run.groups.extend(model.groups_of(turn));
        }
    }
    runs.retain(|run| !run.groups.is_empty());
    if runs.is_empty() && !model.pinned.is_empty() {
        runs.push(Run::default());
    }
    for run in &mut runs {
        run.groups.extend(model.groups_of(&model.pinned));
        run.groups.sort_by_key(|group| group.iter().min().copied());
        let mut members = run.groups.iter().flatten().copied();
        run.instructions = members.find(|&event| model.demands[event].is_instructions);
    }
    let is_multiplexed = !options.multi_run && max_turns > 1;
    Ok(Plan {
        split: split_sets(model, &runs, options, is_multiplexed),
        runs,
        pinned: model.pinned.clone(),
        is_multiplexed,
        has_room_for_instructions,
        is_optimal,
        counters: model.in_words.clone(),
    })
}

/// The turns of each set of rivals beside `instructions`, if that takes no more than `max_turns`.
fn with_room_for_instructions(
    checker: &mut Checker<'_>,
    rivals: &[Vec<Unit>],
    max_turns: usize,
) -> Option<Vec<Vec<Vec<usize>>>> {
    checker.companion = Some(checker.model.instructions?);
    let has_counter = checker.check(&[]).is_ok();
    let pack = |units: &Vec<Unit>| {
        let each_fits = has_counter && units.iter().all(|unit| checker.check(unit).is_ok());
        let turns = each_fits.then(|| pack::fewest(checker, units, max_turns).turns);
        turns.filter(|turns| turns.len() <= max_turns)
    };
    let turns = rivals.iter().map(pack).collect();
    checker.companion = None;
    turns
}

fn split_sets(
    model: &Model<'_>,
    runs: &[Run],
    options: PlanOptions<'_>,
    is_multiplexed: bool,
) -> Vec<usize> {
    let mut places = vec![(0, 0); model.events.len()];
    for (run, Run { groups, .. }) in runs.iter().enumerate() {
        for (group, members) in groups.iter().enumerate() {
            members
                .iter()
                .for_each(|&event| places[event] = (run, group));
        }
    }
    let are_apart = |a: usize, b: usize| {
        let (one, other) = (&model.demands[a], &model.demands[b]);
        let take_turns = is_multiplexed && one.domain == other.domain && places[a] != places[b];
        !one.is_pinned && !other.is_pinned && (places[a].0 != places[b].0 || take_turns)
    };
    let is_split = |set: &[usize]| set.iter().any(|&a| set.iter().any(|&b| are_apart(a, b)));
    (0..options.together.len())
        .filter(|&set| is_split(&options.together[set]))
        .collect()
}
