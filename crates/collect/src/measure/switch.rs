//! Switches a run's events on and off.

use super::counter_set::CounterSet;
use super::machine_lock::MachineLock;

pub(super) struct Switch<'a> {
    sets: &'a [CounterSet],
    /// For sets that other ranks have opened too.
    lock: Option<MachineLock>,
    is_wanted: bool,
}

impl<'a> Switch<'a> {
    pub fn new(sets: &'a [CounterSet], lock: Option<MachineLock>) -> Self {
        Self {
            sets,
            lock,
            is_wanted: false,
        }
    }

    /// Switches on what the program's `exec` will not.
    pub fn start(&mut self) {
        self.is_wanted = true;
        if self.lock.as_mut().is_none_or(MachineLock::take) {
            self.sets.iter().for_each(CounterSet::start);
        }
    }

    pub fn set(&mut self, is_wanted: bool) {
        self.is_wanted = is_wanted;
        let is_on = is_wanted && self.lock.as_mut().is_none_or(MachineLock::take);
        // A task's clock is its last set. On last and off first, it makes no event seem to have waited.
        let switch = |set: &CounterSet| set.set_enabled(is_on);
        match is_on {
            true => self.sets.iter().for_each(switch),
            false => self.sets.iter().rev().for_each(switch),
        }
        if let (false, Some(lock)) = (is_wanted, &mut self.lock) {
            lock.give_up();
        }
    }

    pub fn awaits_lock(&self) -> bool {
        self.is_wanted && self.lock.as_ref().is_some_and(|lock| !lock.is_held())
    }

    pub fn take_lock_if_free(&mut self) {
        if self.awaits_lock() && self.lock.as_mut().is_some_and(MachineLock::take) {
            self.set(true);
        }
    }
}
