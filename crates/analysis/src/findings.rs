//! What a profile suggests, and where to look next.

use std::collections::HashSet;
use std::sync::Arc;

use pitot_metrics::split_core_type;
use pitot_result::{Measure, ModuleKind};
use rustc_hash::FxHashMap;

use crate::text::percent;
use crate::{BoundMetric, Cause, Cell, EventOverview, Key, MetricTable, Profile, Row, Site};

/// With fewer, the hottest function may be any.
pub(crate) const MIN_SAMPLES: u64 = 10;
/// A profile whose hottest function has less is flat.
const HOT_SHARE: f64 = 0.08;
/// With more of the time in waits, the hottest function hardly matters.
const MAX_IDLE_SHARE: f64 = 0.8;
const RUNTIME_SHARE: f64 = 0.1;
const KERNEL_SHARE: f64 = 0.3;
/// Less is the usual start and end of a program.
const MIN_KERNEL_SECONDS: f64 = 0.1;
/// The share of a mean rank's work by which one rank must exceed the mean in a function.
const IMBALANCE_SHARE: f64 = 0.05;
/// Of the busiest core type's work.
const BUSY_SHARE: f64 = 0.1;
const MAX_ADVICE: usize = 3;
/// Intel's top-down has six.
const MAX_LEVELS: usize = 8;
const MAX_NAME_CHARS: usize = 80;

#[derive(Debug, Clone, PartialEq)]
pub struct Finding {
    /// One or two sentences.
    pub text: String,
    pub next: Option<NextStep>,
}

/// The view that follows a finding up.
#[derive(Debug, Clone, PartialEq)]
pub enum NextStep {
    /// These two have a function's name and its id, since several modules may have the name.
    Annotate(Arc<str>, u32),
    Callers(Arc<str>, u32),
    Tree,
    ByRank,
    ByWait,
    Summary,
    /// The rows in the order of this event or metric.
    SortBy(String),
    By(Key),
    /// The samples that have this value of the first key, by the second.
    Only(Key, String, Key),
    /// Another recording, with these options.
    Record(String),
}

impl Profile {
    /// `rows` are by function alone.
    pub fn findings(&self, rows: &[Row]) -> Vec<Finding> {
        let tables = self.metric_tables(self.default_order());
        let events = &self.overview.events;
        let mut lead = (tables.first()).map_or(self.overview.lead_event(), |table| table.event);
        let (mut findings, mut idle_share) = (Vec::from_iter(self.unexplained_time()), 0.0);
        if events
            .get(lead)
            .is_some_and(|event| event.is_elapsed_time())
        {
            let finding;
            (idle_share, finding) = self.longest_wait(lead);
            findings.extend(finding.into_iter().chain(self.long_queues()));
            let is_clock = |event: &EventOverview| event.measure == Measure::CpuTime;
            lead = events.iter().position(is_clock).unwrap_or(lead);
        }
        findings.extend(self.spinning());
        findings.extend(self.unsampled_kernel_share());
        if idle_share < MAX_IDLE_SHARE
            && (events.get(lead)).is_some_and(|event| event.weight.samples >= MIN_SAMPLES)
        {
            findings.extend(self.false_sharing(lead).map(|(_, finding)| finding));
            findings.extend(match tables.first().filter(|table| table.sum.is_some()) {
                Some(table) => self.largest_part(rows, table),
                None => self.hottest(rows, lead),
            });
            findings.extend(self.kernel_share(lead));
            findings.extend(self.worst_imbalance(rows, lead).map(|(finding, _)| finding));
        }
        if !self.overview.stacks.has_callers() {
            let needs_callers = |finding: &&mut Finding| {
                matches!(finding.next, Some(NextStep::Tree | NextStep::Callers(..)))
            };
            for finding in findings.iter_mut().filter(needs_callers) {
                finding.text += " That needs a recording with call stacks.";
                finding.next = None;
            }
        }
        findings.extend(self.advice(lead).take(MAX_ADVICE));
        findings
    }

    fn share(&self, count: u64, event: usize) -> f64 {
        count as f64 / self.overview.whole_count(event).max(1) as f64
    }

    pub(crate) fn leaves(&self, event: usize) -> impl Iterator<Item = (Site, &Cell)> {
        let cells = self
            .cells
            .iter()
            .filter(move |cell| cell.event as usize == event);
        cells.map(|cell| (self.tree.site(self.tree.node(cell.node).site), cell))
    }

    fn hottest(&self, rows: &[Row], event: usize) -> Option<Finding> {
        let row = rows.iter().rev().max_by_key(|row| row.figures[event].own)?;
        let (id, own) = (row.site?.function, row.figures[event].own.count);
        let (function, event_name) = (self.tree.function(id), &self.overview.events[event].name);
        // The warning about unnamed code is all that can be said of it.
        if &*function.name == "[unknown]" {
            return None;
        }
        let (name, share) = (short(&function.name), self.share(own, event));
        if share < HOT_SHARE {
            let text = format!(
                "No function has more than {} of {event_name}, so look for a costly caller.",
                percent(share)
            );
            return Some(Finding {
                text,
                next: Some(NextStep::Tree),
            });
        }
        let mut lines = FxHashMap::<(u32, u32), u64>::default();
        for (site, cell) in self.leaves(event).filter(|(site, _)| site.function == id) {
            if let Some(line) = site.line {
                let sum = lines.entry(line).or_default();
                *sum = sum.saturating_add(cell.weight.count);
            }
        }
        let text = format!("{name} has {} of {event_name}", percent(share));
        let is_the_systems = self.tree.module(function.module).is_system();
        let finding = match lines.into_iter().max_by_key(|&(line, count)| (count, line)) {
            Some(((file, line), count)) if !is_the_systems => {
                let source = self.tree.source((file, line));
                let text = format!(
                    "{text}, and {source} has {} of that.",
                    percent(count as f64 / own as f64)
                );
                Finding {
                    text,
                    next: Some(NextStep::Annotate(function.name.clone(), id)),
                }
            }
            _ => {
                let text = format!(
                    "{text}. It is in {}, and its callers show why.",
                    self.tree.module_name(function.module)
                );
                Finding {
                    text,
                    next: Some(NextStep::Callers(function.name.clone(), id)),
                }
            }
        };
        Some(finding)
    }

    fn largest_part(&self, rows: &[Row], table: &MetricTable) -> Option<Finding> {
        let count = |row| self.lead_weight(table, row).count;
        let row = rows.iter().rev().max_by_key(|row| count(Some(row)))?;
        let id = row.site?.function;
        let name = &self.tree.function(id).name;
        let share = percent(count(Some(row)) as f64 / count(None).max(1) as f64);
        (&**name != "[unknown]").then(|| Finding {
            text: format!("{} has {share} of {}.", short(name), self.lead_name(table)),
            next: Some(NextStep::Annotate(name.clone(), id)),
        })
    }

    fn spinning(&self) -> Option<Finding> {
        let share = self.share_in_runtimes();
        (share >= RUNTIME_SHARE && !self.overview.is_filtered).then(|| Finding {
            text: format!(
                "OpenMP and MPI have {} of the CPU time, and spin while they wait.",
                percent(share)
            ),
            next: Some(match self.parallel {
                Some(_) => NextStep::Summary,
                None => NextStep::Record("--analysis parallel".into()),
            }),
        })
    }

    fn kernel_share(&self, event: usize) -> Option<Finding> {
        let in_kernel = self
            .leaves(event)
            .filter(|(site, _)| site.module_kind == ModuleKind::Kernel);
        let share = self.share(
            in_kernel.fold(0, |sum, (_, cell)| cell.weight.count.saturating_add(sum)),
            event,
        );
        let name = &self.overview.events[event].name;
        (share >= KERNEL_SHARE).then(|| Finding {
            text: format!(
                "The kernel has {} of {name}: look for system calls and page faults.",
                percent(share)
            ),
            next: Some(NextStep::Tree),
        })
    }

    fn unsampled_kernel_share(&self) -> Option<Finding> {
        let account = self.overview.time_account()?;
        let (_, seconds) =
            (account.unsampled.as_ref()?.iter()).find(|(cause, _)| *cause == Cause::Kernel)?;
        let share = seconds / account.cpu();
        (share >= KERNEL_SHARE && *seconds >= MIN_KERNEL_SECONDS).then(|| Finding {
            text: format!(
                "The kernel has {} of the CPU time, and no row shows it: look for system calls and page faults.",
                percent(share)
            ),
            next: None,
        })
    }

    /// With the count by which the worst rank exceeds the mean.
    pub(crate) fn worst_imbalance(&self, rows: &[Row], event: usize) -> Option<(Finding, f64)> {
        // A rank that was cut short would put the blame on a healthy one.
        let runs = self.overview.runs.iter();
        let mut ends = runs.map(|run| (run.is_complete(), run.failed_exit()));
        let first = ends.next()?;
        if ends.any(|end| end != first) {
            return None;
        }
        let spreads = rows
            .iter()
            .filter_map(|row| Some((row.site?, self.imbalance(row, event)?.own)));
        let excess = |spread: &crate::Spread| spread.max as f64 - spread.mean;
        let (site, spread) = spreads
            .filter(|(_, spread)| spread.is_significant)
            .max_by(|a, b| excess(&a.1).total_cmp(&excess(&b.1)))?;
        let mean_rank = self.overview.events[event].weight.count as f64
            / self.overview.ranks.as_ref()?.present as f64;
        let (name, ratio) = (
            short(&self.tree.function(site.function).name),
            spread.ratio()?,
        );
        let finding = Finding {
            text: format!(
                "{name} is out of balance: rank {} has {ratio:.2} times the mean.",
                spread.max_rank
            ),
            next: Some(NextStep::ByRank),
        };
        (excess(&spread) >= IMBALANCE_SHARE * mean_rank).then_some((finding, excess(&spread)))
    }

    fn is_past_threshold(&self, metric: &BoundMetric) -> bool {
        let both = (metric.definition.advice.as_ref()).zip(metric.of_whole(&self.overview));
        both.is_some_and(|(advice, estimate)| estimate.exceeds(advice.above))
    }

    /// Those past their thresholds. Of top-down's tree, only the end of each path that is so throughout.
    fn worth_advice(&self) -> Vec<&BoundMetric> {
        let names = (self.metrics.iter()).map(|own| split_core_type(&own.definition.name));
        let positions = FxHashMap::from_iter(names.zip(0usize..));
        let parent = |&at: &usize| {
            let own = &self.metrics[at].definition;
            let name = own.advice.as_ref()?.parent.as_deref()?;
            positions
                .get(&(name, split_core_type(&own.name).1))
                .copied()
        };
        let is_past = Vec::from_iter(self.metrics.iter().map(|own| self.is_past_threshold(own)));
        let path = |at| std::iter::successors(Some(at), parent).take(MAX_LEVELS);
        let reached =
            Vec::from_iter((0..is_past.len()).filter(|&at| path(at).all(|at| is_past[at])));
        let passed = HashSet::<usize>::from_iter(reached.iter().filter_map(parent));
        let ends = reached.into_iter().filter(|at| !passed.contains(at));
        ends.map(|at| &self.metrics[at]).collect()
    }

    /// Each piece once, and none for a core type on which the program hardly ran.
    pub(crate) fn advice(&self, lead: usize) -> impl Iterator<Item = Finding> {
        let is_busy = move |metric: &&BoundMetric| match split_core_type(&metric.definition.name).1
        {
            Some(core_type) if metric.has_rows => (self.lead_event_on(Some(core_type)))
                .is_some_and(|own| {
                    self.share(self.overview.events[own].weight.count, lead) >= BUSY_SHARE
                }),
            _ => true,
        };
        let mut given = HashSet::new();
        self.worth_advice()
            .into_iter()
            .filter(is_busy)
            .filter_map(move |metric| {
                let (definition, estimate) = (&metric.definition, metric.of_whole(&self.overview)?);
                let advice = (definition.advice.as_ref()).filter(|it| given.insert(&it.text))?;
                let rows = (metric.has_rows).then(|| NextStep::SortBy(definition.name.clone()));
                let value = format!("{:.2} {}", estimate.value, definition.unit);
                Some(Finding {
                    text: format!(
                        "{} is {}: {}.",
                        definition.name,
                        value.trim_end(),
                        advice.text.trim_end_matches('.')
                    ),
                    next: record_with("--analysis", &advice.deeper)
                        .or(record_with("-e", &advice.locate))
                        .or(rows),
                })
            })
    }
}

/// The command is there to be pasted, so a value that a shell would act on gives none.
fn record_with(option: &str, value: &Option<String>) -> Option<NextStep> {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "_.:,/=-".contains(c);
    let value = value
        .as_ref()
        .filter(|it| it.chars().all(is_plain) && !it.starts_with('-'))?;
    Some(NextStep::Record(format!("{option} {value}")))
}

pub(crate) fn short(name: &str) -> String {
    match name.char_indices().nth(MAX_NAME_CHARS) {
        Some((end, _)) => format!("{}...", &name[..end]),
        None => name.into(),
    }
}
