//! `pitot events`

mod details;
mod encode;
mod fetch;
mod search;

use pitot_report::problem::Problem;

use crate::arguments::Format;
use crate::arguments::catalogue::CatalogueArgs;

const EXAMPLES: &str = "Examples:
  pitot events snoop --cpu-model GenuineIntel-6-2D
  pitot events INST_RETIRED.ANY
  pitot events encode OFFCORE_RESPONSE --cpu-model 'Sandy Bridge-EP'";

#[derive(clap::Args)]
#[command(disable_help_subcommand = true, after_help = EXAMPLES)]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,
    /// Words to find in names and descriptions, a name with * and ?, or one event to explain
    #[arg(value_name = "PATTERN")]
    words: Vec<String>,
    #[command(flatten)]
    catalogue: CatalogueArgs,
    #[arg(long, global = true, value_enum, default_value_t, ignore_case = true)]
    format: Format,
    /// List at most this many events
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Show an event's encoding, or with OFFCORE_RESPONSE the parts to build one from
    Encode(encode::Args),
    /// Get the vendor's tables for a CPU into the cache; the only command that uses the network
    Fetch(fetch::Args),
}

pub fn run(args: Args) -> Result<(), Problem> {
    match args.action {
        None => search::run(
            &args.catalogue.open(),
            args.words.join(" ").trim(),
            args.format,
            args.limit,
        ),
        Some(Action::Encode(own)) => encode::run(own, args.catalogue, args.format),
        Some(Action::Fetch(own)) => fetch::run(own, args.catalogue.cpu_model, args.format),
    }
}

fn hex(value: u64) -> String {
    format!("{value:#x}")
}
