//! Flat reports, and the two shapes of tree.

use std::cmp::Reverse;
use std::collections::HashMap;

use pitot_analysis::{Branch, Column, Direction, Order, Profile, Row, Weight};

use super::{Cell, Figure, Figures, Label, Query, Sheet, Shown};

fn own(row: &Row) -> Vec<Weight> {
    row.figures.iter().map(|figures| figures.own).collect()
}

pub fn flat(query: &Query, figures: &Figures) -> Sheet {
    let (profile, key_columns) = (figures.profile, query.groups.len());
    let mut rows = profile.rows(&query.keys());
    rows.retain(|row| match figures.needs_lead {
        true => row.figures[figures.lead_event].own.samples > 0,
        false => row.has_own_samples(),
    });
    let column = Column::Event(figures.lead_event);
    profile.sort(
        &mut rows,
        Order {
            column,
            is_by_total: false,
        },
    );

    let mut header: Vec<String> = query.labels().map(|label| label.title.into()).collect();
    header.splice(key_columns..key_columns, figures.titles());
    let cells = |row: &Row| {
        let mut cells = Vec::from_iter(query.labels().map(|label| label.cell(profile, row)));
        cells.splice(key_columns..key_columns, figures.cells(&own(row)));
        cells
    };
    Sheet {
        header,
        rows: rows.iter().map(cells).collect(),
        key_columns,
    }
}

pub(super) fn names(profile: &Profile, branch: &Branch) -> [String; 2] {
    [Label::FUNCTION, Label::MODULE].map(|label| label.cell(profile, &branch.row).for_people())
}

/// Unless it was asked to be `shown` otherwise, the total time is a percentage.
pub fn top_down(figures: &Figures, shown: Option<Shown>) -> Sheet {
    let profile = figures.profile;
    let both = |(title, figure, own_shown): &(String, Figure, Shown)| {
        let is_time = matches!(figure, Figure::Time(..));
        let total_shown = shown.unwrap_or(if is_time {
            Shown::Percent
        } else {
            Shown::Values
        });
        [
            (format!("{title}:Total"), *figure, total_shown, true),
            (format!("{title}:Self"), *figure, *own_shown, false),
        ]
    };
    let columns: Vec<_> = figures.columns.iter().flat_map(both).collect();
    let cells = |depth, [function, module]: [String; 2], own: &[Weight], total: &[Weight]| {
        let numbers = columns.iter().map(|&(_, figure, shown, is_total)| {
            figures.cell(figure, shown, if is_total { total } else { own })
        });
        Vec::from_iter(
            [Cell::Indented(depth, function)]
                .into_iter()
                .chain(numbers)
                .chain([Cell::Text(module)]),
        )
    };
    let whole: Vec<Weight> = profile
        .overview
        .events
        .iter()
        .map(|event| event.weight)
        .collect();
    let mut rows = vec![cells(
        0,
        ["Total".into(), "[Unknown]".into()],
        &vec![Weight::default(); whole.len()],
        &whole,
    )];
    for branch in profile.tree_view(Direction::FromRoots, figures.lead_event, 0.0) {
        let total: Vec<Weight> = branch
            .row
            .figures
            .iter()
            .map(|figures| figures.total)
            .collect();
        rows.push(cells(
            branch.depth + 1,
            names(profile, &branch),
            &own(&branch.row),
            &total,
        ));
    }
    let titles = columns.iter().map(|(title, ..)| title.clone());
    Sheet {
        header: ["Function Stack".into()]
            .into_iter()
            .chain(titles)
            .chain(["Module".into()])
            .collect(),
        rows,
        key_columns: 1,
    }
}

/// Each stack of each function: a row with its figures, then one for each caller.
pub fn call_stacks(figures: &Figures, max_stacks: usize) -> Sheet {
    let (profile, lead) = (figures.profile, figures.lead_event);
    let branches = profile.tree_view(Direction::FromRoots, lead, 0.0);
    let mut leaves: Vec<&Branch> = branches
        .iter()
        .filter(|branch| branch.row.has_own_samples())
        .collect();
    let (function, count) = (
        |leaf: &Branch| leaf.row.site.map(|site| site.function),
        |leaf: &Branch| leaf.row.figures[lead].own.count,
    );
    let mut by_function = HashMap::<_, u128>::new();
    leaves.iter().for_each(|leaf| {
        *by_function.entry(function(leaf)).or_default() += u128::from(count(leaf))
    });
    leaves.sort_by_key(|leaf| Reverse((by_function[&function(leaf)], function(leaf), count(leaf))));

    let (nothing, mut rows) = (
        vec![Weight::default(); profile.overview.events.len()],
        Vec::new(),
    );
    for leaf in leaves.into_iter().take(max_stacks) {
        for (depth, branch) in
            std::iter::successors(Some(leaf), |branch| branches.get(branch.parent?)).enumerate()
        {
            let [name, module] = names(profile, branch).map(Cell::Text);
            let empty = Cell::Text(String::new());
            let (start, weights) = if depth == 0 {
                ([name, empty], &own(&leaf.row))
            } else {
                ([empty, name], &nothing)
            };
            rows.push(
                start
                    .into_iter()
                    .chain(figures.cells(weights))
                    .chain([module])
                    .collect(),
            );
        }
    }
    let header = ["Function".into(), "Function Stack".into()]
        .into_iter()
        .chain(figures.titles())
        .chain(["Module".into()]);
    Sheet {
        header: header.collect(),
        rows,
        key_columns: 2,
    }
}
