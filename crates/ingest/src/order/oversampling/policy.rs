//! Decides whether short tasks are worth extra samples, and how many. All times are in periods.

/// The shares of the work that ended tasks may have left unsampled, to start and to stop at.
const START_AT: f64 = 0.015;
const STOP_AT: f64 = 0.01;
/// A wrapper script starts a few processes, and is not worth it.
const MIN_EXITS: f64 = 4.0;
/// The work over which the past fades, and the tasks over which their mean life does.
const MEMORY: f64 = 10_000.0;
const MEMORY_IN_TASKS: f64 = 500.0;

/// What a task's life is taken for until some have been measured, and the weight of that guess.
const GUESSED_LIFE: f64 = 0.3;
const GUESS_IN_TASKS: f64 = 8.0;
/// Two would give a task's time within a few percent, but not what it does first.
const SAMPLES_IN_A_LIFE: f64 = 6.0;
const MAX_FRACTION: f64 = 0.5;
/// Each period is the planned one times a number in this range, so that no place in a task's life
/// is always hit or always missed.
const JITTER: [f64; 2] = [2.0 / 3.0, 4.0 / 3.0];

/// The most extra samples in a period: so many times the short tasks' share of the work, within
/// bounds. The cost then grows with what there is to find. A sample takes time of its own, so a
/// task that is sampled overstates those that it stands for, which a large share cannot bear.
const RATE_FOR_SHARE: f64 = 60.0;
const RATES: [f64; 2] = [3.0, 14.0];
const MAX_ONE_IN: f64 = 16.0;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Plan {
    /// The mean of the extra periods.
    pub fraction: f64,
    /// Only the tasks that are born in one of so many moments get extra samples.
    pub one_in: u32,
}

/// What the samples stand for.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Work {
    pub all: f64,
    /// The part of it that extra samples found.
    pub young: f64,
}

pub(super) struct Policy {
    min_fraction: f64,
    work: Work,
    exits: f64,
    /// The sum of the lives that were measured, and their number.
    lives: f64,
    measured: f64,
    is_active: bool,
    jitter: f64,
}

impl Policy {
    pub fn new(min_fraction: f64) -> Self {
        Self {
            min_fraction: (min_fraction / JITTER[0]).max(1.0 / RATES[1] / MAX_ONE_IN),
            work: Work::default(),
            exits: 0.0,
            lives: GUESSED_LIFE * GUESS_IN_TASKS,
            measured: GUESS_IN_TASKS,
            is_active: false,
            jitter: 0.5,
        }
    }

    pub fn add_work(&mut self, work: Work) {
        let kept = (-work.all / MEMORY).exp();
        self.work.all = self.work.all * kept + work.all;
        self.work.young = self.work.young * kept + work.young;
        self.exits *= kept;
    }

    /// A short task's. `life` is absent if it had no extra events.
    pub fn add_exit(&mut self, life: Option<f64>) {
        self.exits += 1.0;
        if let Some(life) = life {
            let kept = 1.0 - 1.0 / MEMORY_IN_TASKS;
            (self.lives, self.measured) = (self.lives * kept + life, self.measured * kept + 1.0);
        }
    }

    pub fn plan(&mut self) -> Option<Plan> {
        // On average a task leaves half a period.
        let unsampled = self.exits / 2.0 / self.work.all.max(1.0);
        self.is_active = match self.is_active {
            true => unsampled >= STOP_AT,
            false => unsampled >= START_AT && self.exits >= MIN_EXITS - 0.5,
        };
        if !self.is_active || self.min_fraction > MAX_FRACTION {
            return None;
        }
        let life = self.lives / self.measured;
        let fraction = (life / SAMPLES_IN_A_LIFE).clamp(self.min_fraction, MAX_FRACTION);
        let share = self.work.young.max(self.exits * life) / self.work.all.max(1.0);
        let rate = (RATE_FOR_SHARE * share).clamp(RATES[0], RATES[1]);
        let one_in = (1.0 / fraction / rate).ceil().clamp(1.0, MAX_ONE_IN) as u32;
        Some(Plan { fraction, one_in })
    }

    /// Steps of the golden ratio fill the range evenly, however few they are.
    pub fn next_fraction(&mut self, plan: Plan) -> f64 {
        self.jitter = (self.jitter + std::f64::consts::GOLDEN_RATIO).fract();
        plan.fraction * (JITTER[0] + self.jitter * (JITTER[1] - JITTER[0]))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// After 2,000 tasks of this life, each with so much other work beside it.
    fn after(life: f64, other: f64) -> Policy {
        let mut policy = Policy::new(0.05);
        for _ in 0..2000 {
            policy.add_exit(Some(life));
            policy.add_work(Work {
                all: life + other,
                young: life,
            });
        }
        policy
    }

    fn samples_in_a_period(life: f64, other: f64) -> Option<f64> {
        let plan = after(life, other).plan()?;
        Some((1.0 / plan.fraction / f64::from(plan.one_in)).round())
    }

    #[test]
    fn the_cost_grows_with_what_there_is_to_find() {
        assert_eq!(samples_in_a_period(0.3, 100.0), None);
        assert_eq!(samples_in_a_period(0.3, 10.0), Some(3.0));
        assert_eq!(samples_in_a_period(0.3, 0.6), Some(13.0));
        assert_eq!(samples_in_a_period(3.0, 0.0), Some(2.0));
    }

    #[test]
    fn no_period_is_shorter_than_is_safe() {
        let mut policy = after(0.001, 0.0);
        let plan = policy.plan().unwrap();
        let least = (0..100).map(|_| policy.next_fraction(plan));
        let least = least.fold(f64::MAX, f64::min);
        assert!((0.05..0.052).contains(&least), "{least}");
    }

    #[test]
    fn a_scripts_processes_are_forgotten_once_its_program_is_at_work() {
        let mut policy = Policy::new(0.05);
        let mut plan_after = |exits, all| {
            (0..exits).for_each(|_| policy.add_exit(None));
            policy.add_work(Work { all, young: 0.0 });
            policy.plan().is_some()
        };
        assert!(!plan_after(3, 3.0));
        assert!(plan_after(7, 7.0));
        assert!(plan_after(0, 400.0));
        assert!(!plan_after(0, 200.0));
    }
}
