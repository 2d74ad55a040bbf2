//! Names a finished result's addresses as the recorder would have, had it had these files.

use std::collections::BTreeMap;
use std::sync::Arc;

use pitot_result::{Code, FrameName, Module, ModuleKind, ModuleNames};
use pitot_symbols::{Binary, Symbolizer};
use rustc_hash::FxHashMap;

use super::code_reader::{CodeReader, with_source};
use super::hot_code::{self, Function};
use super::namer::frame_name;

/// What all the runs of a result hold of one build.
pub struct SampledBuild {
    pub module: Module,
    pub addresses: BTreeMap<u64, SampledAddress>,
    pub code: BTreeMap<u64, Code>,
}

pub struct SampledAddress {
    /// The poorest that any run has.
    pub name: FrameName,
    pub leaf_samples: u64,
}

/// Gives the names that are to replace the build's, and what was wrong with its files.
/// `total_samples` are the whole result's.
pub fn name_late(
    build: &SampledBuild,
    binary: Binary,
    total_samples: u64,
) -> (ModuleNames, Vec<String>) {
    let binary = Arc::new(binary);
    let mut symbolizer = Symbolizer::new(binary.clone());
    let in_binary = |stored: u64| match build.module.kind {
        ModuleKind::Unreadable => binary.address_at(stored),
        _ => Some(stored),
    };
    let mut found: Vec<_> = (build.addresses.iter())
        .filter_map(|(&stored, sampled)| {
            let address = in_binary(stored)?;
            Some((stored, address, sampled, symbolizer.lookup(address)))
        })
        .collect();
    if found.iter().any(|(.., location)| location.is_abridged) {
        (found.iter()).for_each(|&(_, address, ..)| symbolizer.note_call(address));
        for (_, address, _, location) in found.iter_mut().filter(|it| it.3.is_abridged) {
            *location = symbolizer.lookup(*address);
        }
    }

    let (mut late, mut has_gained) = (ModuleNames::default(), false);
    let (mut functions, mut leaf_samples) = (FxHashMap::default(), Vec::new());
    let mut stored_starts = FxHashMap::default();
    for (stored, address, sampled, location) in found {
        let to_stored = |start: u64| start.wrapping_add(stored).wrapping_sub(address);
        if let Some(range) = location.function_range.clone() {
            stored_starts.insert(range.start, to_stored(range.start));
            functions.insert(
                leaf_samples.len() as u32,
                Function::new(0, range, &location),
            );
            leaf_samples.push(sampled.leaf_samples);
        }
        let mut name = frame_name(location);
        name.function_start = (name.function_start.map(to_stored)).or(sampled.name.function_start);
        let worth = |name: &FrameName| (name.detail(), name.function_start.is_some());
        has_gained |= worth(&name) > worth(&sampled.name);
        // A function must not keep its exported name at some addresses and get another at the rest.
        if worth(&name) >= worth(&sampled.name) && name != sampled.name {
            late.names.insert(stored, name);
        }
    }
    if !has_gained {
        return (ModuleNames::default(), symbolizer.problems());
    }

    leaf_samples.push(total_samples.saturating_sub(leaf_samples.iter().sum()));
    let mut reader = CodeReader::new(&binary, &symbolizer);
    for function in hot_code::choose(&functions, &leaf_samples) {
        let shift = stored_starts[&function.range.start].wrapping_sub(function.range.start);
        for code in reader.read(0, &function.range) {
            let address = code.address.wrapping_add(shift);
            if !build.code.contains_key(&address) {
                late.code.insert(address, Code { address, ..code });
            }
        }
    }
    for (&stored, code) in &build.code {
        let named = in_binary(stored).map(|start| with_source(code.clone(), start, &symbolizer));
        let better = named.filter(|named| named.lines.len() > code.lines.len());
        late.code.extend(better.map(|named| (stored, named)));
    }
    (late, symbolizer.problems())
}
