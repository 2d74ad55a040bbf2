//! `pitot summary`

use std::path::PathBuf;

use pitot_report::one_page::{self, Format};
use pitot_report::problem::Problem;

#[derive(clap::Args)]
pub struct Args {
    /// The result to read [default: the newest here]
    result: Option<PathBuf>,
    /// How to print the page
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    format: Format,
    /// Write to this file [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

pub fn run(args: &Args) -> Result<(), Problem> {
    one_page::print(args.result.as_deref(), args.format, args.output.as_deref())
}
