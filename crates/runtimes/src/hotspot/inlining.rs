//! Which inlined methods a pc is certain to be in, where only safepoints have scopes.
//!
//! The scope of the next safepoint says little: any number of inlined methods may have come and
//! gone before it. Two things hold all the same.
//!
//! - A loop polls for a safepoint, and all the code in that loop is within the loop's method.
//! - A method that does next to nothing but one call has its time in that call.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::bytecodes;
use super::loops::Loops;
use super::method::Method;
use super::scopes::{DebugInfo, Place};
use super::vm::Vm;

/// Larger code is left to its own method.
const MAX_CODE_BYTES: u64 = 256 << 10;

/// Places, outermost first. The last one's bytecode index means nothing.
type Path = Vec<Place>;

#[derive(Default)]
pub(super) struct Inlining {
    loops: Loops,
    /// For each loop whose method is known.
    owners: FxHashMap<usize, Path>,
}

struct Safepoint {
    path: Path,
    /// Innermost first.
    loops: Vec<usize>,
    is_poll: bool,
}

impl Inlining {
    pub fn read(vm: &Vm, code: Range<u64>, entry: u64, info: &DebugInfo) -> Inlining {
        let length = (code.end - code.start).min(MAX_CODE_BYTES);
        let Some(bytes) = vm.memory.bytes(code.start, length) else {
            return Inlining::default();
        };
        let loops = Loops::find(vm.layout.arch, &bytes, entry.wrapping_sub(code.start));
        let mut methods = FxHashMap::default();
        let safepoint = |(offset, places): (u64, Option<Vec<Place>>)| {
            let around: Vec<_> = loops.around(offset).collect();
            let mut path = places.filter(|_| !around.is_empty())?;
            let &(method, index) = path.first()?;
            let code = methods.entry(method).or_insert_with(|| code_of(vm, method));
            path.reverse();
            Some(Safepoint {
                path,
                loops: around,
                is_poll: bytecodes::closes_loop(code, index),
            })
        };
        let safepoints: Vec<_> = info.all().filter_map(safepoint).collect();
        let owners = (loops.all())
            .filter_map(|each| Some((each, owner(each, &safepoints)?)))
            .collect();
        Inlining { loops, owners }
    }

    /// The places of the byte at `offset`, given those of the next safepoint. Both are innermost
    /// first, and the first of the answer has no bytecode index. Empty if only the holder is sure.
    pub fn certain(&self, vm: &Vm, offset: u64, next: &[Place]) -> Vec<Place> {
        let next: Path = next.iter().rev().copied().collect();
        let owner = self
            .loops
            .around(offset)
            .find_map(|each| self.owners.get(&each));
        let mut path = owner.map_or_else(|| Vec::from_iter(next.first().copied()), Path::clone);
        if shared_depth(&path, &next) == path.len() {
            let is_wrapper =
                |&&(method, index): &&Place| bytecodes::only_calls_at(&code_of(vm, method), index);
            let callers = &next[..next.len().saturating_sub(1)];
            let wrappers = callers.iter().skip(path.len().saturating_sub(1));
            path = next[..path.len() + wrappers.take_while(is_wrapper).count()].to_vec();
        }
        path.reverse();
        path
    }
}

fn code_of(vm: &Vm, method: u64) -> Vec<u8> {
    let code = Method::read(vm, method).and_then(|method| method.bytecodes(vm));
    code.unwrap_or_default()
}

/// The method of a loop that has a poll of its own, as far as all its safepoints are within it.
fn owner(number: usize, safepoints: &[Safepoint]) -> Option<Path> {
    let within = || {
        safepoints
            .iter()
            .filter(|each| each.loops.contains(&number))
    };
    let is_direct = |safepoint: &Safepoint| safepoint.loops[0] == number;
    // A round that was peeled off an inner loop takes a copy of its poll along.
    let is_peeled =
        |poll: &Safepoint| within().any(|each| !is_direct(each) && each.path == poll.path);
    let poll = within().find(|each| each.is_poll && is_direct(each) && !is_peeled(each))?;
    let depth = within()
        .map(|each| shared_depth(&poll.path, &each.path))
        .min()?;
    Some(poll.path[..depth].to_vec())
}

/// How many of the outer methods are the same, and were called from the same places.
fn shared_depth(a: &[Place], b: &[Place]) -> usize {
    let equal = a.iter().zip(b).take_while(|(a, b)| a == b).count();
    let is_same_method = a
        .get(equal)
        .zip(b.get(equal))
        .is_some_and(|(a, b)| a.0 == b.0);
    equal + usize::from(is_same_method)
}
