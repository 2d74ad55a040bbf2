//! One module for each command, in the groups that the manual has.

mod analysing;
mod collecting;
mod installing;
mod keeping;
mod machine;
mod viewing;
mod vtune;

use std::ffi::OsStr;

use clap::{Parser, Subcommand};

pub use self::vtune::shield;
use crate::problem::{Problem, USAGE, WRAPPER_FAILURE};

/// An event-based sampling profiler for Linux
#[derive(Parser)]
#[command(
    name = "pitot",
    version,
    after_help = "Start with: pitot record -- PROGRAM [ARGS]..."
)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    #[command(flatten)]
    Collecting(Box<collecting::Command>),
    #[command(flatten)]
    Analysing(Box<analysing::Command>),
    #[command(flatten)]
    Viewing(Box<viewing::Command>),
    #[command(flatten)]
    Keeping(Box<keeping::Command>),
    #[command(flatten)]
    Machine(Box<machine::Command>),
    #[command(flatten)]
    Vtune(Box<vtune::Command>),
    #[command(flatten)]
    Installing(installing::Command),
}

impl Command {
    /// Gives the status to exit with.
    pub fn run(self) -> Result<u8, Problem> {
        match self {
            Self::Collecting(command) => command.run(),
            Self::Analysing(command) => command.run(),
            Self::Viewing(command) => command.run(),
            Self::Keeping(command) => command.run(),
            Self::Machine(command) => command.run(),
            Self::Vtune(command) => command.run(),
            Self::Installing(command) => command.run().map(|()| 0),
        }
    }
}

/// The status for wrong arguments to `command`.
pub fn usage_status(command: &OsStr) -> u8 {
    if collecting::WRAPPERS.iter().any(|name| command == *name) {
        WRAPPER_FAILURE
    } else {
        USAGE
    }
}
