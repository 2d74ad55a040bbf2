//! Metrics for the whole run and for each row, from the events that a profile has.

use pitot_metrics::{Estimate, Evaluator, Input, mean_of, with_standard_metrics};
use pitot_result::{Diagnostic, Metric, Run, StoredResult, diagnostic};

use crate::{EventOverview, Filter, Overview, Weight, text};

/// A metric whose events are all in the profile.
pub struct BoundMetric {
    pub definition: Metric,
    /// False if an input was only counted, so that no row has a part of it.
    pub has_rows: bool,
    /// True for one of the analysis that made the result, and false for a standard one.
    pub is_stored: bool,
    pub evaluator: Evaluator,
    /// How long the inputs were on: the wall time, and the program's CPU time.
    pub seconds: f64,
    cpu_seconds: f64,
    repeat_seconds: Vec<f64>,
}

impl BoundMetric {
    /// The result's own metrics and the standard ones, less those that would mislead.
    pub(crate) fn all(
        result: &StoredResult,
        overview: &Overview,
        filter: &Filter,
    ) -> (Vec<Self>, Vec<Diagnostic>) {
        let names: Vec<&str> = overview
            .events
            .iter()
            .map(|event| event.name.as_str())
            .collect();
        let has_several_runs = result.parts.iter().any(|part| part.manifest.runs.len() > 1);
        let (mut bound, mut notes, mut of_failed_runs, mut unfilterable) =
            (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        let stored = &result.parts[0].manifest.metrics;
        for definition in with_standard_metrics(stored, &names) {
            let evaluator = match Evaluator::new(&definition.formula, &names) {
                Ok(evaluator) => evaluator,
                // The filter may have left out one of its events.
                Err(_) if !filter.events.is_empty() => continue,
                Err(error) => {
                    notes.push(diagnostic!(
                        MetricsLeftOut,
                        "the metric {metric} is left out: {error}",
                        metric = definition.name,
                        error
                    ));
                    continue;
                }
            };
            let inputs = || {
                evaluator
                    .inputs()
                    .iter()
                    .map(|&input| &overview.events[input])
            };
            let has_rows = inputs().all(|event| event.is_sampled);
            if inputs()
                .any(|event| (has_several_runs && !event.is_whole) || event.share == Some(0.0))
            {
                of_failed_runs.push(definition.name);
            } else if overview.is_filtered && (!has_rows || evaluator.uses_duration()) {
                unfilterable.push(definition.name);
            } else {
                let input = inputs().next().map(|event| event.name.as_str());
                bound.push(Self {
                    is_stored: stored.contains(&definition),
                    ..Self::timed(definition, evaluator, has_rows, overview, input)
                });
            }
        }
        for (names, why) in [
            (of_failed_runs, "an event is incomplete"),
            (unfilterable, "the filters cannot apply to a total"),
        ] {
            if !names.is_empty() {
                notes.push(diagnostic!(
                    MetricsLeftOut,
                    "metrics are left out where {why}: {metrics}",
                    why,
                    metrics = text::some_of(names, 8)
                ));
            }
        }
        (bound, notes)
    }

    fn timed(
        definition: Metric,
        evaluator: Evaluator,
        has_rows: bool,
        overview: &Overview,
        input: Option<&str>,
    ) -> Self {
        let holds_input = |run: &Run| {
            input.is_none_or(|input| run.events.iter().any(|event| event.name == input))
        };
        let mut runs: Vec<_> = overview
            .runs
            .iter()
            .filter(|run| holds_input(&run.run))
            .collect();
        if runs.iter().any(|run| run.is_complete()) {
            runs.retain(|run| run.is_complete());
        }
        let repeat_seconds: Vec<f64> = runs
            .iter()
            .map(|run| run.measured_us() as f64 / 1e6)
            .collect();
        let seconds = repeat_seconds.iter().sum::<f64>() / runs.len().max(1) as f64;
        let cpu_ns = runs
            .first()
            .and_then(|run| run.run.outcome.as_ref()?.task_ns);
        Self {
            definition,
            has_rows,
            is_stored: false,
            evaluator,
            seconds,
            cpu_seconds: cpu_ns.map_or(seconds, |ns| ns as f64 / 1e9),
            repeat_seconds,
        }
    }

    /// Positions in the overview's events.
    pub fn inputs(&self) -> &[usize] {
        self.evaluator.inputs()
    }

    /// From the counters' totals where they apply, and else from the samples. Absent where it is
    /// undefined, as after a division by zero.
    pub fn of_whole(&self, overview: &Overview) -> Option<Estimate> {
        let (events, runs) = (&overview.events, self.repeat_seconds.len());
        if runs > 1
            && !overview.is_filtered
            && self
                .inputs()
                .iter()
                .all(|&input| events[input].repeats.len() == runs)
        {
            let counts = |run: usize| {
                events
                    .iter()
                    .map(|event| event.repeats.get(run).map_or(0.0, |&count| count as f64))
                    .collect()
            };
            let runs: Vec<(Vec<f64>, f64)> = (0..runs)
                .map(|run| (counts(run), self.repeat_seconds[run]))
                .collect();
            return self.evaluator.estimate_repeated(&runs);
        }
        if self
            .inputs()
            .iter()
            .any(|&input| !events[input].is_sampled && events[input].counted.is_none())
        {
            return None;
        }
        let input = |event: usize| match (
            events[event].counted.filter(|_| !overview.is_filtered),
            events[event].share,
        ) {
            (Some(counted), None) => Input::exact(counted as f64),
            (Some(counted), Some(share)) => {
                let input = Input::multiplexed(counted as f64, share, self.cpu_seconds);
                (self.group_of(event, overview)).map_or(input, |group| input.in_group(group))
            }
            (None, _) => sampled(&events[event], events[event].weight),
        };
        self.evaluator.estimate(input, self.seconds)
    }

    /// The first of the inputs that had the same turns as `event`, unless it had them alone.
    fn group_of(&self, event: usize, overview: &Overview) -> Option<usize> {
        let events = &overview.events;
        let (run, members) = overview.runs.iter().find_map(|run| {
            let position =
                (run.run.events.iter()).position(|own| own.name == events[event].name)?;
            let mut groups = run.run.setup.groups.iter();
            Some((&run.run, groups.find(|group| group.contains(&position))?))
        })?;
        let is_member = |name: &str| {
            (members.iter().filter_map(|&member| run.events.get(member)))
                .any(|own| own.name == name)
        };
        // On a hybrid CPU, a group's members may be on different core types.
        let has_same_share = |other: usize| {
            let shares = events[other].share.zip(events[event].share);
            shares.is_some_and(|(a, b)| (a - b).abs() <= 0.01 * b)
        };
        let mut together = (self.inputs().iter().copied())
            .filter(|&other| is_member(&events[other].name) && has_same_share(other));
        together.next().filter(|_| together.next().is_some())
    }

    /// `weight` gives a row's own or total weight in each event. Absent for a row with no samples
    /// of any input.
    pub fn of_row(
        &self,
        overview: &Overview,
        weight: impl Fn(usize) -> Weight,
    ) -> Option<Estimate> {
        if !self.has_rows
            || self
                .inputs()
                .iter()
                .all(|&input| weight(input).samples == 0)
        {
            return None;
        }
        self.evaluator.estimate(
            |event| sampled(&overview.events[event], weight(event)),
            self.seconds,
        )
    }
}

fn sampled(event: &EventOverview, weight: Weight) -> Input {
    if event.counted == Some(0) && weight.samples == 0 {
        return Input::exact(0.0);
    }
    let samples = event.effective(weight.samples).ceil() as u64;
    // An event too rare to be sampled at all can add no more to a row than its counter saw.
    let period = event
        .mean_period()
        .or(event.counted.map(|count| count as f64));
    Input::sampled(weight.count as f64, samples, period.unwrap_or(f64::NAN))
}

impl EventOverview {
    /// The mean of the repeats with its 95 % interval, if there are several.
    pub fn repeat_mean(&self) -> Option<Estimate> {
        mean_of(
            &self
                .repeats
                .iter()
                .map(|&count| count as f64)
                .collect::<Vec<_>>(),
        )
    }

    pub(crate) fn repeat_margin(&self) -> Option<f64> {
        self.repeat_mean().map(|mean| mean.high - mean.value)
    }
}
