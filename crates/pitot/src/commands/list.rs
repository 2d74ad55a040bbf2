//! `pitot list`

use std::path::PathBuf;

use pitot_report::problem::Problem;

use crate::arguments::Format;

#[derive(clap::Args)]
pub struct Args {
    /// The directory or the pack to look in
    #[arg(value_name = "DIR|FILE", default_value = ".")]
    place: PathBuf,
    /// How to print it
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    format: Format,
}

pub fn run(args: &Args) -> Result<(), Problem> {
    pitot_report::list::print(&args.place, args.format)
}
