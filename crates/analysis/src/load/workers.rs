//! Counts a run's workers: the most threads that were busy at once, as far as samples tell.

use std::ops::Range;

use pitot_result::{Measure, Rate, Run, Sample, Tables};

use crate::split_core_type;

/// A thread that has no sample for this long, and for so many periods, has stopped working.
/// A shorter gap may be a barrier or another program's turn.
const MAX_GAP_US: u64 = 150_000;
const MAX_GAP_PERIODS: u64 = 10;
/// A worker has so many samples in a row, at this share of the busiest thread's rate. Less is
/// such as MPI's progress thread.
const MIN_SAMPLES: u64 = 4;
const MIN_RATE_SHARE: f64 = 0.05;
/// Of the time with any worker, for which a number of them must be busy at once.
const MIN_TIME_SHARE: f64 = 0.02;

/// The positions of the sampled events that follow CPU time: a clock, or each core type's cycles.
pub(crate) fn time_events(run: &Run) -> Vec<usize> {
    let sampled = || (run.events.iter().enumerate()).filter(|(_, own)| own.rate != Rate::Counted);
    let first = |measure| sampled().find(|(_, own)| own.measures == measure);
    let Some((_, first)) = first(Measure::CpuTime).or(first(Measure::Cycles)) else {
        return Vec::new();
    };
    let alike =
        sampled().filter(|(_, own)| split_core_type(&own.name).0 == split_core_type(&first.name).0);
    alike.map(|(position, _)| position).collect()
}

#[derive(Clone)]
struct Stretch {
    start_us: u64,
    end_us: u64,
    samples: u64,
}

impl Stretch {
    fn rate(&self) -> f64 {
        self.samples as f64 / ((self.end_us - self.start_us) as f64 + 1.0)
    }
}

pub(super) struct BusyThreads {
    events: Vec<usize>,
    /// By thread.
    stretches: Vec<Vec<Stretch>>,
}

impl BusyThreads {
    pub fn new(run: &Run) -> Self {
        Self {
            events: time_events(run),
            stretches: Vec::new(),
        }
    }

    /// The samples are of one event and one thread. Only those within `kept_us` count.
    pub fn add(&mut self, samples: &[Sample], kept_us: &Range<u64>) {
        let (event, thread) = (samples[0].event as usize, samples[0].thread as usize);
        if !self.events.contains(&event) {
            return;
        }
        if thread >= self.stretches.len() {
            self.stretches.resize(thread + 1, Vec::new());
        }
        let stretches = &mut self.stretches[thread];
        let mut latest = stretches.pop();
        for &Sample {
            time_us, period, ..
        } in samples.iter().filter(|it| kept_us.contains(&it.time_us))
        {
            let gap_us = |last: &Stretch| time_us.saturating_sub(last.end_us);
            // A cycle is near enough to a nanosecond.
            let is_short =
                |gap_us| gap_us <= MAX_GAP_US || gap_us <= period / 1000 * MAX_GAP_PERIODS;
            match &mut latest {
                Some(last) if is_short(gap_us(last)) => {
                    (last.end_us, last.samples) = (last.end_us.max(time_us), last.samples + 1);
                }
                _ => stretches.extend(latest.replace(Stretch {
                    start_us: time_us,
                    end_us: time_us,
                    samples: 1,
                })),
            }
        }
        stretches.extend(latest);
    }

    /// A runtime's own threads, such as its compilers, are no workers.
    pub fn count(&self, tables: &Tables) -> Option<u32> {
        let threads = self.stretches.iter().zip(&tables.threads);
        let stretches = (threads.filter(|(_, thread)| thread.role.is_none()))
            .flat_map(|(stretches, _)| stretches)
            .filter(|own| own.samples >= MIN_SAMPLES);
        let min_rate = MIN_RATE_SHARE * stretches.clone().max_by_key(|own| own.samples)?.rate();
        let busy = stretches.filter(|own| own.rate() >= min_rate && own.start_us < own.end_us);
        let mut edges = Vec::from_iter(busy.flat_map(|own| [(own.start_us, 1), (own.end_us, -1)]));
        edges.sort_unstable();
        // For how long just so many were busy.
        let (mut lengths, mut count) = (vec![0.0; edges.len() / 2 + 1], 0usize);
        for pair in edges.windows(2) {
            count = count.saturating_add_signed(pair[0].1);
            lengths[count] += (pair[1].0 - pair[0].0) as f64;
        }
        let mut left = MIN_TIME_SHARE * lengths[1..].iter().sum::<f64>();
        (1..lengths.len() as u32).rfind(|&count| {
            left -= lengths[count as usize];
            left <= 0.0
        })
    }
}
