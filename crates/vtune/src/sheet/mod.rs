//! Reports in VTune's shape: pitot's rows, under the column names that scripts read.

mod call_graph;
mod figures;
mod html;
mod labels;
mod listing;
mod query;
mod rows;

use std::cmp::Ordering;
use std::io::{self, Write};

pub use call_graph::call_graph;
pub use figures::{Figure, Figures, Shown};
pub use html::write_page;
pub use labels::Label;
pub use listing::{instructions, source_lines};
use pitot_analysis::TRUNCATED;
use pitot_export::printable;
use pitot_report::output::csv_text;
use pitot_report::table::{Align, Table};
pub use query::Query;
pub use rows::{call_stacks, flat, top_down};

#[derive(Clone, PartialEq)]
pub enum Cell {
    Text(String),
    /// A name in a tree, with its depth.
    Indented(u32, String),
    Count(u64),
    Seconds(f64),
    Percent(f64),
    Number(f64),
}

#[derive(Default)]
pub struct Sheet {
    pub header: Vec<String>,
    pub rows: Vec<Vec<Cell>>,
    /// How many columns at the start say which row is which.
    pub key_columns: usize,
}

impl Cell {
    fn number(&self) -> Option<f64> {
        match *self {
            Self::Text(_) | Self::Indented(..) => None,
            Self::Count(count) => Some(count as f64),
            Self::Seconds(number) | Self::Percent(number) | Self::Number(number) => Some(number),
        }
    }

    pub fn for_people(&self) -> String {
        match self {
            Self::Text(text) => text.clone(),
            Self::Indented(depth, text) => " ".repeat(*depth as usize) + text,
            Self::Count(count) => count.to_string(),
            Self::Seconds(seconds) => format!("{seconds:.3}s"),
            Self::Percent(percent) => pitot_analysis::percentage(*percent),
            Self::Number(number) => format!("{number:.3}"),
        }
    }

    /// A tree's blanks stand before the quote, as its readers expect.
    fn delimited(&self, delimiter: &str) -> String {
        let field = |text: &str| match csv_text(text) {
            text if text.contains(delimiter) || text.contains('"') || text.starts_with(' ') => {
                format!("\"{}\"", text.replace('"', "\"\""))
            }
            text => text,
        };
        match self {
            Self::Text(text) => field(text),
            Self::Indented(depth, text) => " ".repeat(*depth as usize) + &field(text),
            Self::Count(count) => field(&count.to_string()),
            Self::Seconds(number) | Self::Percent(number) | Self::Number(number) => {
                field(&format!("{number:.6}"))
            }
        }
    }
}

impl Sheet {
    /// The columns whose title holds `part`, in any letter case.
    pub fn columns_like(&self, part: &str) -> Vec<usize> {
        let plain = |text: &str| text.to_lowercase().replace(": ", ":");
        let like = |part: &str| {
            Vec::from_iter(
                (0..self.header.len()).filter(|&column| plain(&self.header[column]).contains(part)),
            )
        };
        // In a flat report every figure is a row's own.
        let part = plain(part.trim());
        Some(like(&part))
            .filter(|found| !found.is_empty())
            .unwrap_or_else(|| like(part.strip_suffix(":self").unwrap_or(&part)))
    }

    pub fn keep_columns(&mut self, wanted: &[usize]) {
        fn keep<T>(cells: &mut Vec<T>, is_kept: impl Fn(usize) -> bool) {
            let mut columns = 0..;
            cells.retain(|_| columns.next().is_some_and(&is_kept));
        }
        let is_kept = |column| column < self.key_columns || wanted.contains(&column);
        keep(&mut self.header, is_kept);
        self.rows.iter_mut().for_each(|row| keep(row, is_kept));
    }

    /// A tree keeps its row of unknown callers, which says how much the other totals may lack.
    pub fn truncate(&mut self, max_rows: usize) {
        let mut cut = self.rows.split_off(max_rows.min(self.rows.len()));
        let truncated = Cell::Indented(1, TRUNCATED.into());
        cut.retain(|row| row.first() == Some(&truncated));
        self.rows.append(&mut cut);
    }

    pub fn sort(&mut self, column: usize, is_descending: bool) {
        let compare = |a: &Cell, b: &Cell| match (a.number(), b.number()) {
            (None, None) => a.for_people().cmp(&b.for_people()),
            (a, b) => a.partial_cmp(&b).unwrap_or(Ordering::Equal),
        };
        self.rows.sort_by(|a, b| {
            if is_descending {
                compare(&b[column], &a[column])
            } else {
                compare(&a[column], &b[column])
            }
        });
    }

    pub fn write(&self, delimiter: Option<&str>, out: &mut dyn Write) -> io::Result<()> {
        let Some(delimiter) = delimiter else {
            return self.write_table(out);
        };
        let header: Vec<Cell> = self.header.iter().cloned().map(Cell::Text).collect();
        for row in [&header].into_iter().chain(&self.rows) {
            writeln!(
                out,
                "{}",
                Vec::from_iter(row.iter().map(|cell| cell.delimited(delimiter))).join(delimiter)
            )?;
        }
        Ok(())
    }

    fn is_numeric(&self, column: usize) -> bool {
        self.rows.iter().any(|row| row[column].number().is_some())
    }

    fn write_table(&self, out: &mut dyn Write) -> io::Result<()> {
        let align = |column| {
            if self.is_numeric(column) {
                Align::Right
            } else {
                Align::Left
            }
        };
        let mut table = Table::new(
            self.header
                .iter()
                .enumerate()
                .map(|(column, title)| (title, align(column))),
        );
        // Scripts skip a rule under the header.
        table.push(
            self.header
                .iter()
                .map(|title| "-".repeat(printable(title).chars().count())),
        );
        self.rows
            .iter()
            .for_each(|row| table.push(row.iter().map(Cell::for_people)));
        table.write(None, out)
    }
}

/// A delimiter may be given by its name.
pub fn delimiter(text: &str) -> String {
    let names = [
        ("comma", ","),
        ("tab", "\t"),
        ("\\t", "\t"),
        ("semicolon", ";"),
        ("colon", ":"),
    ];
    names
        .iter()
        .find(|(name, _)| name.eq_ignore_ascii_case(text))
        .map_or(text, |(_, delimiter)| delimiter)
        .into()
}
