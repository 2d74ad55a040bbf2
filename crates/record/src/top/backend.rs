//! Draws ratatui's cells with the sequences that every terminal knows. Its own backends would bring
//! thirty more crates.

use std::fs::File;
use std::io::{self, BufWriter, Write};

use ratatui_core::backend::{Backend, ClearType, WindowSize};
use ratatui_core::buffer::Cell;
use ratatui_core::layout::{Position, Size};
use ratatui_core::style::Modifier;

/// For a terminal that does not know its own.
const USUAL_SIZE: Size = Size::new(80, 24);
const MAX_SIDE: u16 = 1000;

pub struct Ansi(BufWriter<File>);

impl Ansi {
    pub fn new(terminal: File) -> Self {
        Self(BufWriter::with_capacity(64 << 10, terminal))
    }
}

impl Backend for Ansi {
    type Error = io::Error;

    fn draw<'a, I>(&mut self, content: I) -> io::Result<()>
    where
        I: Iterator<Item = (u16, u16, &'a Cell)>,
    {
        let (mut cursor, mut modifier) = (None, Modifier::empty());
        for (x, y, cell) in content {
            if cursor != Some((x, y)) {
                self.set_cursor_position((x, y))?;
            }
            if std::mem::replace(&mut modifier, cell.modifier) != cell.modifier {
                let codes = [(Modifier::BOLD, ";1"), (Modifier::REVERSED, ";7")];
                let codes = codes.iter().filter(|(own, _)| modifier.contains(*own));
                write!(
                    self.0,
                    "\x1b[0{}m",
                    String::from_iter(codes.map(|own| own.1))
                )?;
            }
            self.0.write_all(cell.symbol().as_bytes())?;
            // Terminals disagree on the width of other characters.
            cursor = cell.symbol().is_ascii().then_some((x + 1, y));
        }
        match modifier.is_empty() {
            true => Ok(()),
            false => self.0.write_all(b"\x1b[0m"),
        }
    }

    /// The screen keeps it hidden throughout.
    fn hide_cursor(&mut self) -> io::Result<()> {
        Ok(())
    }

    fn show_cursor(&mut self) -> io::Result<()> {
        Ok(())
    }

    fn get_cursor_position(&mut self) -> io::Result<Position> {
        Ok(Position::ORIGIN)
    }

    fn set_cursor_position<P: Into<Position>>(&mut self, position: P) -> io::Result<()> {
        let Position { x, y } = position.into();
        write!(self.0, "\x1b[{};{}H", y + 1, x + 1)
    }

    fn clear(&mut self) -> io::Result<()> {
        self.clear_region(ClearType::All)
    }

    fn clear_region(&mut self, part: ClearType) -> io::Result<()> {
        self.0.write_all(match part {
            ClearType::All => b"\x1b[2J",
            ClearType::AfterCursor => b"\x1b[0J",
            ClearType::BeforeCursor => b"\x1b[1J",
            ClearType::CurrentLine => b"\x1b[2K",
            ClearType::UntilNewLine => b"\x1b[0K",
        })
    }

    fn size(&self) -> io::Result<Size> {
        let size = terminal_size::terminal_size_of(self.0.get_ref());
        Ok(size.map_or(USUAL_SIZE, |(width, height)| {
            Size::new(width.0.min(MAX_SIDE), height.0.min(MAX_SIDE))
        }))
    }

    fn window_size(&mut self) -> io::Result<WindowSize> {
        Ok(WindowSize {
            columns_rows: self.size()?,
            pixels: Size::ZERO,
        })
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}
