//! `pitot export`

use std::path::PathBuf;

use clap::ValueEnum;
use pitot_analysis::Filter;

use crate::arguments::FilterArgs;
use crate::output::{self, message};
use crate::problem::{Problem, USAGE};
use crate::reading;

#[derive(clap::Args)]
pub struct Args {
    /// The result to read [default: the newest here]
    result: Option<PathBuf>,
    /// The format to write
    #[arg(long, value_enum, value_name = "FORMAT", ignore_case = true)]
    to: Target,
    /// The file to write [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    filter: FilterArgs,
}

#[derive(Clone, Copy, ValueEnum)]
enum Target {
    /// One line for each stack, `root;...;leaf SAMPLES`, for one event
    Folded,
}

pub fn run(args: Args) -> Result<(), Problem> {
    let Target::Folded = args.to;
    let result = reading::open(args.result.as_deref())?;
    let mut filter = Filter::from(args.filter);
    if filter.events.len() > 1 {
        return Err(
            Problem::new("folded stacks hold one event", "give --event once").with_status(USAGE),
        );
    }
    if let ([], [first, _, ..]) = (&filter.events[..], &result.parts[0].manifest.events[..]) {
        message::note(&format!(
            "these are the stacks of {first}; --event chooses another"
        ));
        filter.events.push(first.clone());
    }
    let profile = reading::load(&result, &filter, &[])?;
    output::to_file_or_stdout(args.output.as_deref(), |out| {
        pitot_export::write_folded(&profile, 0, out)
    })?;
    message::warnings(&profile.overview.warnings);
    Ok(())
}
