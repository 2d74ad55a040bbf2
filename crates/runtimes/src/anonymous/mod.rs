//! Shows the unwinder the generated code that nothing announces, by reading it from the process.
//! Its instructions then lead to its caller, whether or not it keeps a frame pointer.

use std::sync::Arc;

use pitot_process::{Mapping, Memory, Module, procfs};

use crate::context::Context;
use crate::runtime::{Runtime, Sample, View, Walker, is_generated};

/// The unwinder remembers what it finds in a module, and code may be replaced at any time.
const MAX_AGE_NS: u64 = 250_000_000;
const PAGE: u64 = 4096;
const MAX_READ_BYTES: usize = 1 << 20;

pub(crate) struct Anonymous {
    pid: u32,
    memory: Arc<Memory>,
}

struct Code {
    module: Module,
    since: u64,
}

impl Anonymous {
    fn new(pid: u32) -> Self {
        let memory = Arc::new(Memory::of(pid));
        Self { pid, memory }
    }

    fn code(&self, since: u64) -> Code {
        let memory = self.memory.clone();
        let module = Module::read_by(move |address, len| read(&memory, address, len));
        Code { module, since }
    }

    fn is_alive(&self) -> bool {
        procfs::directory(self.pid).join("exe").read_link().is_ok()
    }
}

/// Gives fewer bytes where a mapping ends.
fn read(memory: &Memory, address: u64, len: usize) -> Vec<u8> {
    let mut bytes = vec![0; len.min(MAX_READ_BYTES)];
    if !memory.read(address, &mut bytes) {
        bytes.truncate((PAGE - address % PAGE) as usize);
        if !memory.read(address, &mut bytes) {
            bytes.clear();
        }
    }
    bytes
}

impl Runtime for Anonymous {
    fn detect(pid: u32, mapping: &Mapping, context: &Arc<Context>) -> Option<Self> {
        (context.is_live() && is_generated(mapping)).then(|| Self::new(pid))
    }

    fn fork(self: Arc<Self>, child: u32) -> Arc<dyn Runtime> {
        Arc::new(Self::new(child))
    }

    fn walker<'a>(&'a self, sample: &'a Sample, view: &'a mut View) -> Option<Walker<'a>> {
        if sample.has_own_frames.get() {
            return None;
        }
        let code = view.get_or_insert_with(|| Box::new(self.code(sample.time)));
        let code: &mut Code = code.downcast_mut()?;
        // What was found serves for the last samples, which are read after the process has ended.
        if sample.time.saturating_sub(code.since) > MAX_AGE_NS && self.is_alive() {
            *code = self.code(sample.time);
        }
        Some(Box::new(&*code))
    }
}

impl pitot_unwind::Walker<Module> for &Code {
    fn module(&self, _: u64) -> Option<&Module> {
        Some(&self.module)
    }
}
