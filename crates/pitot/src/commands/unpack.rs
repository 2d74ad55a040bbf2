//! `pitot unpack`

use std::path::PathBuf;

use pitot_report::inspection;
use pitot_report::problem::Problem;

#[derive(clap::Args)]
pub struct Args {
    /// The pack, or FILE:NAME for one result from it
    #[arg(value_name = "FILE")]
    pack: PathBuf,
    /// The directory to put the results in, each under its own name
    #[arg(short, long, value_name = "DIR", default_value = ".")]
    output: PathBuf,
}

pub fn run(args: &Args) -> Result<(), Problem> {
    inspection::report_transfer("unpacked", pitot_result::unpack(&args.pack, &args.output)?)
}
