//! Numbers the frames of generated code. Such code moves and its memory is reused, so a frame is
//! known by its name, and its address is a serial number.

use std::mem;
use std::sync::{Arc, LazyLock, Mutex};

use pitot_result::{FrameName, Module, ModuleKind, SourceFrame};
use pitot_unwind::Frame;
use rustc_hash::FxHashMap;

use crate::state::lock;

/// The pipeline's ids for the runtimes' modules go down from this one.
const FIRST_MODULE: u32 = Frame::UNMAPPED - 1;

/// For code whose runtime has no module of its own.
pub(crate) static JIT: LazyLock<Module> =
    LazyLock::new(|| Module::pseudo(ModuleKind::Jit, "[jit]"));

#[derive(Default)]
pub struct Generated(Mutex<Table>);

#[derive(Default)]
struct Table {
    modules: Vec<Module>,
    serials: FxHashMap<Arc<[SourceFrame]>, u64>,
    /// By serial number. `None` while a name is awaited.
    names: Vec<Option<Arc<[SourceFrame]>>>,
    lately_named: Vec<Frame>,
}

impl Table {
    fn frame(&mut self, module: &Module, serial: u64) -> Frame {
        let known = self.modules.iter().position(|other| other == module);
        let position = known.unwrap_or_else(|| {
            self.modules.push(module.clone());
            self.modules.len() - 1
        });
        Frame {
            module: FIRST_MODULE - position as u32,
            address: serial,
        }
    }
}

impl Generated {
    /// `source` has the functions that were inlined first, then their holder.
    pub(crate) fn frame(&self, module: &Module, source: Vec<SourceFrame>) -> Frame {
        let table = &mut *lock(&self.0);
        let serial = *(table.serials.entry(source.into())).or_insert_with_key(|source| {
            table.names.push(Some(source.clone()));
            table.names.len() as u64 - 1
        });
        table.frame(module, serial)
    }

    /// A frame to be named with [`Generated::name_late`].
    pub(crate) fn awaited_frame(&self, module: &Module) -> Frame {
        let table = &mut *lock(&self.0);
        table.names.push(None);
        table.frame(module, table.names.len() as u64 - 1)
    }

    pub(crate) fn name_late(&self, frame: Frame, source: Option<SourceFrame>) {
        let mut table = lock(&self.0);
        table.names[frame.address as usize] = Some(source.into_iter().collect());
        table.lately_named.push(frame);
    }

    pub fn take_lately_named(&self) -> Vec<Frame> {
        mem::take(&mut lock(&self.0).lately_named)
    }

    pub fn name(&self, frame: Frame) -> Option<FrameName> {
        let source = lock(&self.0).names.get(frame.address as usize)?.clone()?;
        Some(FrameName {
            function_start: None,
            source: source.iter().cloned().collect(),
        })
    }

    /// `None` unless the frame is one of these.
    pub fn module(&self, frame: Frame) -> Option<Module> {
        let position = FIRST_MODULE.checked_sub(frame.module)?;
        lock(&self.0).modules.get(position as usize).cloned()
    }
}
