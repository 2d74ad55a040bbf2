//! Names the code that a JIT announces in a jitdump or in `/tmp/perf-PID.map`, reading the file
//! as it grows.

mod jitdump;
mod leftover;
mod map;
mod names;
mod python;
mod source;
mod table;

use std::ops::RangeInclusive;
use std::sync::{Arc, Mutex, MutexGuard, Weak};

use pitot_process::{Mapping, Memory, Module};
use pitot_unwind::Frame;
use rustc_hash::FxHashMap;

use self::leftover::Leftover;
use self::source::{Owner, Source};
use self::table::{Code, Found, Table};
use crate::context::Context;
use crate::generated::JIT;
use crate::names::plain;
use crate::runtime::{PerfMapUse, Runtime, Sample, View, Walker};
use crate::setup::{Environment, Setup};
use crate::state::lock;

/// The name of an address that was reused too near the sample's time to tell by what.
const STALE: &str = "[stale JIT code]";
const MAX_AWAITED: usize = 1 << 18;
const SETTLE_INTERVAL_NS: u64 = 1_000_000_000;
/// The frames of larger functions are left by their frame pointers.
const MAX_MODULE_BYTES: u64 = 1 << 20;
/// `[vsyscall]` lies up here in every process.
const KERNEL_HALF: u64 = 1 << 63;

pub(crate) struct PerfMap {
    owner: Owner,
    context: Arc<Context>,
    memory: Memory,
    state: Mutex<State>,
    /// Addresses whose names the JIT may still be holding in a buffer, with their samples' times.
    /// It is locked only while `state` is.
    awaited: Mutex<FxHashMap<u64, (Frame, RangeInclusive<u64>)>>,
}

#[derive(Default)]
struct State {
    dump_path: Option<Vec<u8>>,
    source: Option<Source>,
    leftover: Option<Leftover>,
    table: Table,
    parent: Option<Weak<PerfMap>>,
    read_at: u64,
    next_settling: u64,
}

/// A JIT maps its dump as executable, so that profilers learn its path.
fn is_dump(mapping: &Mapping) -> bool {
    let name = mapping.module.stored.name();
    let id = (name.strip_prefix("jit-")).and_then(|rest| rest.strip_suffix(".dump"));
    id.is_some_and(|id| id.starts_with(|first: char| first.is_ascii_digit()))
}

impl Runtime for PerfMap {
    fn prepare(setup: &mut Setup, environment: &Environment) {
        python::prepare(setup, environment);
    }

    fn detect(pid: u32, mapping: &Mapping, context: &Arc<Context>) -> Option<Self> {
        let is_generated = mapping.module.id == Module::ANONYMOUS && mapping.start < KERNEL_HALF;
        let new = (is_generated || is_dump(mapping)).then(|| Self::new(pid, context))?;
        new.survives(mapping).then_some(new)
    }

    /// A dump says more than a map, and takes its place.
    fn survives(&self, mapping: &Mapping) -> bool {
        if is_dump(mapping)
            && let state = &mut *lock(&self.state)
            && state.dump_path.is_none()
        {
            (state.source, state.leftover) = (None, None);
            state.dump_path = Some(mapping.module.stored.path.clone());
            self.read(state);
        }
        true
    }

    /// A child has its parent's code, and announces its own in its own files.
    fn fork(self: Arc<Self>, child: u32) -> Arc<dyn Runtime> {
        let new = Self::new(child, &self.context);
        lock(&new.state).parent = Some(Arc::downgrade(&self));
        Arc::new(new)
    }

    fn walker<'a>(&'a self, sample: &'a Sample, _: &'a mut View) -> Option<Walker<'a>> {
        let usage = Some(sample.perf_map.get()).filter(|&it| it != PerfMapUse::Unneeded)?;
        Some(Box::new(MapWalker {
            map: self,
            state: self.at(sample.time),
            time: sample.time,
            expects_file: usage == PerfMapUse::Awaited,
        }))
    }
}

impl PerfMap {
    fn new(pid: u32, context: &Arc<Context>) -> Self {
        let owner = Owner::new(pid, context);
        // In a container the map has another number, and goes with the container.
        if owner.own_id == pid {
            python::watch(&context.setup, pid);
        }
        Self {
            owner,
            context: context.clone(),
            memory: Memory::of(pid),
            state: Mutex::default(),
            awaited: Mutex::default(),
        }
    }

    /// With all that was announced by `time`.
    fn at(&self, time: u64) -> MutexGuard<'_, State> {
        let mut state = lock(&self.state);
        if let Some(parent) = state.parent.take().and_then(|parent| parent.upgrade()) {
            state.table.inherit(&parent.at(time).table, time);
        }
        if state.read_at <= time {
            self.read(&mut state);
            if state.read_at >= state.next_settling {
                state.next_settling = state.read_at.saturating_add(SETTLE_INTERVAL_NS);
                self.settle(&state, false);
            }
        }
        state
    }

    fn read(&self, state: &mut State) {
        let now = self.context.now();
        if state.source.is_none() {
            let opened = Source::open(&self.owner, state.dump_path.as_deref(), &mut state.leftover);
            state.source = opened.unwrap_or_else(|warning| {
                self.context.warn(warning);
                state.table.distrust_from(state.read_at);
                None
            });
        }
        if let Some(source) = &mut state.source
            && let Err(warning) = source.read(&mut state.table, now, &self.context)
        {
            self.context.warn(warning);
        }
        state.read_at = now;
    }

    /// Names the awaited frames that the file now covers, or all of them once it is final.
    fn settle(&self, state: &State, is_final: bool) {
        let whole_until = state.source.as_ref().map_or(0, Source::whole_until);
        let mut awaited = lock(&self.awaited);
        let due = awaited.extract_if(|_, (_, times)| is_final || *times.end() < whole_until);
        for (address, (frame, times)) in due {
            let scope = match state.table.find(address, times) {
                Found::Code(code) => Some(code.scope(address)),
                Found::Several => Some(plain(STALE)),
                Found::Nothing => None,
            };
            self.context.generated.name_late(frame, scope);
        }
    }
}

impl Drop for PerfMap {
    /// The process or the recording has ended.
    fn drop(&mut self) {
        if !lock(&self.awaited).is_empty() {
            let state = &mut *lock(&self.state);
            self.read(state);
            if let Some(source) = &mut state.source {
                source.finish(&mut state.table);
            }
            self.settle(state, true);
        }
    }
}

struct MapWalker<'a> {
    map: &'a PerfMap,
    state: MutexGuard<'a, State>,
    time: u64,
    expects_file: bool,
}

impl MapWalker<'_> {
    fn read_module(&self, code: &Code) -> Box<Module> {
        let size = Some(code.range.end - code.range.start).filter(|&n| n <= MAX_MODULE_BYTES);
        let mut bytes = vec![0; size.unwrap_or(0) as usize];
        let is_read = match code.dump_offset.zip(self.state.source.as_ref()) {
            Some((offset, source)) if source.is_dump() => source.read_at(offset, &mut bytes),
            _ => self.map.context.is_live() && self.map.memory.read(code.range.start, &mut bytes),
        };
        bytes.truncate(if is_read { bytes.len() } else { 0 });
        Box::new(Module::generated(code.range.start, bytes))
    }
}

impl pitot_unwind::Walker<Module> for MapWalker<'_> {
    fn module(&self, address: u64) -> Option<&Module> {
        match self.state.table.find(address, self.time..=self.time) {
            Found::Code(code) => Some(code.module.get_or_init(|| self.read_module(code))),
            Found::Several | Found::Nothing => None,
        }
    }

    fn callers_keep_frame_pointers(&self) -> bool {
        self.state.table.has_v8_code
    }

    /// Keeps generated code for [`Self::name`], since a file may have its lines.
    fn interpreted(&self, frame: Frame, _: &dyn Fn(u64) -> Option<u64>) -> Option<Frame> {
        (self.state.source.is_some() && Module::is_generated(frame.module)).then_some(frame)
    }

    fn name(&self, address: u64) -> Option<Frame> {
        let (generated, time) = (&self.map.context.generated, self.time);
        let must_wait = (self.state.source.as_ref())
            .map_or(self.expects_file, |source| time >= source.whole_until());
        if must_wait
            && let awaited = &mut *lock(&self.map.awaited)
            && (awaited.len() < MAX_AWAITED || awaited.contains_key(&address))
        {
            let new = || (generated.awaited_frame(&JIT), time..=time);
            let (frame, times) = awaited.entry(address).or_insert_with(new);
            *times = time.min(*times.start())..=time.max(*times.end());
            return Some(*frame);
        }
        match self.state.table.find(address, time..=time) {
            Found::Code(code) if !must_wait => Some(code.frame(address, generated)),
            Found::Code(_) | Found::Several => Some(generated.frame(&JIT, vec![plain(STALE)])),
            Found::Nothing => None,
        }
    }
}
