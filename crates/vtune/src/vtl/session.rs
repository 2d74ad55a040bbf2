//! What the verbs of one call share.

use pitot_report::problem::Problem;

use super::project::{Entry, Project};
use super::words::Words;
use crate::console::Console;
use crate::recorder::Recorder;
use crate::runner::Runner;

pub(super) struct Session {
    pub project: Project,
    pub console: Console,
    pub words: Words,
    pub runner: Runner,
    pub recorder: Recorder,
    /// The activity that an earlier verb of this call was about.
    pub current: Option<Entry>,
}

impl Session {
    /// The activity that is named, or else that of the verb before, or else the best by `merit`.
    /// A pack brings a second activity of one name.
    pub fn choose<T: Ord>(
        &mut self,
        name: Option<&str>,
        merit: fn(&Entry) -> T,
    ) -> Result<Entry, Problem> {
        let entry = match (name, self.current.take()) {
            (None, Some(current)) => current,
            _ => self.project.find_best(name, merit)?,
        };
        Ok(self.current.insert(entry).clone())
    }
}
