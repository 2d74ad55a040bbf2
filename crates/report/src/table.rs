//! Aligned columns for a terminal.

use std::io::{self, Write};

use pitot_export::printable;
use rustc_hash::FxHashMap;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use crate::shorten;

const GAP: &str = "  ";
/// The last column keeps this much, however narrow the terminal.
const MIN_LAST_WIDTH: usize = 24;
/// For a command line that is not in the last column.
const MAX_COMMAND_WIDTH: usize = 32;

#[derive(Clone, Copy, PartialEq)]
pub enum Align {
    Left,
    Right,
    /// These two are aligned left, and shortened so that they stay distinct.
    Function,
    Command,
}

/// A tree for each of thousands of threads has millions of rows, so all cells share one text.
pub struct Table {
    aligns: Vec<Align>,
    header: String,
    /// A line for each row, with a tab after each cell. No printable text holds either.
    body: String,
    /// Of the body's cells.
    widths: Vec<usize>,
}

fn append(row: impl IntoIterator<Item = String>, text: &mut String) {
    for cell in row {
        text.push_str(&printable(&cell));
        text.push('\t');
    }
}

fn widen(widths: &mut [usize], row: &str) {
    for (width, cell) in widths.iter_mut().zip(row.split_terminator('\t')) {
        *width = width_of(cell).max(*width);
    }
}

fn width_of(printable: &str) -> usize {
    match printable.is_ascii() {
        true => printable.len(),
        false => printable.width(),
    }
}

impl Table {
    pub fn new(columns: impl IntoIterator<Item = (impl Into<String>, Align)>) -> Self {
        let (titles, aligns): (Vec<String>, Vec<_>) = columns
            .into_iter()
            .map(|(title, align)| (title.into(), align))
            .unzip();
        let mut header = String::new();
        append(titles, &mut header);
        Self {
            widths: vec![0; aligns.len()],
            aligns,
            header,
            body: String::new(),
        }
    }

    pub fn push(&mut self, row: impl IntoIterator<Item = String>) {
        let start = self.body.len();
        append(row, &mut self.body);
        widen(&mut self.widths, &self.body[start..]);
        self.body.push('\n');
    }

    pub fn write_without_header(self, width: Option<usize>, out: &mut dyn Write) -> io::Result<()> {
        self.write_rows(self.body.lines(), &self.widths, width, out)
    }

    /// With a width, the last column is shortened to fit it.
    pub fn write(&self, width: Option<usize>, out: &mut dyn Write) -> io::Result<()> {
        let mut widths = self.widths.clone();
        widen(&mut widths, &self.header);
        let rows = [&*self.header].into_iter().chain(self.body.lines());
        self.write_rows(rows, &widths, width, out)
    }

    /// By column, the cells that are shortened. `widths` become those of the shortened columns.
    fn short_cells(&self, widths: &mut [usize], width: usize) -> Vec<FxHashMap<&str, String>> {
        let mut all = vec![FxHashMap::default(); widths.len()];
        for (column, align) in self.aligns.iter().enumerate() {
            let before: usize = widths[..column].iter().map(|own| own + GAP.len()).sum();
            let room = match align {
                _ if column + 1 == widths.len() => width.saturating_sub(before).max(MIN_LAST_WIDTH),
                Align::Command => MAX_COMMAND_WIDTH,
                _ => continue,
            };
            if widths[column] <= room || matches!(align, Align::Left | Align::Right) {
                continue;
            }
            let cells = (self.body.lines()).filter_map(|row| row.split('\t').nth(column));
            all[column] = shorten::column(*align, cells, room);
            widths[column] = room;
        }
        all
    }

    fn write_rows<'a>(
        &self,
        rows: impl Iterator<Item = &'a str>,
        widths: &[usize],
        width: Option<usize>,
        out: &mut dyn Write,
    ) -> io::Result<()> {
        let mut widths = widths.to_vec();
        let short = width.map(|width| self.short_cells(&mut widths, width));
        let blanks = " ".repeat(widths.iter().copied().max().unwrap_or(0));
        let mut line = String::new();
        for row in rows {
            line.clear();
            let cells = row.split_terminator('\t').zip(&self.aligns).zip(&widths);
            for (column, ((cell, &align), &column_width)) in cells.enumerate() {
                let cell = (short.as_ref())
                    .and_then(|short| short[column].get(cell))
                    .map_or(cell, String::as_str);
                let padding = &blanks[width_of(cell).min(column_width)..column_width];
                match (align, width) {
                    (Align::Right, _) => line.extend([padding, cell, GAP]),
                    _ if column + 1 < widths.len() => line.extend([cell, padding, GAP]),
                    (_, None) => line += cell,
                    (_, Some(width)) => {
                        let room = width.saturating_sub(width_of(&line)).max(MIN_LAST_WIDTH);
                        line += &shortened(cell, room);
                    }
                }
            }
            writeln!(out, "{}", line.trim_end())?;
        }
        Ok(())
    }
}

pub fn shortened(text: &str, room: usize) -> String {
    if text.width() <= room {
        return text.into();
    }
    let mut used = 0;
    let fits = |c: &char| {
        used += c.width().unwrap_or(0);
        used + 3 <= room
    };
    text.chars().take_while(fits).chain("...".chars()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_line_up_and_the_last_one_fits_the_terminal() {
        let mut table = Table::new([
            ("N", Align::Right),
            ("Thread", Align::Left),
            ("Function", Align::Left),
        ]);
        table.push(["10".into(), "計算".into(), "f".repeat(50)]);
        let mut out = Vec::new();
        table.write(Some(40), &mut out).unwrap();
        assert_eq!(
            String::from_utf8(out).unwrap(),
            format!(" N  Thread  Function\n10  計算    {}...\n", "f".repeat(25))
        );
    }
}
