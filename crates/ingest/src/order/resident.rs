//! Reads how much memory the program's processes hold, now and then.

use std::fs;
use std::time::{Duration, Instant};

/// Readings get rarer as the run goes on, and may take one part in `COST_FACTOR` of a CPU.
const INTERVALS: [Duration; 2] = [Duration::from_millis(50), Duration::from_secs(1)];
const READINGS_IN_A_RUN: u32 = 200;
const COST_FACTOR: u32 = 1000;

pub(crate) struct ResidentMemory {
    page_size: u64,
    started: Instant,
    due: Instant,
    last: u64,
}

impl ResidentMemory {
    pub fn new(page_size: u64) -> Self {
        let now = Instant::now();
        Self {
            page_size,
            started: now,
            due: now,
            last: 0,
        }
    }

    /// In bytes, if a reading is due and has changed.
    pub fn read(&mut self, pids: impl Iterator<Item = u32>) -> Option<u64> {
        let now = Some(Instant::now()).filter(|&now| now >= self.due)?;
        let pages = |pid| {
            let line = fs::read_to_string(format!("/proc/{pid}/statm")).ok()?;
            line.split(' ').nth(1)?.parse::<u64>().ok()
        };
        let bytes = pids.filter_map(pages).sum::<u64>() * self.page_size;
        let interval = (now - self.started) / READINGS_IN_A_RUN;
        self.due =
            now + (interval.clamp(INTERVALS[0], INTERVALS[1])).max(now.elapsed() * COST_FACTOR);
        (bytes > 0 && std::mem::replace(&mut self.last, bytes) != bytes).then_some(bytes)
    }
}
