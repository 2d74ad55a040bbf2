//! Commands that answer questions about a result.

mod info;
mod report;

use crate::problem::Problem;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show where the samples of a result fell
    Report(report::Args),
    /// Show how a result was recorded, and how each run went
    Info(info::Args),
}

impl Command {
    pub fn run(self) -> Result<u8, Problem> {
        match self {
            Self::Report(args) => report::run(args)?,
            Self::Info(args) => info::run(&args)?,
        }
        Ok(0)
    }
}
