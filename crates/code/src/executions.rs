//! How often each instruction ran and each loop was left, in the stretches that branch stacks show.

use crate::{Flow, Function};

/// With fewer, a mean is off by a third or more.
const MIN_EXITS: u64 = 10;

/// Code that ran straight through, from one taken branch's target to the next taken branch.
#[derive(Debug, Clone, Copy)]
pub struct Run {
    pub start: u64,
    pub branch: u64,
    /// Absent if it is in another module.
    pub target: Option<u64>,
    pub count: u64,
}

#[derive(Debug, Default)]
pub struct Executions {
    /// By instruction.
    pub counts: Vec<u64>,
    /// By loop, the mean number of times that it went round before it was left.
    pub trips: Vec<Option<f64>>,
}

impl Function {
    /// A run that the code does not allow is left out, as when the kernel has dropped a record.
    pub fn executions(&self, runs: impl IntoIterator<Item = Run>) -> Executions {
        let (graph, all) = (&self.graph, self.instructions());
        let stops = Vec::from_iter((0..all.len()).filter(|&position| {
            !(graph.has_next(position)
                && matches!(all[position].flow, Flow::Next | Flow::Branch(_)))
        }));
        let stops_before = |position: usize| stops.partition_point(|&stop| stop < position);
        let mut exits = vec![0u64; self.loops().len()];
        let mut leave = |from: usize, to: Option<usize>, count: u64| {
            let around = |position| self.loops_around(graph.block_of(position));
            let is_left = |&own: &usize| to.is_none_or(|to| around(to).all(|it| it != own));
            for own in around(from).take_while(is_left) {
                exits[own] = exits[own].saturating_add(count);
            }
        };

        let mut ends = vec![[0u64; 2]; all.len()];
        for run in runs {
            let both = graph
                .starting_at(run.start)
                .zip(graph.starting_at(run.branch));
            let is_straight =
                |&(first, last): &_| first <= last && stops_before(first) == stops_before(last);
            let Some((first, last)) = both.filter(is_straight) else {
                continue;
            };
            ends[first][0] = ends[first][0].saturating_add(run.count);
            ends[last][1] = ends[last][1].saturating_add(run.count);
            if matches!(
                all[last].flow,
                Flow::Jump(_) | Flow::Branch(_) | Flow::IndirectJump
            ) {
                leave(
                    last,
                    run.target.and_then(|to| graph.position(to)),
                    run.count,
                );
            }
        }
        let (mut counts, mut running) = (Vec::with_capacity(all.len()), 0u64);
        for (position, [started, ended]) in ends.into_iter().enumerate() {
            counts.push(running.saturating_add(started));
            running = counts[position].saturating_sub(ended);
            if running > 0 && matches!(all[position].flow, Flow::Branch(_)) {
                leave(position, Some(position + 1), running);
            }
        }
        let trips = (self.loops().iter().zip(exits)).map(|(own, exits)| match own.headers[..] {
            [header] if exits >= MIN_EXITS && own.depth.is_some() => {
                Some(counts[graph.blocks[header].instructions.start] as f64 / exits as f64)
            }
            _ => None,
        });
        Executions {
            trips: trips.collect(),
            counts,
        }
    }
}
