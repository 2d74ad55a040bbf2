//! Commands that keep results, and carry them to other machines and tools.

mod export;

use crate::problem::Problem;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Write a result in another tool's format
    Export(export::Args),
}

impl Command {
    pub fn run(self) -> Result<u8, Problem> {
        match self {
            Self::Export(args) => export::run(args)?,
        }
        Ok(0)
    }
}
