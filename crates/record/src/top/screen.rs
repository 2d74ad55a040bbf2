//! Takes the terminal, and gives it back as it was.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::AsFd;
use std::time::Duration;

use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::termios::{LocalFlags, SetArg, tcgetattr, tcsetattr};
use nix::unistd::{getpgrp, tcgetpgrp};
use ratatui_core::layout::Size;
use ratatui_core::terminal::Terminal;

use super::backend::Ansi;
use super::draw;
use super::guard::Guard;
use super::keys::{self, Key};
use super::output::Output;
use super::snapshot::Snapshot;
use super::view::View;

/// The other screen, no cursor, and no wrapping of a line that is wider than it was thought to be.
const ENTER: &[u8] = b"\x1b[?1049h\x1b[?25l\x1b[?7l";
const LEAVE: &[u8] = b"\x1b[0m\x1b[?7h\x1b[?25h\x1b[?1049l";
/// Without these, each key comes at once, unseen, and ^C and ^Z are keys like any other.
const LINE_EDITING: LocalFlags = (LocalFlags::ICANON.union(LocalFlags::ECHO))
    .union(LocalFlags::ISIG)
    .union(LocalFlags::IEXTEN);

pub struct Screen {
    file: File,
    terminal: Terminal<Ansi>,
    modes: LocalFlags,
    pub is_suspended: bool,
    /// The view's version, the bytes of output and the size that are on the screen.
    shown: Option<(u64, u64, Size)>,
}

/// Absent unless this job has the terminal. One in the background would be stopped, with its program.
pub fn open_terminal() -> Option<File> {
    let file = File::options().read(true).write(true).open("/dev/tty").ok();
    file.filter(|file| tcgetpgrp(file) == Ok(getpgrp()))
}

fn set_modes(file: &File, modes: LocalFlags) -> nix::Result<()> {
    let mut all = tcgetattr(file)?;
    all.local_flags = modes;
    tcsetattr(file, SetArg::TCSANOW, &all)
}

/// Modes that a shell has set meanwhile are left alone.
pub fn give_back(mut file: &File, modes: u32) {
    let modes = LocalFlags::from_bits_truncate(modes);
    // A terminal that fails has gone.
    let _ = file.write_all(LEAVE);
    if tcgetattr(file).is_ok_and(|now| now.local_flags == modes - LINE_EDITING) {
        let _ = set_modes(file, modes);
    }
}

impl Screen {
    pub fn enter(file: File, guard: &mut Guard) -> io::Result<Self> {
        let modes = tcgetattr(&file)?.local_flags;
        guard.keep_terminal(modes.bits());
        let mut screen = Self {
            terminal: Terminal::new(Ansi::new(file.try_clone()?))?,
            file,
            modes,
            is_suspended: true,
            shown: None,
        };
        screen.resume()?;
        Ok(screen)
    }

    pub fn is_in_foreground(&self) -> io::Result<bool> {
        Ok(tcgetpgrp(&self.file)? == getpgrp())
    }

    pub fn suspend(&mut self) {
        if !std::mem::replace(&mut self.is_suspended, true) {
            give_back(&self.file, self.modes.bits());
        }
    }

    /// Takes the terminal again, and draws all of it anew.
    pub fn resume(&mut self) -> io::Result<()> {
        self.is_suspended = false;
        set_modes(&self.file, self.modes - LINE_EDITING)?;
        self.file.write_all(ENTER)?;
        self.shown = None;
        self.terminal.clear()
    }

    pub fn show(
        &mut self,
        view: &mut View,
        snapshot: &Snapshot,
        output: Option<&Output>,
    ) -> io::Result<()> {
        let now = (
            view.version,
            output.map_or(0, Output::total),
            self.terminal.size()?,
        );
        if self.shown.replace(now) != Some(now) {
            (self.terminal).draw(|frame| draw::page(frame, view, snapshot, output))?;
        }
        Ok(())
    }

    pub fn read_keys(&mut self, wait: Duration) -> io::Result<Vec<Key>> {
        let mut waits = [PollFd::new(self.file.as_fd(), PollFlags::POLLIN)];
        let timeout = PollTimeout::try_from(wait + Duration::from_millis(1));
        match poll(&mut waits, timeout.unwrap_or(PollTimeout::ZERO)) {
            Ok(0) | Err(Errno::EINTR) => return Ok(Vec::new()),
            ready => ready?,
        };
        let mut bytes = [0; 1024];
        match self.file.read(&mut bytes)? {
            0 => Err(io::ErrorKind::UnexpectedEof.into()),
            count => Ok(keys::parse(&String::from_utf8_lossy(&bytes[..count]))),
        }
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        self.suspend();
    }
}
