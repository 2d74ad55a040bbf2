//! What is left when the result is finished: the program, to wait for or to end.

use std::path::PathBuf;
use std::sync::Arc;

use pitot_result::FinishedPart;

use super::progress::Progress;
use super::signal_watch::Witness;
use crate::Failure;
use crate::control::IttLibrary;
use crate::launch::Program;
use crate::sys::process::KILL_POLL_INTERVAL;

const MAX_LISTED_PIDS: usize = 6;

/// What must last as long as the program does.
pub(super) struct KeepAlive {
    pub(super) _itt: Option<IttLibrary>,
    pub(super) _runtimes: Arc<pitot_runtimes::Setup>,
    pub(super) witness: Witness,
}

/// A result that is finished, as far as it could be. The program may still be running.
pub struct Recorded {
    /// Absent if it was cancelled.
    pub result: Option<PathBuf>,
    pub failures: Vec<Failure>,
    /// The result, while the program could still remove it.
    pub(super) at_risk: Option<FinishedPart>,
    pub(super) program: Option<Program>,
    pub(super) exit_status: u8,
    pub(super) kills_program: bool,
    pub(super) progress: Box<dyn Fn(Progress)>,
    pub(super) keep_alive: KeepAlive,
}

impl Recorded {
    /// The program's process id, if pitot has to wait for it.
    pub fn running_program(&mut self) -> Option<i32> {
        let program = self.program.as_mut()?;
        // After a signal the program may be writing a checkpoint, and its sender sets the deadline.
        while self.kills_program && !self.keep_alive.witness.0.is_ending() {
            kill(program, &self.progress);
            if !program.remains() {
                break;
            }
            std::thread::sleep(KILL_POLL_INTERVAL);
        }
        program.try_wait().is_none().then(|| program.pid().as_raw())
    }

    pub fn was_signalled(&self) -> bool {
        self.keep_alive.witness.0.is_ending()
    }

    /// Whether the status will not be 0, as far as is known.
    pub fn has_failed(&mut self) -> bool {
        let ended = self.program.as_mut().and_then(Program::try_wait);
        !self.failures.is_empty() || ended.is_some_and(|ended| ended.exit.status() != 0)
    }

    /// Waits for the program, and gives the status that pitot should exit with.
    pub fn wait(&mut self) -> u8 {
        self.running_program();
        let last = self.program.as_mut().map_or(0, Program::wait_for_status);
        let notice = match self.at_risk.take().map(FinishedPart::restore) {
            Some(Ok(Some(path))) => Some(format!(
                "the result was removed while the program ran on, and is back as {}",
                path.display()
            )),
            Some(Err(error)) => Some(format!(
                "the result was removed while the program ran on, and is lost: {error}"
            )),
            _ => None,
        };
        (notice.iter()).for_each(|text| (self.progress)(Progress::Notice(text)));
        match self.failures.first() {
            Some(failure) => failure.exit_status,
            None if self.exit_status != 0 => self.exit_status,
            None => last,
        }
    }
}

/// Goes on with the kill, and gives what it has told the user.
pub(super) fn kill(program: &mut Program, progress: &dyn Fn(Progress)) -> Option<String> {
    let forced = program.kill();
    let pids = Vec::from_iter(forced.iter().take(MAX_LISTED_PIDS).map(u32::to_string));
    let more = match forced.len() - pids.len() {
        _ if forced.is_empty() => return None,
        0 => String::new(),
        more => format!(" and {more} more"),
    };
    let text = format!(
        "SIGTERM did not end the program in time, so pid {}{more} got SIGKILL",
        pids.join(", ")
    );
    progress(Progress::Notice(&text));
    Some(text)
}
