//! Lowers the rate evenly while the pipeline is behind.
//!
//! The kernel cannot change the period of a task that has inherited its event. So an event's
//! samples are taken in groups, and one of each, chosen at random, stands for the group. Every
//! sample has the same chance, whatever its thread or its moment, and the total stays exact.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

#[derive(Default)]
pub(super) struct Thinning {
    /// By event, for its usual samples and for its extra ones.
    groups: Vec<[Group; 2]>,
}

#[derive(Clone, Copy, Default)]
struct Group {
    size: u32,
    left: u32,
    /// The sample is kept that leaves so many.
    chosen: u32,
}

impl Thinning {
    /// How many samples this one stands for, or 0 if it is left out. `one_in` takes effect with
    /// the next group.
    pub fn weigh(&mut self, (event, is_extra): (u32, bool), time: u64, one_in: u32) -> u32 {
        let event = event as usize;
        if event >= self.groups.len() {
            self.groups.resize(event + 1, Default::default());
        }
        let group = &mut self.groups[event][usize::from(is_extra)];
        if group.left == 0 {
            // A time's last digits are chance, and the second round mixes them in well.
            let hash = FxBuildHasher.hash_one(FxBuildHasher.hash_one(time));
            *group = Group {
                size: one_in,
                left: one_in,
                chosen: (hash % u64::from(one_in)) as u32,
            };
        }
        group.left -= 1;
        group.size * u32::from(group.left == group.chosen)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn threads_that_take_turns_in_step_with_the_groups_keep_their_shares() {
        let (mut thinning, mut weights) = (Thinning::default(), [0; 8]);
        for number in 0..80_000 {
            let one_in = [1, 8, 2, 4][number / 20_000];
            weights[number % 8] += thinning.weigh((3, false), number as u64 * 100_000, one_in);
        }
        assert_eq!(weights.iter().sum::<u32>(), 80_000);
        assert!(
            weights.iter().all(|it| (9500..10_500).contains(it)),
            "{weights:?}"
        );
    }
}
