//! Does again the runs of a result that are not complete, once that is known to be safe.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, BufRead, BufReader, IsTerminal};
use std::path::Path;

use pitot_collect::Retry;
use pitot_export::printable;
use pitot_report::message::{self, Message};
use pitot_report::problem::{Problem, WRAPPER_FAILURE};
use pitot_report::{load, shell};

use crate::failure;
use crate::finish::{self, Summary};

pub struct Options<'a> {
    /// Runs another user's or machine's command without asking.
    pub yes: bool,
    /// Goes on though the program or its input has changed.
    pub force: bool,
    pub quiet: bool,
    /// The recorded command with its secrets, or nothing.
    pub command: &'a [OsString],
}

pub fn run(result: Option<&Path>, options: &Options) -> Result<u8, Problem> {
    let result = load::open(result).map_err(|problem| problem.with_status(WRAPPER_FAILURE))?;
    let (mut retry, name) = (
        Retry::examine(&result).map_err(failure::problem)?,
        result.path.display(),
    );
    let refuse = |text: String, notes: Vec<String>, help: &str| {
        Problem::from(Message {
            text,
            notes,
            help: vec![help.into()],
        })
        .with_status(WRAPPER_FAILURE)
    };
    if retry.unfinished.is_empty() {
        message::note(&format!(
            "every run of {name} is complete; there is nothing to do"
        ));
        return Ok(0);
    }
    if !retry.changes.is_empty() && !options.force {
        let help =
            "bring back what was there, or record again; --force mixes the runs all the same";
        return Err(refuse(
            format!("new runs would not match those in {name}"),
            retry.changes,
            help,
        ));
    }
    if !options.command.is_empty() && !retry.give_command(options.command) {
        let recorded = shell::command_line(&retry.manifest.command);
        return Err(refuse(
            format!("that is not the command of {name}"),
            vec![format!("it was recorded as: {recorded}")],
            "give the same words, with the secret in the place of each ***",
        ));
    }
    if let Some(command) = &retry.command().filter(|_| !retry.is_own && !options.yes) {
        let host = &retry.manifest.machine.host;
        let directory = command
            .directory
            .as_ref()
            .map(|directory| format!(" in {}", directory.to_text()))
            .unwrap_or_default();
        let input = retry
            .input_file()
            .map(|file| format!(" < {}", shell::quoted(&file)))
            .unwrap_or_default();
        let text =
            format!("{name} was not recorded by this user on this machine (it names {host})");
        let what = format!(
            "it would run{directory}: {}{input}",
            shell::command_line(command)
        );
        if !is_confirmed(&format!(
            "{}\n{}\nRun it? [y/N] ",
            printable(&text),
            printable(&what)
        )) {
            return Err(refuse(
                text,
                vec![what],
                "if you trust that command, add --yes",
            ));
        }
    }
    let recorded = retry
        .run(finish::progress(options.quiet, false))
        .map_err(failure::problems)?;
    finish::finish(
        recorded,
        Summary {
            is_quiet: options.quiet,
            ..Summary::default()
        },
    )
}

/// Asks at the terminal, since stdin is the program's.
fn is_confirmed(question: &str) -> bool {
    let Some(terminal) = File::open("/dev/tty")
        .ok()
        .filter(|_| io::stderr().is_terminal())
    else {
        return false;
    };
    message::to_stderr(question.as_bytes());
    let answer = BufReader::new(terminal)
        .lines()
        .next()
        .and_then(Result::ok)
        .unwrap_or_default();
    matches!(&*answer.trim().to_lowercase(), "y" | "yes")
}
