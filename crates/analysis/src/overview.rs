//! A profile's totals, and how far they can be trusted.

use pitot_result::{
    Diagnostic, Exit, Loss, Measure, Run, RunStatus, Scale, StackEnd, Unit, Window,
};

use crate::{Ranks, RunData, SteadyState, Weight};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Status {
    Recording,
    Complete,
    Partial,
}

impl Status {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Recording => "recording",
            Self::Complete => "complete",
            Self::Partial => "partial",
        }
    }
}

#[derive(Debug)]
pub struct Overview {
    pub status: Status,
    pub events: Vec<EventOverview>,
    pub stacks: StackCounts,
    pub runs: Vec<RunOverview>,
    /// True if the filter may have dropped samples, so that the counters' totals do not apply.
    pub is_filtered: bool,
    /// True if a part or some of a log is damaged or missing.
    pub is_damaged: bool,
    /// True if perf recorded the samples, so that remedies must be in its terms.
    pub is_imported: bool,
    /// Whether the program has marked any through ITT.
    pub has_tasks: bool,
    pub has_frames: bool,
    /// Present for a parallel job.
    pub ranks: Option<Ranks>,
    /// What `steady` in the filter chose. Absent if it found none, and all was kept.
    pub steady: Option<SteadyState>,
    /// Whatever makes a figure partial, estimated or doubtful, each with its remedy.
    pub warnings: Vec<Diagnostic>,
    /// Those that only tell how the recording was set up, which later reports do not repeat.
    pub recording_warnings: Vec<Diagnostic>,
}

impl Overview {
    pub fn has_waits(&self) -> bool {
        self.events.iter().any(EventOverview::is_from_switches)
    }

    /// For shares. Unlike `stacks`, it allows for the samples that thinning left out.
    pub fn evened_stacks(&self) -> StackCounts {
        let mut counts = StackCounts::default();
        for event in (self.events.iter()).filter(|it| !it.measure.is_from_branch_stacks()) {
            for (end, weight) in StackEnd::ALL.into_iter().zip(event.by_end) {
                counts.add(end, event.evened_samples(weight));
            }
        }
        counts
    }

    /// How many ranks' figures are summed: one, without ranks.
    pub(crate) fn summed_ranks(&self) -> f64 {
        self.ranks.as_ref().map_or(1, |ranks| ranks.present.max(1)) as f64
    }

    pub fn all_warnings(&self) -> Vec<Diagnostic> {
        [&self.recording_warnings[..], &self.warnings].concat()
    }

    /// True for what `stat` keeps.
    pub fn has_only_counts(&self) -> bool {
        !self.events.is_empty() && self.events.iter().all(|event| !event.is_sampled)
    }

    /// The event that shares and order go by unless the user chooses: the first with samples.
    pub fn lead_event(&self) -> usize {
        let first = |needs_whole: bool| {
            (self.events.iter())
                .position(|event| event.weight.samples > 0 && (event.is_whole || !needs_whole))
        };
        first(true).or(first(false)).unwrap_or(0)
    }
}

#[derive(Debug, Clone)]
pub struct EventOverview {
    pub name: String,
    pub unit: Unit,
    pub measure: Measure,
    /// Present if a count stands for a physical quantity.
    pub scale: Option<Scale>,
    /// Of the samples that pass the filter.
    pub weight: Weight,
    /// The part of `weight` whose outer callers are unknown. Any row's total may lack that much.
    pub truncated: Weight,
    /// The parts of `weight` by how their stacks ended.
    pub(crate) by_end: [Weight; StackEnd::ALL.len()],
    /// The counter's own total for whole runs, scaled where multiplexed. Absent if a recorder
    /// did not live to read it.
    pub counted: Option<u64>,
    /// The least share of a run's time for which it had a counter, if that was not all.
    pub share: Option<f64>,
    pub loss: Loss,
    /// False if it was only counted. Its count is then the counter's total, and it is in no row.
    pub is_sampled: bool,
    /// False if a run that holds it did not complete, so that its figures are too low.
    pub is_whole: bool,
    /// The counter's total in each run, where several runs counted it and `counted` is their mean.
    pub repeats: Vec<u64>,
    /// The ids of the runs, where several sampled it. A weight's count is then their mean, and its
    /// samples are those of them all.
    pub sampled_runs: Vec<u32>,
    /// How much unequal periods widen the variance of a count; 1 for a fixed period. It is
    /// less where blocks were allocated that were sure to be reported.
    pub dispersion: f64,
}

impl EventOverview {
    pub(crate) fn new(name: String) -> Self {
        Self {
            name,
            unit: Unit::Events,
            measure: Measure::Other,
            scale: None,
            weight: Weight::default(),
            truncated: Weight::default(),
            by_end: Default::default(),
            counted: Some(0),
            share: None,
            loss: Loss::default(),
            is_sampled: false,
            is_whole: true,
            repeats: Vec::new(),
            sampled_runs: Vec::new(),
            dispersion: 1.0,
        }
    }

    /// The samples that a part of `weight` would have had, if thinning had fallen on all alike.
    pub(crate) fn evened_samples(&self, part: Weight) -> u64 {
        let share = part.count as f64 / self.weight.count.max(1) as f64;
        match self.loss.thinned {
            0 => part.samples,
            _ => ((share * self.weight.samples as f64).round() as u64).max(part.samples.min(1)),
        }
    }

    /// True for the times that `--waits` adds.
    pub fn is_from_switches(&self) -> bool {
        self.is_sampled && self.measure.is_wall_clock_time()
    }

    /// True for the bytes that `--allocations` adds.
    pub fn is_of_allocations(&self) -> bool {
        self.measure == Measure::Bytes
    }

    pub fn is_elapsed_time(&self) -> bool {
        self.measure == Measure::ElapsedTime
    }

    /// How many samples of equal period would be as precise as `samples` of this event's.
    pub fn effective(&self, samples: u64) -> f64 {
        samples as f64 / self.dispersion
    }

    /// The period of the samples that [`Self::effective`] counts.
    pub(crate) fn step(&self) -> Option<f64> {
        Some(self.mean_period()? * self.dispersion)
    }

    /// Absent without samples.
    pub fn mean_period(&self) -> Option<f64> {
        (self.weight.samples > 0).then(|| self.weight.count as f64 / self.weight.samples as f64)
    }
}

#[derive(Debug)]
pub struct RunOverview {
    /// A position in the result's parts.
    pub part: usize,
    pub rank: Option<u32>,
    /// True if every process was measured, and a clock counted idle time too.
    pub is_system_wide: bool,
    pub run: Run,
    /// Above every sample's time, also where the recorder did not see the run end.
    pub duration_us: u64,
    /// For each of the run's own events, whatever the filter.
    pub sampled: Vec<Weight>,
    /// The most threads that were busy at once in the chosen time, if samples tell.
    pub workers: Option<u32>,
    pub losses: Vec<Loss>,
    pub series: pitot_result::AllSeries,
    pub data: RunData,
    pub log_size: u64,
}

impl RunOverview {
    pub fn is_complete(&self) -> bool {
        self.run.status == RunStatus::Complete
    }

    /// How the program ended, if it did and not with status 0.
    pub fn failed_exit(&self) -> Option<&Exit> {
        let exit = self.run.outcome.as_ref()?.exit.as_ref();
        exit.filter(|&exit| *exit != Exit::Code(0))
    }

    /// When the events were on: none if they never were.
    pub fn windows(&self) -> Vec<Window> {
        let is_empty = |window: &Window| {
            window
                .end_us
                .is_some_and(|end_us| end_us <= window.start_us)
        };
        let whole = (self.run.windows.is_empty() && self.run.attempt > 0).then(|| Window {
            start_us: 0,
            end_us: self.run.outcome.as_ref().map(|_| self.duration_us),
        });
        self.run
            .windows
            .iter()
            .copied()
            .filter(|window| !is_empty(window))
            .chain(whole)
            .collect()
    }

    /// For how long the events were on.
    pub fn measured_us(&self) -> u64 {
        let length = |window: &Window| {
            window
                .end_us
                .unwrap_or(self.duration_us)
                .saturating_sub(window.start_us)
        };
        self.run
            .windows
            .iter()
            .map(length)
            .reduce(u64::saturating_add)
            .unwrap_or(self.duration_us)
    }
}

/// Samples by how their stack ended.
#[derive(Debug, Default)]
pub struct StackCounts([u64; StackEnd::ALL.len()]);

impl StackCounts {
    pub(crate) fn add(&mut self, end: StackEnd, samples: u64) {
        self.0[end as usize] += samples;
    }

    pub fn of(&self, end: StackEnd) -> u64 {
        self.0[end as usize]
    }

    /// The ends that occur.
    pub fn ends(&self) -> impl Iterator<Item = (StackEnd, u64)> {
        StackEnd::ALL
            .into_iter()
            .zip(self.0)
            .filter(|&(_, samples)| samples > 0)
    }

    pub fn has_callers(&self) -> bool {
        self.total() > self.of(StackEnd::NotRequested)
    }

    pub fn complete(&self) -> u64 {
        self.of(StackEnd::Root)
    }

    pub fn inferred(&self) -> u64 {
        let inferred = self.ends().filter(|(end, _)| end.is_inferred());
        inferred.map(|(_, samples)| samples).sum()
    }

    pub fn truncated(&self) -> u64 {
        self.total() - self.complete() - self.inferred()
    }

    pub fn total(&self) -> u64 {
        self.0.iter().sum()
    }
}
