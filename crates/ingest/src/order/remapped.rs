//! Code that a program has copied over itself, at the same address, to have it in huge pages.
//!
//! The kernel reports only that other memory now covers the file. A JIT can also get the place of
//! a library that was unloaded, so the memory is compared with the file.

use std::ops::Range;

use pitot_process::{Mapping, Memory};

use super::module_table::ModuleTable;
use super::procfs;

const PROBES: u64 = 8;
const PROBE_BYTES: usize = 64;
const ELF_MAGIC: [u8; 4] = *b"\x7fELF";

/// Whether `covered` still has its file's code. `memory` is absent for imported records, and
/// `is_program` says that the file is the executable, which is never unloaded.
pub(crate) fn is_kept(covered: &Mapping, memory: Option<&Memory>, is_program: bool) -> bool {
    // The copy may be yet to come. An unloaded library's header has gone with its code.
    let is_loaded = || {
        let (first, ..) = covered.module.binary.as_ref()?.segments().next()?;
        let mut head = [0; 4];
        Some(memory?.read(covered.bias.wrapping_add(first), &mut head) && head == ELF_MAGIC)
    };
    (memory.and_then(|memory| equals_file(covered, memory)))
        .unwrap_or_else(|| is_program || is_loaded() == Some(true))
}

/// The copies in a process that was running before. The file's other segments lie around each.
pub(crate) fn find(pid: u32, modules: &mut ModuleTable) -> Vec<Mapping> {
    let (memory, mut copies) = (Memory::of(pid), Vec::new());
    for (place, neighbour) in procfs::unbacked_code_beside_files(pid) {
        let module = modules.mapping(&neighbour, None).module;
        let Some(binary) = &module.binary else {
            continue;
        };
        for address in binary.mapping_addresses(neighbour.file_offset, neighbour.length) {
            let whole = Mapping {
                start: place.start,
                end: place.end,
                bias: neighbour.start.wrapping_sub(address),
                module: module.clone(),
            };
            let pieces = code_of(&whole).map(|Range { start, end }| Mapping {
                start,
                end,
                ..whole.clone()
            });
            copies.extend(pieces.filter(|piece| equals_file(piece, &memory) == Some(true)));
        }
    }
    copies
}

/// Where the mapping has its file's code, at run time.
fn code_of(mapping: &Mapping) -> impl Iterator<Item = Range<u64>> {
    let segments = (mapping.module.binary.iter()).flat_map(|binary| binary.segments());
    segments.filter_map(|(address, size, is_code)| {
        let start = address.wrapping_add(mapping.bias);
        let shared = start.max(mapping.start)..start.saturating_add(size).min(mapping.end);
        (is_code && !shared.is_empty()).then_some(shared)
    })
}

/// `None` if the memory is blank or cannot be read. A few probes may meet a patch or a breakpoint.
fn equals_file(mapping: &Mapping, memory: &Memory) -> Option<bool> {
    let (binary, code) = (mapping.module.binary.as_ref()?, code_of(mapping).next()?);
    let probe = |index: u64| {
        let address = code.start + (code.end - code.start) / PROBES * index;
        let length = (code.end - address).min(PROBE_BYTES as u64) as usize;
        let expected = binary.read_code(address.wrapping_sub(mapping.bias), length);
        let mut found = vec![0; expected.len()];
        (memory.read(address, &mut found) && found.iter().any(|&byte| byte != 0))
            .then(|| found == expected)
    };
    let (equal, other): (Vec<bool>, _) = (0..PROBES)
        .filter_map(probe)
        .partition(|&is_equal| is_equal);
    (equal.len() + other.len() > 0).then_some(equal.len() > other.len())
}
