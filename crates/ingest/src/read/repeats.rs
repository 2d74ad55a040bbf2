//! Finds the part of a stack copy that an earlier one already holds.
//!
//! Moving a copy through memory is most of a sample's cost, and little of it changes: neither a
//! thread's outer frames, nor the mapping beyond its stack, into which the kernel's copy may run.

use std::iter;
use std::ops::Range;

const BLOCK: usize = 512;

#[derive(Clone, Copy, Default)]
pub(crate) struct Placed<'a> {
    pub address: u64,
    pub bytes: &'a [u8],
}

pub(crate) struct Repeat {
    pub in_stack: Range<usize>,
    pub in_model: Range<usize>,
}

/// The longest stretch with the same addresses and bytes in both, if it is most of `stack`.
pub(crate) fn longest(stack: Placed, model: Placed) -> Option<Repeat> {
    let first = stack.address.max(model.address);
    let own_start = usize::try_from(first - stack.address).ok()?;
    let model_start = usize::try_from(first - model.address).ok()?;
    let own = stack.bytes.get(own_start..)?.as_chunks::<BLOCK>().0;
    let other = model.bytes.get(model_start..)?.as_chunks::<BLOCK>().0;
    let (mut best, mut run) = (0..0, 0..0);
    for (own, other) in iter::zip(own, other) {
        run.end += BLOCK;
        if own != other {
            run.start = run.end;
        } else if run.len() > best.len() {
            best = run.clone();
        }
    }
    (best.len() > stack.bytes.len() / 2).then(|| Repeat {
        in_stack: own_start + best.start..own_start + best.end,
        in_model: model_start + best.start..model_start + best.end,
    })
}
