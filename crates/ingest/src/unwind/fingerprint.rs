//! Tells stacks apart in 128 bits, so that the one writer need not read the frames of a stack that
//! it has met. There are many workers to make them.

use pitot_result::StackEnd;
use pitot_unwind::Frame;

/// Arbitrary, odd, and with about half of their bits set.
const MULTIPLIERS: [u64; 2] = [0x9e37_79b9_7f4a_7c15, 0xd1b5_4a32_d192_ed03];

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Fingerprint([u64; 2]);

impl Fingerprint {
    pub fn of(frames: &[Frame], end: StackEnd) -> Self {
        let fold = |word: u64, multiplier: u64| {
            let product = u128::from(word) * u128::from(multiplier);
            product as u64 ^ (product >> 64) as u64
        };
        let [one, other] = MULTIPLIERS;
        let (mut left, mut right) = (one ^ frames.len() as u64, other ^ end as u64);
        // Each half takes in the other, so a difference must vanish from both at once.
        for frame in frames {
            (left, right) = (
                fold(left ^ frame.address, one).wrapping_add(right ^ u64::from(frame.module)),
                fold(right ^ u64::from(frame.module), other).wrapping_add(left ^ frame.address),
            );
        }
        Self([left, right])
    }
}

#[cfg(test)]
mod tests {
    use rustc_hash::FxHashSet;

    use super::*;

    #[test]
    fn stacks_that_are_much_alike_differ_in_each_half() {
        let (mut halves, mut count) = (FxHashSet::default(), 0);
        for (depth, end) in (1..=5).flat_map(|it| [(it, StackEnd::Root), (it, StackEnd::BadFrame)])
        {
            for number in 0..8u64.pow(depth) {
                let frame = |level| Frame {
                    module: (number >> (3 * level) & 1) as u32,
                    address: number >> (3 * level + 1) & 3,
                };
                halves.extend(Fingerprint::of(&Vec::from_iter((0..depth).map(frame)), end).0);
                count += 2;
            }
        }
        assert_eq!(halves.len(), count);
    }
}
