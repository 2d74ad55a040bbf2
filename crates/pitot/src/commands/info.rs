//! `pitot info`

use std::path::PathBuf;

use pitot_analysis::Filter;
use pitot_report::problem::Problem;
use pitot_report::{info, load, message, output};

use crate::arguments::Format;

#[derive(clap::Args)]
pub struct Args {
    /// The result to read [default: the newest here]
    result: Option<PathBuf>,
    /// How to print the data
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    format: Format,
}

pub fn run(args: &Args) -> Result<(), Problem> {
    let result = load::open(args.result.as_deref())?;
    let profile = load::load(&result, &Filter::default(), &[])?;
    output::to_stdout(|out| match args.format {
        Format::Table => info::write_text(&result, &profile.overview, out),
        Format::Csv => info::write_csv(&profile.overview, out),
        Format::Json => output::write_json(&info::to_json(&result, &profile), out),
    })?;
    message::warnings(&profile.overview.all_warnings());
    Ok(())
}
