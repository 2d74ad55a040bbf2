//! The JVM's `-XX` options that change how it is read.

use std::rc::Rc;

use super::layout::{Tables, Unsupported};
use super::memory::{Memory, Process, c_string, fixed};

const MAX_FLAGS: u64 = 8192;
const MAX_NAME_BYTES: u64 = 32;
const DEBUG_FLAG: &str = "DebugNonSafepoints";
/// The bits that say who set a flag. They are 0 for its default.
const ORIGIN: u64 = 0xf;

#[derive(Clone, Copy, Default)]
pub(super) struct Flags {
    pub debug_non_safepoints: bool,
    pub jvmci_compiler: bool,
    pub compressed_oops: bool,
    pub compressed_classes: bool,
    pub compact_headers: bool,
    pub z_collector: bool,
    pub shenandoah: bool,
}

/// A flag that cannot be read counts as off.
pub(super) fn read(tables: &Tables, memory: &Memory) -> Flags {
    let mut flags = Flags::default();
    for entry in entries(tables, memory).unwrap_or_default() {
        let flag = match entry.name.as_str() {
            DEBUG_FLAG => &mut flags.debug_non_safepoints,
            "UseJVMCICompiler" => &mut flags.jvmci_compiler,
            "UseCompressedOops" => &mut flags.compressed_oops,
            "UseCompressedClassPointers" => &mut flags.compressed_classes,
            "UseCompactObjectHeaders" => &mut flags.compact_headers,
            "UseZGC" => &mut flags.z_collector,
            "UseShenandoahGC" => &mut flags.shenandoah,
            _ => continue,
        };
        *flag = memory.integer(entry.address, 1) == Some(1);
    }
    flags
}

/// The address of `DebugNonSafepoints`, if it is off and nobody has chosen that. `base` is where
/// `libjvm.so` is loaded.
pub fn unset_debug_flag(process: Rc<dyn Process>, base: u64) -> Result<Option<u64>, Unsupported> {
    let memory = Memory(process);
    let entries = entries(&Tables::read(&memory, base)?, &memory).unwrap_or_default();
    let flag = entries.iter().find(|entry| entry.name == DEBUG_FLAG);
    let flag = flag.ok_or(Unsupported::Starting)?;
    // Until the loader has relocated the entry, its address is only an offset.
    let value = memory
        .integer(flag.address, 1)
        .filter(|_| flag.address > base);
    let is_off = value.ok_or(Unsupported::Starting)? == 0;
    Ok((is_off && flag.is_default).then_some(flag.address))
}

struct Entry {
    name: String,
    address: u64,
    is_default: bool,
}

fn entries(tables: &Tables, memory: &Memory) -> Option<Vec<Entry>> {
    let variable = |names| memory.word(tables.address(names).ok()?);
    let count = variable("JVMFlag::numFlags or Flag::numFlags")?.min(MAX_FLAGS);
    let size = tables
        .size("JVMFlag or Flag")
        .ok()
        .filter(|&size| size > 0)?;
    let table = memory.bytes(variable("JVMFlag::flags or Flag::flags")?, count * size)?;
    let name = tables.field("JVMFlag::_name or Flag::_name").ok()?;
    let value = fixed(tables.offset("JVMFlag::_addr or Flag::_addr").ok()?, 8);
    let bits = tables.offset("JVMFlag::_flags or Flag::_flags").ok();
    let read = |entry: &[u8]| {
        let bits = bits.and_then(|offset| fixed(offset, 4).of(entry));
        Some(Entry {
            name: c_string(&memory.bytes(name.of(entry)?, MAX_NAME_BYTES)?)?.into(),
            address: value.of(entry)?,
            is_default: bits.is_some_and(|bits| bits & ORIGIN == 0),
        })
    };
    Some(table.chunks(size as usize).filter_map(read).collect())
}
