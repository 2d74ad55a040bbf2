//! Finds the Python frames that a sample's C frame ran besides the innermost.
//!
//! A sample shows that frame's function and address. Frames lie end to end on the thread's data
//! stack, so the address is the sum of the callers' sizes, and few call paths have the same sum.
//! Snapshots that have the same function at the same address tell which one it is.

use std::sync::Arc;

use super::evidence::{Direction, Evidence};
use super::history::{Clue, History, Key, Link, Origin};
use super::objects::Code;
use super::snapshot::SeenRun;

// The witnesses that each kind of evidence needs. They trade gaps against wrong callers, in
// programs of many seldom-run functions.
const MIN_OF_FRAME: usize = 4;
/// If the caller's code also has the function's name.
const MIN_OF_NAMED: usize = 2;
const MIN_OF_OTHERS: usize = 8;
/// If other threads' witnesses disagree.
const MIN_OF_LOCAL: usize = 12;
const MIN_BEYOND_GAP: usize = 32;
const MIN_STARTS: u32 = 4;
const MAX_CALLS: usize = 4096;
const CHUNK_BYTES: u64 = 16 << 10;

#[derive(Clone)]
pub(super) struct Call {
    pub code: Arc<Code>,
    pub line: Option<u32>,
    pub address: Option<u64>,
}

/// Innermost first.
#[derive(Default)]
pub(super) struct Calls {
    pub inner: Vec<Call>,
    /// The frames beyond a gap, if there is one.
    pub outer: Option<Vec<Call>>,
}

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
    pub starts: &'a mut Starts,
    /// From 3.12, a generator may run in the C frame of its caller.
    pub inlines_generators: bool,
}

enum Progress {
    Whole,
    Stuck,
    /// By one frame, on evidence from other frames.
    Further,
}

impl Call {
    fn is_generator(&self) -> bool {
        self.code.identity.frame_bytes.is_none()
    }
}

impl From<&SeenRun> for Calls {
    fn from(run: &SeenRun) -> Self {
        let inner = run.frames.iter().map(|frame| Call {
            code: frame.code.clone(),
            line: frame.code.line(frame.instruction),
            address: None,
        });
        Self {
            inner: inner.collect(),
            outer: None,
        }
    }
}

impl<'a> Inquiry<'a> {
    /// `address` is that of the innermost frame, which is all that some samples show.
    pub fn calls(&mut self, innermost: Option<Call>, address: Option<u64>) -> Calls {
        let mut inner = Vec::from_iter(innermost);
        let (address, shown) = (address.filter(|_| inner.is_empty()), inner.len());
        // Where the next frame on the data stack ends.
        let end = |inner: &[Call]| {
            let outermost = inner.iter().rfind(|call| !call.is_generator());
            outermost.map_or(address, |call| call.address)
        };
        let mut progress = Progress::Further;
        while matches!(progress, Progress::Further) && inner.len() < MAX_CALLS {
            progress = match inner.last().is_some_and(|last| self.is_first(last)) {
                true => Progress::Whole,
                false => {
                    let end = end(&inner);
                    self.extend(&mut inner, end)
                }
            };
        }
        if let (Progress::Whole, Some(first)) = (progress, inner.last()) {
            if self.adds_up(end(&inner)) {
                let count = match first.is_generator() {
                    true => &mut self.starts.generators,
                    false => &mut self.starts.functions,
                };
                *count = count.saturating_add(1);
                return Calls { inner, outer: None };
            }
            inner.truncate(shown);
        }
        let outer = Some(self.outer(&inner, end(&inner)));
        Calls { inner, outer }
    }

    /// For a blocked thread's innermost C frame, whose function or address may be in a register
    /// that the kernel does not show.
    pub fn blocked(&self, innermost: Option<&Call>, address: Option<u64>) -> Option<Calls> {
        let clue = match (innermost, address) {
            (Some(call), _) => Clue::Code(call.code.id),
            (None, Some(address)) => Clue::Address(address),
            (None, None) => Clue::None,
        };
        let evidence = (self.weigh(Key::Top(self.origin, clue), Direction::Frame))
            .filter(|evidence| evidence.is_whole() && evidence.count() >= MIN_OF_OTHERS)?;
        let seen_at = evidence.link(0)?.address;
        (address.zip(seen_at).is_none_or(|(own, seen)| own == seen)).then_some(())?;
        let mut inner = Vec::new();
        follow(&evidence, &mut inner);
        if let Some(call) = innermost {
            inner.first_mut()?.line = call.line;
        }
        Some(Calls { inner, outer: None })
    }

    /// Whether nothing can lie between a frame and its C frame.
    fn is_first(&self, call: &Call) -> bool {
        if call.is_generator() {
            return !self.inlines_generators;
        }
        let Starts {
            functions,
            generators,
        } = *self.starts;
        call.address == Some(0) && functions / MIN_STARTS > generators
    }

    /// Whether frames that start at this address leave no room for another.
    fn adds_up(&self, start: Option<u64>) -> bool {
        // A frame that its chunk has no room for starts the next, at any distance.
        let is_in_chunk = |start: u64| (start as i64).unsigned_abs() < CHUNK_BYTES;
        matches!(self.origin, Origin::Entry(_))
            || start.is_none_or(|it| it == 0 || !is_in_chunk(it))
    }

    fn weigh(&self, key: Key, direction: Direction) -> Option<Evidence<'a>> {
        Evidence::weigh(self.history.of(key)?, self.time, direction)
    }

    fn at_place(&self, address: Option<u64>, direction: Direction) -> Option<Evidence<'a>> {
        self.weigh(Key::Place(self.origin, address?), direction)
    }

    fn extend(&self, calls: &mut Vec<Call>, end: Option<u64>) -> Progress {
        let Some(last) = calls.last().cloned() else {
            let placed = self.at_place(end, Direction::Frame);
            let placed = placed.filter(|evidence| evidence.count() >= MIN_OF_OTHERS);
            return placed.map_or(Progress::Stuck, |evidence| follow(&evidence, calls));
        };
        let key = Key::Frame(self.origin, last.address, last.code.id);
        let mut own = self.weigh(key, Direction::Callers);
        // Threads that run different tasks may agree on all but the callers. So another thread's
        // witnesses count only as far as they are unanimous, and none of this one's objects.
        if let Some(own) = own.as_mut().filter(|_| self.base != 0) {
            let key = Key::Local(self.base, last.address, last.code.id);
            let path = |evidence: &Evidence| evidence.link(0).map(|link| link.path);
            own.steps = own.steps.min(own.unanimous_steps);
            if let Some(local) = self.weigh(key, Direction::Callers) {
                let objects = path(&local) != path(own) && own.is_whole();
                if local.count() >= MIN_OF_LOCAL && (objects || local.steps > own.steps) {
                    return follow(&local, calls);
                } else if objects {
                    return Progress::Stuck;
                }
            }
        }
        match &own {
            Some(own) if own.steps == 0 => return Progress::Stuck,
            Some(own) if own.count() >= MIN_OF_FRAME => return follow(own, calls),
            _ => {}
        }
        // The frame was seen too seldom. What calls this function elsewhere, or what calls others
        // from this place, may still settle its caller.
        let anywhere = self.weigh(Key::Code(last.code.id), Direction::Callers);
        let placed = self.at_place(last.address, Direction::Callers);
        let names_it = |evidence: &Evidence| {
            (evidence.link(0)).is_none_or(|caller| caller.code.mentions(&last.code))
        };
        let is_firm = |it: &&Evidence| it.steps > 0 && it.count() >= MIN_OF_OTHERS;
        let by_place = placed
            .as_ref()
            .filter(is_firm)
            .filter(|it| names_it(it) || own.is_some());
        let by_code = anywhere.as_ref().filter(is_firm);
        let by_name = own
            .as_ref()
            .filter(|it| it.link(0).is_some() && names_it(it) && it.count() >= MIN_OF_NAMED);
        let Some(best) = by_place.or(by_code).or(by_name) else {
            return Progress::Stuck;
        };
        let caller = |evidence: &Evidence| evidence.link(0).map(|link| link.code.id);
        if (own.iter().chain(by_code)).any(|other| caller(other) != caller(best)) {
            return Progress::Stuck;
        }
        let Some(link) = best.link(0) else {
            return Progress::Whole;
        };
        // Nothing would end a recursion whose depth the address does not give.
        if by_place.is_none() && calls.iter().any(|call| call.code.id == link.code.id) {
            return Progress::Stuck;
        }
        let size = link.code.identity.frame_bytes;
        if matches!(self.origin, Origin::Caller(_))
            && end.zip(size).is_some_and(|(end, size)| end < size)
        {
            return Progress::Stuck;
        }
        let here = own.as_ref().or(by_place).and_then(|it| it.link(0)?.address);
        calls.push(Call {
            code: link.code.clone(),
            line: (own.as_ref().or(by_code)).and_then(|evidence| evidence.line(0)),
            address: here.or(end.zip(size).map(|(end, size)| end.wrapping_sub(size))),
        });
        Progress::Further
    }

    /// The outermost frames change least, so they are often certain when those within are not.
    fn outer(&self, inner: &[Call], end: Option<u64>) -> Vec<Call> {
        let is_firm = |evidence: &Evidence| evidence.count() >= MIN_BEYOND_GAP;
        let evidence = (self.at_place(end, Direction::Inward).filter(is_firm))
            .or_else(|| self.weigh(Key::Innermost(self.origin), Direction::InwardWhole))
            .filter(is_firm);
        let Some(evidence) = evidence else {
            return Vec::new();
        };
        let is_outside = |link: &Link| {
            let size = link.code.identity.frame_bytes.unwrap_or(0);
            let overlaps = (link.address.zip(end))
                .is_some_and(|(start, end)| (start..start.saturating_add(size)).contains(&end));
            !overlaps && inner.iter().all(|call| call.code.id != link.code.id)
        };
        let calls = (0..evidence.steps).map_while(|step| {
            (evidence.link(step).filter(|link| is_outside(link)))
                .and_then(|_| call(&evidence, step))
        });
        let mut calls = Vec::from_iter(calls);
        calls.reverse();
        calls
    }
}

fn call(evidence: &Evidence, step: usize) -> Option<Call> {
    evidence.link(step).map(|link| Call {
        code: link.code.clone(),
        line: evidence.line(step),
        address: link.address,
    })
}

/// Takes all that can be believed. The witnesses differ beyond it, so nothing else is asked.
fn follow(evidence: &Evidence, calls: &mut Vec<Call>) -> Progress {
    for step in 0..evidence.steps {
        match call(evidence, step) {
            Some(call) => calls.push(call),
            None => return Progress::Whole,
        }
    }
    Progress::Stuck
}

#[cfg(test)]
mod tests {
    use std::hash::{DefaultHasher, Hash, Hasher};

    use super::*;
    use crate::python::snapshot::SeenFrame;

    const MOMENTS: u64 = 40_000;
    /// How many moments of snapshots follow a sample by the time that it is unwound.
    const LAG: u64 = 40;

    fn chance(moment: u64) -> f64 {
        let mut hasher = DefaultHasher::new();
        moment.hash(&mut hasher);
        hasher.finish() as f64 / u64::MAX as f64
    }

    /// `main` calls `leaf` through one of two functions. Snapshots are at the even moments, and
    /// samples at the odd ones. Gives the percentages that are whole and that are wrong.
    fn outcome(second_bytes: u64, is_second: impl Fn(u64) -> bool) -> (f64, f64) {
        let [main, first, second, leaf] =
            [("main", 96), ("a", 96), ("b", second_bytes), ("leaf", 96)]
                .map(|(name, bytes)| Arc::new(Code::plain(name, bytes)));
        let run_at = |moment| {
            let middle = if is_second(moment) { &second } else { &first };
            let leaf_address = 96 + middle.identity.frame_bytes.unwrap();
            let frames = [(&leaf, leaf_address), (middle, 96), (&main, 0)];
            let frames = frames.map(|(code, address)| SeenFrame {
                code: code.clone(),
                address,
                instruction: 0,
            });
            SeenRun {
                entry: 1,
                frames: frames.into(),
            }
        };
        let (mut history, mut whole, mut wrong) = (History::default(), 0, 0);
        for time in (1..MOMENTS).step_by(2) {
            history.add(time + LAG - 1, &[run_at(time + LAG - 1)], false);
            let truth = run_at(time).frames;
            let mut inquiry = Inquiry {
                history: &history,
                origin: Origin::Entry(1),
                base: 0,
                time,
                starts: &mut Starts::default(),
                inlines_generators: true,
            };
            let innermost = Call {
                code: leaf.clone(),
                line: None,
                address: Some(truth[0].address),
            };
            let calls = inquiry.calls(Some(innermost), None);
            let ids = |calls: &[Call]| Vec::from_iter(calls.iter().map(|call| call.code.id));
            let truth = Vec::from_iter(truth.iter().map(|frame| frame.code.id));
            match calls.outer {
                None if ids(&calls.inner) == truth => whole += 1,
                Some(outer)
                    if truth.starts_with(&ids(&calls.inner)) && truth.ends_with(&ids(&outer)) => {}
                _ => wrong += 1,
            }
        }
        let percent = |count| 200.0 * f64::from(count) / MOMENTS as f64;
        (percent(whole), percent(wrong))
    }

    #[test]
    fn callers_of_one_size_are_seldom_confused_whatever_their_shares() {
        for share in [0.001, 0.003, 0.006, 0.01, 0.02, 0.1, 0.5] {
            let (_, wrong) = outcome(96, |moment| chance(moment) < share);
            assert!(wrong < 0.7, "{wrong} % are wrong at a share of {share}");
        }
    }

    #[test]
    fn a_steady_past_does_not_vouch_for_short_turns() {
        let (_, wrong) = outcome(96, |moment| {
            moment % 1000 > 800 && [4, 6].contains(&(moment % 8))
        });
        assert_eq!(wrong, 0.0);
    }

    #[test]
    fn callers_are_told_apart_by_their_sizes_or_their_turns() {
        let (whole, wrong) = outcome(104, |moment| chance(moment) < 0.5);
        assert!(whole > 99.0 && wrong == 0.0, "{whole} {wrong}");
        let (whole, wrong) = outcome(96, |moment| moment / 50 % 2 == 0);
        assert!(whole > 94.0 && wrong < 0.2, "{whole} {wrong}");
    }
}
