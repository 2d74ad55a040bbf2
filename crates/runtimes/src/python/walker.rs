//! Puts Python frames in the places of the interpreter's C frames, in one sample.

use std::cell::{Cell, RefCell};
use std::sync::LazyLock;
use std::thread;
use std::time::Duration;

use pitot_process::Module;
use pitot_result::{Tier, TierLevel};
use pitot_unwind::{Frame, NativeFrame};

use super::Python;
use super::anchor::{Anchor, Way};
use super::callers::{self, Call, Calls, Inquiry};
use super::diagnostics::{GAP, Obstacle};
use super::history::Origin;
use super::process::{Knowledge, Process};
use super::snapshot::SeenRun;
use crate::generated::JIT;
use crate::names::{in_script, plain};
use crate::runtime::Sample;
use crate::state::lock;

/// A sample waits for the snapshots of this long after it, and after the first of its process.
const MIN_HINDSIGHT_NS: u64 = 15_000_000;
const MAX_KEPT_FRAMES: usize = 1 << 16;

static PYTHON: LazyLock<pitot_result::Module> = LazyLock::new(|| {
    let tier = Tier::new("Python", "interpreted", TierLevel::Interpreted);
    pitot_result::Module::generated("[python]", tier)
});

pub(super) struct PythonWalker<'a> {
    python: &'a Python,
    sample: &'a Sample<'a>,
    /// The address of the sample's copy of the stack.
    stack_start: Cell<u64>,
    /// The interpreter's C frames, by their places among the frames.
    inspected: RefCell<Vec<(usize, Option<Anchor>)>>,
}

/// What the sample itself shows of a C frame.
struct Running {
    innermost: Option<Call>,
    /// Of that Python frame.
    address: Option<u64>,
    entry: u64,
    /// Its place among the native frames, and its caller there.
    index: usize,
    start: Frame,
}

impl pitot_unwind::Walker<Module> for PythonWalker<'_> {
    fn interprets(&self, pc: u64) -> bool {
        let pc = pc.wrapping_sub(self.python.bias);
        (self.python.interpreter.function.iter()).any(|part| part.contains(&pc))
    }

    fn inspect(&self, frame: &NativeFrame) {
        let pc = frame.cursor.pc.wrapping_sub(self.python.bias);
        let readable = self.python.interpreter.readable.as_ref().ok();
        let anchor = readable.map(|readable| readable.anchors.read(pc, frame));
        self.stack_start.set(frame.stack.start());
        let mut inspected = self.inspected.borrow_mut();
        // A sample may be walked twice.
        while inspected.pop_if(|last| last.0 >= frame.index).is_some() {}
        inspected.push((frame.index, anchor));
    }

    fn finish(&self, frames: &mut Vec<Frame>, first: usize) {
        let mut inspected = self.inspected.take();
        inspected.retain(|(index, _)| (first..frames.len()).contains(index));
        let Some(&(start, _)) = inspected.first() else {
            return;
        };
        let python = self.python;
        let process = match (&python.interpreter.readable, &python.process) {
            (Ok(_), Some(process)) => process,
            _ if is_generated(frames.get(start + 1)) => return,
            (readable, _) => {
                let obstacle = readable.as_ref().err().unwrap_or(&Obstacle::Forbidden);
                return python.tally.unread(&python.interpreter.name, *obstacle);
            }
        };
        let native = frames.split_off(first);
        let inspected = inspected.into_iter();
        let anchors =
            Vec::from_iter(inspected.filter_map(|(at, anchor)| Some((at - first, anchor?))));
        let mut interleave = |exact: &[SeenRun]| {
            frames.truncate(first);
            self.interleave(process, &native, &anchors, exact, frames)
        };
        let mut has_gap = interleave(&[]);
        let age = (process.clock)().saturating_sub(self.sample.time.max(process.started));
        if age < MIN_HINDSIGHT_NS && (has_gap || process.objects.layout.inlines_calls()) {
            // For longer, so that the next samples need not wait.
            thread::sleep(Duration::from_nanos(2 * MIN_HINDSIGHT_NS - age));
            has_gap = interleave(&[]);
        }
        if has_gap && let Some(runs) = self.still_waiting(process, &anchors) {
            has_gap = interleave(&runs);
        }
        python.tally.count(has_gap);
    }
}

fn is_generated(frame: Option<&Frame>) -> bool {
    frame.is_some_and(|frame| Module::is_generated(frame.module))
}

impl<'a> PythonWalker<'a> {
    pub fn new(python: &'a Python, sample: &'a Sample) -> Self {
        Self {
            python,
            sample,
            stack_start: Cell::default(),
            inspected: RefCell::default(),
        }
    }

    fn still_waiting(
        &self,
        process: &Process,
        anchors: &[(usize, Anchor)],
    ) -> Option<Vec<SeenRun>> {
        (self.sample.is_blocked && process.objects.layout.inlines_calls()).then_some(())?;
        let start = self.stack_start.get();
        let len = usize::try_from(anchors.first()?.1.entry.checked_sub(start)?).ok()?;
        process.still_waiting(self.sample.time, start, self.sample.stack.get(..len)?)
    }

    /// Appends the native frames with the Python ones among them. Says whether there is a gap.
    /// `exact` has the C frames, if any, that are known to run now what they ran in the sample.
    fn interleave(
        &self,
        process: &Process,
        native: &[Frame],
        anchors: &[(usize, Anchor)],
        exact: &[SeenRun],
        frames: &mut Vec<Frame>,
    ) -> bool {
        let (python, knowledge) = (self.python, &mut *lock(&process.knowledge));
        knowledge.last_sampled = knowledge.last_sampled.max(self.sample.time);
        let running = (anchors.iter())
            .filter_map(|(index, anchor)| self.running(process, knowledge, native, *index, anchor));
        let running = Vec::from_iter(running);
        let (mut next, mut has_gap) = (0, false);
        for (position, here) in running.iter().enumerate() {
            // With `-X perf`, a function is called through a trampoline that the perf map names.
            let has_trampoline = Module::is_generated(here.start.module);
            if has_trampoline && here.innermost.is_none() {
                continue;
            }
            let calls = match exact.iter().find(|run| run.entry == here.entry) {
                Some(run) => callers::of_run(run),
                None => self.calls(process, knowledge, &running, position),
            };
            // What only leads from one Python function to another is left out.
            let between = native.get(next..here.index).unwrap_or_default();
            if next == 0 || between.iter().any(|it| it.module != python.module) {
                frames.extend(between);
            }
            let known = frames.len();
            let gap = calls.iter().position(Option::is_none);
            // The trampoline's own frame follows the gap.
            let end = gap
                .filter(|_| has_trampoline)
                .map_or(calls.len(), |gap| gap + 1);
            frames.extend(self.frames(knowledge, &calls[..end], has_trampoline));
            has_gap |= gap.is_some();
            if frames.len() == known {
                frames.push(native[here.index]);
            }
            next = here.index + 1 + usize::from(has_trampoline && gap.is_none());
        }
        frames.extend(native.get(next..).unwrap_or_default());
        has_gap
    }

    /// `None` if the C frame has yet to run Python code, or has finished.
    fn running(
        &self,
        process: &Process,
        knowledge: &mut Knowledge,
        native: &[Frame],
        index: usize,
        anchor: &Anchor,
    ) -> Option<Running> {
        // The JIT's code goes from function to function without coming home.
        let runs_jit = is_generated(native[..index].last());
        let last = anchor.ways.last()?;
        let mut ways = anchor.ways.iter().filter(|way| way.is_sure || !runs_jit);
        let found = ways.find_map(|way| Some((self.innermost(process, knowledge, way)?, way)));
        let (innermost, way) = found.unzip();
        (innermost.is_some() || !anchor.is_starting).then_some(Running {
            innermost,
            address: way.unwrap_or(last).holder,
            entry: anchor.entry,
            index,
            start: *native.get(index + 1).unwrap_or(&native[index]),
        })
    }

    fn calls(
        &self,
        process: &Process,
        knowledge: &mut Knowledge,
        all: &[Running],
        position: usize,
    ) -> Calls {
        let (running, outer) = (&all[position], all.get(position + 1));
        let (layout, innermost) = (&process.objects.layout, running.innermost.as_ref());
        if !layout.inlines_calls() {
            return vec![innermost.cloned()];
        }
        let caller = outer.and_then(|it| Some((&*it.innermost.as_ref()?.code, it.address?)));
        let (origin, base) = Origin::of(running.entry, caller);
        let address = running.address.map(|address| address.wrapping_sub(base));
        // A trampoline's C frame has just one Python frame, except in 3.13 for an `__init__`.
        let is_first =
            |call: &Call| base == 0 || call.code.is_generator() || address.is_none_or(|it| it == 0);
        if Module::is_generated(running.start.module) && innermost.is_some_and(is_first) {
            return vec![innermost.cloned()];
        }
        if knowledge.starts.len() > MAX_KEPT_FRAMES {
            knowledge.starts.clear();
        }
        if let Some((call, address)) = innermost.zip(address)
            && !call.code.is_generator()
        {
            knowledge.history.place(origin, &call.code, address);
        }
        let inquiry = Inquiry {
            history: &knowledge.history,
            origin,
            base,
            time: self.sample.time,
            inlines_generators: layout.minor >= 12,
        };
        let starts = knowledge.starts.entry(running.start).or_default();
        let blocked =
            (self.sample.is_blocked && position == 0).then(|| inquiry.blocked(innermost, address));
        (blocked.flatten()).unwrap_or_else(|| inquiry.calls(innermost, address, starts))
    }

    fn innermost(
        &self,
        process: &Process,
        knowledge: &mut Knowledge,
        way: &Way<u64>,
    ) -> Option<Call> {
        let (objects, now) = (&process.objects, (process.clock)());
        let code = match objects.layout.inlines_calls() {
            true => {
                let instruction = (way.instruction?, way.is_sure);
                knowledge
                    .codes
                    .around(objects, instruction, self.sample.time, now)?
            }
            false => knowledge
                .codes
                .at(objects, way.holder?, self.sample.time, now)?,
        };
        let instruction = way.instruction.filter(|&unit| code.holds(unit));
        Some(Call {
            line: instruction.and_then(|unit| code.line(unit)),
            code: code.running(instruction.unwrap_or(u64::MAX)),
        })
    }

    /// A function has one row, whether the perf map named its trampoline or this did.
    fn frames(
        &self,
        knowledge: &mut Knowledge,
        calls: &[Option<Call>],
        has_trampoline: bool,
    ) -> impl Iterator<Item = Frame> {
        if knowledge.frames.len() > MAX_KEPT_FRAMES {
            knowledge.frames.clear();
        }
        let module = if has_trampoline { &*JIT } else { &*PYTHON };
        let generated = &self.python.context.generated;
        let shown =
            (calls.iter()).filter(|call| call.as_ref().is_none_or(|it| !it.code.is_internal()));
        shown.map(move |call| {
            let Some(Call { code, line }) = call else {
                return generated.frame(&PYTHON, vec![plain(GAP)]);
            };
            let entry = knowledge.frames.entry((code.id, *line, has_trampoline));
            *entry.or_insert_with(|| {
                let source = in_script(&code.identity.function, &code.identity.file, *line);
                generated.frame(module, vec![source])
            })
        })
    }
}
