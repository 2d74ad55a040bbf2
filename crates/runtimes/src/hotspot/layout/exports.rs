//! Finds the `gHotSpotVM*` variables in the dynamic symbols of the loaded `libjvm.so`.
//! The file itself may have been upgraded since the JVM started.

use rustc_hash::FxHashMap;

use crate::hotspot::memory::{Memory, c_string, fixed, words};

const PREFIX: &str = "gHotSpotVM";
const PT_DYNAMIC: u64 = 2;
const DT_STRTAB: u64 = 5;
const DT_SYMTAB: u64 = 6;
const DT_STRSZ: u64 = 10;
const PROGRAM_HEADER_SIZE: u64 = 56;
const SYMBOL_SIZE: u64 = 24;
const SYMBOLS_PER_READ: u64 = 128;
const MAX_READS: u64 = 1024;

/// The address of each variable, by its name less the prefix.
pub(super) fn read(memory: &Memory, base: u64) -> Option<FxHashMap<String, u64>> {
    let header = memory.bytes(base, 64)?;
    let segments = memory.bytes(
        base.checked_add(fixed(32, 8).of(&header)?)?,
        fixed(56, 2).of(&header)? * PROGRAM_HEADER_SIZE,
    )?;
    let segment = (segments.chunks(PROGRAM_HEADER_SIZE as usize))
        .find(|segment| fixed(0, 4).of(segment) == Some(PT_DYNAMIC))?;
    let dynamic = memory.bytes(
        base.checked_add(fixed(16, 8).of(segment)?)?,
        fixed(40, 8).of(segment)?,
    )?;
    let dynamic: Vec<u64> = words(&dynamic).collect();
    let entry = |tag| Some(dynamic.as_chunks::<2>().0.iter().find(|e| e[0] == tag)?[1]);
    // glibc relocates these entries, and musl does not.
    let address = |tag| entry(tag).map(|at: u64| if at < base { base + at } else { at });
    let names = memory.bytes(address(DT_STRTAB)?, entry(DT_STRSZ)?)?;
    let table = address(DT_SYMTAB)?;

    // Nothing but the hash table gives the count, so the first entry that is no symbol ends it.
    let length = SYMBOLS_PER_READ * SYMBOL_SIZE;
    let blocks = (0..MAX_READS).map_while(|n| memory.bytes(table.checked_add(n * length)?, length));
    let mut found = FxHashMap::default();
    for block in blocks {
        for symbol in block.chunks(SYMBOL_SIZE as usize) {
            let Some(name) = names.get(fixed(0, 4).of(symbol)? as usize..) else {
                return Some(found);
            };
            if let Some(name) = name.strip_prefix(PREFIX.as_bytes()).and_then(c_string) {
                let address = base.wrapping_add(fixed(8, 8).of(symbol)?);
                found.entry(name.to_owned()).or_insert(address);
            }
        }
    }
    Some(found)
}
