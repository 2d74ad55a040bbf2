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
mod examples;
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
mod script;
#[cfg(target_os = "linux")]
mod selftest;
#[cfg(target_os = "linux")]
mod stat;
mod summary;
#[cfg(target_os = "linux")]
mod top;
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
use crate::arguments::top::Top;

/// The commands that run a program and exit with its status.
const WRAPPERS: [&str; 4] = ["record", "stat", "top", "retry"];

/// An event-based sampling profiler for Linux
#[derive(Parser)]
#[command(
    name = "pitot",
    version,
    after_help = "Start with: pitot record -- PROGRAM [ARGS]...\nMost of perf's everyday options work too: see docs/perf.md."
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
    #[command(after_help = examples::SUMMARY)]
    Summary(summary::Args),
    /// Show where the samples of a result fell
    #[command(after_help = examples::REPORT)]
    Report(report::Args),
    /// Show one function's samples by source line and by instruction
    #[command(after_help = examples::ANNOTATE)]
    Annotate(annotate::Args),
    /// Compare two results, and tell change from noise
    #[command(after_help = examples::DIFF)]
    Diff(diff::Args),
    /// Print each sample with its stack, as `perf script` does
    #[command(after_help = examples::SCRIPT)]
    Script(script::Args),
    /// Show how a result was recorded, and how each run went
    #[command(after_help = examples::INFO)]
    Info(info::Args),
    /// Explore a result in the browser
    #[command(after_help = examples::VIEW)]
    View(view::Args),
    /// Name a result's code from debug files that were not there when it was recorded
    #[command(after_help = examples::RESOLVE)]
    Resolve(resolve::Args),
    /// List the results in a directory or a pack
    #[command(after_help = examples::LIST)]
    List(list::Args),
    /// Remove results, and nothing else
    #[command(after_help = examples::DELETE)]
    Delete(delete::Args),
    /// Put results in one zip file, which every command reads in place
    #[command(after_help = examples::PACK)]
    Pack(pack::Args),
    /// Take the results out of a pack
    #[command(after_help = examples::UNPACK)]
    Unpack(unpack::Args),
    /// Check results or packs for damage
    #[command(after_help = examples::VERIFY)]
    Verify(verify::Args),
    /// Make a result of what `perf record` wrote
    #[command(after_help = examples::IMPORT)]
    Import(import::Args),
    /// Write a result in another tool's format
    #[command(after_help = examples::EXPORT)]
    Export(export::Args),
    /// Find, explain and construct events, for this CPU or any other
    #[command(after_help = examples::EVENTS)]
    Events(events::Args),
    /// List the analyses that --analysis takes, or show the events and metrics of one
    #[command(after_help = examples::ANALYSES)]
    Analyses(analyses::Args),
    /// Say what this machine and user can measure, and what would unlock more
    #[command(after_help = examples::DOCTOR)]
    Doctor(doctor::Args),
    #[command(flatten)]
    Vtune(vtune::Tool),
    /// Make links named vtl, amplxe-cl, vtune and ActivityController, so that VTune's scripts run unchanged
    #[command(after_help = examples::LINKS)]
    Links {
        /// Where to put them: a directory that is early on PATH [default: beside pitot]
        #[arg(value_name = "DIR")]
        directory: Option<PathBuf>,
    },
    /// Print the script that completes pitot's arguments in a shell
    #[command(after_help = examples::COMPLETIONS)]
    Completions { shell: clap_complete::Shell },
    /// Print the man page, or write one for each command into DIR
    #[command(after_help = examples::MAN)]
    Man {
        /// Where to write the pages
        #[arg(value_name = "DIR")]
        directory: Option<PathBuf>,
    },
}

/// The commands that need Linux.
#[derive(Subcommand)]
pub enum Collecting {
    /// Run a program, sample it with all its threads and children, and print a summary
    #[command(after_help = examples::RECORD)]
    Record(collection::Record),
    /// Run a program and count its events, without samples
    #[command(after_help = examples::STAT)]
    Stat(collection::Stat),
    /// Show live where a program, a process or the whole system spends its time
    #[command(after_help = examples::TOP)]
    Top(Top),
    /// Do again the runs of a result that are not complete
    #[command(after_help = examples::RETRY)]
    Retry(collection::Retry),
    /// Pause, resume, stop or mark a collection that is going on
    #[command(after_help = examples::CONTROL)]
    Control(collection::Control),
    /// Check pitot against programs whose answer is known, on this machine
    #[command(after_help = examples::SELFTEST)]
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
            Self::Script(args) => script::run(args),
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
            Self::Top(args) => top::run(args),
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
