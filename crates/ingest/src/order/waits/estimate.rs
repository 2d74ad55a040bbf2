//! Shares a thread's unseen waits among those that looks found.
//!
//! The switches give the length of every wait, so unseen ones go to seen ones of a like length.
//! Among those, one that had one chance in five of a look stands for four more.

use std::collections::BTreeMap;

use super::charge::{TimeCharge, Times};

/// A wait that was barely longer than its look must not stand for everything.
const MIN_EXPOSED_SHARE: f64 = 0.2;
/// Unseen time beyond so many times the estimate, and so many gaps, is of some other kind.
const MAX_OVER_ESTIMATE: f64 = 4.0;
const SPARE_GAPS: f64 = 3.0;
/// Even one that should have been found may have had its look cut short.
const MIN_STAND_INS: f64 = 0.05;
const CLASSES_PER_DOUBLING: u32 = 4;
/// If need be, waits stand for those up to four times as long or as short.
pub(super) const MAX_CLASS_DISTANCE: u32 = 2 * CLASSES_PER_DOUBLING;

/// By how long it was blocked.
pub(super) fn length_class(times: Times) -> u32 {
    ((times.blocked.max(1) as f64).log2() * f64::from(CLASSES_PER_DOUBLING)) as u32
}

/// A wait that a look found.
pub(super) struct Hit {
    pub charge: TimeCharge,
    /// Absent if it was sure to be found.
    pub chance: Option<Chance>,
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Chance {
    pub gap_ns: u64,
    pub look_ns: u64,
    /// How long it had been blocked by the end of the look.
    pub age_ns: u64,
}

impl Hit {
    /// The unseen waits that it stands for.
    fn stand_ins(&self) -> f64 {
        let Some(Chance {
            gap_ns, look_ns, ..
        }) = self.chance
        else {
            return 0.0;
        };
        // It was blocked throughout the look, whatever the kernel's sums say.
        let blocked = self.charge.times.blocked.max(look_ns).max(1) as f64;
        let exposed = (blocked - look_ns as f64).max(MIN_EXPOSED_SHARE * blocked);
        (gap_ns as f64 / exposed - 1.0).max(MIN_STAND_INS)
    }
}

/// Adds to the hits what they stand for, and takes it from `unseen`, which is by class.
pub(super) fn share_out<'a>(hits: &mut [Hit], unseen: impl Iterator<Item = (u32, &'a mut Times)>) {
    let own = Vec::from_iter(hits.iter().map(|hit| (hit.charge.times, hit.stand_ins())));
    let mut by_class = BTreeMap::<u32, Vec<usize>>::new();
    for (index, (times, _)) in own
        .iter()
        .enumerate()
        .filter(|(_, (_, count))| *count > 0.0)
    {
        by_class
            .entry(length_class(*times))
            .or_default()
            .push(index);
    }
    let shortest = by_class.keys().next().copied().unwrap_or(0);
    for (class, unseen) in unseen {
        // Beside a long queue, a short time blocked is lost in the error of the kernel's sums.
        let class = match unseen.queued > unseen.blocked {
            true => class.max(shortest),
            false => class,
        };
        for distance in 0..=MAX_CLASS_DISTANCE {
            let both = [
                class.checked_sub(distance),
                (distance > 0).then_some(class + distance),
            ];
            let alike = both.into_iter().filter_map(|class| by_class.get(&class?));
            let alike = Vec::from_iter(alike.flatten().copied());
            if !alike.is_empty() && *unseen != Times::default() {
                share_among(hits, &own, &alike, unseen);
            }
        }
    }
}

/// `own` has each hit's own times, and its stand-ins. `chosen` are positions in both.
fn share_among(hits: &mut [Hit], own: &[(Times, f64)], chosen: &[usize], unseen: &mut Times) {
    let weights = |part: fn(&Times) -> u64| {
        Vec::from_iter(chosen.iter().map(|&at| part(&own[at].0) as f64 * own[at].1))
    };
    let by_blocked = weights(|times| times.blocked.max(1));
    let [by_queued, by_elapsed] = [|it: &Times| it.queued, |it: &Times| it.elapsed]
        .map(weights)
        .map(|own| match own.iter().sum::<f64>() > 0.0 {
            true => own,
            false => by_blocked.clone(),
        });
    let estimate: f64 = by_blocked.iter().sum();
    let gaps = chosen
        .iter()
        .filter_map(|&at| Some(hits[at].chance?.gap_ns));
    let credible = MAX_OVER_ESTIMATE * estimate + SPARE_GAPS * gaps.max().unwrap_or(0) as f64;
    let share = (credible / unseen.blocked as f64).min(1.0);
    let mut give = |part: fn(&mut Times) -> &mut u64, weights: &[f64]| {
        let left = part(unseen);
        let (whole, sum) = (*left as f64 * share, weights.iter().sum::<f64>());
        let (mut passed, mut given) = (0.0, 0);
        for (&at, weight) in chosen.iter().zip(weights) {
            passed += weight;
            let due = ((whole * (passed / sum)).round() as u64).clamp(given, *left);
            *part(&mut hits[at].charge.times) += due - given;
            given = due;
        }
        *left -= given;
    };
    give(|times| &mut times.blocked, &by_blocked);
    give(|times| &mut times.queued, &by_queued);
    give(|times| &mut times.elapsed, &by_elapsed);
}
