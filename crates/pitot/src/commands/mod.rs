//! One module for each command.

mod analyses;
mod annotate;
mod completions;
#[cfg(target_os = "linux")]
mod control;
mod delete;
mod diff;
mod doctor;
mod events;
mod export;
mod import;
mod info;
mod list;
mod man;
mod pack;
#[cfg(target_os = "linux")]
mod record;
mod report;
mod resolve;
#[cfg(target_os = "linux")]
mod retry;
#[cfg(target_os = "linux")]
mod selftest;
#[cfg(target_os = "linux")]
mod stat;
mod summary;
mod unpack;
mod verify;
mod view;
mod vtune;

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

use clap::{CommandFactory, Parser, Subcommand};
use pitot_report::problem::{FAILURE, Problem, USAGE, WRAPPER_FAILURE};
use pitot_vtune::{Prepared, Runner};

use crate::arguments::collection;

/// The commands that run a program and exit with its status.
const WRAPPERS: [&str; 3] = ["record", "stat", "retry"];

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
    Collecting(Box<Collecting>),
    /// Say on one page what bounds a run, and what to change
    Summary(summary::Args),
    /// Show where the samples of a result fell
    Report(report::Args),
    /// Show one function's samples by source line and by instruction
    Annotate(annotate::Args),
    /// Compare two results, and tell change from sampling noise
    Diff(diff::Args),
    /// Show how a result was recorded, and how each run went
    Info(info::Args),
    /// Explore a result in the browser
    View(view::Args),
    /// Name a result's code from debug files that were not there when it was recorded
    Resolve(resolve::Args),
    /// List the results in a directory or a pack
    List(list::Args),
    /// Remove results, and nothing else
    Delete(delete::Args),
    /// Put results in one zip file, which every command reads in place
    Pack(pack::Args),
    /// Take the results out of a pack
    Unpack(unpack::Args),
    /// Check results or packs for damage
    Verify(verify::Args),
    /// Make a result of what `perf record` wrote
    Import(import::Args),
    /// Write a result in another tool's format
    Export(export::Args),
    /// Find, explain and construct events, for this CPU or any other
    Events(events::Args),
    /// List the analyses that --analysis takes, or show the events and metrics of one
    Analyses(analyses::Args),
    /// Say what this machine and user can measure, and what would unlock more
    Doctor(doctor::Args),
    #[command(flatten)]
    Vtune(vtune::Tool),
    /// Make links with those four names, so that VTune's scripts run unchanged
    Links {
        /// Where to put them: a directory that is early on PATH [default: beside pitot]
        #[arg(value_name = "DIR")]
        directory: Option<PathBuf>,
    },
    /// Print the script that completes pitot's arguments in a shell
    Completions { shell: clap_complete::Shell },
    /// Print the man page, or write one for each command into DIR
    Man {
        #[arg(value_name = "DIR")]
        directory: Option<PathBuf>,
    },
}

/// The commands that need Linux.
#[derive(Subcommand)]
pub enum Collecting {
    /// Run a program, sample it with all its threads and children, and print a summary
    Record(collection::Record),
    /// Run a program and count its events, without samples
    Stat(collection::Stat),
    /// Do again the runs of a result that are not complete
    Retry(collection::Retry),
    /// Pause, resume, stop or mark a collection that is going on
    Control(collection::Control),
    /// Check pitot against programs whose answer is known, on this machine
    Selftest(collection::Selftest),
}

impl Command {
    /// Gives the status to exit with.
    pub fn run(self) -> Result<u8, Problem> {
        let done = match self {
            Self::Collecting(command) => return command.run(),
            Self::Vtune(tool) => return vtune::run(tool, Runner(prepare)),
            Self::Summary(args) => summary::run(&args),
            Self::Report(args) => report::run(args),
            Self::Annotate(args) => annotate::run(args),
            Self::Diff(args) => diff::run(args),
            Self::Info(args) => info::run(&args),
            Self::View(args) => view::run(args),
            Self::Resolve(args) => resolve::run(args),
            Self::List(args) => list::run(&args),
            Self::Delete(args) => delete::run(&args),
            Self::Pack(args) => pack::run(args),
            Self::Unpack(args) => unpack::run(&args),
            Self::Verify(args) => verify::run(args),
            Self::Import(args) => import::run(args),
            Self::Export(args) => export::run(args),
            Self::Events(args) => events::run(args),
            Self::Analyses(args) => analyses::run(&args),
            Self::Doctor(args) => doctor::run(&args),
            Self::Links { directory } => pitot_vtune::make_links(directory),
            Self::Completions { shell } => completions::run(Cli::command(), shell),
            Self::Man { directory } => man::run(Cli::command(), directory),
        };
        done.map(|()| 0)
    }
}

impl Collecting {
    #[cfg(target_os = "linux")]
    fn run(self) -> Result<u8, Problem> {
        match self {
            Self::Record(args) => record::run(args),
            Self::Stat(args) => stat::run(args),
            Self::Retry(args) => retry::run(&args),
            Self::Selftest(args) => selftest::run(&args),
            Self::Control(args) => {
                control::run(args).map_err(|problem| problem.with_status(FAILURE))
            }
        }
    }

    #[cfg(not(target_os = "linux"))]
    fn run(self) -> Result<u8, Problem> {
        let status = match self {
            Self::Control(_) | Self::Selftest(_) => FAILURE,
            _ => WRAPPER_FAILURE,
        };
        let help = "record on a Linux machine, and copy the result here";
        Err(Problem::new("collection needs Linux", help).with_status(status))
    }
}

fn prepare(words: &[OsString]) -> Result<Prepared, String> {
    match Cli::try_parse_from([&"pitot".into()].into_iter().chain(words)) {
        Ok(cli) => Ok(Box::new(|| cli.command.run())),
        Err(error) => {
            let text = error.to_string();
            let cause = text.lines().next().unwrap_or_default();
            Err(cause.trim_start_matches("error: ").into())
        }
    }
}

/// The status for wrong arguments to `command`.
pub fn usage_status(command: &OsStr) -> u8 {
    if WRAPPERS.iter().any(|name| command == *name) {
        WRAPPER_FAILURE
    } else {
        USAGE
    }
}
