//! CPython's functions and lines, with no option and without stopping it.
//!
//! ```text
//! sample ─▶ anchor ─▶ each C frame's innermost frame ─▶ callers: search ─▶ consensus ─▶ walker
//!                                                                   ▲
//! watcher ─▶ snapshot, at random moments ─▶ history ─▶ evidence, graph
//! ```
//!
//! Up to 3.10 the sample shows every frame. From 3.11 one C frame runs many, and those between
//! are in memory that the sample does not copy.

mod anchor;
mod callers;
mod codes;
mod consensus;
mod diagnostics;
mod evidence;
mod flow;
mod graph;
mod history;
mod interpreter;
mod layout;
mod lines;
mod objects;
mod process;
mod search;
mod snapshot;
mod tasks;
mod walker;
mod watcher;

use std::sync::{Arc, Mutex};

use pitot_process::{Mapping, Memory};
use pitot_result::Diagnostic;
use pitot_unwind::Frame;
use rustc_hash::FxHashMap;

use self::codes::Codes;
use self::diagnostics::Tally;
use self::interpreter::Interpreter;
use self::objects::Objects;
use self::process::Process;
use self::walker::PythonWalker;
use self::watcher::Watcher;
use crate::context::Context;
use crate::runtime::{Runtime, Sample, View, Wait, Walker};
use crate::state::lock;

/// Python may be inside any program, but in no smaller code.
const MIN_CODE_BYTES: u64 = 1 << 20;

/// By module id.
type Interpreters = Mutex<FxHashMap<u32, Option<Arc<Interpreter>>>>;

#[derive(Clone)]
pub(crate) struct Python {
    context: Arc<Context>,
    tally: Arc<Tally>,
    interpreter: Arc<Interpreter>,
    module: u32,
    bias: u64,
    /// `None` if it cannot be read.
    process: Option<Arc<Process>>,
}

impl Python {
    fn watching(self, pid: u32, codes: Codes) -> Self {
        let process = self.watch(pid, codes);
        Self { process, ..self }
    }

    fn watch(&self, pid: u32, codes: Codes) -> Option<Arc<Process>> {
        let readable = self.interpreter.readable.as_ref().ok()?;
        let loaded = |address: u64| address.wrapping_add(self.bias);
        let objects = Objects {
            memory: Memory::of(pid),
            layout: readable.layout.clone(),
            code_type: loaded(readable.code_type),
            string_type: loaded(readable.string_type),
        };
        objects.memory.open()?;
        let (runtime, clock) = (loaded(readable.runtime), self.context.clock()?);
        let process = Arc::new(Process::new(pid, objects, runtime, clock, codes));
        self.context.state.get::<Watcher>().add(&process);
        Some(process)
    }
}

impl Runtime for Python {
    fn detect(pid: u32, mapping: &Mapping, context: &Arc<Context>) -> Option<Self> {
        let module = &mapping.module;
        let is_large = mapping.end.wrapping_sub(mapping.start) >= MIN_CODE_BYTES;
        module.binary.as_ref().filter(|_| is_large)?;
        let interpreter = lock(&context.state.get::<Interpreters>())
            .entry(module.id)
            .or_insert_with(|| {
                Interpreter::of(module, context.arch, context.is_live()).map(Arc::new)
            })
            .clone()?;
        let python = Self {
            context: context.clone(),
            tally: context.state.get(),
            interpreter,
            module: module.id,
            bias: mapping.bias,
            process: None,
        };
        Some(python.watching(pid, Codes::default()))
    }

    fn fork(self: Arc<Self>, child: u32) -> Arc<dyn Runtime> {
        let codes = (self.process.as_ref()).map(|it| lock(&it.knowledge).codes.clone());
        Arc::new(Self::clone(&self).watching(child, codes.unwrap_or_default()))
    }

    fn walker<'a>(&'a self, sample: &'a Sample, _: &'a mut View) -> Option<Walker<'a>> {
        Some(Box::new(PythonWalker::new(self, sample)))
    }

    fn describe_wait(&self, _: &Sample, futex: u64, _: &[Frame], _: &mut View) -> Option<Wait> {
        let is_gil = self.process.as_ref()?.gil()?.contains(&futex);
        is_gil.then(|| Wait::Lock(Some("GIL".into())))
    }

    fn diagnostics(context: &Context) -> Vec<Diagnostic> {
        context.state.get::<Tally>().diagnostics()
    }
}
