//! What a translation depends on. Away from Linux the answer is always no, and `record` says why.

use std::collections::BTreeMap;
use std::ffi::OsString;

use pitot_report::problem::Problem;
use pitot_result::Exit;

#[cfg(not(target_os = "linux"))]
pub use elsewhere::*;
#[cfg(target_os = "linux")]
pub use linux::*;

pub type Environment = BTreeMap<OsString, OsString>;
/// Gives nothing once a signal has come.
pub type Launch = dyn Fn(&[OsString], Environment) -> Result<Option<Exit>, Problem>;

#[cfg(target_os = "linux")]
mod linux {
    use std::ffi::OsString;

    use pitot_collect::{Collection, Failure, JobRank, default_events};
    pub use pitot_collect::{processes_named, sees_whole_system};
    use pitot_events::Catalogue;

    use super::Launch;
    use pitot_report::problem::Problem;

    pub fn launcher() -> Result<Option<Box<Launch>>, Problem> {
        let launch = Collection::launcher().map_err(problem)?;
        Ok(Some(Box::new(move |command, environment| {
            launch(command, environment).map_err(problem)
        })))
    }

    fn problem(failure: Failure) -> Problem {
        let Failure {
            message: text,
            notes,
            help,
            ..
        } = failure;
        pitot_report::message::Message { text, notes, help }.into()
    }

    /// Whether this process is part of a collection's program.
    pub fn is_inside_collection() -> bool {
        Collection::enclosing().is_some()
    }

    pub fn has_counters() -> bool {
        default_events(&Catalogue::for_this_machine(None), false)
            .1
            .is_none()
    }

    /// The id of the parallel job that this process is a rank of.
    pub fn job() -> Option<String> {
        JobRank::from_environment().map(|rank| rank.job)
    }

    /// For each of the user's live collections, the arguments that name it to `pitot control`.
    /// Inside a collection, the others are left out.
    pub fn collections() -> Vec<Vec<OsString>> {
        let name = |collection: Collection| match collection.result {
            Some(result) => vec![result.into()],
            None => vec![
                "--pid".into(),
                collection.pids.first().unwrap_or(&0).to_string().into(),
            ],
        };
        let mut all = Collection::all();
        if let Some(own) = Collection::enclosing() {
            all.retain(|collection| own.pids.iter().any(|pid| collection.pids.contains(pid)));
        }
        all.into_iter().map(name).collect()
    }
}

#[cfg(not(target_os = "linux"))]
mod elsewhere {
    use super::Launch;
    use pitot_report::problem::Problem;

    pub fn launcher() -> Result<Option<Box<Launch>>, Problem> {
        Ok(None)
    }

    pub fn is_inside_collection() -> bool {
        false
    }

    pub fn has_counters() -> bool {
        false
    }

    pub fn sees_whole_system() -> bool {
        false
    }

    pub fn job() -> Option<String> {
        None
    }

    pub fn collections() -> Vec<Vec<std::ffi::OsString>> {
        Vec::new()
    }

    pub fn processes_named(_: &str) -> Vec<u32> {
        Vec::new()
    }
}
