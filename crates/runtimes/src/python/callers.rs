//! Finds the Python frames that a sample's C frame ran besides the innermost.
//!
//! A sample shows that frame's function and address. Frames lie end to end on the thread's data
//! stack, so the address is the sum of the callers' sizes, and few call paths have the same sum.
//! Snapshots tell which calls the program makes, and so which of those paths it takes.

use std::sync::Arc;

use super::consensus::MAX_RISK;
use super::evidence::Evidence;
use super::graph::First;
use super::history::{Clue, History, Key, Origin};
use super::objects::Code;
use super::search::{DOUBT_OF_PLACE, Search};
use super::snapshot::SeenRun;

const MIN_STARTS: u32 = 4;

#[derive(Clone)]
pub(super) struct Call {
    pub code: Arc<Code>,
    pub line: Option<u32>,
}

/// Innermost first. `None` is a gap.
pub(super) type Calls = Vec<Option<Call>>;

/// One native call of the interpreter resumes generators, and the others start functions. This
/// counts what a call was seen to do.
#[derive(Default, Clone, Copy)]
pub(super) struct Starts {
    functions: u32,
    generators: u32,
}

/// About one C frame of one sample. Addresses count as its origin has it.
pub(super) struct Inquiry<'a> {
    pub history: &'a History,
    pub origin: Origin,
    pub base: u64,
    pub time: u64,
    /// From 3.12, a generator may run in the C frame of its caller.
    pub inlines_generators: bool,
}

impl From<(&Arc<Code>, Option<u32>)> for Call {
    fn from((code, line): (&Arc<Code>, Option<u32>)) -> Self {
        let code = code.clone();
        Self { code, line }
    }
}

pub(super) fn of_run(run: &SeenRun) -> Calls {
    let steps = (run.frames.iter()).map(|frame| (&frame.code, frame.code.line(frame.instruction)));
    steps.map(|step| Some(step.into())).collect()
}

impl Starts {
    fn is_generator(self) -> Option<bool> {
        let (most, others) = (
            self.functions.max(self.generators),
            self.functions.min(self.generators),
        );
        (most / MIN_STARTS > others).then_some(most == self.generators)
    }

    fn count(&mut self, first: &Code) {
        let count = match first.is_generator() {
            true => &mut self.generators,
            false => &mut self.functions,
        };
        *count = count.saturating_add(1);
    }
}

impl<'a> Inquiry<'a> {
    /// `address` is that of the innermost frame.
    pub fn calls(
        &self,
        innermost: Option<&Call>,
        address: Option<u64>,
        starts: &mut Starts,
    ) -> Calls {
        let first = First {
            is_generator: starts.is_generator(),
            is_any_generator: !self.inlines_generators,
        };
        let calls = Search::new(self, first).run(innermost, address);
        if let Some(Some(first)) = calls.last()
            && calls.iter().all(Option::is_some)
        {
            starts.count(&first.code);
        }
        calls
    }

    /// For a blocked thread's innermost C frame, whose function or address may be in a register
    /// that the kernel does not show.
    pub fn blocked(&self, innermost: Option<&Call>, address: Option<u64>) -> Option<Calls> {
        let clue = match (innermost, address) {
            (Some(call), _) => Clue::Code(call.code.id),
            (None, Some(address)) => Clue::Address(address),
            (None, None) => Clue::None,
        };
        let evidence = self.evidence(Key::Top(self.origin, clue))?;
        let mut paths = evidence.paths(DOUBT_OF_PLACE).into_iter();
        let (witness, _) = paths.find(|&(_, chance)| chance >= 1.0 - MAX_RISK)?;
        let top = witness.links().first()?;
        (top.code.is_generator() || address.is_none_or(|it| it == top.address)).then_some(())?;
        let mut lines = evidence.lines(witness);
        if let Some(call) = innermost {
            *lines.first_mut()? = call.line;
        }
        let steps = witness.links().iter().map(|link| &link.code).zip(lines);
        Some(steps.map(|step| Some(step.into())).collect())
    }

    pub fn evidence(&self, key: Key) -> Option<Evidence<'a>> {
        Evidence::weigh(self.history.of(key)?, self.time, self.base)
    }
}

#[cfg(test)]
mod tests;
