//! A report's rows for a terminal: figures first, and the long names last.

use std::io::{self, Write};

use pitot_analysis::{Column, Field, Row, Value, ValueType};
use pitot_export::printable;
use unicode_width::UnicodeWidthStr;

use super::spread_columns::SpreadColumns;
use super::{Listing, Rows, tree_lines};
use crate::columns::{self, Columns};
use crate::table::{Align, Table, shortened};
use crate::{numbers, output, truncation};

/// What the shares and the samples take, and what names may claim before events give way.
const SHARES_WIDTH: usize = 25;
const MAX_NAMES_WIDTH: usize = 44;
/// On a terminal, so that a library's version and hash leave room for the function.
const MAX_MODULE_WIDTH: usize = 20;
const TITLE_WIDTH: usize = 10;

impl Listing<'_> {
    pub fn write_table(&self, width: Option<usize>, out: &mut dyn Write) -> io::Result<()> {
        if self.rows().next().is_none() {
            return Ok(());
        }
        let fields = self.table_fields();
        let names = || self.names(&fields, width.is_some());
        let spreads = SpreadColumns::new(self, width);
        let taken = || SHARES_WIDTH + spreads.width() + names_width(names());
        let room = width.map(|width| width.saturating_sub(taken()));
        let columns = Columns::new(
            self.profile,
            self.order,
            self.rows().map(|(row, _)| &row.figures[..]),
            room,
            true,
        );

        let has_callees = self.has_totals();
        let shares = if has_callees {
            &["Self", "Total", "Samples"][..]
        } else {
            &["Share", "Samples"]
        };
        let mut table = Table::new(
            (shares.iter().map(|&title| (title, Align::Right)))
                .chain(columns.titles())
                .chain(spreads.titles())
                .chain(fields.iter().map(|&field| column(field))),
        );
        let event = self.profile.event_of(self.order);
        let whole = self.profile.overview.whole_count(event);
        for ((row, _), names) in self.rows().zip(names()) {
            let figures = row.figures[event];
            let mut cells = vec![numbers::percent(figures.own.count, whole)];
            cells.extend(has_callees.then(|| numbers::percent(figures.total.count, whole)));
            cells.push(numbers::grouped(
                figures.part(self.order.is_by_total).samples,
            ));
            table.push(
                cells
                    .into_iter()
                    .chain(columns.cells(&row.figures))
                    .chain(spreads.cells(row))
                    .chain(names),
            );
        }
        writeln!(out)?;
        table.write(width, out)?;
        output::write_more_rows(self.more_rows, out)?;
        if has_callees {
            truncation::write_line(self.profile, event, out)?;
        }
        if self.profile.overview.events.len() > 1 {
            let name = printable(columns::name(self.profile, Column::Event(event)));
            let figures = match self.has_imbalances() {
                true => "Shares, samples and the ranks' figures",
                false => "Shares and samples",
            };
            writeln!(out, "{figures} are those of {name}")?;
        }
        spreads.write_legend(out)?;
        columns.write_legend(out)
    }

    /// For each row, the cells that follow the figures.
    fn names(&self, fields: &[Field], is_narrow: bool) -> impl Iterator<Item = Vec<String>> {
        let cell = move |field: Field, row: &Row| match self.cell(field, row) {
            // A whole path is shown only where the name alone would be ambiguous.
            name if is_narrow
                && field == Field::MODULE
                && fields.contains(&Field::FUNCTION)
                && !name.contains('/') =>
            {
                shortened(&name, MAX_MODULE_WIDTH)
            }
            text => text,
        };
        let mut prefixes = tree_lines::prefixes(match self.rows {
            Rows::Tree(branches) => &branches[..],
            Rows::Flat(_) => &[],
        });
        self.rows().map(move |(row, _)| {
            let mut cells = Vec::from_iter(fields.iter().map(|&field| cell(field, row)));
            if let Some((function, prefix)) = cells.last_mut().zip(prefixes.next()) {
                function.insert_str(0, &prefix);
            }
            cells
        })
    }

    pub(super) fn cell(&self, field: Field, row: &Row) -> String {
        let tree = &self.profile.tree;
        match row.site {
            Some(site) if field == Field::LOOP => return tree.loop_label(site),
            Some(site) if tree.loop_columns().any(|own| own == field) => {
                return tree.loop_cell(field, site);
            }
            _ => {}
        }
        match self.profile.value(&field, row) {
            Value::Null if field == Field::MODULE && row.site.is_none() => String::new(),
            Value::Null if field == Field::FUNCTION || field == Field::MODULE => "(several)".into(),
            Value::Null
                if [Field::WAIT, Field::OBJECT, Field::REGION, Field::FRAME].contains(&field)
                    || field.is_of_data() =>
            {
                "-".into()
            }
            // Whole paths are in the CSV and JSON.
            Value::Number(line) if field == Field::LINE => {
                let path = self.profile.value(&Field::FILE, row).to_string();
                pitot_analysis::file_and_line(&path, line)
            }
            value => value.to_string(),
        }
    }
}

fn names_width(rows: impl Iterator<Item = Vec<String>>) -> usize {
    let mut widths = Vec::new();
    for cells in rows {
        widths.resize(cells.len(), TITLE_WIDTH);
        for (width, cell) in widths.iter_mut().zip(cells) {
            *width = (cell.width() + 2).max(*width);
        }
        if widths.iter().sum::<usize>() >= MAX_NAMES_WIDTH {
            return MAX_NAMES_WIDTH;
        }
    }
    widths.iter().sum()
}

pub(super) fn column(field: Field) -> (&'static str, Align) {
    let is_text = field.value_type == ValueType::Text || field == Field::LINE;
    let align = match field {
        _ if field == Field::FUNCTION => Align::Function,
        _ if field == Field::COMMAND => Align::Command,
        _ if is_text => Align::Left,
        _ => Align::Right,
    };
    (field.title, align)
}
