//! Commands that say what a CPU can count, and what this machine lets its user measure.

mod analyses;
mod doctor;
mod events;

use crate::output::message::{self, Message};
use crate::problem::Problem;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Find, explain and construct events, for this CPU or any other
    Events(events::Args),
    /// List the analyses that --analysis takes, or show the events and metrics of one
    Analyses(analyses::Args),
    /// Say what this machine and user can measure, and what would unlock more
    Doctor(doctor::Args),
}

impl Command {
    pub fn run(self) -> Result<u8, Problem> {
        match self {
            Self::Events(args) => events::run(args)?,
            Self::Analyses(args) => analyses::run(&args)?,
            Self::Doctor(args) => doctor::run(&args)?,
        }
        Ok(0)
    }
}

fn warn(texts: &[String]) {
    for text in texts {
        let message = Message {
            text: text.clone(),
            notes: Vec::new(),
            help: Vec::new(),
        };
        message::print("warning", &message);
    }
}
