//! The samples of the last few seconds, summed by event, thread and stack.

use std::collections::VecDeque;
use std::io;
use std::time::{Duration, Instant};

use pitot_analysis::Weight;
use pitot_result::LogTail;
use rustc_hash::FxHashMap;

/// Readings that are closer together share a slice, so that a long window costs no more.
const MAX_SLICES: u32 = 32;

/// With the ids of the log.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Place {
    pub event: u32,
    pub thread: u32,
    pub stack: u32,
}

pub struct Window {
    length: Duration,
    /// Each with the time of the reading before its first, the oldest first.
    slices: VecDeque<(Instant, FxHashMap<Place, Weight>)>,
    read_at: Instant,
    is_new: bool,
}

impl Window {
    pub fn new(length: Duration) -> Self {
        Self {
            length,
            slices: VecDeque::new(),
            read_at: Instant::now(),
            is_new: true,
        }
    }

    pub fn read(&mut self, log: &mut LogTail) -> io::Result<()> {
        self.advance(Instant::now());
        let Some((_, slice)) = self.slices.back_mut() else {
            return Ok(());
        };
        log.read(&mut |samples| {
            self.is_new = false;
            for sample in samples {
                let (event, thread, stack) = (sample.event, sample.thread, sample.stack);
                let (count, samples) = (sample.period, 1);
                *slice
                    .entry(Place {
                        event,
                        thread,
                        stack,
                    })
                    .or_default() += Weight { count, samples };
            }
        })
    }

    /// Keeps the slices that lie mostly within the window, and always the latest.
    fn advance(&mut self, now: Instant) {
        let earlier = std::mem::replace(&mut self.read_at, now);
        if (self.slices.back())
            .is_none_or(|(start, _)| earlier - *start >= self.length / MAX_SLICES)
        {
            self.slices.push_back((earlier, FxHashMap::default()));
        }
        while let (Some((start, _)), Some((end, _))) = (self.slices.front(), self.slices.get(1))
            && (now - *start) + (now - *end) > 2 * self.length
        {
            self.slices.pop_front();
        }
    }

    /// True until it has had a sample.
    pub fn is_new(&self) -> bool {
        self.is_new
    }

    pub fn clear(&mut self) {
        self.slices.clear();
    }

    pub fn span(&self) -> Duration {
        (self.slices.front()).map_or(Duration::ZERO, |(start, _)| self.read_at - *start)
    }

    pub fn sums(&self) -> FxHashMap<Place, Weight> {
        let mut sums = FxHashMap::<Place, Weight>::default();
        for (&place, &weight) in self.slices.iter().flat_map(|(_, slice)| slice) {
            *sums.entry(place).or_default() += weight;
        }
        sums
    }

    pub fn threads(&self) -> impl Iterator<Item = u32> {
        self.sums().into_keys().map(|place| place.thread)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_keeps_its_length_and_few_slices_however_often_it_is_read() {
        for (length_ms, step_ms, span_ms) in [
            (10_000, 1000, 10_000),
            (500, 1000, 1000),
            (64_000, 10, 64_000),
        ] {
            let mut window = Window::new(Duration::from_millis(length_ms));
            let start = window.read_at;
            (1..=20_000)
                .for_each(|step| window.advance(start + Duration::from_millis(step * step_ms)));
            assert_eq!(window.span(), Duration::from_millis(span_ms));
            assert!(window.slices.len() <= MAX_SLICES as usize + 1);
        }
    }
}
