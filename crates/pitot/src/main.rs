//! The command line: parse, run one command, and turn its outcome into an exit status.

// What only collection uses.
#![cfg_attr(not(target_os = "linux"), allow(dead_code))]

mod arguments;
mod commands;
mod perf;

use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches};

use crate::commands::Cli;

#[cfg(target_os = "linux")]
#[global_allocator]
static HEAP: pitot_collect::Heap = pitot_collect::Heap;

fn main() -> ExitCode {
    #[cfg(target_os = "linux")]
    pitot_collect::Heap::fit_address_space();
    let arguments = pitot_vtune::shield(std::env::args_os().collect());
    let usage_status = commands::usage_status(&arguments.get(1).cloned().unwrap_or_default());
    let mut cli = Cli::command();
    let parsed = perf::translate(&cli, arguments).map(|arguments| {
        let matches = cli.try_get_matches_from_mut(arguments)?;
        Cli::from_arg_matches(&matches)
    });
    let status = match parsed {
        Ok(Ok(cli)) => cli.command.run().unwrap_or_else(|problem| problem.report()),
        Ok(Err(error)) => {
            // There is nowhere to report a failure to print.
            let _ = error.print();
            if error.use_stderr() { usage_status } else { 0 }
        }
        Err(problem) => problem.with_status(usage_status).report(),
    };
    ExitCode::from(status)
}
