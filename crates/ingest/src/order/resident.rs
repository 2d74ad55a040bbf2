//! Reads how much memory the program's processes hold, now and then.

use std::fs::{self, File};
use std::time::{Duration, Instant};

use pitot_process::files::read_at;
use pitot_process::procfs::directory;

use super::procfs;
use crate::AllocationRing;

/// Readings get rarer as the run goes on, and may take one part in `COST_FACTOR` of a CPU.
const INTERVALS: [Duration; 2] = [Duration::from_millis(50), Duration::from_secs(1)];
const READINGS_IN_A_RUN: u32 = 200;
const COST_FACTOR: u32 = 1000;
const COST_FACTOR_WITH_RING: u32 = 200;

pub(crate) struct ResidentMemory {
    page_size: u64,
    /// The processes share the ring of allocations with pitot, and that is not their memory.
    has_ring: bool,
    started: Instant,
    due: Instant,
    last: u64,
    /// Of a reading. It at most doubles, since one that lost its CPU says nothing of the next.
    cost: Duration,
}

impl ResidentMemory {
    pub fn new(page_size: u64, has_ring: bool) -> Self {
        let now = Instant::now();
        Self {
            page_size,
            has_ring,
            started: now,
            due: now,
            last: 0,
            cost: Duration::from_micros(100),
        }
    }

    /// In bytes, if a reading is due and has changed.
    pub fn read(&mut self, pids: impl Iterator<Item = u32>) -> Option<u64> {
        let now = Some(Instant::now()).filter(|&now| now >= self.due)?;
        let (bytes, cost_factor) = match self.has_ring {
            true => (
                pids.filter_map(|pid| self.without_ring(pid)).sum(),
                COST_FACTOR_WITH_RING,
            ),
            false => (pids.filter_map(|pid| self.whole(pid)).sum(), COST_FACTOR),
        };
        self.cost = now
            .elapsed()
            .min(2 * self.cost.max(Duration::from_micros(50)));
        let interval = (now - self.started) / READINGS_IN_A_RUN;
        let interval = (interval.clamp(INTERVALS[0], INTERVALS[1])).max(self.cost * cost_factor);
        // The first reading finds a program that is still being loaded.
        self.due = now + interval.min(now - self.started);
        (bytes > 0 && std::mem::replace(&mut self.last, bytes) != bytes).then_some(bytes)
    }

    fn whole(&self, pid: u32) -> Option<u64> {
        let line = fs::read_to_string(format!("/proc/{pid}/statm")).ok()?;
        Some(line.split(' ').nth(1)?.parse::<u64>().ok()? * self.page_size)
    }

    fn without_ring(&self, pid: u32) -> Option<u64> {
        let [all, shared] = all_and_shared(pid)?;
        let ring = (shared > 0).then(|| self.in_ring(pid)).flatten();
        let ring = ring.unwrap_or(AllocationRing::BYTES).min(shared);
        // The ring would not have been found if the process had gone, or begun another program.
        let [all_later, _] = all_and_shared(pid)?;
        Some(all.saturating_sub(ring).min(all_later))
    }

    /// `None` if the process may not be looked at.
    fn in_ring(&self, pid: u32) -> Option<u64> {
        let pages = File::open(directory(pid).join("pagemap")).ok()?;
        let (maps, name) = (
            procfs::all_maps(pid),
            format!("/memfd:{}", AllocationRing::NAME),
        );
        let Some(ring) = maps.iter().find(|it| it.path.starts_with(name.as_bytes())) else {
            return Some(0);
        };
        let count = ring.length.min(AllocationRing::BYTES) / self.page_size;
        let mut entries = vec![0; 8 * count as usize];
        read_at(&pages, 8 * (ring.start / self.page_size), &mut entries).then_some(())?;
        let is_present = |entry: &&[u8; 8]| u64::from_ne_bytes(**entry) >> 63 == 1;
        Some(entries.as_chunks().0.iter().filter(is_present).count() as u64 * self.page_size)
    }
}

/// The resident bytes, and those of them that are in shared memory.
fn all_and_shared(pid: u32) -> Option<[u64; 2]> {
    let text = fs::read(format!("/proc/{pid}/status")).ok()?;
    let text = String::from_utf8_lossy(&text);
    let bytes = |name| {
        let value = text.lines().find_map(|line| line.strip_prefix(name))?;
        Some(value.split_whitespace().next()?.parse::<u64>().ok()? << 10)
    };
    Some([bytes("VmRSS:")?, bytes("RssShmem:")?])
}
