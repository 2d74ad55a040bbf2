//! Chooses the functions whose machine code is worth keeping in the result.

use std::cmp::Reverse;
use std::ops::Range;

use rustc_hash::FxHashMap;

const MAX_CODE_BYTES: u64 = 2 << 20;
const MAX_BYTES_PER_SAMPLE: u64 = 1024;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Function {
    pub module: u32,
    pub range: Range<u64>,
    /// It is the body of an OpenMP region, which is known by its first line.
    is_outlined: bool,
}

impl Function {
    pub fn new(module: u32, range: Range<u64>, location: &pitot_symbols::Location) -> Self {
        let outermost = location.frames.last();
        let is_outlined = outermost.is_some_and(|it| pitot_result::is_outlined(&it.function));
        Self {
            module,
            range,
            is_outlined,
        }
    }
}

/// Hottest first. `functions` and `leaf_samples` are by frame id.
pub(crate) fn choose(functions: &FxHashMap<u32, Function>, leaf_samples: &[u64]) -> Vec<Function> {
    let mut samples = FxHashMap::<&Function, u64>::default();
    for (&frame, function) in functions {
        *samples.entry(function).or_default() += leaf_samples.get(frame as usize).unwrap_or(&0);
    }
    let total: u64 = leaf_samples.iter().sum();
    // Fewer samples say nothing about single instructions, unless the whole profile is small.
    let is_hot = |function: &Function, count: u64| {
        let is_dense = count >= (size(function) / MAX_BYTES_PER_SAMPLE).max(10);
        count > 0 && (count * 100 >= total || (is_dense && count * 1000 >= total))
    };
    let mut hot: Vec<_> = samples
        .into_iter()
        .filter(|&(function, count)| function.is_outlined || is_hot(function, count))
        .collect();
    hot.sort_by_key(|&(function, count)| (Reverse(count), function.module, function.range.start));
    let mut room = MAX_CODE_BYTES;
    let fits = |function: &Function| {
        room.checked_sub(size(function))
            .inspect(|&left| room = left)
            .is_some()
    };
    hot.into_iter()
        .map(|(function, _)| function.clone())
        .filter(fits)
        .collect()
}

fn size(function: &Function) -> u64 {
    function.range.end.saturating_sub(function.range.start)
}
