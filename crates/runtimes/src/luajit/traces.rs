//! Which trace held an address at the time of a sample.

use std::collections::BTreeMap;

use pitot_process::Memory;
use pitot_unwind::Frame;
use rustc_hash::FxHashMap;

use super::objects::{self, Trace};
use super::source;
use crate::context::Context;
use crate::generated::JIT;
use crate::names::{STALE, plain};

const MAX_TRACES: usize = 1 << 17;
const MAX_VMS: usize = 1024;
/// Other generated code has anything in the register, so a search that fails is seldom repeated.
const SEARCH_GAP_NS: u64 = 10_000_000;

pub(super) struct Look<'a> {
    pub pid: u32,
    pub memory: &'a Memory,
    pub context: &'a Context,
    pub time: u64,
}

struct Known {
    trace: Trace,
    frame: Option<Frame>,
    /// When it was last read.
    read_at: u64,
    /// Until this time, another function's trace may have had its memory.
    sure_from: u64,
}

struct Vm {
    /// Of its array of traces.
    place: u64,
    read_at: u64,
}

#[derive(Default)]
pub(super) struct Traces {
    /// By the start of their code, without overlaps.
    known: BTreeMap<u64, Known>,
    /// By the address of the dispatch table.
    vms: FxHashMap<u64, Vm>,
    next_search: u64,
}

impl Traces {
    /// Its frame, and the stack that it adds to the interpreter's.
    pub fn find(&mut self, look: &Look, pc: u64, dispatch: Option<u64>) -> Option<(Frame, u64)> {
        let is_current = self.at(pc).map(|known| {
            if known.read_at < look.time {
                let now = look.context.now();
                if Trace::read(look.memory, known.trace.address).as_ref() != Some(&known.trace) {
                    return false;
                }
                known.read_at = now;
            }
            true
        });
        // A trace that has gone still stands, unless another is found in its place.
        if let (Some(dispatch), false) = (dispatch, is_current == Some(true)) {
            self.read(look, dispatch);
        }
        let (known, generated) = (self.at(pc)?, &look.context.generated);
        let frame = match look.time < known.sure_from {
            true => generated.frame(&JIT, vec![plain(STALE)]),
            false => *known.frame.get_or_insert_with(|| {
                let origin = known.trace.origin(look.memory);
                let source = origin.map(|origin| source::frame(look.pid, &origin));
                generated.frame(
                    &JIT,
                    vec![source.unwrap_or_else(|| plain("[LuaJIT trace]"))],
                )
            }),
        };
        Some((frame, known.trace.stack_bytes))
    }

    fn at(&mut self, pc: u64) -> Option<&mut Known> {
        let (_, known) = self.known.range_mut(..=pc).next_back()?;
        known.trace.code.contains(&pc).then_some(known)
    }

    /// Reads a VM's traces, unless that was done after the sample.
    fn read(&mut self, look: &Look, dispatch: u64) -> Option<()> {
        if self.known.len() >= MAX_TRACES || self.vms.len() >= MAX_VMS {
            *self = Self::default();
        }
        if !self.vms.contains_key(&dispatch) {
            (look.time >= self.next_search).then_some(())?;
            let Some(place) = objects::find_traces(look.memory, dispatch) else {
                self.next_search = look.time.saturating_add(SEARCH_GAP_NS);
                return None;
            };
            self.vms.insert(dispatch, Vm { place, read_at: 0 });
        }
        let vm = (self.vms.get_mut(&dispatch)).filter(|vm| vm.read_at <= look.time)?;
        let now = look.context.now();
        vm.read_at = now;
        let addresses = objects::trace_addresses(look.memory, vm.place)?;
        for address in addresses.into_iter().filter(|&it| it != 0) {
            if let Some(trace) = Trace::read(look.memory, address) {
                self.insert(trace, now);
            }
        }
        Some(())
    }

    fn insert(&mut self, trace: Trace, now: u64) {
        let (mut frame, mut sure_from) = (None, 0);
        while let Some((&start, _)) = (self.known.range(..trace.code.end).next_back())
            .filter(|(_, old)| old.trace.code.end > trace.code.start)
            && let Some(old) = self.known.remove(&start)
        {
            if (old.trace.prototype, old.trace.bytecode) == (trace.prototype, trace.bytecode) {
                (frame, sure_from) = (old.frame, sure_from.max(old.sure_from));
            } else {
                sure_from = now;
            }
        }
        let known = Known {
            trace,
            frame,
            read_at: now,
            sure_from,
        };
        self.known.insert(known.trace.code.start, known);
    }
}
