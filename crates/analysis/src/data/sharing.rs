//! Tells how the threads that touched a cache line share it.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::RangeInclusive;

pub(crate) const LINE_BYTES: u64 = 64;
pub(crate) const FALSE_SHARING: &str = "false-sharing";
/// Fewer samples of a thread, or of one place in a line, may be there by chance.
const MIN_SAMPLES: u64 = 3;
/// Each pair of them is compared.
const MAX_THREADS: usize = 64;

/// One thread's samples of the same bytes, in one way.
#[derive(Debug, Clone)]
pub(super) struct Spot {
    pub thread: u32,
    pub offset: u32,
    pub size: u32,
    /// Neither, if it is not known how they were touched.
    pub reads: bool,
    pub writes: bool,
    pub samples: u64,
    pub time_us: RangeInclusive<u64>,
}

impl Spot {
    /// A bit for each of the line's bytes.
    fn bytes(&self) -> u64 {
        u64::MAX >> (64 - self.size.clamp(1, 64)) << self.offset
    }
}

struct User {
    thread: u32,
    samples: u64,
    touched: u64,
    written: u64,
    first_us: u64,
    last_us: u64,
}

/// Those with enough samples, the busiest first.
fn users(spots: &[Spot]) -> Vec<User> {
    let mut all = BTreeMap::new();
    for spot in spots {
        let user = all.entry(spot.thread).or_insert(User {
            thread: spot.thread,
            samples: 0,
            touched: 0,
            written: 0,
            first_us: u64::MAX,
            last_us: 0,
        });
        user.samples += spot.samples;
        user.touched |= spot.bytes();
        user.written |= if spot.writes { spot.bytes() } else { 0 };
        user.first_us = user.first_us.min(*spot.time_us.start());
        user.last_us = user.last_us.max(*spot.time_us.end());
    }
    let mut all = Vec::from_iter(all.into_values().filter(|it| it.samples >= MIN_SAMPLES));
    all.sort_by_key(|user| Reverse(user.samples));
    all.truncate(MAX_THREADS);
    all
}

/// It goes by what most of the samples do. Those of false sharing contend for the line with
/// another thread, and for none of their own bytes.
pub(super) fn verdict(spots: &[Spot]) -> &'static str {
    let users = users(spots);
    let (mut truly, mut falsely, mut victims, mut is_concurrent) = (0, 0, 0, false);
    for user in &users {
        let meets = |other: &&User| {
            other.thread != user.thread
                && other.first_us <= user.last_us
                && user.first_us <= other.last_us
        };
        let (touched, written) = (users.iter().filter(meets))
            .fold((0, 0), |all, it| (all.0 | it.touched, all.1 | it.written));
        is_concurrent |= touched != 0;
        let before = falsely;
        for spot in spots.iter().filter(|spot| spot.thread == user.thread) {
            let contended = if spot.writes { touched } else { written };
            if contended & spot.bytes() != 0 {
                truly += spot.samples;
            } else if contended != 0 && spot.samples >= MIN_SAMPLES {
                falsely += spot.samples;
            }
        }
        victims += u32::from(falsely > before);
    }
    let half = users.iter().map(|user| user.samples).sum::<u64>() / 2;
    match () {
        () if falsely > half && victims > 1 => FALSE_SHARING,
        () if truly > half => "true-sharing",
        () if users.len() < 2 => "unclear",
        () if spots.iter().all(|spot| spot.reads && !spot.writes) => "read-only",
        () if !is_concurrent => "in-turn",
        () => "unclear",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each is a thread, an offset, `r` or `w`, and its samples.
    fn spots(all: &[(u32, u32, char, u64)]) -> Vec<Spot> {
        let spot = |&(thread, offset, access, samples): &(u32, u32, char, u64)| Spot {
            thread,
            offset,
            size: 8,
            reads: access == 'r',
            writes: access == 'w',
            samples,
            time_us: 0..=1000,
        };
        all.iter().map(spot).collect()
    }

    #[test]
    fn sharing_is_false_where_no_byte_is_contended() {
        for (all, expected) in [
            (&[(1, 0, 'w', 50), (2, 8, 'w', 50)][..], FALSE_SHARING),
            (
                &[(1, 0, 'w', 9), (2, 56, 'r', 50), (3, 56, 'r', 50)],
                FALSE_SHARING,
            ),
            // The main thread adds the counters up at the end.
            (
                &[
                    (1, 0, 'w', 50),
                    (2, 8, 'w', 50),
                    (0, 0, 'r', 1),
                    (0, 8, 'r', 1),
                ],
                FALSE_SHARING,
            ),
            (&[(1, 0, 'w', 50), (2, 0, 'w', 50)], "true-sharing"),
            (&[(1, 0, 'w', 50), (2, 4, 'r', 50)], "true-sharing"),
            (
                &[
                    (1, 0, 'w', 40),
                    (2, 0, 'w', 40),
                    (1, 8, 'w', 9),
                    (2, 16, 'w', 9),
                ],
                "true-sharing",
            ),
            (&[(1, 0, 'r', 50), (2, 8, 'r', 50)], "read-only"),
            (&[(1, 0, '?', 50), (2, 8, 'r', 50)], "unclear"),
            (&[(1, 0, 'w', 50), (2, 8, 'w', 2)], "unclear"),
        ] {
            assert_eq!(verdict(&spots(all)), expected, "{all:?}");
        }
        let mut apart = spots(&[(1, 0, 'w', 50), (2, 8, 'w', 50)]);
        apart[1].time_us = 1001..=2000;
        assert_eq!(verdict(&apart), "in-turn");
    }

    /// Two threads count into one table at random, so their samples often miss each other's slots.
    #[test]
    fn chance_seldom_makes_true_sharing_look_false() {
        let mut random = fastrand::Rng::with_seed(1);
        for samples in [3, 4, 6, 8, 12, 20, 40] {
            let is_misjudged = |_: &u32| {
                let mut counts = BTreeMap::new();
                for thread in (0..2 * samples).map(|sample| sample % 2) {
                    *counts.entry((thread, 8 * random.u32(0..8))).or_insert(0) += 1;
                }
                let all =
                    (counts.into_iter()).map(|((thread, at), count)| (thread, at, 'w', count));
                verdict(&spots(&Vec::from_iter(all))) == FALSE_SHARING
            };
            let misjudged = (0..1000).filter(is_misjudged).count();
            assert!(
                misjudged < 10,
                "{misjudged} of 1,000 with {samples} samples"
            );
        }
    }
}
