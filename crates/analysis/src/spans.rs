//! The tasks and frames that a program has marked, and which of them a sample lies in.

use std::cmp::Reverse;

use pitot_result::{Cells, ColumnType, Sample, Span, SpanKind, Tables};
use rustc_hash::FxHashMap;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct NamedSpan {
    /// A frame holds all the threads of its process, and a task only its own.
    pub is_frame: bool,
    pub span: Span,
    /// A position in the run's strings.
    pub name: u32,
}

impl NamedSpan {
    /// None of a kind that is not known here.
    pub(crate) fn of_batch(
        kind: &SpanKind,
        spans: &[Span],
        cells: &Cells,
    ) -> impl Iterator<Item = Self> {
        let is_frame = kind.name == SpanKind::FRAME;
        let column = (kind.columns.iter())
            .position(|own| own.name == SpanKind::NAME && own.value_type == ColumnType::Text)
            .filter(|_| is_frame || kind.name == SpanKind::TASK);
        spans.iter().enumerate().filter_map(move |(row, &span)| {
            Some(Self {
                is_frame,
                span,
                name: cells.get(column?, row)? as u32,
            })
        })
    }
}

/// From each time on, the name of the span that began last of those that are open.
type Steps = Vec<(u64, Option<u32>)>;

/// Of one run.
pub(crate) struct SpanIndex {
    /// Tasks by thread and then frames by process, each by start, and the outer before the inner.
    pub spans: Vec<NamedSpan>,
    steps: FxHashMap<(bool, u32), Steps>,
    /// By thread.
    processes: Vec<u32>,
}

impl SpanIndex {
    /// `spans` are in the order of their ends.
    pub fn new(mut spans: Vec<NamedSpan>, tables: &Tables) -> Self {
        let processes = Vec::from_iter(tables.threads.iter().map(|thread| thread.process));
        let owner = |own: &NamedSpan| match own.is_frame {
            true => (true, processes[own.span.thread as usize]),
            false => (false, own.span.thread),
        };
        spans.reverse();
        spans.sort_by_key(|own| (owner(own), own.span.start_us, Reverse(own.span.end_us)));
        let steps = (spans.chunk_by(|a, b| owner(a) == owner(b)))
            .map(|spans| (owner(&spans[0]), steps(spans)))
            .collect();
        Self {
            spans,
            steps,
            processes,
        }
    }

    /// Those of its task and of its frame.
    pub fn names(&self, sample: &Sample) -> [Option<u32>; 2] {
        let process = self.processes.get(sample.thread as usize).copied();
        [(false, Some(sample.thread)), (true, process)].map(|(is_frame, id)| {
            let steps = self.steps.get(&(is_frame, id?))?;
            let passed = steps.partition_point(|&(time_us, _)| time_us <= sample.time_us);
            steps[..passed].last()?.1
        })
    }
}

fn steps(spans: &[NamedSpan]) -> Steps {
    let (mut steps, mut open) = (Steps::new(), Vec::<&NamedSpan>::new());
    for next in spans.iter().map(Some).chain([None]) {
        let start_us = next.map_or(u64::MAX, |next| next.span.start_us);
        while let Some(ended) = open.pop_if(|last| last.span.end_us <= start_us) {
            // Spans that overlap may have ended under it.
            while (open.pop_if(|last| last.span.end_us <= ended.span.end_us)).is_some() {}
            steps.push((ended.span.end_us, open.last().map(|outer| outer.name)));
        }
        steps.extend(next.map(|next| (start_us, Some(next.name))));
        open.extend(next);
    }
    steps
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_moment_has_the_open_span_that_began_last() {
        let mut random = fastrand::Rng::with_seed(2);
        for _ in 0..200 {
            let span = |name: u32| {
                let start_us = 3 * u64::from(name) + random.u64(..3);
                let span = Span {
                    thread: 0,
                    start_us,
                    end_us: start_us + random.u64(..12),
                };
                NamedSpan {
                    is_frame: false,
                    span,
                    name,
                }
            };
            let spans = Vec::from_iter((0..8).map(span));
            let steps = steps(&spans);
            assert!(steps.is_sorted_by_key(|step| step.0));
            for time_us in 0..40 {
                let mut spans = spans.iter();
                let open =
                    spans.rfind(|own| (own.span.start_us..own.span.end_us).contains(&time_us));
                let step = steps.iter().rfind(|step| step.0 <= time_us);
                assert_eq!(step.and_then(|step| step.1), open.map(|own| own.name));
            }
        }
    }
}
