//! The JVM's `-XX` options that change how it is read.

use super::layout::Tables;
use super::memory::{Memory, c_string, fixed};

const MOST_FLAGS: u64 = 8192;
const LONGEST_NAME: u64 = 32;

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
    fill(&mut flags, tables, memory);
    flags
}

fn fill(flags: &mut Flags, tables: &Tables, memory: &Memory) -> Option<()> {
    let variable = |names| memory.word(tables.address(names).ok()?);
    let count = variable("JVMFlag::numFlags or Flag::numFlags")?.min(MOST_FLAGS);
    let size = tables.size("JVMFlag or Flag").ok()?;
    let table = memory.bytes(variable("JVMFlag::flags or Flag::flags")?, count * size)?;
    let name = tables.field("JVMFlag::_name or Flag::_name").ok()?;
    let value = fixed(tables.offset("JVMFlag::_addr or Flag::_addr").ok()?, 8);
    for entry in table.chunks(size as usize) {
        let name = memory
            .bytes(name.of(entry)?, LONGEST_NAME)
            .unwrap_or_default();
        let flag = match c_string(&name) {
            Some("DebugNonSafepoints") => &mut flags.debug_non_safepoints,
            Some("UseJVMCICompiler") => &mut flags.jvmci_compiler,
            Some("UseCompressedOops") => &mut flags.compressed_oops,
            Some("UseCompressedClassPointers") => &mut flags.compressed_classes,
            Some("UseCompactObjectHeaders") => &mut flags.compact_headers,
            Some("UseZGC") => &mut flags.z_collector,
            Some("UseShenandoahGC") => &mut flags.shenandoah,
            _ => continue,
        };
        *flag = memory.integer(value.of(entry)?, 1) == Some(1);
    }
    Some(())
}
