//! `pitot pack`

use std::path::PathBuf;

use pitot_report::inspection;
use pitot_report::problem::{Problem, USAGE};
use pitot_result::{PackOptions, newest_result};

#[derive(clap::Args)]
pub struct Args {
    /// The results to pack, from directories or other packs [default: the newest here]
    #[arg(value_name = "RESULT")]
    results: Vec<PathBuf>,
    /// The zip file to make
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Add the source files of the hot functions
    #[arg(long)]
    sources: bool,
    /// Look for source files here first; may be repeated
    #[arg(long, value_name = "DIR", requires = "sources")]
    source_dir: Vec<PathBuf>,
}

pub fn run(mut args: Args) -> Result<(), Problem> {
    if args.output.as_os_str() == "-" {
        let what = "a pack is verified by reading it back, so it cannot go to standard output";
        return Err(Problem::new(what, "name a file with -o").with_status(USAGE));
    }
    if args.results.is_empty() {
        args.results.push(newest_result()?);
    }
    let options = PackOptions {
        sources: args.sources,
        source_directories: &args.source_dir,
        recover_names: &pitot_ingest::recover_names,
    };
    inspection::report_transfer(
        "packed",
        pitot_result::pack(&args.results, &args.output, &options)?,
    )
}
