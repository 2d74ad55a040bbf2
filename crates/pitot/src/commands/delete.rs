//! `pitot delete`

use std::path::PathBuf;

use pitot_report::message;
use pitot_report::problem::{Problem, fail_with};

#[derive(clap::Args)]
pub struct Args {
    /// The results to remove
    #[arg(value_name = "RESULT", required = true)]
    results: Vec<PathBuf>,
}

pub fn run(args: &Args) -> Result<(), Problem> {
    let mut failures = Vec::new();
    for path in &args.results {
        #[cfg(target_os = "linux")]
        let kept = pitot_collect::RetryState::for_result(path);
        match pitot_result::delete(path) {
            Ok(left_behind) => {
                message::progress(&format!("deleted {}", path.display()));
                message::warnings(left_behind.as_slice());
                #[cfg(target_os = "linux")]
                failures.extend(kept.forget().err().map(|(file, error)| {
                    let (file, path) = (file.display(), path.display());
                    let warning = pitot_result::diagnostic!(
                        FilesLeft,
                        "cannot remove {file}, kept to retry {path}: {error}",
                        file,
                        path,
                        error
                    );
                    warning.with_help("remove it yourself: it may hold secrets")
                }));
            }
            Err(error) => failures.push(error.to_diagnostic()),
        }
    }
    fail_with(failures)
}
