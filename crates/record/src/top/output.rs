//! Holds what the program writes to the terminal while the screen is `top`'s.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::OwnedFd;
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use nix::pty::{Winsize, openpty};
use nix::sys::termios::{OutputFlags, tcgetattr};
use pitot_export::printable;
use pitot_report::{message, numbers};

const MAX_HELD_BYTES: usize = 4 << 20;
/// Enough for a screen of lines.
const SHOWN_BYTES: usize = 64 << 10;
/// For the last bytes of a program that has ended.
const END_TIMEOUT: Duration = Duration::from_millis(300);

struct Held {
    bytes: VecDeque<u8>,
    total: u64,
    terminal: File,
    is_released: bool,
}

pub struct Output {
    held: Arc<Mutex<Held>>,
    source: File,
    /// It closes when every writer has.
    end: Receiver<()>,
}

pub fn read_all(mut source: File, mut on_bytes: impl FnMut(&[u8])) {
    let mut buffer = vec![0; 16 << 10];
    loop {
        match source.read(&mut buffer) {
            Ok(count @ 1..) => on_bytes(&buffer[..count]),
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            _ => return,
        }
    }
}

/// The ends to read and to write. To the program it is a terminal still, and buffered as one.
fn pseudo_terminal(terminal: &File) -> io::Result<(OwnedFd, OwnedFd)> {
    let mut modes = tcgetattr(terminal)?;
    modes.output_flags.remove(OutputFlags::OPOST);
    let size = terminal_size::terminal_size_of(terminal).map(|(width, height)| Winsize {
        ws_row: height.0,
        ws_col: width.0,
        ws_xpixel: 0,
        ws_ypixel: 0,
    });
    let ends = openpty(size.as_ref(), Some(&modes))?;
    // Unlike those, their copies close on `exec`.
    Ok((ends.master.try_clone()?, ends.slave.try_clone()?))
}

impl Output {
    /// Gives what the program is to write to as well.
    pub fn capture(terminal: &File) -> io::Result<(Self, OwnedFd)> {
        let (source, sink) = pseudo_terminal(terminal)
            .or_else(|_| io::pipe().map(|(reader, writer)| (reader.into(), writer.into())))?;
        let ((ended, end), source) = (channel(), File::from(source));
        let held = Arc::new(Mutex::new(Held {
            bytes: VecDeque::new(),
            total: 0,
            terminal: terminal.try_clone()?,
            is_released: false,
        }));
        let (own_source, own_held) = (source.try_clone()?, held.clone());
        let thread = std::thread::Builder::new().name("pitot-output".into());
        thread.spawn(move || {
            read_all(own_source, |bytes| lock(&own_held).add(bytes));
            drop(ended);
        })?;
        Ok((Self { held, source, end }, sink))
    }

    pub fn source(&self) -> io::Result<File> {
        self.source.try_clone()
    }

    /// How many bytes there have been.
    pub fn total(&self) -> u64 {
        lock(&self.held).total
    }

    pub fn last_lines(&self, count: usize) -> Vec<String> {
        let bytes = {
            let held = &lock(&self.held).bytes;
            Vec::from_iter(
                held.range(held.len().saturating_sub(SHOWN_BYTES)..)
                    .copied(),
            )
        };
        let text = String::from_utf8_lossy(&bytes);
        let mut lines = Vec::from_iter(text.lines().rev().take(count).map(as_text));
        lines.reverse();
        lines
    }

    /// Writes what is held to the terminal, and from now on all else.
    pub fn release(&self) {
        let held = &mut *lock(&self.held);
        if let dropped @ 1.. = held.total - held.bytes.len() as u64 {
            message::note(&format!(
                "the first {} of the program's output were dropped; redirect it to keep it all",
                numbers::bytes(dropped)
            ));
        }
        // The program must not suffer from a terminal that has gone.
        let _ = held.terminal.write_all(held.bytes.make_contiguous());
        (held.bytes, held.is_released) = (VecDeque::new(), true);
    }

    /// Whether all that could write have ended. It waits a little for that.
    pub fn has_ended(&self) -> bool {
        self.end.recv_timeout(END_TIMEOUT) != Err(RecvTimeoutError::Timeout)
    }
}

fn lock(held: &Mutex<Held>) -> MutexGuard<'_, Held> {
    held.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Held {
    fn add(&mut self, bytes: &[u8]) {
        self.total += bytes.len() as u64;
        if self.is_released {
            let _ = self.terminal.write_all(bytes);
            return;
        }
        let excess = (self.bytes.len() + bytes.len()).saturating_sub(MAX_HELD_BYTES);
        self.bytes.drain(..excess);
        self.bytes.extend(bytes);
    }
}

/// A line as a terminal would leave it, without its colours, and with nothing for one to obey.
fn as_text(line: &str) -> String {
    let line = line.trim_end_matches('\r').rsplit('\r').next();
    let mut pieces = line.unwrap_or_default().split("\x1b[");
    let mut text = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        text += (piece.split_once(|c| ('@'..='~').contains(&c))).map_or("", |(_, rest)| rest);
    }
    printable(&text.replace('\t', "    ")).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_loses_its_colours_and_what_was_overwritten() {
        assert_eq!(as_text("10%\r\x1b[1;31m90%\x1b[0m\tok\r"), "90%    ok");
        assert_eq!(as_text("\x1b]0;title\x07\x1b[2"), r"\u{1b}]0;title\u{7}");
    }
}
