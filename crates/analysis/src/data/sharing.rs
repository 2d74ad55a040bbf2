//! Tells how the threads that touched a cache line share it.

use std::cmp::Reverse;
use std::collections::BTreeMap;

pub(crate) const LINE_BYTES: u64 = 64;
pub(crate) const FALSE_SHARING: &str = "false-sharing";
/// Fewer samples of a thread, or of one place in a line, may be there by chance.
const MIN_SAMPLES: usize = 3;
/// Each pair of them is compared.
const MAX_THREADS: usize = 64;
/// Threads take turns if the line changes hands so many times more rarely than by chance, and the
/// turns are longer than a scheduler's slices.
const RARER_HAND_OVERS: f64 = 4.0;
const MIN_TURN_US: f64 = 15_000.0;

/// One thread's samples of the same bytes, in one way.
#[derive(Debug, Clone)]
pub(super) struct Spot {
    pub thread: u32,
    pub offset: u32,
    pub size: u32,
    /// Neither, if it is not known how they were touched.
    pub reads: bool,
    pub writes: bool,
    pub times_us: Vec<u64>,
}

impl Spot {
    fn samples(&self) -> usize {
        self.times_us.len()
    }

    /// A bit for each of the line's bytes.
    fn bytes(&self) -> u64 {
        u64::MAX >> (64 - self.size.clamp(1, 64)) << self.offset
    }
}

struct User {
    thread: u32,
    touched: u64,
    written: u64,
    /// In order.
    times_us: Vec<u64>,
}

impl User {
    fn meets(&self, other: &Self) -> bool {
        let of =
            |user: &Self| Vec::from_iter(user.times_us.iter().map(|&time| (time, user.thread)));
        let mut all = [of(self), of(other)].concat();
        all.sort();
        let hand_overs = all.windows(2).filter(|pair| pair[0].1 != pair[1].1).count() as f64;
        if hand_overs < 2.0 {
            return false;
        }
        let count = all.len() as f64;
        let by_chance = 2.0 * self.times_us.len() as f64 * other.times_us.len() as f64 / count;
        // The median leaves out the pauses.
        let mut gaps = Vec::from_iter(all.windows(2).map(|pair| pair[1].0 - pair[0].0));
        let usual_gap = *gaps.select_nth_unstable((all.len() - 1) / 2).1 as f64;
        RARER_HAND_OVERS * hand_overs > by_chance
            || usual_gap * count / (hand_overs + 1.0) < MIN_TURN_US
    }
}

/// Those with enough samples, the busiest first.
fn users(spots: &[Spot]) -> Vec<User> {
    let mut all = BTreeMap::new();
    for spot in spots {
        let user = all.entry(spot.thread).or_insert(User {
            thread: spot.thread,
            touched: 0,
            written: 0,
            times_us: Vec::new(),
        });
        user.touched |= spot.bytes();
        user.written |= if spot.writes { spot.bytes() } else { 0 };
        user.times_us.extend(&spot.times_us);
    }
    let mut all = Vec::from_iter(
        all.into_values()
            .filter(|it| it.times_us.len() >= MIN_SAMPLES),
    );
    all.sort_by_key(|user| Reverse(user.times_us.len()));
    all.truncate(MAX_THREADS);
    all.iter_mut()
        .for_each(|user| user.times_us.sort_unstable());
    all
}

/// For each user, the bytes that are touched and those that are written by the users that it meets.
fn of_those_met(users: &[User]) -> Vec<[u64; 2]> {
    let mut all = vec![[0; 2]; users.len()];
    let pairs = (0..users.len()).flat_map(|one| (0..one).map(move |other| (one, other)));
    for (one, other) in pairs.filter(|&(one, other)| users[one].meets(&users[other])) {
        for (own, met) in [(one, &users[other]), (other, &users[one])] {
            all[own] = [all[own][0] | met.touched, all[own][1] | met.written];
        }
    }
    all
}

/// It goes by what most of the samples do. Those of false sharing contend for the line with
/// another thread, and for none of their own bytes.
pub(super) fn verdict(spots: &[Spot]) -> &'static str {
    let users = users(spots);
    let (mut truly, mut falsely, mut victims, mut is_concurrent) = (0, 0, 0, false);
    for (user, [touched, written]) in users.iter().zip(of_those_met(&users)) {
        is_concurrent |= touched != 0;
        let before = falsely;
        for spot in spots.iter().filter(|spot| spot.thread == user.thread) {
            let contended = if spot.writes { touched } else { written };
            if contended & spot.bytes() != 0 {
                truly += spot.samples();
            } else if contended != 0 && spot.samples() >= MIN_SAMPLES {
                falsely += spot.samples();
            }
        }
        victims += u32::from(falsely > before);
    }
    let half = users.iter().map(|user| user.times_us.len()).sum::<usize>() / 2;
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
            times_us: Vec::from_iter((0..samples).map(|at| 1000 * at)),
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
    }

    #[test]
    fn threads_that_take_long_turns_do_not_contend() {
        for (turn_ms, expected) in [
            (1, FALSE_SHARING),
            (10, FALSE_SHARING),
            (20, "in-turn"),
            (100, "in-turn"),
        ] {
            let mut both = spots(&[(1, 0, 'w', 100), (2, 8, 'w', 100)]);
            for (own, spot) in (0..).zip(&mut both) {
                let times_ms = (0..200).filter(|ms| ms / turn_ms % 2 == own);
                spot.times_us = times_ms.map(|ms| 1000 * ms).collect();
            }
            assert_eq!(verdict(&both), expected, "{turn_ms}");
        }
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
