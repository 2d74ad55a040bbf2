//! Finds the counters that `jstat` shows. `-XX:-UsePerfData` removes them.

use rustc_hash::FxHashMap;

use super::memory::{c_string, fixed};
use super::vm::Vm;

/// The address of each, by its name. The layout is an `hsperfdata` file's, in `perfMemory.hpp`.
pub(super) fn directory(vm: &Vm) -> Option<FxHashMap<String, u64>> {
    let memory = &vm.memory;
    let start = memory.word(vm.layout.perf_memory?)?;
    let bytes = memory.bytes(start, memory.field(start, fixed(8, 4))?)?;
    let mut offset = fixed(24, 4).of(&bytes)?;
    let next = || {
        let entry = bytes.get(offset as usize..)?;
        let value = start + offset + fixed(16, 4).of(entry)?;
        let name = c_string(entry.get(fixed(4, 4).of(entry)? as usize..)?)?;
        offset += fixed(0, 4).of(entry).filter(|&length| length > 0)?;
        Some((name.to_owned(), value))
    };
    Some(std::iter::from_fn(next).collect())
}
