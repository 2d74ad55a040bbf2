//! `pitot doctor`

use std::path::PathBuf;

use pitot_events::Catalogue;
use pitot_report::problem::Problem;

use crate::arguments::Format;
use crate::arguments::catalogue::TablesArg;

#[derive(clap::Args)]
pub struct Args {
    /// A result whose failures to explain, for a bug report
    result: Option<PathBuf>,
    #[command(flatten)]
    tables: TablesArg,
    /// How to print it
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    format: Format,
}

pub fn run(args: &Args) -> Result<(), Problem> {
    let catalogue = Catalogue::for_this_machine(args.tables.directory());
    pitot_machine::doctor::print(&catalogue, args.result.as_deref(), args.format)
}
