//! `pitot verify`

use std::path::PathBuf;

use pitot_report::problem::Problem;
use pitot_result::newest_result;

use crate::arguments::Format;

#[derive(clap::Args)]
pub struct Args {
    /// The results or packs to check [default: the newest result here]
    #[arg(value_name = "RESULT|FILE")]
    paths: Vec<PathBuf>,
    /// How to print it
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    format: Format,
}

pub fn run(mut args: Args) -> Result<(), Problem> {
    if args.paths.is_empty() {
        args.paths.push(newest_result()?);
    }
    pitot_report::verify::print(&args.paths, args.format)
}
