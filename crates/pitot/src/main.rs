//! The command line: parse, run one command, and turn its outcome into an exit status.

// What only collection uses.
#![cfg_attr(not(target_os = "linux"), allow(dead_code))]

mod arguments;
mod commands;

use std::process::ExitCode;

use clap::Parser;

use crate::commands::Cli;

#[cfg(target_os = "linux")]
#[global_allocator]
static HEAP: pitot_collect::Heap = pitot_collect::Heap;

fn main() -> ExitCode {
    #[cfg(target_os = "linux")]
    pitot_collect::Heap::fit_address_space();
    let arguments = pitot_vtune::shield(std::env::args_os().collect());
    let status = match Cli::try_parse_from(&arguments) {
        Ok(cli) => cli.command.run().unwrap_or_else(|problem| problem.report()),
        Err(error) => {
            // There is nowhere to report a failure to print.
            let _ = error.print();
            let command = arguments.get(1).cloned().unwrap_or_default();
            if error.use_stderr() {
                commands::usage_status(&command)
            } else {
                0
            }
        }
    };
    ExitCode::from(status)
}
