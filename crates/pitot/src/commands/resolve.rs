//! `pitot resolve`

use std::path::PathBuf;
use std::time::Duration;

use pitot_analysis::parse_time;
use pitot_report::problem::Problem;
use pitot_resolve::{Resolver, check_debug_dirs, resolve_into};
use pitot_result::newest_result;

use crate::arguments::Format;

#[derive(clap::Args)]
pub struct Args {
    /// The result to name, or with -o a pack [default: the newest here]
    result: Option<PathBuf>,
    /// Search here and below for debug files and binaries, by build id; may be repeated
    #[arg(long, value_name = "DIR")]
    debug_dir: Vec<PathBuf>,
    /// Name a copy, made here, and leave the original as it is; never overwritten
    #[arg(short, long, value_name = "RESULT|FILE")]
    output: Option<PathBuf>,
    /// Ask no server, even if DEBUGINFOD_URLS is set
    #[arg(long)]
    offline: bool,
    /// For all the downloads from debuginfod together
    #[arg(long, value_name = "TIME", default_value = "10m", value_parser = parse_time)]
    time_limit: Duration,
    /// Print nothing but errors and the progress of downloads
    #[arg(short, long)]
    quiet: bool,
    /// How to print it
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    format: Format,
}

pub fn run(args: Args) -> Result<(), Problem> {
    check_debug_dirs("--debug-dir", &args.debug_dir)?;
    let path = args.result.map_or_else(newest_result, Ok)?;
    let download_time = Some(args.time_limit).filter(|time| !args.offline && !time.is_zero());
    let mut resolver = Resolver::new(&args.debug_dir, download_time);
    let resolved = match &args.output {
        Some(output) => resolve_into(&mut resolver, &path, output)?,
        None => vec![resolver.resolve(&path)?],
    };
    match args.quiet {
        true => Ok(()),
        false => pitot_resolve::print::all(&resolved, args.format),
    }
}
