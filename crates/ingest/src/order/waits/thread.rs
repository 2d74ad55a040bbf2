//! Follows one thread between running, queued and blocked.

use std::mem;
use std::sync::Arc;

use super::charge::{Place, SampledTimes, Site, TimeCharge, Times, UnwoundSite};
use super::estimate::{Chance, Hit};
use super::ledger::Ledger;
use super::unlocks::Unlocks;
use crate::decode::record::Task;
use crate::decode::scheduling::{Look, ThreadState, WaitKind, WaitObject};

/// A wait that goes on is written in pieces, once it is old enough to have had its look.
const MIN_PIECE_NS: u64 = 500_000_000;
/// Only the last piece can have the waker.
const MIN_PIECE_WITH_WAKERS_NS: u64 = 10_000_000_000;
/// The longest gap between looks, unless they cost too much.
const MIN_EXACT_NS: u64 = 20_000_000;
/// Samples may stray this many periods from the elapsed time that they stand for.
const SLACK_IN_PERIODS: f64 = 2.0;
/// What a sample gets of its due while they are ahead by more.
const CATCHING_UP: f64 = 0.9;

/// A thread that gives up its CPU this soon, twice running, yields in a loop.
const MAX_YIELD_RUN_NS: u64 = 50_000;
/// For so much time in the queue, a sample of that loop is waited for.
const MAX_YIELDED_NS: u64 = 2_000_000_000;

/// The run's two clocks at one moment.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Moment {
    pub time: u64,
    /// The elapsed time that a thread would have had if it had been running throughout.
    pub shared_ns: f64,
    /// When collection was last resumed.
    pub resumed: u64,
}

pub(super) struct Thread {
    pub task: Task,
    pub parent_pid: Option<u32>,
    pub born: u64,
    pub state: ThreadState,
    pub cpu: u32,
    /// When it last changed its state.
    pub switched: u64,
    /// When its present wait ended, if the source tells.
    pub woken: Option<u64>,
    /// Its time is accounted for up to here.
    pub accounted: Moment,
    pub ledger: Ledger,
    found: Option<(Arc<Site>, Option<Chance>)>,
    waker: Option<Arc<UnwoundSite>>,
    /// For its next sample: time in the queue, and moments when nothing ran for that reason.
    preempted: Times,
    /// The part of that from before it last blocked.
    preempted_before_blocking: Option<Times>,
    /// How many of its latest runs were as brief as a yield's.
    brief_runs: u32,
    /// The time in the queue after those. The samples around it may well be of other code.
    yielded: Times,
    /// Its elapsed time while running, less what its samples were given.
    unsampled_elapsed: f64,
    was_sampled: bool,
}

impl Thread {
    pub fn new(task: Task, state: ThreadState, cpu: u32, now: Moment) -> Self {
        Self {
            task,
            parent_pid: None,
            born: now.time,
            state,
            cpu,
            switched: now.time,
            woken: None,
            accounted: now,
            ledger: Ledger::default(),
            found: None,
            waker: None,
            preempted: Times::default(),
            preempted_before_blocking: Some(Times::default()),
            brief_runs: 0,
            yielded: Times::default(),
            unsampled_elapsed: 0.0,
            was_sampled: false,
        }
    }

    /// Says whether the look is the first in this wait, or tells more than the last.
    pub fn is_found_by(&self, look: &Look) -> bool {
        self.switched <= look.started && (self.found.is_none() || look.is_for_a_child())
    }

    pub fn set_site(&mut self, site: Arc<Site>, now: u64) {
        let look = &site.look;
        let is_whole = self.found.is_none() && self.accounted.time == self.switched;
        let chance = (is_whole && look.gap_ns > 0).then_some(Chance {
            gap_ns: look.gap_ns,
            look_ns: now.saturating_sub(look.started),
            age_ns: now.saturating_sub(self.switched),
        });
        self.found = Some((site, chance));
    }

    pub fn change_state(&mut self, to: ThreadState, now: u64) {
        let is_brief = now - self.switched <= MAX_YIELD_RUN_NS;
        self.brief_runs = match (self.state, to) {
            (ThreadState::Running, ThreadState::Queued) if is_brief => {
                self.brief_runs.saturating_add(1)
            }
            (ThreadState::Queued, ThreadState::Running) => self.brief_runs,
            _ => 0,
        };
        (self.state, self.switched) = (to, now);
    }

    fn is_yielding(&self) -> bool {
        self.brief_runs >= 2
    }

    pub fn has_site(&self) -> bool {
        self.found.is_some()
    }

    pub fn forget_site(&mut self) {
        (self.found, self.waker, self.woken) = (None, None, None);
    }

    /// Gives the place to keep the waker's stack in, if this wait has a use for one.
    pub fn wake(&mut self) -> Option<Arc<UnwoundSite>> {
        let is_wanted = self.found.is_some() && self.waker.is_none() && self.woken.is_none();
        is_wanted.then(|| self.waker.insert(Arc::default()).clone())
    }

    /// For a thread that is about to run.
    pub fn find_waker(&mut self, unlocks: &mut Unlocks) {
        if self.state == ThreadState::Blocked {
            let look = self.found.as_ref().map(|(site, _)| &site.look);
            self.waker = unlocks.claim(self.switched, look);
        }
    }

    pub fn waits_for(&self, child: Task) -> bool {
        let object = (self.found.as_ref()).and_then(|(site, _)| site.look.object.as_ref());
        matches!(object, Some(WaitObject::Child { pid, .. }) if pid.unwrap_or(child.pid) == child.tid)
    }

    /// Accounts for the present state up to `now`, with `idle_ns` for which no thread ran.
    pub fn account(&mut self, now: Moment, idle_ns: u64, child: Option<String>) {
        let before = mem::replace(&mut self.accounted, now);
        let passed = now.time - before.time;
        let mut times = Times {
            elapsed: idle_ns,
            ..Times::default()
        };
        match self.state {
            ThreadState::Running => self.unsampled_elapsed += now.shared_ns - before.shared_ns,
            ThreadState::Queued => {
                times.queued = passed;
                match self.is_yielding() {
                    true => self.yielded += times,
                    false => self.preempted += times,
                }
                (self.ledger.known_run_delay.iter_mut()).for_each(|known| *known += passed);
            }
            ThreadState::Blocked => {
                self.preempted_before_blocking.get_or_insert(self.preempted);
                times.queued = self.woken.map_or(0, |woken| passed.min(now.time - woken));
                times.blocked = passed - times.queued;
                let Some((site, chance)) = &mut self.found else {
                    return self.ledger.add_unseen(times);
                };
                let (site, waker) = (site.clone(), self.waker.clone());
                let is_exact = chance.is_none_or(|it| passed >= it.gap_ns.max(MIN_EXACT_NS));
                self.ledger.add_hit(Hit {
                    charge: TimeCharge {
                        place: Place::Seen {
                            site,
                            child,
                            waker,
                            is_exact,
                        },
                        times,
                        end: now.time,
                        earliest: now.resumed,
                        cpu: self.cpu,
                    },
                    chance: chance.take(),
                });
            }
        }
    }

    /// What a sample of `period` CPU time stands for, when `running` threads shared that.
    pub fn sample(&mut self, period: u64, running: usize) -> SampledTimes {
        let is_ahead = self.unsampled_elapsed < -SLACK_IN_PERIODS * period as f64;
        let due = period as f64 / running.max(1) as f64;
        let elapsed = (due * if is_ahead { CATCHING_UP } else { 1.0 }) as u64;
        self.unsampled_elapsed -= elapsed as f64;
        self.was_sampled = true;
        let all = mem::take(&mut self.preempted);
        let previous = self.preempted_before_blocking.take().unwrap_or(all);
        let mut own = Times {
            blocked: 0,
            queued: all.queued - previous.queued,
            elapsed: (all.elapsed - previous.elapsed).saturating_add(elapsed),
        };
        if self.is_yielding() && self.accounted.time - self.switched <= MAX_YIELD_RUN_NS {
            own += mem::take(&mut self.yielded);
        }
        SampledTimes { previous, own }
    }

    pub fn is_due_a_piece(&self, now: u64, has_wakers: bool) -> bool {
        let may_get_waker = |(site, _): &(Arc<Site>, _)| {
            site.look.has_holder || (has_wakers && site.look.kind != WaitKind::Sleep)
        };
        let min_ns = match self.found.as_ref().is_some_and(may_get_waker) {
            true => MIN_PIECE_WITH_WAKERS_NS,
            false => MIN_PIECE_NS,
        };
        self.state != ThreadState::Blocked || now - self.accounted.time >= min_ns
    }

    /// Gives what can be written. `surplus` is what the samples of ended threads got beyond their
    /// own time: those stand for threads that were too short to have one.
    pub fn settle(
        &mut self,
        now: Moment,
        period: u64,
        is_last: bool,
        surplus: &mut f64,
    ) -> Vec<TimeCharge> {
        let (mut charges, mut unseen) = self.ledger.settle(is_last);
        if is_last || self.yielded.queued > MAX_YIELDED_NS {
            unseen += mem::take(&mut self.yielded);
        }
        let mut unsampled = Times::default();
        if is_last || !mem::take(&mut self.was_sampled) {
            unsampled = mem::take(&mut self.preempted);
            self.preempted_before_blocking = Some(Times::default());
        }
        if is_last || self.unsampled_elapsed > 2.0 * SLACK_IN_PERIODS * period as f64 {
            let balance = mem::take(&mut self.unsampled_elapsed) - mem::take(surplus);
            unsampled.elapsed += balance.max(0.0) as u64;
            *surplus = (-balance).max(0.0);
        }
        let rest = [(Place::Unseen, unseen), (Place::Unsampled, unsampled)].into_iter();
        let rest = rest.filter(|(_, times)| *times != Times::default());
        charges.extend(rest.map(|(place, times)| TimeCharge {
            place,
            times,
            end: now.time,
            earliest: now.resumed,
            cpu: self.cpu,
        }));
        charges
    }
}
