//! Recorders in processes of their own, which get this one's signals as a program does.

use std::ffi::OsString;

use pitot_result::Exit;

use super::Collection;
use crate::Failure;
use crate::launch::{Environment, Launcher, Program, Signals, Stdin};

/// Runs a recorder's command to its end. Once a signal has come, it runs none and gives `None`.
type Launch = dyn Fn(&[OsString], Environment) -> Result<Option<Exit>, Failure>;

struct Relay(Signals);

impl Collection {
    /// A process can call this once, and cannot collect by itself as well.
    pub fn launcher() -> Result<Box<Launch>, Failure> {
        let relay = Relay(Signals::watch(crossbeam_channel::unbounded().0)?);
        Ok(Box::new(move |command, environment| {
            relay.run(command, environment)
        }))
    }
}

impl Relay {
    fn run(&self, command: &[OsString], environment: Environment) -> Result<Option<Exit>, Failure> {
        let launcher = Launcher::new(command, environment, &Environment::new(), Stdin::Untouched)?;
        let mut recorder = Program::hold(&launcher, false, &self.0)?;
        // Only now, since any later signal reaches the recorder.
        if self.0.is_ending() {
            return Ok(None);
        }
        recorder.release()?;
        Ok(recorder.wait().map(|ended| ended.exit.clone()))
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        self.0.dismiss_witness();
    }
}
