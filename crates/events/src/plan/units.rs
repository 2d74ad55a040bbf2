//! The sets of events that a plan never parts, and the refusals of what no plan could hold.

use std::collections::{BTreeMap, HashMap};

use super::checker::{Checker, Refusal};
use super::fit;
use super::needs::{Domain, Model};
use super::types::PlanOptions;
use crate::{EventError, EventKind};

pub(super) type Unit = Vec<usize>;

const MAX_NAMES: usize = 8;

/// A partition of the indices from 0.
pub(super) struct Units {
    owners: Vec<usize>,
    members: Vec<Unit>,
}

impl Units {
    pub fn new(
        checker: &mut Checker<'_>,
        options: PlanOptions<'_>,
    ) -> Result<Self, Vec<EventError>> {
        let model = checker.model;
        let mut units = Self::singletons(model.events.len());
        let mut first_in_group = HashMap::new();
        for (index, event) in model.events.iter().enumerate() {
            let first = event
                .group
                .map(|group| *first_in_group.entry(group).or_insert(index));
            for other in first.into_iter().chain(model.demands[index].leader) {
                units.join(&[index, other]);
            }
        }
        if let Some(error) = too_many_pinned(checker) {
            return Err(vec![error]);
        }
        let mut errors: Vec<_> = units
            .all()
            .filter_map(|unit| refusal(checker, unit))
            .collect();
        if errors.is_empty() && !options.multi_run {
            errors.extend(too_many_watchpoints(checker));
        }
        if !errors.is_empty() {
            return Err(errors);
        }
        // A pinned event is counted beside all others as it is.
        let is_free = |event: &usize| !model.demands[*event].is_pinned;
        units
            .members
            .iter_mut()
            .for_each(|unit| unit.retain(is_free));
        for set in options.together {
            let set: Vec<usize> = set.iter().copied().filter(is_free).collect();
            // Within one run, the groups of different PMUs have nothing to do with each other.
            let parts = match options.multi_run {
                true => vec![set],
                false => model.groups_by_domain(&set),
            };
            for part in parts {
                let whole = units.owners_of(&part).into_iter();
                let whole: Unit = whole
                    .flat_map(|owner| units.members[owner].clone())
                    .collect();
                if checker.check(&whole).is_ok() {
                    units.join(&part);
                }
            }
        }
        Ok(units)
    }

    /// The units, in sets that compete for no counter with the other sets.
    pub fn rivals(&self, model: &Model<'_>, multi_run: bool) -> Vec<Vec<Unit>> {
        let units: Vec<&Unit> = self.all().collect();
        let mut sets = Self::singletons(units.len());
        let (mut first_at_home, mut first_on_pmu) = (HashMap::new(), HashMap::new());
        for (index, unit) in units.iter().enumerate() {
            for &event in *unit {
                let domain = &model.demands[event].domain;
                sets.join(&[index, *first_at_home.entry(domain).or_insert(index)]);
            }
            for need in model.needs_of(unit).filter(|_| multi_run) {
                sets.join(&[index, *first_on_pmu.entry(need.pmu).or_insert(index)]);
            }
        }
        let in_order = |set: &Unit| {
            let mut set: Vec<Unit> = set.iter().map(|&unit| units[unit].clone()).collect();
            set.sort_by_key(|unit| unit.iter().min().copied());
            set
        };
        sets.all().map(in_order).collect()
    }

    fn singletons(count: usize) -> Self {
        Self {
            owners: (0..count).collect(),
            members: (0..count).map(|index| vec![index]).collect(),
        }
    }

    fn all(&self) -> impl Iterator<Item = &Unit> {
        self.members.iter().filter(|unit| !unit.is_empty())
    }

    fn owners_of(&self, indices: &[usize]) -> Vec<usize> {
        let mut owners: Vec<usize> = indices.iter().map(|&index| self.owners[index]).collect();
        owners.sort_unstable();
        owners.dedup();
        owners
    }

    fn join(&mut self, indices: &[usize]) {
        let owners = self.owners_of(indices);
        for &other in owners.iter().skip(1) {
            let moved = std::mem::take(&mut self.members[other]);
            moved
                .iter()
                .for_each(|&index| self.owners[index] = owners[0]);
            self.members[owners[0]].extend(moved);
        }
    }
}

fn refusal(checker: &mut Checker<'_>, unit: &[usize]) -> Option<EventError> {
    let model = checker.model;
    let refusal = checker.check(unit).err()?;
    for &event in unit.iter().filter(|_| unit.len() > 1) {
        if model.demands[event].leader.is_none()
            && let Some(error) = self::refusal(checker, &[event])
        {
            return Some(error);
        }
    }
    let names = names(model, unit);
    let is_crowded = !model.pinned.is_empty() && matches!(refusal, Refusal::Model) && {
        let mut needs: Vec<_> = model.needs_of(unit).collect();
        fit::fits(&mut needs, &model.taken)
    };
    if is_crowded {
        let pinned = self::names(model, &model.pinned);
        return Some(
            EventError::new(format!("no counter is left for {names}"))
                .note(format!(
                    "the pinned events hold theirs all the time: {pinned}"
                ))
                .help("pin fewer events with `:D`"),
        );
    }
    let error = match unit {
        [_] => EventError::new(format!("{names} cannot be counted, even by itself")),
        _ => EventError::new(format!("the group {{{names}}} cannot be counted at once")),
    };
    let is_core = model.demands[unit[0]].domain == Domain::Core;
    let error = match refusal {
        Refusal::Machine(cause) => error.note(cause),
        Refusal::Model if is_core => error
            .note("it needs more counters or registers than there are, or one that is missing or taken")
            .note(model.in_words.join("\n")),
        Refusal::Model => error.note("it needs more counters or registers than its PMU has"),
    };
    Some(error.help(match unit {
        [_] => "leave it out; `pitot events NAME` shows the counters that it can use",
        _ => "split the group, or leave out the braces or add `:W`, and let pitot form the groups",
    }))
}

fn too_many_pinned(checker: &mut Checker<'_>) -> Option<EventError> {
    let model = checker.model;
    let cause = match checker.check(&[]).err()? {
        Refusal::Machine(cause) => cause,
        Refusal::Model => {
            let cause = "they need more counters or registers than there are".to_owned();
            [vec![cause], model.in_words.clone()].concat().join("\n")
        }
    };
    let names = names(model, &model.pinned);
    let error = EventError::new(format!(
        "the pinned events cannot be counted at once: {names}"
    ));
    Some(error.note(cause).help("pin fewer events with `:D`"))
}

fn too_many_watchpoints(checker: &mut Checker<'_>) -> Option<EventError> {
    let model = checker.model;
    let is_watchpoint = |&index: &usize| model.events[index].kind == EventKind::Watchpoint;
    let all: Vec<usize> = (0..model.events.len()).filter(is_watchpoint).collect();
    let fitting = (0..all.len()).find(|&last| checker.check(&all[..=last]).is_err())?;
    let error = EventError::new(format!("{} watchpoints do not fit in one run", all.len()))
        .note(format!(
            "the CPU has registers for {fitting} of them, and the kernel does not multiplex those"
        ))
        .note(format!(
            "none is left for {}",
            names(model, &all[fitting..])
        ));
    Some(error.help("add --multi-run to launch the program as often as they need"))
}

fn names(model: &Model<'_>, events: &[usize]) -> String {
    let names: BTreeMap<_, _> = events
        .iter()
        .map(|&e| (e, model.events[e].name.as_str()))
        .collect();
    let shown: Vec<&str> = names.into_values().take(MAX_NAMES).collect();
    match events.len() - shown.len() {
        0 => shown.join(","),
        more => format!("{} and {more} more", shown.join(",")),
    }
}
