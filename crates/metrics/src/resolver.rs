//! Which events and constants a machine has for formulas to use.

use std::cell::RefCell;
use std::collections::HashMap;

use pitot_events::{Catalogue, Event, EventKind, Precision};

use crate::error::MetricError;
use crate::formula::{Formula, Leaf, Operator};

/// The machine that metrics are chosen for.
#[derive(Clone, Copy)]
pub(crate) struct Target<'a> {
    pub catalogue: &'a Catalogue,
    pub opens: &'a dyn Fn(&Event) -> bool,
    pub is_offline: bool,
}

impl Target<'_> {
    fn can_open(&self, event: &Event) -> bool {
        let has_pmu = event.encodings.iter().all(|own| own.perf_type.is_some());
        self.is_offline || has_pmu && !self.catalogue.is_unimplemented(event) && (self.opens)(event)
    }
}

pub(crate) struct Resolver<'a> {
    target: Target<'a>,
    /// Hardware events are narrowed to this core type; without one, they must count on all.
    core_type: Option<&'a str>,
    /// Intel's top-down register cannot be sampled.
    avoids_topdown_register: bool,
    /// Each event as it is to be typed after `-e`, in the order in which they were found.
    found: RefCell<Vec<(String, Event)>>,
    /// Places in `found`, by what was asked for.
    answers: RefCell<HashMap<String, Option<usize>>>,
    pub broken_table: RefCell<Option<MetricError>>,
}

impl<'a> Resolver<'a> {
    pub fn new(
        target: Target<'a>,
        core_type: Option<&'a str>,
        avoids_topdown_register: bool,
    ) -> Self {
        Self {
            target,
            core_type,
            avoids_topdown_register,
            found: RefCell::default(),
            answers: RefCell::default(),
            broken_table: RefCell::default(),
        }
    }

    pub fn meaning(&self, leaf: &Leaf) -> Option<Formula> {
        let catalogue = self.target.catalogue;
        // Of another machine's size nothing is known, and a plan does not depend on it.
        let unknown = || self.target.is_offline.then(|| Formula::leaf(leaf.clone()));
        match leaf {
            Leaf::Name(name) => {
                let at = self.position(name, true)?;
                let event = &self.found.borrow()[at].1;
                let factor = event.scale.as_ref().map_or(1.0, |scale| scale.factor);
                let count = Formula::leaf(Leaf::Name(event.name.clone()));
                Some(count.combined(Operator::Multiply, &Formula::number(factor)))
            }
            Leaf::Constant(name) if !Catalogue::CONSTANTS.contains(&name.as_str()) => None,
            Leaf::Constant(name) => catalogue
                .constant(name)
                .map(Formula::number)
                .or_else(unknown),
            Leaf::Question("has_event", name) => {
                Some(Formula::number(self.position(name, true).is_some().into()))
            }
            Leaf::Question("source_count", name) => {
                let at = self.position(name, true)?;
                let encodings = &self.found.borrow()[at].1.encodings;
                let sources = encodings.iter().map(|own| Some(own.cpus.as_ref()?.len()));
                let sources = sources.sum::<Option<usize>>();
                sources.map(|n| Formula::number(n as f64)).or_else(unknown)
            }
            Leaf::Question(_, id) => Some(Formula::number(catalogue.is_cpu(id).into())),
        }
    }

    /// An event that an analysis lists keeps its name and period, whatever else counts the same.
    pub fn listed(&self, leaf: &Leaf) -> Option<Formula> {
        let Leaf::Name(name) = leaf else { return None };
        let at = self.position(name, false)?;
        Some(Formula::leaf(Leaf::Name(
            self.found.borrow()[at].1.name.clone(),
        )))
    }

    /// What to type after `-e` for each of these events, and for the leader that some need.
    pub fn typed(&self, names: &[String]) -> Vec<String> {
        let position = |name: &String| {
            self.found
                .borrow()
                .iter()
                .position(|own| own.1.name == *name)
        };
        let mut places: Vec<usize> = names.iter().filter_map(position).collect();
        let is_share = |at: &usize| self.found.borrow()[*at].1.is_topdown_metric();
        if places.iter().any(is_share)
            && let Some(slots) = self.position("TOPDOWN.SLOTS", true)
        {
            places.retain(|at| *at != slots);
            places.insert(0, slots);
        }
        let found = self.found.borrow();
        places.into_iter().map(|at| found[at].0.clone()).collect()
    }

    /// What to type after `-e` for its most exact samples.
    pub fn precisely(&self, name: &str) -> Option<String> {
        let (typed, event) = self.look_up(name)?;
        let is_able = |it: Precision| matches!(it, Precision::Available | Precision::Required);
        let separator = if typed.ends_with('/') { "" } else { ":" };
        let precise = (event.encodings.iter().all(|own| is_able(own.precision)))
            .then(|| self.look_up(&format!("{typed}{separator}pp")));
        Some(precise.flatten().map_or(typed, |(precise, _)| precise))
    }

    fn position(&self, name: &str, may_share: bool) -> Option<usize> {
        if let Some(answer) = self.answers.borrow().get(name) {
            return *answer;
        }
        let named = self
            .found
            .borrow()
            .iter()
            .position(|own| own.1.name == name);
        let answer = named.or_else(|| {
            let (typed, event) = self.look_up(name)?;
            let mut found = self.found.borrow_mut();
            let is_same = |(_, own): &(String, Event)| may_share && counts_the_same(own, &event);
            found.iter().position(is_same).or_else(|| {
                found.push((typed, event));
                Some(found.len() - 1)
            })
        });
        self.answers.borrow_mut().insert(name.to_owned(), answer);
        answer
    }

    fn look_up(&self, name: &str) -> Option<(String, Event)> {
        let catalogue = self.target.catalogue;
        let find = |typed: String| match catalogue.find(&typed) {
            Ok(event) => event.map(|event| (typed, event)),
            Err(fault) => self.broken_table.replace(Some(fault)).and(None),
        };
        let (mut typed, mut event) = find(name.to_owned())?;
        let is_on_cores = event.kind == EventKind::Hardware && !event.count_only;
        if is_on_cores && !name.contains('/') {
            match self.core_type {
                Some(pmu) => (typed, event) = find(format!("{pmu}/{name}/"))?,
                None if event.encodings.len() < catalogue.core_types().len() => return None,
                None => {}
            }
        }
        let is_avoided = self.avoids_topdown_register && event.is_topdown_metric();
        (!is_avoided && self.target.can_open(&event)).then_some((typed, event))
    }
}

fn counts_the_same(a: &Event, b: &Event) -> bool {
    let codes = |event: &Event| {
        let encodings = event.encodings.iter().map(|own| {
            let kind = (own.is_generic, own.is_generic_cache, own.breakpoint_type);
            (own.pmu.clone(), kind, own.config, own.config1, own.config2)
        });
        (event.user, event.kernel, Vec::from_iter(encodings))
    };
    let first = |event: &Event| (event.kind, event.encodings.first().map(|own| own.config));
    first(a) == first(b) && codes(a) == codes(b)
}
