//! Names the code that a JIT announces in a jitdump or in `/tmp/perf-PID.map`, reading the file
//! as it grows. Where V8 announces nothing, its memory is read instead.

mod dump;
mod names;
mod perf_map;
mod source;
mod space;
mod table;
mod v8;

use std::cell::{OnceCell, RefCell};
use std::fs::File;
use std::ops::RangeInclusive;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, Weak};

use pitot_result::ModuleKind;
use pitot_unwind::Frame;
use pitot_unwind::hotspot::Scope;
use rustc_hash::FxHashMap;

use self::source::{Owner, Source};
use self::space::JitSpace;
use self::table::{Found, Table};
pub(super) use self::v8::Layout as V8Layout;
use self::v8::{Look, V8};
use super::{Runtimes, lock};
use crate::address_space::AddressSpace;
use crate::module_table::ANONYMOUS;
use crate::{process_files, procfs};

/// The name of an address that was reused too near the sample's time to tell by what.
const STALE: &str = "[stale JIT code]";
const MOST_AWAITED: usize = 1 << 18;
const SETTLE_INTERVAL_NS: u64 = 1_000_000_000;

/// A JIT maps its dump as executable, so that profilers learn its path.
pub(super) fn is_dump(file_name: &str) -> bool {
    let id = file_name
        .strip_prefix("jit-")
        .and_then(|rest| rest.strip_suffix(".dump"));
    id.is_some_and(|id| id.starts_with(|first: char| first.is_ascii_digit()))
}

/// The generated code of one process.
pub(crate) struct Jit {
    owner: Owner,
    runtimes: Arc<Runtimes>,
    memory: OnceLock<Option<File>>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    dump_path: Option<Vec<u8>>,
    source: Option<Source>,
    table: Table,
    parent: Option<Weak<Jit>>,
    read_at: u64,
    /// Addresses whose names the JIT may still be holding in a buffer, with their samples' times.
    awaited: FxHashMap<u64, (Frame, RangeInclusive<u64>)>,
    next_settling: u64,
    v8: Option<RefCell<V8>>,
}

/// The code of a process at the time of one sample.
pub(crate) struct Moment<'a> {
    jit: &'a Jit,
    state: MutexGuard<'a, State>,
    time: u64,
}

impl Jit {
    pub(super) fn new(pid: u32, parent: Option<&Arc<Jit>>, runtimes: &Arc<Runtimes>) -> Arc<Jit> {
        (runtimes.on_jit)(pid);
        Arc::new(Jit {
            owner: Owner::new(pid, runtimes.is_live()),
            runtimes: runtimes.clone(),
            memory: OnceLock::new(),
            state: Mutex::new(State {
                parent: parent.map(Arc::downgrade),
                ..State::default()
            }),
        })
    }

    /// A dump says more than a map, and takes its place.
    pub(super) fn set_dump(&self, path: &[u8]) {
        let mut state = lock(&self.state);
        if state.dump_path.is_none() {
            state.source = None;
            state.dump_path = Some(path.to_vec());
            self.read(&mut state);
        }
    }

    /// Opens the memory at once, while the process is surely there and a descendant.
    pub(super) fn set_v8(&self, layout: Arc<V8Layout>) {
        self.memory();
        (lock(&self.state).v8).get_or_insert_with(|| V8::new(layout).into());
    }

    pub fn at(&self, time: u64) -> Moment<'_> {
        let mut state = lock(&self.state);
        if let Some(parent) = state.parent.take().and_then(|parent| parent.upgrade()) {
            let parent = &parent.at(time).state;
            state.table.inherit(&parent.table, time);
            state.v8 = (parent.v8.as_ref()).map(|v8| V8::new(v8.borrow().layout.clone()).into());
        }
        if state.read_at <= time {
            self.read(&mut state);
            if state.read_at >= state.next_settling {
                state.next_settling = state.read_at.saturating_add(SETTLE_INTERVAL_NS);
                self.settle(&mut state, false);
            }
        }
        Moment {
            jit: self,
            state,
            time,
        }
    }

    fn read(&self, state: &mut State) {
        let now = self.runtimes.now();
        if state.source.is_none() {
            let opened = Source::open(&self.owner, state.dump_path.as_deref());
            state.source = opened
                .map_err(|note| self.runtimes.note(note))
                .ok()
                .flatten();
        }
        if let Some(source) = &mut state.source
            && let Err(note) = source.read(&mut state.table, now, &self.runtimes)
        {
            self.runtimes.note(note);
        }
        state.read_at = now;
    }

    /// Names the awaited frames that the file now covers, or all of them once it is final.
    fn settle(&self, state: &mut State, is_final: bool) {
        let whole_until = state.source.as_ref().map_or(0, Source::whole_until);
        let due =
            (state.awaited).extract_if(|_, (_, times)| is_final || *times.end() < whole_until);
        for (address, (frame, times)) in due {
            let scope = match state.table.find(address, times) {
                Found::Code(code) => Some(code.scope(address)),
                Found::Several => Some(stale()),
                Found::Nothing => None,
            };
            self.runtimes.generated.name_late(frame, scope);
        }
    }

    fn memory(&self) -> Option<&File> {
        let open = || {
            self.runtimes
                .is_live()
                .then(|| procfs::memory(self.owner.pid).ok())?
        };
        self.memory.get_or_init(open).as_ref()
    }

    fn read_memory(&self, address: u64, bytes: &mut [u8]) -> bool {
        self.memory()
            .is_some_and(|memory| process_files::read_at(memory, address, bytes))
    }
}

impl Drop for Jit {
    /// The process or the recording has ended.
    fn drop(&mut self) {
        let mut state = lock(&self.state);
        if !state.awaited.is_empty() {
            self.read(&mut state);
            if let State {
                source: Some(source),
                table,
                ..
            } = &mut *state
            {
                source.finish(table);
            }
            self.settle(&mut state, true);
        }
    }
}

impl Moment<'_> {
    /// `space`, with each piece of announced code as a module of its own.
    pub fn space<'a>(&'a self, space: &'a AddressSpace) -> JitSpace<'a> {
        JitSpace {
            moment: self,
            space,
            v8_leaf: OnceCell::new(),
        }
    }

    fn ask_v8<T>(&self, question: impl FnOnce(&mut V8, Look) -> Option<T>) -> Option<T> {
        let look = Look {
            read: &|address, bytes| self.jit.read_memory(address, bytes),
            runtimes: &self.jit.runtimes,
            time: self.time,
        };
        question(&mut self.state.v8.as_ref()?.borrow_mut(), look)
    }

    /// Names the frames of generated code, and says whether there were any. `expects_file` is
    /// for a runtime that may write its map only as it ends.
    pub fn name(&mut self, frames: &mut [Frame], expects_file: bool) -> bool {
        let is_generated =
            |frame: &&mut Frame| frame.module == ANONYMOUS || table::is_code(frame.module);
        let mut count = 0;
        for frame in frames.iter_mut().filter(is_generated) {
            let unnamed = Frame {
                module: ANONYMOUS,
                ..*frame
            };
            *frame = self.frame(frame.address, expects_file).unwrap_or(unnamed);
            count += 1;
        }
        count > 0
    }

    fn frame(&mut self, address: u64, expects_file: bool) -> Option<Frame> {
        if self.state.source.is_none() && self.state.v8.is_some() {
            return self.ask_v8(|v8, look| v8.compiled(look, address));
        }
        let (generated, time) = (&self.jit.runtimes.generated, self.time);
        let State {
            source,
            table,
            awaited,
            ..
        } = &mut *self.state;
        let must_wait = source
            .as_ref()
            .map_or(expects_file, |source| time >= source.whole_until());
        if must_wait && (awaited.len() < MOST_AWAITED || awaited.contains_key(&address)) {
            let new = || (generated.awaited_frame(), time..=time);
            let (frame, times) = awaited.entry(address).or_insert_with(new);
            *times = time.min(*times.start())..=time.max(*times.end());
            return Some(*frame);
        }
        match table.find(address, time..=time) {
            Found::Code(code) if !must_wait => Some(code.frame(address, generated)),
            Found::Code(_) | Found::Several => {
                Some(generated.frame(ModuleKind::Jit, vec![stale()]))
            }
            Found::Nothing => None,
        }
    }
}

fn stale() -> Scope {
    names::plain(STALE)
}
