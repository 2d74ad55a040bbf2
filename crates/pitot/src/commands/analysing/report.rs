//! `pitot report`

use std::path::PathBuf;

use clap::ValueEnum;
use pitot_analysis::Key;

use crate::arguments::{FilterArgs, Format};
use crate::output::{self, message, report_csv, report_json, report_table, summary};
use crate::problem::Problem;
use crate::reading;

const TABLE_ROWS: usize = 30;

#[derive(clap::Args)]
pub struct Args {
    /// The result to read [default: the newest here]
    result: Option<PathBuf>,
    /// What a row stands for; several keys split the rows further
    #[arg(
        long,
        value_enum,
        value_name = "KEY,...",
        value_delimiter = ',',
        default_value = "function",
        ignore_case = true
    )]
    by: Vec<By>,
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    format: Format,
    /// Show only the first N rows; 0 shows all [default: 30 in a table, otherwise all]
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
    #[command(flatten)]
    filter: FilterArgs,
}

#[derive(Clone, Copy, ValueEnum)]
enum By {
    Function,
    Line,
    Address,
    Module,
    Thread,
    Process,
    Cpu,
    Socket,
    Rank,
    Kind,
}

impl From<By> for Key {
    fn from(by: By) -> Self {
        match by {
            By::Function => Self::Function,
            By::Line => Self::Line,
            By::Address => Self::Address,
            By::Module => Self::Module,
            By::Thread => Self::Thread,
            By::Process => Self::Process,
            By::Rank => Self::Rank,
            By::Kind => Self::Kind,
            By::Cpu => Self::Cpu,
            By::Socket => Self::Socket,
        }
    }
}

pub fn run(args: Args) -> Result<(), Problem> {
    let keys: Vec<Key> = args.by.into_iter().map(Key::from).collect();
    let result = reading::open(args.result.as_deref())?;
    let profile = reading::load(&result, &args.filter.into(), &keys)?;
    let rows = profile.rows(&keys);
    let limit = args
        .limit
        .or((args.format == Format::Table).then_some(TABLE_ROWS))
        .filter(|&limit| limit > 0);
    let shown = &rows[..limit.unwrap_or(usize::MAX).min(rows.len())];
    output::to_stdout(|out| match args.format {
        Format::Table => {
            summary::write_heading(&result, &profile.overview, out)?;
            report_table::write(&profile, &keys, shown, output::stdout_width(), out)?;
            match rows.len() - shown.len() {
                0 => Ok(()),
                more => writeln!(out, "... and {more} more rows; --limit 0 shows all"),
            }
        }
        Format::Csv => report_csv::write(&profile, &keys, shown, out),
        Format::Json => report_json::write(&profile, &keys, shown, out),
    })?;
    message::warnings(&profile.overview.warnings);
    Ok(())
}
