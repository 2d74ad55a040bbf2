//! `pitot analyses`

use pitot_machine::analyses;
use pitot_report::problem::Problem;

use crate::arguments::Format;
use crate::arguments::catalogue::CatalogueArgs;

#[derive(clap::Args)]
pub struct Args {
    /// Show this one's events and metrics: a name, a file, or the vendor's metrics and groups
    name: Option<String>,
    /// Print a built-in analysis as a file, to start your own from
    #[arg(long, requires = "name", conflicts_with = "format")]
    source: bool,
    #[command(flatten)]
    catalogue: CatalogueArgs,
    /// How to print it
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    format: Format,
}

pub fn run(args: &Args) -> Result<(), Problem> {
    let offline = args.catalogue.cpu_model.is_some();
    match args.name.as_deref() {
        Some(name) if args.source => analyses::print_source(name),
        name => analyses::print(&args.catalogue.open(), offline, name, args.format),
    }
}
