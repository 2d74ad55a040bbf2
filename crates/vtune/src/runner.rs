//! Runs a translated command. pitot's parser belongs to the binary, which hands it in.

use std::ffi::OsString;

use pitot_report::problem::Problem;

use crate::call::Call;
use crate::console::Console;

/// A parsed command. It gives the status to exit with.
pub type Prepared = Box<dyn FnOnce() -> Result<u8, Problem>>;

/// Parses the arguments that would follow `pitot`, or says what is wrong with them.
#[derive(Clone, Copy)]
pub struct Runner(pub fn(&[OsString]) -> Result<Prepared, String>);

impl Runner {
    pub(crate) fn prepare(self, call: &Call) -> Result<Prepared, Problem> {
        (self.0)(call.words()).map_err(|cause| {
            let meaning = format!("the arguments were taken to mean: {}", call.to_shell());
            Problem::new(cause, meaning)
        })
    }

    pub(crate) fn run(self, console: &Console, call: &Call) -> Result<u8, Problem> {
        console.announce(call);
        self.prepare(call)?()
    }
}
