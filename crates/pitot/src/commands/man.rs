//! `pitot man`, made from the same source as `--help`.

use std::path::PathBuf;

use pitot_report::output;
use pitot_report::problem::Problem;

pub fn run(cli: clap::Command, directory: Option<PathBuf>) -> Result<(), Problem> {
    let Some(directory) = directory else {
        return output::to_stdout(|out| clap_mangen::Man::new(cli).render(out));
    };
    std::fs::create_dir_all(&directory)
        .and_then(|()| clap_mangen::generate_to(cli, &directory))
        .map_err(|error| Problem::writing(&directory.display().to_string(), &error))
}
