//! Adds up what the runs say of each event as a whole.

use pitot_result::{Rate, RunStatus};

use super::run_reader::{Job, SummedRun};
use crate::{EventOverview, Weight};

/// One event's figures that become known only when every run is in.
#[derive(Default, Clone)]
pub(super) struct EventTotals {
    /// The counter's totals in the part that is being read: one for each run, by the run's id.
    in_part: Vec<(u32, Option<u64>)>,
    parts: usize,
    sampled: Weight,
    random_periods: f64,
    squared_periods: f64,
}

impl EventTotals {
    /// `index` is the event's position in the run.
    pub fn add(
        &mut self,
        overview: &mut EventOverview,
        job: &Job,
        summed: &SummedRun,
        index: usize,
    ) {
        let (run, loss) = (&summed.contents.run, summed.contents.losses[index]);
        let (event, totals) = (&run.events[index], run.totals(index));
        (overview.unit, overview.measure) = (event.unit, event.measures);
        if overview.scale.is_none() {
            overview.scale = job
                .part
                .manifest
                .scales
                .iter()
                .find(|scale| scale.event == event.name)
                .cloned();
        }
        overview.is_sampled |= event.rate != Rate::Counted;
        if event.rate != Rate::Counted && job.repeat.count > 1 {
            overview.sampled_runs.push(job.run.id);
        }
        overview.is_whole &= run.status == RunStatus::Complete;
        overview.share = overview
            .share
            .into_iter()
            .chain(totals.share)
            .reduce(f64::min);
        overview.loss.lost = overview.loss.lost.saturating_add(loss.lost);
        overview.loss.thinned = overview.loss.thinned.saturating_add(loss.thinned);
        overview.loss.throttled = overview.loss.throttled.saturating_add(loss.throttled);
        self.sampled += summed.sampled[index];
        self.random_periods += summed.random_periods[index][0];
        self.squared_periods += summed.random_periods[index][1];

        let counted = totals.counted.map(|counted| match totals.share {
            Some(share) if share > 0.0 => (counted as f64 / share).round() as u64,
            _ => counted,
        });
        match self.in_part.last_mut() {
            Some((id, sum)) if *id == job.run.id => *sum = add(*sum, counted),
            _ => self.in_part.push((job.run.id, counted)),
        }
    }

    /// Gives the counter's total in the part, if it has the event.
    pub fn end_part(&mut self, overview: &mut EventOverview) -> Option<Option<u64>> {
        if self.in_part.is_empty() {
            return None;
        }
        let repeats: Option<Vec<u64>> =
            self.in_part.drain(..).map(|(_, counted)| counted).collect();
        let mean = repeats.as_ref().map(|repeats| {
            let (sum, runs) = (
                repeats.iter().map(|&run| u128::from(run)).sum::<u128>(),
                repeats.len() as u128,
            );
            ((sum + runs / 2) / runs) as u64
        });
        overview.counted = match overview.is_elapsed_time() {
            // Ranks run side by side.
            true => overview.counted.zip(mean).map(|(most, own)| most.max(own)),
            false => add(overview.counted, mean),
        };
        self.parts += 1;
        overview.repeats = repeats
            .filter(|repeats| repeats.len() > 1 && self.parts == 1)
            .unwrap_or_default();
        Some(mean)
    }

    pub fn finish(&self, overview: &mut EventOverview) {
        if self.parts == 0 {
            (overview.counted, overview.is_whole) = (None, false);
        }
        if !overview.is_sampled {
            overview.weight.count = overview.counted.unwrap_or(0);
        }
        if self.sampled.count > 0 {
            let Weight { count, samples } = self.sampled;
            let step = (self.squared_periods / self.random_periods.max(1.0)).max(1.0);
            let least = if overview.is_of_allocations() {
                0.0
            } else {
                1.0
            };
            overview.dispersion = (step * samples as f64 / count as f64).max(least);
        }
    }
}

fn add(a: Option<u64>, b: Option<u64>) -> Option<u64> {
    Some(a?.saturating_add(b?))
}
