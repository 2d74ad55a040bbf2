//! Runs a `pitot record`, in this process if it can.

use std::env;
use std::path::Path;

use pitot_report::problem::{FAILURE, Problem};
use pitot_result::{Exit, RunStatus, StoredResult};

use crate::call::Call;
use crate::machine::{self, Environment, Launch};
use crate::runner::Runner;

pub struct Recorder {
    runner: Runner,
    /// Set before the first of them, because a process can collect only once.
    pub has_several_calls: bool,
    launch: Option<Box<Launch>>,
}

impl Recorder {
    pub fn new(runner: Runner) -> Self {
        Self {
            runner,
            has_several_calls: false,
            launch: None,
        }
    }

    /// Gives the program's status.
    pub fn run(&mut self, call: &Call, result: Option<&Path>) -> Result<u8, Problem> {
        let command = self.runner.prepare(call)?;
        if self.launch.is_none() && (self.has_several_calls || call.directory.is_some()) {
            self.launch = machine::launcher()?;
        }
        let Some(launch) = &self.launch else {
            return command();
        };
        match run_apart(launch, call)? {
            // pitot keeps these statuses for its own failures, but a program may have them too.
            Some(Exit::Code(125..=127)) if !result.is_some_and(is_complete) => {
                Err(Problem::reported(FAILURE))
            }
            Some(Exit::Code(status)) => Ok(status as u8),
            Some(exit) => Err(Problem::new(
                format!("the recorder {exit}"),
                "what it had written can still be read; run it again for the rest",
            )),
            None => Err(Problem::new(
                "the remaining runs are skipped, because a signal has come",
                "the results so far are kept; run it again for the rest",
            )),
        }
    }
}

fn run_apart(launch: &Launch, call: &Call) -> Result<Option<Exit>, Problem> {
    let pitot = env::current_exe().map_err(|error| {
        Problem::new(
            format!("cannot find pitot's own file: {error}"),
            "mount proc at /proc",
        )
    })?;
    let command = [&[pitot.into()], call.words()].concat();
    let mut environment: Environment = env::vars_os().collect();
    let Some(directory) = &call.directory else {
        return launch(&command, environment);
    };
    let here = env::current_dir();
    let there = env::set_current_dir(directory)
        .and_then(|()| env::current_dir())
        .map_err(|error| {
            Problem::new(
                format!(
                    "cannot enter the program's working directory, {}: {error}",
                    directory.display()
                ),
                "create it, or name another",
            )
        })?;
    environment.insert("PWD".into(), there.into());
    let exit = launch(&command, environment);
    // If it has gone meanwhile, whatever needs it next says so.
    let _ = here.and_then(env::set_current_dir);
    exit
}

fn is_complete(result: &Path) -> bool {
    StoredResult::open(result).is_ok_and(|result| {
        result.parts.iter().any(|part| {
            part.manifest
                .runs
                .iter()
                .all(|run| run.status == RunStatus::Complete)
        })
    })
}
