//! `pitot completions`

use clap_complete::Shell;
use pitot_report::output;
use pitot_report::problem::Problem;

pub fn run(mut cli: clap::Command, shell: Shell) -> Result<(), Problem> {
    // The generator panics on a failed write.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut cli, "pitot", &mut script);
    output::to_stdout(|out| out.write_all(&script))
}
