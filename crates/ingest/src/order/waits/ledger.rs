//! One thread's time off the CPU, from when it is measured until it can be written.

use std::collections::BTreeMap;
use std::mem;

use super::charge::{TimeCharge, Times};
use super::estimate::{self, Hit};

/// Unseen waits are kept for so many settlements, in case a later look stands for them.
const MAX_UNSEEN_AGE: u32 = 4;
const MAX_FRESH: usize = 4096;
/// A look would likely have found a wait that was blocked for longer.
const USUAL_UNSEEN_NS: u64 = 500_000;

#[derive(Default)]
pub(super) struct Ledger {
    hits: Vec<Hit>,
    /// By class of length, with the settlements that it has been kept for.
    unseen: BTreeMap<u32, (Times, u32)>,
    /// The waits since the last run delay, whose blocked time still holds their time in the queue.
    first_fresh_hit: usize,
    fresh_unseen: Vec<Times>,
    /// The part of the kernel's run delay that has been accounted for, if that is known.
    pub known_run_delay: Option<u64>,
}

impl Ledger {
    pub fn add_hit(&mut self, hit: Hit) {
        self.hits.push(hit);
    }

    pub fn add_unseen(&mut self, times: Times) {
        if self.fresh_unseen.len() >= MAX_FRESH {
            self.close_fresh();
        }
        self.fresh_unseen.push(times);
    }

    /// What pre-emption does not explain of the run delay was spent after a wake-up.
    pub fn split_by_run_delay(&mut self, total_ns: u64) {
        let known = self.known_run_delay.get_or_insert(total_ns);
        // An unseen wait that stands out from its neighbours most likely ended in a long queue.
        self.fresh_unseen
            .sort_unstable_by_key(|times| times.blocked);
        let median = self.fresh_unseen.get(self.fresh_unseen.len() / 2);
        let usual = median.map_or(0, |times| times.blocked).min(USUAL_UNSEEN_NS);
        for times in self.fresh_unseen.iter_mut().rev() {
            let excess = times.blocked.saturating_sub(usual);
            *known += times.requeue(excess.min(total_ns.saturating_sub(*known)));
        }
        let fresh_hits = self.hits[self.first_fresh_hit..].iter_mut();
        let mut fresh = Vec::from_iter(fresh_hits.map(|hit| &mut hit.charge.times));
        fresh.extend(&mut self.fresh_unseen);
        let blocked: u64 = fresh.iter().map(|times| times.blocked).sum();
        let woken = total_ns.saturating_sub(*known);
        if blocked > 0 {
            let share = woken as f64 / blocked as f64;
            *known += fresh
                .into_iter()
                .map(|it| it.requeue((it.blocked as f64 * share) as u64))
                .sum::<u64>();
        }
        self.close_fresh();
    }

    fn close_fresh(&mut self) {
        self.first_fresh_hit = self.hits.len();
        for times in self.fresh_unseen.drain(..) {
            self.unseen
                .entry(estimate::length_class(times))
                .or_default()
                .0 += times;
        }
    }

    /// Gives all that can be written, and the unseen time that nothing will stand for.
    pub fn settle(&mut self, is_last: bool) -> (Vec<TimeCharge>, Times) {
        self.close_fresh();
        let unseen = (self.unseen.iter_mut()).map(|(&class, (times, _))| (class, times));
        estimate::share_out(&mut self.hits, unseen);
        self.first_fresh_hit = 0;
        let mut given_up = Times::default();
        self.unseen.retain(|_, (times, age)| {
            *age += 1;
            if is_last || *age >= MAX_UNSEEN_AGE {
                given_up += mem::take(times);
            }
            *times != Times::default()
        });
        let hits = mem::take(&mut self.hits).into_iter();
        (hits.map(|hit| hit.charge).collect(), given_up)
    }
}
