//! Holds records until their turn. They are large, so only their times and places are sorted.

pub(super) struct Queue<T> {
    slots: Vec<Option<T>>,
    free: Vec<usize>,
    order: Vec<(u64, usize)>,
}

impl<T> Default for Queue<T> {
    fn default() -> Self {
        Self {
            slots: Vec::new(),
            free: Vec::new(),
            order: Vec::new(),
        }
    }
}

impl<T> Queue<T> {
    pub fn push(&mut self, time: u64, item: T) {
        let slot = self.free.pop().unwrap_or_else(|| {
            self.slots.push(None);
            self.slots.len() - 1
        });
        self.slots[slot] = Some(item);
        self.order.push((time, slot));
    }

    /// Those up to `horizon`, by time. Those of one time stay in the order in which they came.
    pub fn drain(&mut self, horizon: u64) -> impl Iterator<Item = (u64, T)> {
        self.order.sort_by_key(|&(time, _)| time);
        let due = self.order.partition_point(|&(time, _)| time <= horizon);
        self.order.drain(..due).filter_map(|(time, slot)| {
            self.free.push(slot);
            Some((time, self.slots[slot].take()?))
        })
    }
}
