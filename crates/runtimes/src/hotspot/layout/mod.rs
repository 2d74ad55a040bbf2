//! Where this JVM keeps what a walk needs. Offsets and widths come from its own tables.

mod exports;
mod tables;

use pitot_unwind::Arch;

use super::memory::{Field, Memory, fixed};
use super::stream::Encoding;

pub(super) use self::tables::Tables;
pub use self::tables::Unsupported;

/// Its place in an ELF header, and its value for aarch64.
const MACHINE: Field = fixed(18, 2);
const EM_AARCH64: u64 = 183;

pub(super) struct Layout {
    pub arch: Arch,
    pub version: u32,
    pub encoding: Encoding,
    /// The addresses of static variables.
    pub call_stub_return: u64,
    pub perf_memory: Option<u64>,
    pub heap: HeapLayout,
    pub blob: BlobLayout,
    pub nmethod: NmethodLayout,
    pub method: MethodLayout,
    pub interpreter: InterpreterLayout,
}

pub(super) enum Heaps {
    /// The address of a pointer to the heap.
    One(u64),
    /// The address of a pointer to an array of pointers, and the array's length and data.
    Several(u64, Field, Field),
}

pub(super) struct HeapLayout {
    pub heaps: Heaps,
    pub size: u64,
    pub low: Field,
    pub high: Field,
    pub segment_map: Field,
    pub log2_segment_size: Field,
    pub block_size: u64,
    pub block_is_used: Field,
}

/// A field that gives a place in a blob: as an address, or as an offset from the blob's start.
#[derive(Clone, Copy)]
pub(super) struct Place(Field);

impl Place {
    pub fn of(self, header: &[u8], start: u64) -> Option<u64> {
        match self.0.size {
            8 => self.0.of(header),
            _ => start.checked_add_signed(self.0.signed(header)?),
        }
    }
}

pub(super) struct BlobLayout {
    pub name: Field,
    pub size: Field,
    pub frame_words: Field,
    pub code: Place,
}

pub(super) struct NmethodLayout {
    pub size: u64,
    pub method: Field,
    pub compile_id: Field,
    pub tier: Field,
    pub entry_bci: Field,
    /// An address, or an offset from the start of the code.
    pub verified_entry: Place,
    pub osr_entry: Field,
    pub deopt_handlers: Vec<Place>,
    pub original_pc_offset: Field,
    pub debug_info: DebugInfoLayout,
    pub pc_desc_size: u64,
    pub pc_desc_offset: Field,
    pub pc_desc_scope: Field,
    /// These two are needed only to name locks.
    pub constants: Option<Place>,
    pub narrow_location: Option<i64>,
}

pub(super) enum DebugInfoLayout {
    /// Up to 22, each table follows the last inside the blob.
    Inside {
        metadata: Place,
        scopes: Place,
        pcs: Place,
        end: Place,
    },
    /// In 25 they lie in two blocks of their own.
    Outside {
        immutable: Field,
        immutable_size: Field,
        pcs_offset: Field,
        scopes_offset: Field,
        mutable: Field,
        mutable_size: Field,
        metadata_offset: Field,
    },
}

pub(super) struct MethodLayout {
    pub const_method: Field,
    /// The bytecodes follow a `ConstMethod`, and the line table follows them.
    pub const_method_size: u64,
    pub total_words: Field,
    pub pool: Field,
    pub flags: Field,
    pub has_lines: u64,
    pub code_size: Field,
    pub name_index: Field,
    pub signature_index: Option<Field>,
    /// The entries follow a `ConstantPool`.
    pub pool_size: u64,
    pub pool_length: Field,
    pub holder: Field,
    pub file_index: FileIndex,
    pub class_name: Field,
    pub symbol_length: Field,
    pub symbol_body: u16,
}

pub(super) enum FileIndex {
    InPool(Field),
    InClass(Field),
}

pub(super) struct InterpreterLayout {
    pub queue: u64,
    pub buffer: Field,
    pub used: Field,
    pub codelet_size: Field,
    pub codelet_name: Field,
    /// How far below the frame pointer a frame keeps its bytecode pointer. The tables lack this.
    pub bcp_slot: u64,
}

impl Layout {
    /// `base` is where `libjvm.so` is loaded.
    pub fn new(tables: &Tables, memory: &Memory, base: u64) -> Result<Layout, Unsupported> {
        let arch = match memory.field(base, MACHINE).ok_or(Unsupported::Unreadable)? {
            EM_AARCH64 => Arch::Aarch64,
            _ => Arch::X86_64,
        };
        let heap = HeapLayout::new(tables)?;
        let version = match heap.heaps {
            // Until 9, HotSpot had version numbers of its own.
            Heaps::One(_) => 8,
            Heaps::Several(..) => {
                let address = tables.address("Abstract_VM_Version::_vm_major_version")?;
                memory.integer(address, 4).ok_or(Unsupported::Unreadable)? as u32
            }
        };
        Ok(Layout {
            arch,
            version,
            encoding: Encoding::of_version(version),
            call_stub_return: tables.address("StubRoutines::_call_stub_return_address")?,
            perf_memory: tables.address("PerfMemory::_start").ok(),
            heap,
            blob: BlobLayout {
                name: tables.field("CodeBlob::_name")?,
                size: tables.field("CodeBlob::_size")?,
                frame_words: tables.field("CodeBlob::_frame_size")?,
                code: Place(tables.field("CodeBlob::_code_begin or CodeBlob::_code_offset")?),
            },
            nmethod: NmethodLayout::new(tables)?,
            method: MethodLayout::new(tables)?,
            interpreter: InterpreterLayout {
                queue: tables.address("AbstractInterpreter::_code")?,
                buffer: tables.field("StubQueue::_stub_buffer")?,
                used: tables.field("StubQueue::_queue_end")?,
                codelet_size: tables.field("InterpreterCodelet::_size")?,
                codelet_name: tables.field("InterpreterCodelet::_description")?,
                bcp_slot: match (version, arch) {
                    (8, _) => 7 * 8,
                    (_, Arch::X86_64) => 8 * 8,
                    (_, Arch::Aarch64) => 9 * 8,
                },
            },
        })
    }
}

impl HeapLayout {
    fn new(tables: &Tables) -> Result<Self, Unsupported> {
        let heaps = match tables.address("CodeCache::_heap") {
            Ok(address) => Heaps::One(address),
            Err(_) => Heaps::Several(
                tables.address("CodeCache::_heaps")?,
                tables.field("GrowableArrayBase::_len or GenericGrowableArray::_len")?,
                tables.field("GrowableArray<int>::_data")?,
            ),
        };
        let low = tables.field("VirtualSpace::_low_boundary")?;
        let memory = tables.offset("CodeHeap::_memory")?;
        Ok(HeapLayout {
            heaps,
            size: tables.size("CodeHeap")?,
            low: low.within(memory),
            high: tables.field("VirtualSpace::_high_boundary")?.within(memory),
            segment_map: low.within(tables.offset("CodeHeap::_segmap")?),
            log2_segment_size: tables.field("CodeHeap::_log2_segment_size")?,
            block_size: tables.size("HeapBlock")?,
            block_is_used: tables.field("HeapBlock::Header::_used")?,
        })
    }
}

impl NmethodLayout {
    fn new(tables: &Tables) -> Result<Self, Unsupported> {
        let place = |names| tables.field(names).map(Place);
        let debug_info = match tables.field("nmethod::_immutable_data") {
            Ok(immutable) => DebugInfoLayout::Outside {
                immutable,
                immutable_size: tables.field("nmethod::_immutable_data_size")?,
                pcs_offset: tables.field("nmethod::_scopes_pcs_offset")?,
                scopes_offset: tables.field("nmethod::_scopes_data_offset")?,
                mutable: tables.field("CodeBlob::_mutable_data")?,
                mutable_size: tables.field("CodeBlob::_mutable_data_size")?,
                metadata_offset: tables.field("CodeBlob::_relocation_size")?,
            },
            Err(_) => DebugInfoLayout::Inside {
                metadata: place("nmethod::_metadata_offset")?,
                scopes: place(
                    "CompiledMethod::_scopes_data_begin or nmethod::_scopes_data_offset",
                )?,
                pcs: place("nmethod::_scopes_pcs_offset")?,
                end: place("nmethod::_dependencies_offset")?,
            },
        };
        let deopt_handlers = [
            "nmethod::_deoptimize_offset",
            "nmethod::_deoptimize_mh_offset",
            "CompiledMethod::_deopt_handler_begin",
            "CompiledMethod::_deopt_mh_handler_begin",
            "nmethod::_deopt_handler_offset",
            "nmethod::_deopt_mh_handler_offset",
        ];
        Ok(NmethodLayout {
            size: tables.size("nmethod")?,
            method: tables.field("nmethod::_method or CompiledMethod::_method")?,
            compile_id: tables.field("nmethod::_compile_id")?,
            // Its width varies, and every tier fits the first byte.
            tier: fixed(tables.offset("nmethod::_comp_level")?, 1),
            entry_bci: tables.field("nmethod::_entry_bci")?,
            verified_entry: place(
                "nmethod::_verified_entry_point or nmethod::_verified_entry_offset",
            )?,
            osr_entry: tables.field("nmethod::_osr_entry_point")?,
            deopt_handlers: deopt_handlers.into_iter().flat_map(place).collect(),
            original_pc_offset: tables.field("nmethod::_orig_pc_offset")?,
            debug_info,
            pc_desc_size: tables.size("PcDesc")?,
            pc_desc_offset: tables.field("PcDesc::_pc_offset")?,
            pc_desc_scope: tables.field("PcDesc::_scope_decode_offset")?,
            constants: place("nmethod::_oops_offset or CodeBlob::_data_offset").ok(),
            narrow_location: tables.constant("Location::narrowoop").ok(),
        })
    }
}

impl MethodLayout {
    fn new(tables: &Tables) -> Result<Self, Unsupported> {
        let has_lines =
            "ConstMethod::_has_linenumber_table or ConstMethodFlags::_misc_has_linenumber_table";
        let file_index = match tables.field("ConstantPool::_source_file_name_index") {
            Ok(field) => FileIndex::InPool(field),
            Err(_) => FileIndex::InClass(tables.field("InstanceKlass::_source_file_name_index")?),
        };
        Ok(MethodLayout {
            const_method: tables.field("Method::_constMethod")?,
            const_method_size: tables.size("ConstMethod")?,
            total_words: tables.field("ConstMethod::_constMethod_size")?,
            pool: tables.field("ConstMethod::_constants")?,
            flags: tables.field("ConstMethod::_flags or ConstMethod::_flags._flags")?,
            has_lines: tables.constant(has_lines)? as u64,
            code_size: fixed(tables.offset("ConstMethod::_code_size")?, 2),
            name_index: tables.field("ConstMethod::_name_index")?,
            signature_index: tables.field("ConstMethod::_signature_index").ok(),
            pool_size: tables.size("ConstantPool")?,
            pool_length: tables.field("ConstantPool::_length")?,
            holder: tables.field("ConstantPool::_pool_holder")?,
            file_index,
            class_name: tables.field("Klass::_name")?,
            symbol_length: fixed(tables.offset("Symbol::_length")?, 2),
            symbol_body: tables.offset("Symbol::_body")?,
        })
    }
}
