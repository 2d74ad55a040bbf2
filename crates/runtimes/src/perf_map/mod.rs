//! Names the code that a JIT announces in a jitdump or in `/tmp/perf-PID.map`, reading the file
//! as it grows.

mod feed;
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

use self::feed::Feed;
use self::source::Owner;
use self::table::{Code, Found};
use crate::context::Context;
use crate::generated::JIT;
use crate::names::{STALE, plain};
use crate::runtime::{PerfMapUse, Runtime, Sample, View, Walker, is_generated};
use crate::setup::{Environment, Setup};
use crate::state::lock;

const MAX_AWAITED: usize = 1 << 18;
const SETTLE_INTERVAL_NS: u64 = 1_000_000_000;
/// The frames of larger functions are left by their frame pointers.
const MAX_MODULE_BYTES: u64 = 1 << 20;
const MAX_DUMPS: usize = 4;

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
    dumps: Vec<Feed>,
    /// Its table starts with the parent's code.
    map: Feed,
    parent: Option<Weak<PerfMap>>,
    read_at: u64,
    next_settling: u64,
}

impl State {
    /// A dump says more than a map.
    fn feeds(&self) -> impl DoubleEndedIterator<Item = &Feed> {
        self.dumps.iter().chain([&self.map])
    }
}

/// What the first of `feeds` to know the address says of it.
fn find<'a>(
    mut feeds: impl Iterator<Item = &'a Feed>,
    address: u64,
    times: RangeInclusive<u64>,
) -> Option<(&'a Feed, Found<'a>)> {
    feeds.find_map(|feed| match feed.table.find(address, times.clone()) {
        Found::Nothing => None,
        found => Some((feed, found)),
    })
}

/// A JIT maps its dump as executable, so that profilers learn its path.
fn is_dump(mapping: &Mapping) -> bool {
    let name = mapping.module.stored.name();
    let name = name.trim_start_matches("memfd:");
    let id = (name.strip_prefix("jit-")).and_then(|rest| rest.strip_suffix(".dump"));
    id.is_some_and(|id| id.starts_with(|first: char| first.is_ascii_digit()))
}

impl Runtime for PerfMap {
    fn prepare(setup: &mut Setup, environment: &Environment) {
        python::prepare(setup, environment);
    }

    fn detect(pid: u32, mapping: &Mapping, context: &Arc<Context>) -> Option<Self> {
        let new = (is_generated(mapping) || is_dump(mapping)).then(|| Self::new(pid, context))?;
        new.survives(mapping).then_some(new)
    }

    fn survives(&self, mapping: &Mapping) -> bool {
        let path = &mapping.module.stored.path;
        if is_dump(mapping)
            && let state = &mut *lock(&self.state)
            && state.dumps.len() < MAX_DUMPS
            && (state.dumps.iter()).all(|dump| dump.dump_path.as_ref() != Some(path))
        {
            state.dumps.push(Feed::of_dump(path));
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
            usage,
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
            for feed in parent.at(time).feeds() {
                state.map.table.inherit(&feed.table, time);
            }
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
        for feed in state.dumps.iter_mut().chain([&mut state.map]) {
            feed.read(&self.owner, (state.read_at, now), &self.context);
        }
        state.read_at = now;
    }

    /// Names the awaited frames that the files now cover, or all of them once they are final. Says
    /// whether some got no name.
    fn settle(&self, state: &State, is_final: bool) -> bool {
        let sources = state.feeds().filter_map(|feed| feed.source.as_ref());
        let whole_until = sources.map(|it| it.whole_until()).min().unwrap_or(0);
        let (mut awaited, mut lacks_names) = (lock(&self.awaited), false);
        let due = awaited.extract_if(|_, (_, times)| is_final || *times.end() < whole_until);
        for (address, (frame, times)) in due {
            let scope = find(state.feeds(), address, times).map(|(_, found)| match found {
                Found::Code(code) => code.scope(address),
                _ => plain(STALE),
            });
            lacks_names |= scope.is_none();
            self.context.generated.name_late(frame, scope);
        }
        lacks_names
    }
}

impl Drop for PerfMap {
    /// The process or the recording has ended.
    fn drop(&mut self) {
        if !lock(&self.awaited).is_empty() {
            let state = &mut *lock(&self.state);
            self.read(state);
            if let Some(source) = &mut state.map.source {
                source.finish(&mut state.map.table);
            }
            if self.settle(state, true) {
                let sources = state.dumps.iter().filter_map(|dump| dump.source.as_ref());
                for warning in sources.filter_map(|source| source.cut_short()) {
                    self.context.warn(warning);
                }
            }
        }
    }
}

struct MapWalker<'a> {
    map: &'a PerfMap,
    state: MutexGuard<'a, State>,
    time: u64,
    usage: PerfMapUse,
}

impl MapWalker<'_> {
    fn find(&self, address: u64) -> Option<(&Feed, Found<'_>)> {
        let times = self.time..=self.time;
        match self.usage {
            PerfMapUse::Preferred => find(self.state.feeds().rev(), address, times),
            _ => find(self.state.feeds(), address, times),
        }
    }

    fn has_file(&self) -> bool {
        self.state.feeds().any(|feed| feed.source.is_some())
    }

    fn must_wait(&self) -> bool {
        match self.usage {
            PerfMapUse::Awaited if !self.has_file() => true,
            PerfMapUse::Preferred if self.state.map.source.is_some() => {
                self.state.map.lags(self.time)
            }
            _ => self.state.feeds().any(|feed| feed.lags(self.time)),
        }
    }

    fn read_module(&self, feed: &Feed, code: &Code) -> Box<Module> {
        let size = Some(code.range.end - code.range.start).filter(|&n| n <= MAX_MODULE_BYTES);
        let mut bytes = vec![0; size.unwrap_or(0) as usize];
        let is_read = match code.dump_offset.zip(feed.source.as_ref()) {
            Some((offset, source)) if source.is_dump() => source.read_at(offset, &mut bytes),
            _ => self.map.context.is_live() && self.map.memory.read(code.range.start, &mut bytes),
        };
        bytes.truncate(if is_read { bytes.len() } else { 0 });
        Box::new(Module::generated(code.range.start, bytes))
    }
}

impl pitot_unwind::Walker<Module> for MapWalker<'_> {
    fn module(&self, address: u64) -> Option<&Module> {
        match self.find(address)? {
            (feed, Found::Code(code)) => {
                Some(code.module.get_or_init(|| self.read_module(feed, code)))
            }
            _ => None,
        }
    }

    fn callers_keep_frame_pointers(&self) -> bool {
        self.state.feeds().any(|feed| feed.table.has_v8_code)
    }

    /// Keeps generated code for [`Self::name`], since a file may have its lines.
    fn interpreted(&self, frame: Frame, _: &dyn Fn(u64) -> Option<u64>) -> Option<Frame> {
        (self.has_file() && Module::is_generated(frame.module)).then_some(frame)
    }

    fn name(&self, address: u64) -> Option<Frame> {
        let (generated, time) = (&self.map.context.generated, self.time);
        let must_wait = self.must_wait();
        if must_wait
            && let awaited = &mut *lock(&self.map.awaited)
            && (awaited.len() < MAX_AWAITED || awaited.contains_key(&address))
        {
            let new = || (generated.awaited_frame(&JIT), time..=time);
            let (frame, times) = awaited.entry(address).or_insert_with(new);
            *times = time.min(*times.start())..=time.max(*times.end());
            return Some(*frame);
        }
        Some(match self.find(address)? {
            (_, Found::Code(code)) if !must_wait => code.frame(address, generated),
            _ => generated.frame(&JIT, vec![plain(STALE)]),
        })
    }
}
