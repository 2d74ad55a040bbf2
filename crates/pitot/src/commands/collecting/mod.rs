//! Commands that collect.

mod args;
#[cfg(target_os = "linux")]
mod linux;
mod runtime_args;

use crate::problem::Problem;

/// The commands that run a program and exit with its status.
pub const WRAPPERS: [&str; 3] = ["record", "stat", "retry"];

#[derive(clap::Subcommand)]
pub enum Command {
    /// Run a program, sample it with all its threads and children, and print a summary
    Record(args::Record),
    /// Run a program and count its events, without samples
    Stat(args::Stat),
    /// Do again the runs of a result that are not complete
    Retry(args::Retry),
    /// Pause, resume, stop or mark a collection that is going on
    Control(args::Control),
    /// Check pitot against programs whose answer is known, on this machine
    Selftest(args::Selftest),
}

impl Command {
    #[cfg(target_os = "linux")]
    pub fn run(self) -> Result<u8, Problem> {
        match self {
            Self::Record(args) => linux::record(args),
            Self::Stat(args) => linux::stat(args),
            Self::Retry(args) => linux::retry(&args),
            Self::Selftest(args) => linux::selftest(&args),
            Self::Control(args) => {
                linux::control(args).map_err(|problem| problem.with_status(crate::problem::FAILURE))
            }
        }
    }

    #[cfg(not(target_os = "linux"))]
    pub fn run(self) -> Result<u8, Problem> {
        let problem = Problem::new(
            "collection needs Linux",
            "record on a Linux machine, and copy the result here",
        );
        Err(if matches!(self, Self::Control(_) | Self::Selftest(_)) {
            problem
        } else {
            problem.with_status(crate::problem::WRAPPER_FAILURE)
        })
    }
}
