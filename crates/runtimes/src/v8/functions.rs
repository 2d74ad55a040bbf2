//! Names a function from its `SharedFunctionInfo`.

use std::hash::Hash;

use pitot_unwind::Frame;
use rustc_hash::FxHashMap;

use super::heap::{Heap, integer};
use crate::generated::{Generated, JIT};
use crate::names;

/// From this many variables up, a scope keeps their names in a table of their own.
const MAX_INLINE_NAMES: u64 = 75;
/// A young script's strings may be moved, and their place used again, while they are read.
const MAX_READINGS: usize = 4;
const MAX_CACHED: usize = 1 << 16;
const MAX_SOURCE_UNITS: u64 = 64 << 20;

#[derive(Default)]
pub(super) struct Functions {
    /// By the object and its fields, since another may come to lie at its address.
    frames: FxHashMap<(u64, [u64; 5]), Frame>,
    /// By a script and its source, where its line breaks are.
    breaks: FxHashMap<(u64, u64), Vec<u32>>,
}

struct Declaration {
    name: Option<String>,
    position: i32,
}

impl Functions {
    pub fn frame(&mut self, heap: Heap, shared: u64, generated: &Generated) -> Option<Frame> {
        let fields = heap.fields(shared, 1)?;
        if let Some(&frame) = self.frames.get(&(shared, fields)) {
            return Some(frame);
        }
        let declared = declaration(heap, heap.find(&fields, heap.layout.scope_info)?)?;
        let script = heap.find(&fields, heap.layout.script).or_else(|| {
            // Under a debugger or a coverage tool, the script is one step further.
            let beyond = |&field| heap.find(&heap.fields::<3>(field, 1)?, heap.layout.script);
            fields.iter().rev().find_map(beyond)
        })?;
        let scope = (0..MAX_READINGS).find_map(|_| {
            let read @ [source, file, first_line] = heap.fields(script, 1)?;
            let line = self
                .line(heap, (script, source), declared.position)
                .map(|line| line.saturating_add_signed(integer(first_line).unwrap_or(0)));
            let scope = names::in_script(
                declared.name.as_deref().unwrap_or_default(),
                heap.text(file).as_deref().unwrap_or("[eval]"),
                line,
            );
            if heap.fields(script, 1) != Some(read) {
                self.breaks.remove(&(script, source));
                return None;
            }
            Some(scope)
        })?;
        let frame = generated.frame(&JIT, vec![scope]);
        make_room(&mut self.frames).insert((shared, fields), frame);
        Some(frame)
    }

    fn line(&mut self, heap: Heap, key: (u64, u64), position: i32) -> Option<u32> {
        if !self.breaks.contains_key(&key) {
            let source = heap.units(key.1, MAX_SOURCE_UNITS)?;
            let breaks = (0..)
                .zip(source)
                .filter(|(_, unit)| *unit == u16::from(b'\n'));
            make_room(&mut self.breaks).insert(key, breaks.map(|(at, _)| at).collect());
        }
        let position = position.max(0) as u32;
        Some(self.breaks[&key].partition_point(|&at| at < position) as u32 + 1)
    }
}

/// ```text
/// map, flags, parameters, variables, [start, end]    from V8 12.8
/// the variables' names, or one table
/// a word for each variable
/// name, slot, [inferred name], [start, end]          before V8 12.8
/// ```
fn declaration(heap: Heap, scope: u64) -> Option<Declaration> {
    let header = heap.layout.scope_header_fields;
    let [variables, early_start] = heap.fields(scope, 3)?;
    let variables = u64::try_from(integer(variables)?).ok()?;
    let names = if variables < MAX_INLINE_NAMES {
        variables
    } else {
        1
    };
    let [name, slot, third, fourth] = heap.fields(scope, 1 + header + names + variables)?;
    // A module's scope has other things here.
    let is_function = integer(slot).is_some() && integer(third).is_none();
    let position = match header {
        5.. => integer(early_start),
        _ => integer(fourth).filter(|_| is_function),
    };
    Some(Declaration {
        name: (heap.text(name).or_else(|| heap.text(third))).filter(|_| is_function),
        position: position.unwrap_or(0),
    })
}

pub(super) fn make_room<K: Hash, V>(cache: &mut FxHashMap<K, V>) -> &mut FxHashMap<K, V> {
    if cache.len() >= MAX_CACHED {
        cache.clear();
    }
    cache
}
