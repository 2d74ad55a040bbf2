//! A piece of generated code: a compiled method (`nmethod`) or a stub.

use std::cell::{Cell, OnceCell};
use std::ops::Range;

use super::inlining::Inlining;
use super::kind::Kind;
use super::scopes::{DebugInfo, Tables};
use super::vm::Vm;

const MAX_BLOB_BYTES: u64 = 64 << 20;
const MAX_FRAME_WORDS: i64 = 1 << 20;
/// The `entry_bci` of code that is entered by a call.
const INVOCATION_ENTRY: i64 = -1;

pub(super) struct Blob {
    /// From its heap block's header to its end.
    pub extent: Range<u64>,
    pub code_start: u64,
    /// With the return address. 0 if the code has no frame of a fixed size.
    pub frame_bytes: u64,
    pub content: Content,
    identity: Identity,
    pub first_seen: u64,
    pub checked_epoch: Cell<u64>,
    /// The time of the last sample that needed it.
    pub last_used: Cell<u64>,
}

pub(super) enum Content {
    Method(Box<Nmethod>),
    Stub(String),
}

pub(super) struct Nmethod {
    pub kind: Kind,
    pub method: u64,
    is_osr: bool,
    /// Where the code that builds its frame starts.
    pub entry: u64,
    /// A deoptimised frame returns to one of these, and keeps its true pc in the frame.
    pub deopt_handlers: Vec<u64>,
    pub original_pc_offset: u64,
    /// The table of the objects that its code refers to.
    pub constants: Option<u64>,
    tables: Tables,
    debug_info: OnceCell<DebugInfo>,
    /// Only for code that records its inlining at safepoints alone.
    pub inlining: OnceCell<Inlining>,
}

/// What tells a blob from a later one in its place.
#[derive(PartialEq)]
struct Identity {
    name: u64,
    size: u64,
    compile_id: Option<u64>,
}

/// The bytes of a block that is in use, from the blob's start.
fn header(vm: &Vm, block: u64) -> Option<Vec<u8>> {
    let heap = &vm.layout.heap;
    let bytes = vm
        .memory
        .some_bytes(block, heap.block_size + vm.layout.nmethod.size)?;
    (heap.block_is_used.of(&bytes)? == 1).then_some(())?;
    Some(bytes.get(heap.block_size as usize..)?.to_vec())
}

impl Identity {
    fn of(vm: &Vm, header: &[u8], is_method: bool) -> Option<Identity> {
        let layout = &vm.layout;
        Some(Identity {
            name: layout.blob.name.of(header)?,
            size: layout.blob.size.of(header)?,
            compile_id: layout.nmethod.compile_id.of(header).filter(|_| is_method),
        })
    }
}

impl Blob {
    pub fn read(vm: &Vm, block: u64, epoch: u64) -> Option<Blob> {
        let (header, layout) = (header(vm, block)?, &vm.layout.blob);
        let start = block + vm.layout.heap.block_size;
        let name = vm.memory.text(layout.name.of(&header)?)?;
        let is_method = matches!(&*name, "nmethod" | "native nmethod");
        let identity = Identity::of(vm, &header, is_method)?;
        let end = start + Some(identity.size).filter(|&size| size <= MAX_BLOB_BYTES)?;
        let code_start = layout.code.of(&header, start)?;
        let frame_words = layout.frame_words.signed(&header)?;
        if !(start..end).contains(&code_start) || frame_words > MAX_FRAME_WORDS {
            return None;
        }
        let content = match is_method {
            true => Content::Method(Box::new(Nmethod::new(vm, &header, start, code_start)?)),
            false => Content::Stub(name),
        };
        Some(Blob {
            extent: block..end,
            code_start,
            frame_bytes: 8 * frame_words.max(0) as u64,
            content,
            identity,
            first_seen: vm.memory.now(),
            checked_epoch: Cell::new(epoch),
            last_used: Cell::new(0),
        })
    }

    pub fn is_still_there(&self, vm: &Vm) -> bool {
        let now = header(vm, self.extent.start)
            .and_then(|header| Identity::of(vm, &header, self.nmethod().is_some()));
        now.as_ref() == Some(&self.identity)
    }

    /// The JVM's large blobs of stubs are made as it starts, and last as long as it does.
    pub fn is_replaceable(&self) -> bool {
        !matches!(&self.content, Content::Stub(name) if name.starts_with("StubRoutines"))
    }

    /// A virtual thread that resumes gets back only its newest frames. The oldest of those
    /// returns, without a call, to a stub that fetches more from the heap.
    pub fn is_barrier(&self) -> bool {
        matches!(&self.content, Content::Stub(name) if name.contains("ontinuation"))
    }

    pub fn compile_id(&self) -> Option<u64> {
        self.identity.compile_id
    }

    pub fn nmethod(&self) -> Option<&Nmethod> {
        match &self.content {
            Content::Method(nmethod) => Some(nmethod),
            Content::Stub(_) => None,
        }
    }

    /// Read on demand, since a blob that is first met in doubt may still be under construction.
    pub fn debug_info(&self, vm: &Vm) -> Option<&DebugInfo> {
        let nmethod = self.nmethod()?;
        if nmethod.debug_info.get().is_none() {
            let read = DebugInfo::read(vm, &nmethod.tables).filter(|_| self.is_still_there(vm))?;
            return Some(nmethod.debug_info.get_or_init(|| read));
        }
        nmethod.debug_info.get()
    }
}

impl Nmethod {
    pub fn is_entered_by_call(&self) -> bool {
        !self.is_osr
    }

    fn new(vm: &Vm, header: &[u8], start: u64, code_start: u64) -> Option<Nmethod> {
        let layout = &vm.layout.nmethod;
        let is_osr = layout.entry_bci.signed(header)? != INVOCATION_ENTRY;
        let kind = match (layout.tier.signed(header)?, is_osr) {
            (1..=3, false) => Kind::C1,
            (1..=3, true) => Kind::C1Osr,
            (4, _) if vm.top_tier_is_jvmci => Kind::Jvmci,
            (4, false) => Kind::C2,
            (4, true) => Kind::C2Osr,
            _ => Kind::Native,
        };
        let handlers = layout.deopt_handlers.iter();
        Some(Nmethod {
            kind,
            is_osr,
            method: layout.method.of(header)?,
            entry: match is_osr {
                true => layout.osr_entry.of(header)?,
                false => layout.verified_entry.of(header, code_start)?,
            },
            deopt_handlers: handlers.filter_map(|at| at.of(header, start)).collect(),
            original_pc_offset: layout.original_pc_offset.of(header)?,
            constants: layout.constants.and_then(|at| at.of(header, start)),
            tables: Tables::locate(vm, header, start).unwrap_or_default(),
            debug_info: OnceCell::new(),
            inlining: OnceCell::new(),
        })
    }
}
