//! Names LuaJIT's traces from its own memory, and leaves their frames, on x86-64.
//!
//! A trace is jumped to, and runs in the interpreter's frame with some more stack of its own. It
//! keeps the address of the VM's dispatch table in r14, and from there all traces are found.

mod objects;
mod source;
mod traces;

use std::sync::{Arc, Mutex};

use pitot_process::{Mapping, Memory, Module};
use pitot_unwind::{Arch, End, Exit, Frame, Position, Start};
use rustc_hash::FxHashMap;

use self::traces::{Look, Traces};
use crate::context::Context;
use crate::runtime::{Runtime, Sample, View, Walker};
use crate::state::lock;

const R14: u8 = 14;
/// `CFRAME_SIZE_JIT`, without and with `LUAJIT_NO_UNWIND`. It ends with rbp and the return address.
const FRAME_SIZES: [u64; 2] = [96, 112];
/// No smaller code can hold it.
const MIN_CODE_BYTES: u64 = 256 << 10;

/// Whether each module holds LuaJIT, by its id.
#[derive(Default)]
struct Modules(Mutex<FxHashMap<u32, bool>>);

pub(crate) struct LuaJit {
    pid: u32,
    context: Arc<Context>,
    memory: Memory,
    traces: Mutex<Traces>,
}

impl LuaJit {
    fn new(pid: u32, context: &Arc<Context>) -> Self {
        Self {
            pid,
            context: context.clone(),
            memory: Memory::of(pid),
            traces: Mutex::default(),
        }
    }
}

impl Runtime for LuaJit {
    /// A program that links it in exports its functions, for Lua's modules in C.
    fn detect(pid: u32, mapping: &Mapping, context: &Arc<Context>) -> Option<Self> {
        let is_possible = context.is_live()
            && context.arch == Arch::X86_64
            && mapping.end.wrapping_sub(mapping.start) >= MIN_CODE_BYTES;
        let binary = mapping.module.binary.as_ref().filter(|_| is_possible)?;
        let look = || {
            let name = mapping.module.stored.name();
            (name.contains("lua") || !name.contains(".so"))
                && binary.exported(["luaJIT_setmode"]) != [None]
        };
        let modules = context.state.get::<Modules>();
        let is_there = *lock(&modules.0)
            .entry(mapping.module.id)
            .or_insert_with(look);
        is_there.then(|| Self::new(pid, context))
    }

    fn fork(self: Arc<Self>, child: u32) -> Arc<dyn Runtime> {
        Arc::new(Self::new(child, &self.context))
    }

    fn walker<'a>(&'a self, sample: &'a Sample, _: &'a mut View) -> Option<Walker<'a>> {
        Some(Box::new(LuaWalker {
            lua: self,
            time: sample.time,
        }))
    }
}

struct LuaWalker<'a> {
    lua: &'a LuaJit,
    time: u64,
}

impl pitot_unwind::Walker<Module> for LuaWalker<'_> {
    fn looks_at_generated_code(&self) -> bool {
        true
    }

    fn walk(&self, start: &Start, frames: &mut Vec<Frame>) -> Result<Exit, End> {
        let Some(last) = (frames.last_mut()).filter(|it| Module::is_generated(it.module)) else {
            return Ok(Exit::Native);
        };
        let look = Look {
            pid: self.lua.pid,
            memory: &self.lua.memory,
            context: &self.lua.context,
            time: self.time,
        };
        let dispatch = start.cursor.get(R14, start.stack).ok();
        let Some((frame, own)) = lock(&self.lua.traces).find(&look, last.address, dispatch) else {
            return Ok(Exit::Native);
        };
        *last = frame;
        // A trace takes its own stack in its first instructions, and gives it back in its last.
        let owns = [own, 0].into_iter().take(1 + usize::from(start.is_exact));
        for size in owns.flat_map(|own| FRAME_SIZES.map(|size| size + own)) {
            let sp = start.cursor.sp.wrapping_add(size);
            let pc = start.stack.read(sp.wrapping_sub(8))?;
            if (start.is_native)(pc) {
                let fp = start.stack.read(sp.wrapping_sub(16))?;
                return Ok(Exit::To(Position { pc, sp, fp }));
            }
        }
        Err(End::BadFrame)
    }
}
