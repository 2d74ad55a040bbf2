//! `pitot delete`

use std::path::PathBuf;

use crate::output::message;
use crate::problem::Problem;

#[derive(clap::Args)]
pub struct Args {
    /// The results to remove
    #[arg(value_name = "RESULT", required = true)]
    results: Vec<PathBuf>,
}

pub fn run(args: &Args) -> Result<(), Problem> {
    let mut failures = Vec::new();
    for path in &args.results {
        match pitot_result::delete(path) {
            Ok(left_behind) => {
                super::tell(&format!("deleted {}", path.display()));
                message::warnings(left_behind.as_slice());
            }
            Err(error) => failures.push(error.to_note()),
        }
    }
    super::fail_with(failures)
}
