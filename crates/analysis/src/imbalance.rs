//! How unevenly each function's work fell on the ranks of a job.

use rustc_hash::FxHashMap;

use crate::inclusive::InclusiveTotals;
use crate::{CallTree, Cell, EventOverview, Figures};

/// One event's counts in one function, over the ranks that are present.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Spread {
    pub min: u64,
    pub mean: f64,
    pub max: u64,
    pub max_rank: u32,
    /// False if sampling alone could have put the highest rank that far above the mean.
    pub is_significant: bool,
}

impl Spread {
    /// 1 when every rank did the same.
    pub fn ratio(&self) -> Option<f64> {
        (self.mean > 0.0).then(|| self.max as f64 / self.mean)
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Imbalance {
    pub own: Spread,
    pub total: Spread,
}

#[derive(Default, Clone, Copy)]
struct Extremes {
    /// Of the ranks that have any.
    ranks: u64,
    min: u64,
    max: u64,
    max_rank: u32,
}

impl Extremes {
    fn add(&mut self, rank: u32, count: u64) {
        if count == 0 {
            return;
        }
        self.min = if self.ranks == 0 {
            count
        } else {
            self.min.min(count)
        };
        self.ranks += 1;
        if count > self.max {
            (self.max, self.max_rank) = (count, rank);
        }
    }
}

/// Gathered rank by rank, so that no rank's own figures need be kept.
#[derive(Default)]
pub struct Imbalances {
    ranks: u64,
    /// Own and total, by function and event.
    extremes: FxHashMap<(u32, u32), [Extremes; 2]>,
}

impl Imbalances {
    pub(crate) fn add_rank(
        &mut self,
        rank: u32,
        tree: &CallTree,
        cells: &mut [Cell],
        inclusive: &mut InclusiveTotals,
    ) {
        self.ranks += 1;
        // In the order of the nodes, the walks up the tree stay near each other in memory.
        cells.sort_unstable_by_key(|cell| (cell.event, cell.node));
        let mut counts = vec![[0u64; 2]; tree.functions().len()];
        for cells in cells.chunk_by(|a, b| a.event == b.event) {
            let mut add = |function: u32, which: usize, count: u64| {
                let sum = &mut counts[function as usize][which];
                *sum = sum.saturating_add(count);
            };
            let function_of = |site: u32| tree.function_of(site);
            cells
                .iter()
                .for_each(|cell| add(tree.function_at(cell.node), 0, cell.weight.count));
            inclusive.totals(tree, cells, function_of, |site, total| {
                add(function_of(site), 1, total.count)
            });
            for (function, counts) in (0..)
                .zip(&mut counts)
                .filter(|(_, counts)| **counts != [0; 2])
            {
                let extremes = self.extremes.entry((function, cells[0].event)).or_default();
                extremes
                    .iter_mut()
                    .zip(std::mem::take(counts))
                    .for_each(|(extremes, count)| extremes.add(rank, count));
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        self.extremes.is_empty()
    }

    /// `key` is a function and an event, and `figures` are their sums over all ranks.
    pub(crate) fn of(
        &self,
        key: (u32, u32),
        overview: &EventOverview,
        figures: Figures,
    ) -> Option<Imbalance> {
        let ([own, total], ranks) = (*self.extremes.get(&key)?, self.ranks);
        let step = overview.mean_period()? * overview.dispersion;
        // The highest of n draws lies about sqrt(2 ln n) deviations up, and two more is rare.
        let deviations = (2.0 * (ranks as f64).ln()).sqrt() + 2.0;
        let spread = |extremes: Extremes, sum: u64| {
            let mean = sum as f64 / ranks as f64;
            // The square root of a Poisson count has a deviation of a half, whatever its size.
            let excess = 2.0 * ((extremes.max as f64 / step).sqrt() - (mean / step + 0.5).sqrt());
            Spread {
                min: if extremes.ranks < ranks {
                    0
                } else {
                    extremes.min
                },
                mean,
                max: extremes.max,
                max_rank: extremes.max_rank,
                is_significant: excess > deviations,
            }
        };
        Some(Imbalance {
            own: spread(own, figures.own.count),
            total: spread(total, figures.total.count),
        })
    }
}
