//! One module for each command.

mod export;
mod info;
mod record;
mod report;

use std::ffi::OsStr;

use clap::{Parser, Subcommand};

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
    /// Run a program, sample it with all its threads and children, and print a summary
    Record(record::Args),
    /// Show where the samples of a result fell
    Report(report::Args),
    /// Show how a result was recorded, and how each run went
    Info(info::Args),
    /// Write a result in another tool's format
    Export(export::Args),
}

impl Command {
    /// Gives the status to exit with.
    pub fn run(self) -> Result<u8, Problem> {
        match self {
            Self::Record(args) => return record::run(args),
            Self::Report(args) => report::run(args)?,
            Self::Info(args) => info::run(&args)?,
            Self::Export(args) => export::run(args)?,
        }
        Ok(0)
    }
}

/// The status for wrong arguments to `command`.
pub fn usage_status(command: &OsStr) -> u8 {
    if command == "record" {
        WRAPPER_FAILURE
    } else {
        USAGE
    }
}
