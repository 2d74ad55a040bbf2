//! Groups a snapshot into the rows that a question asks for.

use pitot_analysis::{Figures, Weight};
use rustc_hash::FxHashMap;

use super::snapshot::{Entry, Name, Snapshot};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum By {
    Function,
    Module,
    Thread,
    Process,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Direction {
    Callers,
    Callees,
}

#[derive(Clone)]
pub struct Question {
    pub by: By,
    /// Only the samples of this module, thread or process.
    pub within: Option<(By, Name)>,
    /// A function, and the steps from it so far. The rows are the next step.
    pub path: Option<(Direction, Vec<Name>)>,
}

#[derive(Default)]
pub struct Rows {
    pub rows: Vec<(Name, Figures)>,
    /// What the shares are of.
    pub whole: Weight,
}

impl Question {
    /// In no order. A sample counts once in a total, however often its stack has the row.
    pub fn answer(&self, snapshot: &Snapshot, keeps: impl Fn(&Entry) -> bool) -> Rows {
        // A name that has left the window is nobody's.
        let id = |name: &Name| snapshot.names.get_index_of(name).unwrap_or(usize::MAX);
        let within = self.within.as_ref().map(|(by, name)| (*by, id(name)));
        let path =
            (self.path.as_ref()).map(|(way, path)| (*way, Vec::from_iter(path.iter().map(id))));
        let (mut sums, mut whole) = (FxHashMap::<usize, Figures>::default(), Weight::default());
        let (mut latest, mut stack) = (vec![usize::MAX; snapshot.names.len()], Vec::new());
        for (number, entry) in snapshot
            .entries
            .iter()
            .enumerate()
            .filter(|(_, it)| keeps(it))
        {
            let own = |by| match by {
                By::Function => snapshot.nodes[entry.node].function,
                By::Module => snapshot.nodes[entry.node].module,
                By::Thread => entry.thread,
                By::Process => entry.process,
            };
            whole += entry.weight;
            if within.is_some_and(|(by, name)| own(by) != name) {
                continue;
            }
            let mut credit = |name: usize, is_own: bool| {
                if std::mem::replace(&mut latest[name], number) != number {
                    let figures = sums.entry(name).or_default();
                    figures.total += entry.weight;
                    figures.own += if is_own {
                        entry.weight
                    } else {
                        Weight::default()
                    };
                }
            };
            let nodes = snapshot.walk(entry.node);
            let Some((direction, path)) = &path else {
                credit(own(self.by), true);
                match self.by {
                    By::Function => nodes.for_each(|node| credit(node.function, false)),
                    By::Module => nodes.for_each(|node| credit(node.module, false)),
                    By::Thread | By::Process => {}
                }
                continue;
            };
            stack.clear();
            stack.extend(nodes.map(|node| node.function));
            if *direction == Direction::Callees {
                stack.reverse();
            }
            // As in `report`: callers are those of the outermost call, callees of the innermost.
            let start = stack.iter().rposition(|own| path.first() == Some(own));
            if let Some([next, rest @ ..]) =
                start.and_then(|at| stack[at..].strip_prefix(&path[..]))
            {
                let is_own = match direction {
                    Direction::Callers => stack.first() == path.first(),
                    Direction::Callees => rest.is_empty(),
                };
                credit(*next, is_own);
            }
        }
        let row = |(name, figures): (usize, Figures)| (snapshot.names[name].clone(), figures);
        Rows {
            rows: sums.into_iter().map(row).collect(),
            whole,
        }
    }
}
