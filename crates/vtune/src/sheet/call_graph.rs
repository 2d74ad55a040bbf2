//! `gprof-cc`: each function, with its callers above it and its callees below.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use pitot_analysis::{Branch, Direction, Weight};

use super::rows::names;
use super::{Cell, Figure, Figures, Sheet, Shown};

/// `None` stands for the unknown callers of truncated stacks.
type Function = Option<u32>;

/// A function's figures, or the part of them that came by way of one caller.
#[derive(Clone, Copy, Default)]
struct Sum {
    own: Weight,
    total: Weight,
    /// How often it is on the path at hand. Under recursion only the outermost call has a total.
    open: u32,
}

#[derive(Default)]
struct Graph<'a> {
    functions: BTreeMap<Function, (&'a Branch, Sum)>,
    /// By caller and callee.
    calls: BTreeMap<(Function, Function), Sum>,
}

impl Sum {
    fn enter(&mut self, branch: &Branch, event: usize) {
        self.own += branch.row.figures[event].own;
        if self.open == 0 {
            self.total += branch.row.figures[event].total;
        }
        self.open += 1;
    }
}

impl<'a> Graph<'a> {
    /// `branches` are in the order of a walk down the tree.
    fn of(branches: &'a [Branch], event: usize) -> Self {
        let (mut graph, mut path) = (Self::default(), Vec::<Function>::new());
        for branch in branches {
            while path.len() > branch.depth as usize
                && let Some(left) = path.pop()
            {
                (graph.functions.entry(left)).and_modify(|(_, sum)| sum.open -= 1);
                if let Some(&caller) = path.last() {
                    (graph.calls.entry((caller, left))).and_modify(|sum| sum.open -= 1);
                }
            }
            let function = branch.row.site.map(|site| site.function);
            let (_, sum) = (graph.functions.entry(function)).or_insert((branch, Sum::default()));
            sum.enter(branch, event);
            if let Some(&caller) = path.last() {
                (graph.calls.entry((caller, function)).or_default()).enter(branch, event);
            }
            path.push(function);
        }
        graph
    }
}

pub fn call_graph(figures: &Figures, max_functions: usize) -> Sheet {
    let (profile, lead) = (figures.profile, figures.lead_event);
    let is_lead = |(_, figure, _): &&(String, Figure, Shown)| matches!(*figure, Figure::Time(event, _) | Figure::Count(event) if event == lead);
    let Some(&(ref title, figure, shown)) = figures.columns.iter().find(is_lead) else {
        return Sheet::default();
    };
    let branches = profile.tree_view(Direction::FromRoots, lead, 0.0);
    let graph = Graph::of(&branches, lead);
    let mut order = Vec::from_iter(graph.functions.iter());
    order.retain(|(_, (_, sum))| sum.total.samples > 0);
    order.sort_by_key(|(_, (branch, sum))| (Reverse(sum.total.count), branch.depth));
    let numbers = BTreeMap::from_iter(order.iter().map(|(function, _)| **function).zip(1u32..));
    let mut neighbours = BTreeMap::<Function, [Vec<(Function, Sum)>; 2]>::new();
    for (&(caller, callee), &sum) in graph.calls.iter().filter(|(_, sum)| sum.total.samples > 0) {
        neighbours.entry(callee).or_default()[0].push((caller, sum));
        neighbours.entry(caller).or_default()[1].push((callee, sum));
    }

    let empty = || Cell::Text(String::new());
    let cell = |weight, shown| figures.cell(figure, shown, &vec![weight; lead + 1]);
    let row = |function: Function, sum: Sum, is_subject: bool| {
        let index = Cell::Text(
            numbers
                .get(&function)
                .map(|it| format!("[{it}]"))
                .unwrap_or_default(),
        );
        let [name, module] = names(profile, graph.functions[&function].0);
        let children = Weight {
            count: sum.total.count.saturating_sub(sum.own.count),
            samples: sum.total.samples.saturating_sub(sum.own.samples),
        };
        let start = match is_subject {
            true => [index.clone(), cell(sum.total, Shown::Percent)],
            false => [empty(), empty()],
        };
        let name = Cell::Indented(if is_subject { 0 } else { 2 }, name);
        let rest = [
            cell(sum.own, shown),
            cell(children, shown),
            name,
            index,
            Cell::Text(module),
        ];
        Vec::from_iter(start.into_iter().chain(rest))
    };
    let header = [
        "Index".into(),
        format!("% {title}:Total"),
        format!("{title}:Self"),
        format!("{title}:Children"),
        "Name".into(),
        "Index".into(),
        "Module".into(),
    ];
    let mut rows = Vec::new();
    for (&function, &(_, sum)) in order.into_iter().take(max_functions) {
        let [mut callers, mut callees] = neighbours.remove(&function).unwrap_or_default();
        // The heaviest stand nearest to the function.
        callers.sort_by_key(|(_, sum)| sum.total.count);
        callees.sort_by_key(|(_, sum)| Reverse(sum.total.count));
        rows.extend(
            callers
                .into_iter()
                .map(|(other, sum)| row(other, sum, false)),
        );
        rows.push(row(function, sum, true));
        rows.extend(
            callees
                .into_iter()
                .map(|(other, sum)| row(other, sum, false)),
        );
        rows.push(vec![empty(); header.len()]);
    }
    rows.pop();
    Sheet {
        header: header.into(),
        rows,
        key_columns: 1,
    }
}
