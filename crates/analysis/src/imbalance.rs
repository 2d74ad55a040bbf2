//! How unevenly each row's work fell on the ranks of a job.

use rustc_hash::FxHashMap;

use crate::call_tree::{Set, intern};
use crate::inclusive::InclusiveTotals;
use crate::outliers::{MIN_OUTLIER_SHARE, max_deviations, sampling_deviations};
use crate::{CallTree, Cell, EventOverview, Key, Place, Row, Site, Source};

/// One event's counts in one row, over the ranks that are compared.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Spread {
    pub min: u64,
    pub mean: f64,
    pub max: u64,
    pub min_rank: u32,
    pub max_rank: u32,
    /// False if sampling alone could have put the highest rank that far above the mean.
    pub is_significant: bool,
    /// True if the lowest rank stands apart from the rest.
    pub is_min_outlier: bool,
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

/// Each count comes with its rank's position among those that are compared.
#[derive(Default, Clone, Copy)]
struct Extremes {
    /// The ranks before this position have been taken in.
    end: u32,
    min: (u64, u32),
    max: (u64, u32),
    sum: f64,
    squares: f64,
}

impl Extremes {
    /// The ranks that were skipped have none.
    fn add(&mut self, position: u32, count: u64) {
        self.skip_to(position);
        if position == 0 || count < self.min.0 {
            self.min = (count, position);
        }
        if count > self.max.0 {
            self.max = (count, position);
        }
        self.end = position + 1;
        self.sum += count as f64;
        self.squares += (count as f64).powi(2);
    }

    fn skip_to(&mut self, position: u32) {
        if self.end < position && self.min.0 > 0 {
            self.min = (0, self.end);
        }
    }

    /// Against the ranks between the two extremes, so that a high one makes no other look low.
    fn is_min_outlier(&self, ranks: usize, step: f64) -> bool {
        if ranks < 3 {
            return false;
        }
        let (min, max, rest) = (self.min.0 as f64, self.max.0 as f64, (ranks - 2) as f64);
        let mean = (self.sum - min - max) / rest;
        let variance = (self.squares - min * min - max * max) / rest - mean * mean;
        let limit = max_deviations(ranks);
        mean - min > (limit * variance.max(0.0).sqrt()).max(MIN_OUTLIER_SHARE * mean)
            && sampling_deviations(mean, min, step) > limit
    }
}

/// Gathered rank by rank, so that no rank's own rows need be kept.
#[derive(Default)]
pub struct Imbalances {
    keys: Vec<Key>,
    ranks: Vec<u32>,
    /// Each key's place, with the number that the keys before it gave. Its own is its position
    /// plus 1.
    places: Set<(u32, Place<'static>)>,
    place_of_site: Vec<u32>,
    /// Own and total, by context, place and event.
    extremes: FxHashMap<(u32, u32, u32), [Extremes; 2]>,
}

fn places(keys: &[Key], tree: &CallTree, site: Site) -> impl Iterator<Item = Place<'static>> {
    keys.iter().filter_map(move |key| match key.source {
        Source::Frame { place, .. } => {
            let (within, value) = place(tree, site);
            Some((within, value.into_owned()))
        }
        _ => None,
    })
}

impl Imbalances {
    /// Absent if each row of these keys would belong to one rank.
    pub(crate) fn by(keys: &[Key]) -> Option<Self> {
        (!keys.is_empty() && !keys.iter().any(|key| key.is_of_threads())).then(|| Self {
            keys: keys.into(),
            ..Self::default()
        })
    }

    pub(crate) fn add_rank(
        &mut self,
        rank: u32,
        tree: &CallTree,
        cells: &mut [Cell],
        inclusive: &mut InclusiveTotals,
    ) {
        let position = self.ranks.len() as u32;
        self.ranks.push(rank);
        for site in self.place_of_site.len()..tree.sites.len() {
            let number = places(&self.keys, tree, tree.site(site as u32))
                .fold(0, |outer, own| intern(&mut self.places, (outer, own)) + 1);
            self.place_of_site.push(number);
        }
        // In the order of the nodes, the walks up the tree stay near each other in memory.
        cells.sort_unstable_by_key(|cell| (cell.context, cell.event, cell.node));
        let (mut counts, mut touched) = (vec![[0u64; 2]; self.places.len() + 1], Vec::new());
        let place_of = |site: u32| self.place_of_site[site as usize];
        for cells in cells.chunk_by(|a, b| (a.context, a.event) == (b.context, b.event)) {
            let mut add = |site: u32, which: usize, count: u64| {
                let both = &mut counts[place_of(site) as usize];
                if *both == [0; 2] && count > 0 {
                    touched.push(place_of(site));
                }
                both[which] = both[which].saturating_add(count);
            };
            (cells.iter()).for_each(|cell| add(tree.node(cell.node).site, 0, cell.weight.count));
            inclusive.totals(tree, cells, place_of, |site, total| {
                add(site, 1, total.count)
            });
            for place in touched.drain(..) {
                let key = (cells[0].context, place, cells[0].event);
                (self.extremes.entry(key).or_default().iter_mut())
                    .zip(std::mem::take(&mut counts[place as usize]))
                    .for_each(|(extremes, count)| extremes.add(position, count));
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        self.extremes.is_empty()
    }

    pub(crate) fn of(
        &self,
        tree: &CallTree,
        row: &Row,
        (event, overview): (usize, &EventOverview),
    ) -> Option<Imbalance> {
        let place = (row.site.iter())
            .flat_map(|&site| places(&self.keys, tree, site))
            .try_fold(0, |outer, own| {
                Some(self.places.get_index_of(&(outer, own))? as u32 + 1)
            })?;
        let both = self.extremes.get(&(row.context, place, event as u32))?;
        let (ranks, step) = (self.ranks.len(), overview.step()?);
        let [own, total] = both.map(|mut extremes| {
            extremes.skip_to(ranks as u32);
            let (min, max, mean) = (extremes.min, extremes.max, extremes.sum / ranks as f64);
            Spread {
                min: min.0,
                mean,
                max: max.0,
                min_rank: self.ranks[min.1 as usize],
                max_rank: self.ranks[max.1 as usize],
                is_significant: sampling_deviations(max.0 as f64, mean, step)
                    > max_deviations(ranks),
                is_min_outlier: extremes.is_min_outlier(ranks, step),
            }
        });
        Some(Imbalance { own, total })
    }
}
