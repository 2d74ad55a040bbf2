//! The moments at which collection was resumed or paused, on their way to one reader.

use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::host::RecordClock;

pub(crate) struct Edges {
    clock: RecordClock,
    pending: Mutex<Vec<(u64, bool)>>,
}

impl Edges {
    pub fn new(clock: RecordClock) -> Self {
        Self {
            clock,
            pending: Mutex::default(),
        }
    }

    pub fn set(&self, is_on: bool) {
        // The time is taken under the lock, so that no edge is older than one already taken.
        let mut pending = self.lock();
        pending.push((self.clock.now_ns(), is_on));
    }

    pub fn take(&self) -> Vec<(u64, bool)> {
        std::mem::take(&mut self.lock())
    }

    fn lock(&self) -> MutexGuard<'_, Vec<(u64, bool)>> {
        self.pending.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
