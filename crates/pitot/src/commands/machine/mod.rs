//! Commands that say what a CPU can count, and what this machine lets its user measure.

mod doctor;
mod events;

use crate::problem::Problem;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Find, explain and construct events, for this CPU or any other
    Events(events::Args),
    /// Say what this machine and user can measure, and what would unlock more
    Doctor(doctor::Args),
}

impl Command {
    pub fn run(self) -> Result<u8, Problem> {
        match self {
            Self::Events(args) => events::run(args)?,
            Self::Doctor(args) => doctor::run(&args)?,
        }
        Ok(0)
    }
}
