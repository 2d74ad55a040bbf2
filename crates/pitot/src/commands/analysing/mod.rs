//! Commands that answer questions about a result.

mod annotate;
mod counted;
mod diff;
mod info;
mod report;

use pitot_analysis::Profile;

use crate::output::message;
use crate::problem::Problem;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show where the samples of a result fell
    Report(report::Args),
    /// Show one function's samples by source line and by instruction
    Annotate(annotate::Args),
    /// Compare two results, and tell change from sampling noise
    Diff(diff::Args),
    /// Show how a result was recorded, and how each run went
    Info(info::Args),
}

impl Command {
    pub fn run(self) -> Result<u8, Problem> {
        match self {
            Self::Report(args) => report::run(args)?,
            Self::Annotate(args) => annotate::run(args)?,
            Self::Diff(args) => diff::run(args)?,
            Self::Info(args) => info::run(&args)?,
        }
        Ok(0)
    }
}

/// The profile's warnings may be why a function is not there.
fn find_function(profile: &Profile, name: &str) -> Result<Vec<u32>, Problem> {
    Ok(profile
        .find_function(name)
        .inspect_err(|_| message::warnings(&profile.overview.warnings))?)
}
