//! VTune's command lines, as a translation onto pitot's own.

mod amplxe;
mod call;
mod claim;
mod controller;
mod links;
mod machine;
mod recorder;
mod sheet;
mod vtl;

use std::ffi::OsString;
use std::path::Path;

use crate::problem::{FAILURE, Problem};

/// The names that the binary answers to.
const TOOLS: [&str; 4] = ["vtl", "amplxe-cl", "vtune", "ActivityController"];

#[derive(clap::Subcommand)]
pub enum Command {
    /// Take the arguments of VTune's vtl
    Vtl(Words),
    /// Take the arguments of VTune's amplxe-cl
    AmplxeCl(Words),
    /// Take the arguments of VTune's vtune
    Vtune(Words),
    /// Take the arguments of VTune's ActivityController
    #[command(name = "ActivityController")]
    ActivityController(Words),
    /// Make links with those four names, so that VTune's scripts run unchanged
    Links(links::Args),
}

#[derive(clap::Args)]
pub struct Words {
    words: Vec<OsString>,
}

impl Command {
    pub fn run(self) -> Result<u8, Problem> {
        let status = match self {
            Self::Vtl(Words { words }) => vtl::run(words).map(|()| 0),
            Self::AmplxeCl(Words { words }) | Self::Vtune(Words { words }) => amplxe::run(words),
            Self::ActivityController(Words { words }) => controller::run(&words).map(|()| 0),
            Self::Links(args) => links::run(args).map(|()| 0),
        };
        status.map_err(|problem| problem.failing_with(FAILURE))
    }
}

/// Turns a call through a link into a call of the command, and keeps pitot's parser off its words.
pub fn shield(mut arguments: Vec<OsString>) -> Vec<OsString> {
    let called = arguments
        .first()
        .and_then(|path| Path::new(path).file_stem());
    if let Some(tool) = TOOLS.into_iter().find(|tool| called == Some(tool.as_ref())) {
        arguments.splice(..1, ["pitot".into(), tool.into()]);
    }
    if arguments
        .get(1)
        .is_some_and(|command| TOOLS.iter().any(|tool| command == tool))
    {
        arguments.insert(2, "--".into());
    }
    arguments
}

/// The value that `text` names among `choices`, in any letter case.
fn one_of<T: Copy>(what: &str, text: &str, choices: &[(&str, T)]) -> Result<T, Problem> {
    let found = choices
        .iter()
        .find(|(name, _)| name.eq_ignore_ascii_case(text.trim()));
    found.map(|&(_, value)| value).ok_or_else(|| {
        let names: Vec<&str> = choices.iter().map(|&(name, _)| name).collect();
        Problem::new(
            format!("{what} cannot be `{text}`"),
            format!("the values allowed are {}", names.join(", ")),
        )
    })
}

fn number(what: &str, text: &str) -> Result<f64, Problem> {
    let number = text
        .trim()
        .parse()
        .ok()
        .filter(|number| (0.0..1e18).contains(number));
    number.ok_or_else(|| {
        Problem::new(
            format!("{what} cannot be `{text}`"),
            "it takes a number from 0 up, such as 10 or 0.5",
        )
    })
}

/// pitot's own commands would take such a file for something else.
fn refuse_closed_format(path: &Path) -> Result<(), Problem> {
    match pitot_result::Located::at(path) {
        Err(error @ pitot_result::Error::ClosedFormat(_)) => Err(error.into()),
        _ => Ok(()),
    }
}

fn print(text: &str) -> Result<(), Problem> {
    crate::output::to_stdout(|out| out.write_all(text.as_bytes()))
}

fn print_version() -> Result<(), Problem> {
    print(concat!(
        "pitot ",
        env!("CARGO_PKG_VERSION"),
        ", which takes VTune's arguments and is not Intel's\n"
    ))
}
