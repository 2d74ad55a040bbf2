//! A table's columns for events and metrics. Fifty events with long names do not fit a terminal,
//! so titles give way to numbers, and then the last columns are left out.

use std::io::{self, Write};

use pitot_analysis::{Column, Figures, Order, Profile};
use pitot_export::printable;
use unicode_width::UnicodeWidthStr;

use crate::figures::estimate_of;
use crate::numbers;
use crate::table::Align;

const GAP: usize = 2;
/// No longer title is replaced by a number.
const SHORT_TITLE: usize = 12;

pub struct Columns<'a> {
    profile: &'a Profile,
    is_total: bool,
    shown: Vec<(Column, String)>,
    left_out: usize,
    has_doubtful_cells: bool,
}

impl<'a> Columns<'a> {
    /// `room` is how wide they may be together. The column of the order is always kept.
    pub fn new<'r>(
        profile: &'a Profile,
        order: Order,
        rows: impl Iterator<Item = &'r [Figures]> + Clone,
        room: Option<usize>,
        shows_raw_events: bool,
    ) -> Self {
        let events = profile
            .sampled_events()
            .map(|(index, _)| Column::Event(index));
        let metrics = profile
            .row_metrics()
            .map(|(index, _)| Column::Metric(index));
        let all: Vec<Column> = (events.chain(metrics))
            .filter(|&column| shows_raw_events || !profile.is_raw(column))
            .collect();
        let mut columns = Self {
            profile,
            is_total: order.is_by_total,
            shown: all
                .iter()
                .map(|&column| (column, name(profile, column).into()))
                .collect(),
            left_out: 0,
            has_doubtful_cells: false,
        };
        if let Some(room) = room {
            let widest = |&column: &Column| {
                rows.clone()
                    .map(|figures| columns.cell(column, figures).width())
                    .max()
                    .unwrap_or(0)
            };
            let cell_widths: Vec<usize> = all.iter().map(widest).collect();
            columns.fit(&cell_widths, order.column, room);
        }
        let is_doubtful = |figures| columns.cells(figures).any(|cell| cell.ends_with('?'));
        columns.has_doubtful_cells =
            !profile.metrics.is_empty() && rows.into_iter().any(is_doubtful);
        columns
    }

    fn fit(&mut self, cell_widths: &[usize], kept: Column, room: usize) {
        let width = |index: usize, title: &str| cell_widths[index].max(title.width()) + GAP;
        let whole: usize = self
            .shown
            .iter()
            .enumerate()
            .map(|(index, (_, title))| width(index, title))
            .sum();
        if whole <= room {
            return;
        }
        for (number, (_, title)) in (1..).zip(&mut self.shown) {
            if title.width() > SHORT_TITLE {
                *title = format!("#{number}");
            }
        }
        // A metric says more than its inputs.
        let mut by_worth: Vec<usize> = (0..self.shown.len()).collect();
        by_worth.sort_by_key(|&index| {
            (
                self.shown[index].0 != kept,
                matches!(self.shown[index].0, Column::Event(_)),
            )
        });
        let mut used = 0;
        let fitting = by_worth.iter().take_while(|&&index| {
            used += width(index, &self.shown[index].1);
            used <= room
        });
        let count = fitting.count().max(1);
        self.left_out = by_worth.len() - count;
        by_worth.truncate(count);
        by_worth.sort_unstable();
        self.shown = by_worth
            .into_iter()
            .map(|index| self.shown[index].clone())
            .collect();
    }

    pub fn titles(&self) -> impl Iterator<Item = (&str, Align)> {
        self.shown
            .iter()
            .map(|(_, title)| (title.as_str(), Align::Right))
    }

    pub fn cells(&self, figures: &[Figures]) -> impl Iterator<Item = String> {
        self.shown
            .iter()
            .map(|&(column, _)| self.cell(column, figures))
    }

    fn cell(&self, column: Column, figures: &[Figures]) -> String {
        match column {
            Column::Event(event) => numbers::amount(
                figures[event].part(self.is_total).count,
                &self.profile.overview.events[event],
            ),
            Column::Metric(metric) => estimate_of(
                self.profile,
                &self.profile.metrics[metric],
                figures,
                self.is_total,
            )
            .map_or("-".into(), numbers::estimate),
        }
    }

    pub fn write_legend(&self, out: &mut dyn Write) -> io::Result<()> {
        for (column, title) in &self.shown {
            let name = name(self.profile, *column);
            if title != name {
                writeln!(out, "{title} is {}", printable(name))?;
            }
        }
        if self.has_doubtful_cells {
            writeln!(out, "? marks a metric that rests on too few samples")?;
        }
        match self.left_out {
            0 => Ok(()),
            more => writeln!(
                out,
                "No room for {}: choose with --event, or use --format csv",
                numbers::several(more as u64, "more column")
            ),
        }
    }
}

pub fn name(profile: &Profile, column: Column) -> &str {
    match column {
        Column::Event(event) => &profile.overview.events[event].name,
        Column::Metric(metric) => &profile.metrics[metric].definition.name,
    }
}
