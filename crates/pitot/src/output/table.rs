//! Aligned columns for a terminal.

use std::io::{self, Write};

use pitot_export::printable;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

const GAP: &str = "  ";
/// The last column keeps this much, however narrow the terminal.
const LEAST_LAST_WIDTH: usize = 24;

#[derive(Clone, Copy, PartialEq)]
pub enum Align {
    Left,
    Right,
}

pub struct Table {
    aligns: Vec<Align>,
    /// The first is the header.
    rows: Vec<Vec<String>>,
}

impl Table {
    pub fn new(columns: impl IntoIterator<Item = (impl Into<String>, Align)>) -> Self {
        let (header, aligns): (Vec<String>, _) = columns
            .into_iter()
            .map(|(title, align)| (title.into(), align))
            .unzip();
        let mut table = Self {
            aligns,
            rows: Vec::new(),
        };
        table.push(header);
        table
    }

    pub fn push(&mut self, row: impl IntoIterator<Item = String>) {
        self.rows.push(
            row.into_iter()
                .map(|cell| printable(&cell).into_owned())
                .collect(),
        );
    }

    pub fn write_without_header(
        mut self,
        width: Option<usize>,
        out: &mut dyn Write,
    ) -> io::Result<()> {
        self.rows.remove(0);
        self.write(width, out)
    }

    /// With a width, the last column is shortened to fit it.
    pub fn write(&self, width: Option<usize>, out: &mut dyn Write) -> io::Result<()> {
        let widest = |column: usize| {
            self.rows
                .iter()
                .filter_map(|row| row.get(column))
                .map(|cell| cell.width())
                .max()
                .unwrap_or(0)
        };
        let widths: Vec<usize> = (0..self.aligns.len()).map(widest).collect();
        for row in &self.rows {
            let mut line = String::new();
            for (column, ((cell, &align), &column_width)) in
                row.iter().zip(&self.aligns).zip(&widths).enumerate()
            {
                let padding = || " ".repeat(column_width - cell.width());
                match align {
                    Align::Right => line += &(padding() + cell + GAP),
                    Align::Left if column + 1 < widths.len() => {
                        line += &format!("{cell}{}{GAP}", padding())
                    }
                    Align::Left => {
                        let room = width.map_or(usize::MAX, |width| {
                            width.saturating_sub(line.width()).max(LEAST_LAST_WIDTH)
                        });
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
