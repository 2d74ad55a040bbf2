//! Names JavaScript from V8's own memory, so that Node needs no option.

mod code;
mod functions;
mod heap;
mod layout;
mod reader;

use std::cell::{OnceCell, RefCell};
use std::sync::{Arc, Mutex, MutexGuard};

use pitot_process::{Mapping, Memory, Module};
use pitot_unwind::Frame;
use rustc_hash::FxHashMap;

use self::layout::Layout;
use self::reader::{Look, Reader};
use crate::context::Context;
use crate::runtime::{Runtime, Sample, View, Walker};
use crate::state::lock;

/// V8 goes by many names, but no smaller code can hold it.
const MIN_CODE_BYTES: u64 = 8 << 20;

/// By module id.
type Layouts = Mutex<FxHashMap<u32, Option<Arc<Layout>>>>;

pub(crate) struct V8 {
    context: Arc<Context>,
    layout: Arc<Layout>,
    memory: Memory,
    reader: Mutex<Reader>,
}

impl V8 {
    fn new(pid: u32, layout: Arc<Layout>, context: &Arc<Context>) -> Self {
        Self {
            context: context.clone(),
            layout,
            memory: Memory::of(pid),
            reader: Mutex::default(),
        }
    }
}

impl Runtime for V8 {
    fn detect(pid: u32, mapping: &Mapping, context: &Arc<Context>) -> Option<Self> {
        let is_large = mapping.end.wrapping_sub(mapping.start) >= MIN_CODE_BYTES;
        let binary = (mapping.module.binary.as_ref()).filter(|_| is_large && context.is_live())?;
        let layout = lock(&context.state.get::<Layouts>())
            .entry(mapping.module.id)
            .or_insert_with(|| Layout::of(binary).map(Arc::new))
            .clone()?;
        let v8 = Self::new(pid, layout, context);
        // Now the process is surely there, and a descendant.
        v8.memory.open();
        Some(v8)
    }

    fn fork(self: Arc<Self>, child: u32) -> Arc<dyn Runtime> {
        Arc::new(Self::new(child, self.layout.clone(), &self.context))
    }

    fn walker<'a>(&'a self, sample: &'a Sample, _: &'a mut View) -> Option<Walker<'a>> {
        sample.has_own_frames.set(true);
        Some(Box::new(V8Walker {
            v8: self,
            reader: lock(&self.reader).into(),
            time: sample.time,
            leaf: OnceCell::new(),
        }))
    }
}

struct V8Walker<'a> {
    v8: &'a V8,
    reader: RefCell<MutexGuard<'a, Reader>>,
    time: u64,
    /// The first address in generated code. Later ones are callers, and need no module.
    leaf: OnceCell<(u64, Option<Arc<Module>>)>,
}

impl V8Walker<'_> {
    fn ask<T>(&self, question: impl FnOnce(&mut Reader, Look) -> T) -> T {
        let look = Look {
            heap: heap::Heap {
                memory: &self.v8.memory,
                layout: &self.v8.layout,
            },
            context: &self.v8.context,
            time: self.time,
        };
        question(&mut self.reader.borrow_mut(), look)
    }
}

impl pitot_unwind::Walker<Module> for V8Walker<'_> {
    fn module(&self, address: u64) -> Option<&Module> {
        let read = || self.ask(|reader, look| reader.module(look, address));
        let (leaf, module) = self.leaf.get_or_init(|| (address, read()));
        module.as_deref().filter(|_| *leaf == address)
    }

    /// The built-in functions have no unwind tables, and V8 itself walks them this way.
    fn callers_keep_frame_pointers(&self) -> bool {
        true
    }

    fn leaf_has_frame_record(&self, leaf: Frame) -> bool {
        Module::is_generated(leaf.module)
            && self.ask(|reader, look| reader.is_in_baseline_body(look, leaf.address)) == Some(true)
    }

    fn interpreted(&self, frame: Frame, slot: &dyn Fn(u64) -> Option<u64>) -> Option<Frame> {
        let generated = Module::is_generated(frame.module).then_some(frame.address);
        self.ask(|reader, look| reader.unoptimised(look, generated, slot))
    }

    fn name(&self, address: u64) -> Option<Frame> {
        self.ask(|reader, look| reader.compiled(look, address))
    }
}
