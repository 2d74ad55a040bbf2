//! Numbers the frames of generated code. Such code moves and its memory is reused, so a frame is
//! known by its name, and its address is a serial number.

use std::mem;
use std::sync::{Arc, Mutex};

use pitot_result::{FrameName, Module, ModuleKind, SourceFrame};
use pitot_unwind::Frame;
use pitot_unwind::hotspot::Scope;
use rustc_hash::FxHashMap;

use super::lock;

/// The pipeline's ids for these modules follow this one, in the order of `KINDS`.
const FIRST_MODULE: u32 = Frame::UNMAPPED - KINDS.len() as u32;
const KINDS: [ModuleKind; 10] = [
    ModuleKind::Jit,
    ModuleKind::JavaInterpreted,
    ModuleKind::JavaC1,
    ModuleKind::JavaC2,
    ModuleKind::JavaC1Osr,
    ModuleKind::JavaC2Osr,
    ModuleKind::JavaJvmci,
    ModuleKind::JavaNative,
    ModuleKind::JavaStub,
    // Java code that could not be identified.
    ModuleKind::Anonymous,
];

#[derive(Default)]
pub(crate) struct Generated(Mutex<Table>);

#[derive(Default)]
struct Table {
    serials: FxHashMap<Arc<[Scope]>, u64>,
    /// By serial number. `None` while a name is awaited.
    names: Vec<Option<Arc<[Scope]>>>,
    lately_named: Vec<Frame>,
}

impl Generated {
    pub fn frame(&self, kind: ModuleKind, scopes: Vec<Scope>) -> Frame {
        let Table { serials, names, .. } = &mut *lock(&self.0);
        let serial = serials.entry(scopes.into()).or_insert_with_key(|scopes| {
            names.push(Some(scopes.clone()));
            names.len() as u64 - 1
        });
        frame(kind, *serial)
    }

    /// A frame of a JIT's, to be named with [`Generated::name_late`].
    pub fn awaited_frame(&self) -> Frame {
        let names = &mut lock(&self.0).names;
        names.push(None);
        frame(ModuleKind::Jit, names.len() as u64 - 1)
    }

    pub fn name_late(&self, frame: Frame, scope: Option<Scope>) {
        let mut table = lock(&self.0);
        table.names[frame.address as usize] = Some(scope.into_iter().collect());
        table.lately_named.push(frame);
    }

    pub fn take_lately_named(&self) -> Vec<Frame> {
        mem::take(&mut lock(&self.0).lately_named)
    }

    pub fn name(&self, frame: Frame) -> Option<FrameName> {
        let scopes = lock(&self.0).names.get(frame.address as usize)?.clone()?;
        let source = |scope: &Scope| SourceFrame {
            function: scope.function.clone(),
            file: scope.file.clone(),
            line: scope.line,
        };
        Some(FrameName {
            function_start: None,
            source: scopes.iter().map(source).collect(),
        })
    }

    /// `None` unless the frame is one of these.
    pub fn module(frame: Frame) -> Option<Module> {
        Some(
            match *KINDS.get(frame.module.checked_sub(FIRST_MODULE)? as usize)? {
                ModuleKind::Jit => Module::pseudo(ModuleKind::Jit, "[jit]"),
                kind => Module::pseudo(kind, "[java]"),
            },
        )
    }
}

fn frame(kind: ModuleKind, serial: u64) -> Frame {
    let position = KINDS.iter().position(|&other| other == kind).unwrap_or(0);
    Frame {
        module: FIRST_MODULE + position as u32,
        address: serial,
    }
}
