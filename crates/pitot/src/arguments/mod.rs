//! Arguments that several commands share.

pub mod catalogue;
pub mod collection;
pub mod keys;
pub mod page;
#[cfg(target_os = "linux")]
mod request;
mod runtimes;
pub mod top;

use std::path::{Path, PathBuf};

use clap::Args;
use pitot_analysis::{Filter, TimePoint, parse_time_point};
pub use pitot_report::output::Format;

use self::keys::KeyFilters;

#[derive(Debug, Args)]
pub struct InputArgs {
    /// The result to read [default: the newest here]
    result: Option<PathBuf>,
    /// The same, as perf takes it
    #[arg(short, long, value_name = "RESULT", conflicts_with = "result")]
    input: Option<PathBuf>,
}

impl InputArgs {
    pub fn path(&self) -> Option<&Path> {
        self.result.as_deref().or(self.input.as_deref())
    }
}

#[derive(Debug, Args)]
pub struct OutputArgs {
    /// How to print the data
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    pub format: Format,
    /// Show only N rows; 0 shows all [default: the top of a table, and all of CSV and JSON]
    #[arg(long, value_name = "N")]
    pub limit: Option<usize>,
}

impl OutputArgs {
    pub fn max_rows(&self, in_table: usize) -> usize {
        self.format.max_rows(self.limit, in_table)
    }
}

#[derive(Debug, Args)]
#[command(next_help_heading = "Filters (a name may be a glob, such as 'lib*')")]
pub struct FilterArgs {
    /// Only these events, with the first in the lead
    #[arg(long, short, value_name = "EVENT,...")]
    event: Vec<String>,
    #[command(flatten)]
    keys: KeyFilters,
    /// Only samples from this time on (90, 250ms or 2m into the run), or from this mark
    #[arg(long, value_name = "TIME|MARK", value_parser = parse_time_point)]
    since: Option<TimePoint>,
    /// Only samples before this time or mark
    #[arg(long, value_name = "TIME|MARK", value_parser = parse_time_point)]
    until: Option<TimePoint>,
    /// Only the steady state, without warm-up and wind-down, which pitot finds by itself
    #[arg(long)]
    steady: bool,
}

impl From<FilterArgs> for Filter {
    fn from(args: FilterArgs) -> Self {
        Self {
            events: args.event,
            conditions: args.keys.0,
            since: args.since,
            until: args.until,
            steady: args.steady,
            ..Self::default()
        }
    }
}

pub fn parse_percent(text: &str) -> Result<f64, String> {
    let number = text.trim().trim_end_matches('%').trim_end().parse::<f64>();
    (number.ok().filter(|number| number.is_finite()))
        .ok_or_else(|| "a percentage is a number, such as 5, 2.5 or 5%".into())
}
