//! One thread's time off the CPU, from when it is measured until it can be written.

use std::collections::BTreeMap;
use std::mem;

use super::charge::{Place, TimeCharge, Times};
use super::estimate::{self, Hit};
use super::siblings::Siblings;

/// Unseen waits are kept for so many settlements, in case a later look stands for them.
const MAX_UNSEEN_AGE: u32 = 4;
const MAX_FRESH: usize = 4096;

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

    /// What pre-emption does not explain of the run delay was spent after a wake-up. It is most
    /// likely in the longest waits, so they are cut down to one level, but not below a look.
    pub fn split_by_run_delay(&mut self, total_ns: u64) {
        let known = self.known_run_delay.get_or_insert(total_ns);
        let woken = total_ns.saturating_sub(*known);
        let hits = (self.hits[self.first_fresh_hit..].iter_mut())
            .map(|hit| (&mut hit.charge.times, hit.chance.map_or(0, |it| it.age_ns)));
        let fresh = Vec::from_iter(hits.chain(self.fresh_unseen.iter_mut().map(|it| (it, 0))));
        let above = |(times, floor): &(&mut Times, u64), level: u64| {
            times.blocked.saturating_sub(level.max(*floor))
        };
        let longest = fresh.iter().map(|(times, _)| times.blocked).max();
        let (mut low, mut level) = (0, longest.unwrap_or(0));
        while low < level {
            let middle = low.midpoint(level);
            match fresh.iter().map(|wait| above(wait, middle)).sum::<u64>() > woken {
                true => low = middle + 1,
                false => level = middle,
            }
        }
        for wait in fresh {
            let queued = above(&wait, level);
            (wait.0.blocked, wait.0.queued) = (wait.0.blocked - queued, wait.0.queued + queued);
            *known += queued;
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

    /// For a thread that ends young, before it is settled.
    pub fn share_with(&mut self, siblings: &mut Siblings, now: u64) -> Vec<(Place, Times)> {
        self.close_fresh();
        self.hits.iter().for_each(|hit| siblings.add(hit));
        let unseen = self.unseen.iter_mut();
        (unseen.filter_map(|(&class, (times, _))| siblings.stand_in(class, times, now))).collect()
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
