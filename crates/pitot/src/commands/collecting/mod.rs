//! Commands that collect.

mod record;

use crate::problem::Problem;

/// The commands that run a program and exit with its status.
pub const WRAPPERS: [&str; 1] = ["record"];

#[derive(clap::Subcommand)]
pub enum Command {
    /// Run a program, sample it with all its threads and children, and print a summary
    Record(record::Args),
}

impl Command {
    pub fn run(self) -> Result<u8, Problem> {
        match self {
            Self::Record(args) => record::run(args),
        }
    }
}
