//! `pitot top`: follows a recording as it is made, and shows its latest samples.
//!
//! ```text
//! pitot record ─▶ log ─▶ window ─▶ snapshot ─▶ view ─▶ screen
//!      └─ the program ─▶ output ────────────────────────┘
//! ```
//!
//! The recorder is a process of its own, so that nothing that befalls it can leave the terminal
//! as `top` set it. The guard is another, for what may befall `top`.

mod backend;
mod draw;
mod guard;
mod keys;
mod output;
mod recorder;
mod rows;
mod screen;
mod signals;
mod snapshot;
mod view;
mod window;

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, IsTerminal, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::FileTypeExt;
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, killpg};
use nix::unistd::getpgrp;
use pitot_report::message;
use pitot_report::problem::{Problem, WRAPPER_FAILURE};

use self::guard::Guard;
pub use self::guard::stand_guard;
use self::output::Output;
use self::recorder::Recorder;
pub use self::rows::By;
use self::screen::Screen;
use self::signals::Signals;
use self::snapshot::Snapshot;
pub use self::snapshot::Wanted;
use self::view::{Outcome, View};
use self::window::Window;

/// How long a signal or the recorder's end may go unnoticed.
const POLL_INTERVAL: Duration = Duration::from_millis(50);
/// The screen is not left empty for a whole refresh.
const FIRST_REFRESH: Duration = Duration::from_millis(250);
const PLAIN_ROWS: usize = 15;
const SCRATCH_PREFIX: &str = "pitot-top-";

pub struct Options {
    /// Those of `pitot record` that say how to sample, and those that say what.
    pub sampling: Vec<String>,
    pub scope: Vec<String>,
    pub command: Vec<OsString>,
    pub refresh: Duration,
    pub window: Duration,
    pub duration: Option<Duration>,
    pub by: By,
    pub is_by_total: bool,
    pub wanted: Wanted,
    pub hides_kernel: bool,
    pub hides_user: bool,
    pub limit: Option<usize>,
    pub is_plain: bool,
    /// A recording with more stacks, frames and tasks than this is replaced by a new one.
    pub max_entries: usize,
}

enum End {
    /// The program has ended, or all that was watched, or the recorder has failed.
    Recorder,
    DurationOver,
    Quit,
    Interrupted,
    /// A signal, which the program has been passed.
    Signalled,
}

struct Top<'a> {
    options: &'a Options,
    /// Where tables go.
    stream: File,
    recorder: Recorder,
    guard: Guard,
    output: Option<Output>,
    signals: Signals,
    screen: Option<Screen>,
    window: Window,
    snapshot: Snapshot,
    view: View,
}

fn failed(what: &str) -> impl FnOnce(io::Error) -> Problem {
    let help = "check that TMPDIR can be written to, and the limits on processes and open files (`ulimit -u`, `ulimit -n`)";
    move |error| Problem::new(format!("cannot {what}: {error}"), help).with_status(WRAPPER_FAILURE)
}

/// What reads the program's output may write to the terminal, where the screen would swallow it.
fn is_piped(options: &Options) -> bool {
    let kind = std::fs::metadata("/proc/self/fd/1").map(|it| it.file_type());
    !options.command.is_empty() && kind.is_ok_and(|it| it.is_fifo() || it.is_socket())
}

/// Gives the status to exit with.
pub fn run(options: &Options) -> Result<u8, Problem> {
    // A program keeps standard output to itself, as under `record`.
    let stream = match options.command.is_empty() {
        true => io::stdout().as_fd().try_clone_to_owned(),
        false => io::stderr().as_fd().try_clone_to_owned(),
    };
    let stream = File::from(stream.map_err(failed("use its own output"))?);
    let is_capable = std::env::var_os("TERM").is_none_or(|name| name != "dumb");
    let terminal = (!options.is_plain && stream.is_terminal() && is_capable && !is_piped(options))
        .then(screen::open_terminal)
        .flatten();
    let (output, sink) = (terminal.as_ref().map(Output::capture).transpose())
        .map_err(failed("take the program's output"))?
        .unzip();
    let scratch = tempfile::TempDir::with_prefix(SCRATCH_PREFIX)
        .map_err(failed("make a place for the samples"))?;
    let guard = Guard::post(scratch.path(), terminal.as_ref().zip(output.as_ref()))
        .map_err(failed("start a helper process"))?;
    let recorder = Recorder::start(options, scratch, sink).map_err(failed("start the recorder"))?;
    let mut top = Top {
        options,
        stream,
        recorder,
        guard,
        output,
        // Only now, so that the program inherits the dispositions that pitot did.
        signals: Signals::watch().map_err(failed("watch for signals"))?,
        screen: None,
        window: Window::new(options.window),
        snapshot: Snapshot::default(),
        view: View::new(options),
    };
    let end = top.follow(terminal);
    top.finish(end)
}

impl Top<'_> {
    fn follow(&mut self, mut terminal: Option<File>) -> Result<End, Problem> {
        let (options, is_plain) = (self.options, terminal.is_none());
        let (mut started, mut refreshed) = (None, Instant::now());
        loop {
            if let Some(signal) = self.signals.take_ending() {
                self.recorder.pass_on(signal);
                return Ok(End::Signalled);
            }
            if (self.recorder.is_over(options)).map_err(failed("start the recorder"))? {
                return Ok(End::Recorder);
            }
            // Until then, an error of the recorder's needs no screen.
            if started.is_none() && self.recorder.has_started() {
                (started, refreshed) = (Some(Instant::now()), Instant::now());
                self.snapshot = self.take_snapshot()?;
                self.view.update(&self.snapshot);
            }
            let Some(started) = started else {
                std::thread::sleep(POLL_INTERVAL / 5);
                continue;
            };
            if let Some(terminal) = terminal.take() {
                let screen = Screen::enter(terminal, &mut self.guard);
                self.screen = Some(screen.map_err(failed("use the terminal"))?);
            }
            let time_left = (options.duration).map(|own| own.saturating_sub(started.elapsed()));
            if time_left == Some(Duration::ZERO) {
                return Ok(End::DurationOver);
            }
            let period = match self.snapshot.is_empty() && !is_plain {
                true => options.refresh.min(FIRST_REFRESH),
                false => options.refresh,
            };
            if refreshed.elapsed() >= period {
                refreshed = Instant::now();
                self.refresh()?;
                if is_plain {
                    self.print()?;
                }
            }
            let wait = period.saturating_sub(refreshed.elapsed());
            let wait = wait
                .min(time_left.unwrap_or(POLL_INTERVAL))
                .min(POLL_INTERVAL);
            // A terminal that fails has hung up.
            if let Some(end) = self.interact(wait).unwrap_or(Some(End::Quit)) {
                return Ok(end);
            }
        }
    }

    fn take_snapshot(&mut self) -> Result<Snapshot, Problem> {
        let Some(recording) = self.recorder.recording() else {
            return Ok(Snapshot::default());
        };
        (self.window.read(&mut recording.log)).map_err(failed("read the samples"))?;
        Ok(Snapshot::new(recording, &self.window, &self.options.wanted))
    }

    fn refresh(&mut self) -> Result<(), Problem> {
        if !self.recorder.has_started() {
            return Ok(());
        }
        let snapshot = self.take_snapshot()?;
        // What an earlier recording showed stays until its successor has something to show.
        let is_awaited = self.window.is_new();
        if !self.view.is_frozen && (!is_awaited || self.snapshot.is_empty()) {
            self.snapshot = snapshot;
            self.view.update(&self.snapshot);
        }
        if !is_awaited && self.recorder.is_full(self.options.max_entries) {
            (self.recorder.replace(self.options, &self.window))
                .map_err(failed("start the recorder"))?;
            self.window = Window::new(self.options.window);
        }
        Ok(())
    }

    /// Draws what has changed, and takes the keys that come in so long.
    fn interact(&mut self, wait: Duration) -> io::Result<Option<End>> {
        let Some(screen) = &mut self.screen else {
            std::thread::sleep(wait);
            return Ok(None);
        };
        // After `bg`, a touch of the terminal would stop the whole job.
        if !screen.is_in_foreground()? {
            std::thread::sleep(wait);
            return Ok(None);
        }
        if self.signals.take_continued() || screen.is_suspended {
            screen.resume()?;
        }
        screen.show(&mut self.view, &self.snapshot, self.output.as_ref())?;
        for key in screen.read_keys(wait)? {
            match self.view.press(key, &self.snapshot) {
                Outcome::Nothing => {}
                Outcome::Quit => return Ok(Some(End::Quit)),
                Outcome::Interrupt => return Ok(Some(End::Interrupted)),
                Outcome::Clear => {
                    self.window.clear();
                    self.snapshot.clear();
                    self.view.update(&self.snapshot);
                }
                Outcome::Redraw => screen.resume()?,
                Outcome::Suspend => {
                    screen.suspend();
                    killpg(getpgrp(), Signal::SIGTSTP)?;
                    break;
                }
            }
        }
        Ok(None)
    }

    fn print(&mut self) -> Result<(), Problem> {
        let width = terminal_size::terminal_size_of(&self.stream).map(|(width, _)| width.0.into());
        let max_rows = self.options.limit.unwrap_or(PLAIN_ROWS);
        let text = draw::plain(&self.view, &self.snapshot, max_rows, width);
        (self.stream.write_all(text.as_bytes()))
            .map_err(|error| Problem::writing("the terminal", &error).failing_with(WRAPPER_FAILURE))
    }

    /// Returns once a launched program has ended, however the view did.
    fn finish(mut self, end: Result<End, Problem>) -> Result<u8, Problem> {
        self.screen = None;
        self.guard.forget_terminal();
        self.output.iter().for_each(Output::release);
        let mut outcome = Ok(());
        if matches!(end, Ok(End::Recorder)) {
            // So that the last table comes after the program's last words.
            self.recorder.stop();
            self.output.iter().for_each(|own| _ = own.has_ended());
        }
        if matches!(end, Ok(End::Recorder | End::DurationOver)) {
            self.view.is_frozen = false;
            outcome = self.print_last();
        }
        let has_program = !self.options.command.is_empty();
        match end {
            // As the terminal would have done.
            Ok(End::Interrupted) if has_program => {
                self.recorder.await_program();
                let _ = killpg(getpgrp(), Signal::SIGINT);
            }
            Ok(End::Signalled) if has_program => self.recorder.await_program(),
            _ => self.recorder.stop(),
        }
        if !self.recorder.has_ended() && matches!(end, Ok(End::Quit | End::DurationOver) | Err(_)) {
            message::note("waiting for the program to end; ^C interrupts it");
        }
        while !self.recorder.has_ended() {
            (self.signals.take_ending().into_iter()).for_each(|own| self.recorder.pass_on(own));
            std::thread::sleep(POLL_INTERVAL / 5);
        }
        let status = match has_program || matches!(end, Ok(End::Recorder)) {
            true => self.recorder.status(),
            false => 0,
        };
        let is_silent = self.output.as_ref().is_none_or(Output::has_ended);
        drop(self.recorder);
        // Otherwise it stays to pass on what the program's descendants write.
        if is_silent {
            self.guard.dismiss();
        }
        end.and(outcome).map(|()| status)
    }

    fn print_last(&mut self) -> Result<(), Problem> {
        let snapshot = self.take_snapshot()?;
        if !snapshot.is_empty() || (self.snapshot.is_empty() && self.recorder.has_started()) {
            self.snapshot = snapshot;
        }
        // A recorder that has failed has said why.
        if self.snapshot.is_empty() && self.recorder.has_ended() && self.recorder.status() != 0 {
            return Ok(());
        }
        self.view.update(&self.snapshot);
        self.print()?;
        if self.snapshot.is_empty() {
            message::warnings(&self.recorder.notes());
        }
        Ok(())
    }
}
