//! What a package installs beside the binary, made from the same source as `--help`.

use std::path::PathBuf;

use clap::CommandFactory;
use clap_complete::Shell;

use super::Cli;
use crate::output;
use crate::problem::Problem;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Print the script that completes pitot's arguments in a shell
    Completions { shell: Shell },
    /// Print the man page, or write one for each command into DIR
    Man {
        #[arg(value_name = "DIR")]
        directory: Option<PathBuf>,
    },
}

impl Command {
    pub fn run(self) -> Result<(), Problem> {
        let mut cli = Cli::command();
        match self {
            Self::Completions { shell } => {
                // The generator panics on a failed write.
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut cli, "pitot", &mut script);
                output::to_stdout(|out| out.write_all(&script))
            }
            Self::Man { directory: None } => {
                output::to_stdout(|out| clap_mangen::Man::new(cli).render(out))
            }
            Self::Man {
                directory: Some(directory),
            } => std::fs::create_dir_all(&directory)
                .and_then(|()| clap_mangen::generate_to(cli, &directory))
                .map_err(|error| Problem::writing(&directory.display().to_string(), &error)),
        }
    }
}
