//! What the user is told about a translation.

use std::collections::HashSet;
use std::fmt::Display;

use pitot_report::problem::Problem;
use pitot_report::{message, output};
use pitot_result::{Diagnostic, diagnostic};

use crate::call::Call;

#[derive(Default)]
pub struct Console {
    pub is_quiet: bool,
    is_silent: bool,
    said: HashSet<Diagnostic>,
}

impl Console {
    pub fn silent() -> Self {
        Self {
            is_silent: true,
            ..Self::default()
        }
    }

    /// Tells where pitot departs from VTune.
    pub fn warn(&mut self, text: impl Display) {
        self.once(diagnostic!(VtuneDifference, "{text}", text));
    }

    pub fn pass_over(&mut self, what: &str) {
        self.ignore(what, "only tunes VTune");
    }

    pub fn ignore(&mut self, what: &str, cause: &str) {
        self.once(diagnostic!(
            OptionIgnored,
            "{what} {cause}, and is passed over",
            what,
            cause
        ));
    }

    fn once(&mut self, warning: Diagnostic) {
        if !self.is_silent && self.said.insert(warning.clone()) {
            message::warnings(&[warning]);
        }
    }

    pub fn announce(&self, call: &Call) {
        if !self.is_quiet {
            message::note(&format!("in pitot's own words: {}", call.to_shell()));
        }
    }
}

pub fn print(text: &str) -> Result<(), Problem> {
    output::to_stdout(|out| out.write_all(text.as_bytes()))
}

pub fn print_version() -> Result<(), Problem> {
    print(concat!(
        "pitot ",
        env!("CARGO_PKG_VERSION"),
        ", which takes VTune's arguments and is not Intel's\n"
    ))
}
