//! What the parser takes from the rest of the command line.

pub mod vtune {
    pub use super::{number, one_of};

    pub mod call {
        pub use crate::stand_ins::{Call, Voice};
    }
}

pub struct Problem;
pub struct Voice;
pub struct Call;

impl Problem {
    pub fn new(_what: impl Into<String>, _help: impl Into<String>) -> Self {
        Self
    }
}

impl Voice {
    pub fn warn(&mut self, _text: impl Into<String>) {}

    pub fn pass_over(&mut self, _what: &str) {}
}

impl Call {
    pub fn option(&mut self, _name: &str, _value: impl AsRef<str>) -> &mut Self {
        self
    }

    pub fn args(&mut self, _words: Option<&str>) -> &mut Self {
        self
    }

    pub fn interval_ms(&mut self, _ms: f64) {}
}

pub fn number(_what: &str, text: &str) -> Result<f64, Problem> {
    text.parse().map_err(|_| Problem)
}

pub fn one_of<T: Copy>(_what: &str, text: &str, choices: &[(&str, T)]) -> Result<T, Problem> {
    let chosen = choices.iter().find(|(name, _)| *name == text);
    chosen.map(|&(_, value)| value).ok_or(Problem)
}
