//! What the user is told about a translation.

use std::collections::HashSet;

use pitot_report::problem::Problem;
use pitot_report::{message, output};
use pitot_result::Note;

use crate::call::Call;

#[derive(Default)]
pub struct Console {
    pub is_quiet: bool,
    is_silent: bool,
    said: HashSet<String>,
}

impl Console {
    pub fn silent() -> Self {
        Self {
            is_silent: true,
            ..Self::default()
        }
    }

    /// Says each thing once.
    pub fn warn(&mut self, text: impl Into<String>) {
        let text = text.into();
        if !self.is_silent && !self.said.contains(&text) {
            message::warnings(&[Note::new(&text)]);
            self.said.insert(text);
        }
    }

    pub fn pass_over(&mut self, what: &str) {
        self.warn(format!("{what} only tunes VTune, and is passed over"));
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
