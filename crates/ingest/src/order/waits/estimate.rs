//! Shares a thread's unseen waits among those that looks found.
//!
//! The switches give the length of every wait, so unseen ones go to seen ones of a like length.
//! Among those, one that had one chance in five of a look stands for four more.

use super::charge::{TimeCharge, Times};

/// A wait that was barely longer than its look must not stand for everything.
const MIN_EXPOSED_SHARE: f64 = 0.2;
/// Unseen time beyond so many times the estimate, and so many gaps, is of some other kind.
const MAX_OVER_ESTIMATE: f64 = 4.0;
const SPARE_GAPS: f64 = 3.0;
/// Even one that should have been found may have had its look cut short.
const MIN_STAND_INS: f64 = 0.05;
/// If need be, waits stand for those up to so many classes away.
const MAX_CLASS_DISTANCE: u32 = 2;

/// Each holds waits that were blocked for up to twice as long as those in the one before.
pub(super) fn length_class(times: Times) -> u32 {
    times.blocked.max(1).ilog2()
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
}

impl Hit {
    /// The unseen waits that it stands for.
    fn stand_ins(&self) -> f64 {
        let Some(Chance { gap_ns, look_ns }) = self.chance else {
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
    for (class, unseen) in unseen {
        for distance in 0..=MAX_CLASS_DISTANCE {
            let is_alike = |times| length_class(times).abs_diff(class) <= distance;
            let alike = (hits.iter_mut().zip(&own)).filter(|(_, (times, _))| is_alike(*times));
            let (mut alike, own): (Vec<_>, Vec<_>) = alike.unzip();
            if own.iter().any(|(_, stand_ins)| *stand_ins > 0.0) {
                share_among(&mut alike, &own, unseen);
                break;
            }
        }
    }
}

/// `own` has each hit's own times, and its stand-ins.
fn share_among(hits: &mut [&mut Hit], own: &[(Times, f64)], unseen: &mut Times) {
    let weights = |part: fn(&Times) -> u64| {
        Vec::from_iter(own.iter().map(|(times, count)| part(times) as f64 * count))
    };
    let by_blocked = weights(|times| times.blocked.max(1));
    let [by_queued, by_elapsed] = [|it: &Times| it.queued, |it: &Times| it.elapsed]
        .map(weights)
        .map(|own| match own.iter().sum::<f64>() > 0.0 {
            true => own,
            false => by_blocked.clone(),
        });
    let estimate: f64 = by_blocked.iter().sum();
    let gaps = hits.iter().filter_map(|hit| Some(hit.chance?.gap_ns));
    let credible = MAX_OVER_ESTIMATE * estimate + SPARE_GAPS * gaps.max().unwrap_or(0) as f64;
    let share = (credible / unseen.blocked as f64).min(1.0);
    let mut give = |part: fn(&mut Times) -> &mut u64, weights: &[f64]| {
        let left = part(unseen);
        let (whole, sum) = (*left as f64 * share, weights.iter().sum::<f64>());
        let (mut passed, mut given) = (0.0, 0);
        for (hit, weight) in hits.iter_mut().zip(weights) {
            passed += weight;
            let due = ((whole * (passed / sum)).round() as u64).clamp(given, *left);
            *part(&mut hit.charge.times) += due - given;
            given = due;
        }
        *left -= given;
    };
    give(|times| &mut times.blocked, &by_blocked);
    give(|times| &mut times.queued, &by_queued);
    give(|times| &mut times.elapsed, &by_elapsed);
}
