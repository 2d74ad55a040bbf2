//! The runs of code between taken branches, as the samples' branch stacks show them.

use std::collections::BTreeMap;

use pitot_code::{Executions, Run};
use pitot_result::Event;

use super::{KeptCode, KeptFunction, Place};
use crate::{Origin, Value};

/// Counts by the branch, and then by the run's start and the branch's target.
#[derive(Default)]
pub(crate) struct Branches(BTreeMap<(Place, u64, Option<u64>), u64>);

impl Branches {
    pub fn add(&mut self, branch: Place, origin: &Origin, count: u64) {
        let address = |column| match origin.detail(column) {
            Value::Address(address) => Some(address),
            _ => None,
        };
        if let Some(start) = address(Event::RUN_START) {
            let sum = (self.0.entry((branch, start, address(Event::BRANCH_TARGET)))).or_default();
            *sum = sum.saturating_add(count);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl KeptCode {
    /// Those that end in the function.
    pub(super) fn runs(&self, function: &KeptFunction) -> impl Iterator<Item = Run> {
        let module = function.entry.0;
        let parts = self.functions[&function.entry].parts.iter();
        let of_part = move |&start: &u64| {
            let end = start.saturating_add(self.parts[&(module, start)].bytes.len() as u64);
            (self.branches.0).range(((module, start), 0, None)..((module, end), 0, None))
        };
        (parts.flat_map(of_part)).map(|(&((_, branch), start, target), &count)| Run {
            start,
            branch,
            target,
            count,
        })
    }

    /// Only once every run is in.
    pub(super) fn executions<'a>(&self, function: &'a KeptFunction) -> &'a Executions {
        (function.executions).get_or_init(|| function.flow.executions(self.runs(function)))
    }
}
