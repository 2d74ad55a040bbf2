//! An analysis's rows for a terminal: the name first, then each metric under its own.
//!
//! No metric is left out or numbered. What does not fit gives way in this order: the column of
//! samples, titles on one line, and one table for all the metrics.

use std::io::{self, Write};

use pitot_analysis::{Column, Estimate, Field, MetricTable, Row, split_core_type};
use pitot_export::printable;
use unicode_width::UnicodeWidthStr;

use super::{Listing, Rows, table};
use crate::figures::estimate_of;
use crate::table::{Align, Table};
use crate::{columns, numbers, output, truncation};

/// Where there is no terminal to ask.
pub const METRICS_WIDTH: usize = 120;
const GAP: usize = 2;
/// What names may claim before the figures give way: any row's, and that of a row with 1 %.
const NAME_WIDTH: usize = 22;
const HOT_NAME_WIDTH: usize = 44;

#[derive(Clone)]
struct TextColumn {
    /// The first line is empty unless the title is wrapped.
    title: [String; 2],
    align: Align,
    cells: Vec<String>,
}

impl TextColumn {
    fn new(title: &str, align: Align, cells: impl IntoIterator<Item = String>) -> Self {
        Self {
            title: [String::new(), printable(title).into()],
            align,
            cells: (cells.into_iter().map(|cell| printable(&cell).into())).collect(),
        }
    }

    fn width(&self) -> usize {
        let widths = self.title.iter().chain(&self.cells).map(|own| own.width());
        widths.max().unwrap_or(0) + GAP
    }

    fn wrap_title(&mut self) {
        let (title, unwrapped) = (self.title[1].clone(), self.clone());
        let halves = (title.match_indices([' ', '_']))
            .map(|(at, _)| [title[..=at].trim_end(), &title[at + 1..]]);
        if let Some(halves) = halves.min_by_key(|[a, b]| a.width().max(b.width())) {
            self.title = halves.map(Into::into);
        }
        if self.width() == unwrapped.width() {
            *self = unwrapped;
        }
    }
}

fn width_of(columns: &[TextColumn]) -> usize {
    columns.iter().map(TextColumn::width).sum()
}

/// What the lines under the tables must explain.
#[derive(Default)]
pub struct Legend {
    has_margins: bool,
    has_doubts: bool,
    /// Columns that were not shown.
    left_out: usize,
    /// Unless each table names its own.
    event: Option<String>,
}

impl Legend {
    pub fn write(&self, width: usize, out: &mut dyn Write) -> io::Result<()> {
        let more = numbers::several(self.left_out as u64, "more column");
        let parts = [
            (self.event.as_ref()).map(|name| format!("Shares are of {}.", printable(name))),
            (self.has_margins).then(|| "± gives the 95 % interval.".into()),
            (self.has_doubts).then(|| "? marks too few samples.".into()),
            (self.left_out > 0).then(|| format!("`report` shows {more}.")),
            Some("`report --raw-events` shows the events.".into()),
        ];
        let parts = Vec::from_iter(parts.into_iter().flatten());
        output::write_wrapped(&parts.join(" "), width, out)
    }
}

impl Listing<'_> {
    /// Columns that need more than `max_tables` are left out.
    pub fn write_metrics(
        &self,
        metrics: &MetricTable,
        (width, max_tables): (usize, usize),
        legend: &mut Legend,
        out: &mut dyn Write,
    ) -> io::Result<()> {
        let (lead, whole) = (
            self.profile.lead_name(metrics),
            self.profile.lead_weight(metrics, None).count,
        );
        let weights = || (self.rows()).map(|(row, _)| self.profile.lead_weight(metrics, Some(row)));
        let names = self.name_columns();
        let is_hot = weights().map(|weight| weight.count >= whole / 100);
        let wanted = |(row, is_hot): (usize, bool)| {
            let whole = names.iter().map(|own| own.cells[row].width() + GAP);
            let most = if is_hot { HOT_NAME_WIDTH } else { NAME_WIDTH };
            whole.sum::<usize>().min(most + GAP)
        };
        let Some(names_width) = is_hot.enumerate().map(wanted).max() else {
            return Ok(());
        };
        let titles_width = names.iter().map(|own| own.title[1].width() + GAP).sum();

        let share_title = match self.has_totals() {
            true if self.order.is_by_total => "Total",
            true => "Self",
            false => "Share",
        };
        let shares = weights().map(|weight| numbers::percent(weight.count, whole));
        let mut leading = vec![TextColumn::new(share_title, Align::Right, shares)];
        let mut figures = self.figure_columns(metrics, legend);
        // The last column has no gap after it.
        let room = (width + GAP).saturating_sub(names_width.max(titles_width) + width_of(&leading));
        let samples = weights().map(|weight| numbers::grouped(weight.samples));
        let samples = TextColumn::new("Samples", Align::Right, samples);
        if width_of(&figures) + samples.width() <= room {
            leading.push(samples);
        } else if width_of(&figures) > room {
            figures.iter_mut().for_each(TextColumn::wrap_title);
        }

        writeln!(out)?;
        match &metrics.core_type {
            Some(core_type) => {
                let (core_type, name) = (printable(core_type), printable(lead));
                writeln!(out, "On {core_type}, with shares of {name}")?;
            }
            None => legend.event = Some(lead.into()),
        }
        let mut rest = &figures[..];
        for number in 0..max_tables {
            let fitting = (1..=rest.len()).take_while(|&end| width_of(&rest[..end]) <= room);
            let Some((shown, later)) = rest.split_at_checked(fitting.count().max(1)) else {
                break;
            };
            if number > 0 {
                writeln!(out)?;
            }
            write_columns(names.clone(), &[&leading, shown].concat(), width, out)?;
            rest = later;
        }
        legend.left_out += rest.len();
        output::write_more_rows(self.more_rows, out)?;
        if self.has_totals() && self.order.is_by_total {
            truncation::write_line(self.profile, metrics.event, out)?;
        }
        Ok(())
    }

    /// A module is named only where it tells two functions apart.
    fn name_columns(&self) -> Vec<TextColumn> {
        let mut fields = self.table_fields();
        let has_function = fields.contains(&Field::FUNCTION);
        fields.retain(|&own| !(has_function && own == Field::MODULE));
        let column = |&field: &Field| {
            let (title, align) = table::column(field);
            let mut cells = Vec::from_iter(self.rows().map(|(row, _)| self.cell(field, row)));
            if field == Field::FUNCTION {
                self.add_modules(&mut cells);
            }
            if let (true, Rows::Tree(branches)) = (field == Field::FUNCTION, self.rows) {
                for (cell, prefix) in cells.iter_mut().zip(super::tree_lines::prefixes(branches)) {
                    cell.insert_str(0, &prefix);
                }
            }
            TextColumn::new(title, align, cells)
        };
        fields.iter().map(column).collect()
    }

    fn add_modules(&self, functions: &mut [String]) {
        let modules = Vec::from_iter(self.rows().map(|(row, _)| self.cell(Field::MODULE, row)));
        // Each name's module, unless it has several.
        let mut homes = std::collections::HashMap::new();
        for (function, module) in functions.iter().zip(&modules) {
            let home = homes.entry(function.clone()).or_insert(Some(module));
            *home = home.filter(|home| *home == module && function != "[unknown]");
        }
        for (function, module) in functions.iter_mut().zip(&modules) {
            if homes[function].is_none() {
                *function = format!("{function} in {module}");
            }
        }
    }

    fn figure_columns(&self, metrics: &MetricTable, legend: &mut Legend) -> Vec<TextColumn> {
        let (profile, is_total) = (self.profile, self.order.is_by_total);
        let rows = || self.rows().map(|(row, _)| row);
        let column = |&column: &Column| {
            let name = columns::name(profile, column);
            match column {
                Column::Event(event) => {
                    let count = |row: &Row| row.figures[event].part(is_total).count;
                    let cell = |row| numbers::amount(count(row), &profile.overview.events[event]);
                    TextColumn::new(name, Align::Right, rows().map(cell))
                }
                Column::Metric(metric) => {
                    let metric = &profile.metrics[metric];
                    let estimate = |row: &Row| estimate_of(profile, metric, &row.figures, is_total);
                    let cells = aligned(&Vec::from_iter(rows().map(estimate)));
                    legend.has_margins |= cells.iter().any(|cell| cell.contains('±'));
                    legend.has_doubts |= cells.iter().any(|cell| cell.contains('?'));
                    TextColumn::new(split_core_type(name).0, Align::Right, cells)
                }
            }
        };
        let imbalance = self.has_imbalances().then(|| {
            let cells = rows().map(|row| self.imbalance_cell(row, metrics.event));
            TextColumn::new("Max/mean", Align::Left, cells)
        });
        metrics
            .columns
            .iter()
            .map(column)
            .chain(imbalance)
            .collect()
    }
}

/// With the same decimals in each row, so that the points stand under each other.
fn aligned(estimates: &[Option<Estimate>]) -> Vec<String> {
    let largest = |is_doubtful: bool| {
        let alike = (estimates.iter().flatten()).filter(|own| own.too_few_samples == is_doubtful);
        alike.map(|own| own.value.abs()).reduce(f64::max)
    };
    let model = largest(false).or(largest(true)).unwrap_or(0.0);
    let parts = |estimate: &Option<Estimate>| {
        estimate.map_or(("-".into(), String::new()), |own| {
            numbers::estimate_like(own, model)
        })
    };
    let parts = Vec::from_iter(estimates.iter().map(parts));
    let width = parts.iter().map(|(_, doubt)| doubt.width()).max();
    let width = width.unwrap_or(0);
    (parts
        .iter()
        .map(|(value, doubt)| format!("{value}{doubt:width$}")))
    .collect()
}

/// The widest of the names is cut until all fits.
fn write_columns(
    mut columns: Vec<TextColumn>,
    figures: &[TextColumn],
    width: usize,
    out: &mut dyn Write,
) -> io::Result<()> {
    let room = (width + GAP).saturating_sub(width_of(figures));
    let width_within = |most: usize| -> usize {
        let width = |own: &TextColumn| own.width().min(most.max(own.title[1].width()) + GAP);
        columns.iter().map(width).sum()
    };
    let most = (0..=room).rev().find(|&most| width_within(most) <= room);
    for column in &mut columns {
        let most = most.unwrap_or(0).max(column.title[1].width());
        let cells = std::mem::take(&mut column.cells);
        let short = crate::shorten::column(column.align, cells.iter().map(String::as_str), most);
        (column.cells).extend(
            cells
                .iter()
                .map(|cell| short.get(&**cell).unwrap_or(cell).clone()),
        );
    }
    columns.extend_from_slice(figures);
    let mut table = Table::new(columns.iter().map(|own| (own.title[0].clone(), own.align)));
    table.push(columns.iter().map(|own| own.title[1].clone()));
    for row in 0..columns[0].cells.len() {
        table.push(columns.iter().map(|own| own.cells[row].clone()));
    }
    match columns.iter().all(|own| own.title[0].is_empty()) {
        true => table.write_without_header(None, out),
        false => table.write(None, out),
    }
}
