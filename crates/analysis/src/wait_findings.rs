//! What a profile says of the time that was spent off the CPU.

use pitot_result::Measure;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::findings::{Finding, NextStep, short};
use crate::text::percent;
use crate::{Profile, names};

/// Less is the usual start and end of a program.
const MIN_SECONDS: f64 = 0.1;
/// Of a CPU, for each rank.
const MOSTLY_IDLE: f64 = 0.5;
const NOTABLE_SHARE: f64 = 0.2;

impl Profile {
    /// For a result that has no waits, though it needs them.
    pub(crate) fn unexplained_time(&self) -> Option<Finding> {
        let account = self.overview.time_account()?;
        let ranks = (self.overview.ranks.as_ref()).map_or(1, |ranks| ranks.present);
        let busy = account.cpus_used() / ranks.max(1) as f64;
        let is_unexplained = account.off_cpu.is_none() && !self.overview.is_filtered;
        (is_unexplained && busy < MOSTLY_IDLE && account.elapsed >= MIN_SECONDS).then(|| Finding {
            text: format!(
                "The program was off the CPU for {} of the time or more. `pitot record --waits` shows what it waited for.",
                percent(1.0 - busy)
            ),
            next: None,
        })
    }

    /// `event` is of elapsed time. Gives the share that went to waits, and the longest of them.
    pub(crate) fn longest_wait(&self, event: usize) -> (f64, Option<Finding>) {
        let is_of = |event: u32, measure| self.overview.events[event as usize].measure == measure;
        let blocked = (self.cells.iter()).filter(|cell| is_of(cell.event, Measure::WaitTime));
        let blocked = FxHashSet::from_iter(blocked.map(|cell| cell.node));
        let whole = self.overview.events[event].weight.count.max(1) as f64;
        let (mut all, mut by_function) = (0.0, FxHashMap::<&str, f64>::default());
        for cell in &self.cells {
            if cell.event as usize == event && blocked.contains(&cell.node) {
                let share = cell.weight.count as f64 / whole;
                all += share;
                if let Some(name) = names::programs_function(&self.tree, cell.node) {
                    *by_function.entry(name).or_default() += share;
                }
            }
        }
        let longest =
            (by_function.into_iter()).max_by(|a, b| a.1.total_cmp(&b.1).then(b.0.cmp(a.0)));
        let mut text = format!("No thread ran for {} of the time.", percent(all));
        text.extend(longest.map(|(name, share)| {
            format!(" {} waits for {} of it.", short(name), percent(share / all))
        }));
        let next = Some(NextStep::ByWait);
        (
            all,
            (all >= NOTABLE_SHARE).then_some(Finding { text, next }),
        )
    }

    pub(crate) fn long_queues(&self) -> Option<Finding> {
        let account = self.overview.time_account()?;
        let queued = account.off_cpu?.queued;
        let share = queued / (queued + account.cpu());
        (share >= NOTABLE_SHARE && queued >= MIN_SECONDS).then(|| Finding {
            text: format!(
                "Threads that could run had no CPU for {} of that time: there are more of them than free CPUs.",
                percent(share)
            ),
            next: None,
        })
    }
}
