//! `pitot events`

use pitot_events::CpuModel;
use pitot_machine::events;
use pitot_report::problem::Problem;

use super::examples;
use crate::arguments::Format;
use crate::arguments::catalogue::CatalogueArgs;

#[derive(clap::Args)]
#[command(disable_help_subcommand = true)]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,
    /// Words to find in names and descriptions, a name with * and ?, or one event to explain
    #[arg(value_name = "PATTERN")]
    words: Vec<String>,
    #[command(flatten)]
    catalogue: CatalogueArgs,
    /// How to print it
    #[arg(long, global = true, value_enum, default_value_t, ignore_case = true)]
    format: Format,
    /// List at most this many events
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Show an event's encoding, or with OFFCORE_RESPONSE the parts to build one from
    #[command(after_help = examples::EVENTS_ENCODE)]
    Encode {
        /// A name, a raw code or perf's syntax. A value such as 0x107fc00001 is decoded as an offcore event
        event: String,
        #[command(flatten)]
        catalogue: CatalogueArgs,
    },
    /// Get the vendor's tables for a CPU into the cache, over the network
    #[command(after_help = examples::EVENTS_FETCH)]
    Fetch {
        /// Another CPU than this machine's
        #[arg(long, value_name = "ID")]
        cpu_model: Option<CpuModel>,
        /// A mirror or a copy of intel/perfmon or of the kernel's pmu-events [default: their home]
        #[arg(long, value_name = "URL|DIR")]
        from: Option<String>,
    },
}

pub fn run(args: Args) -> Result<(), Problem> {
    match args.action {
        None => events::search(
            &args.catalogue.open(),
            args.words.join(" ").trim(),
            args.format,
            args.limit,
        ),
        // Options may stand before the action too.
        Some(Action::Encode { event, catalogue }) => {
            events::encode(&catalogue.or(args.catalogue).open(), &event, args.format)
        }
        Some(Action::Fetch { cpu_model, from }) => events::fetch(
            cpu_model.or(args.catalogue.cpu_model),
            from.as_deref(),
            args.format,
        ),
    }
}
