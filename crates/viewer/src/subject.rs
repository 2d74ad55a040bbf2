//! What the page is about.

use std::path::PathBuf;

use pitot_analysis::{Filter, Key, Query, QueryError};
use pitot_result::{StoredResult, Tables};

#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub result: &'a StoredResult,
    /// An earlier result to compare it with.
    pub baseline: Option<&'a StoredResult>,
    /// The command that was recorded, as a shell would take it.
    pub title: &'a str,
    /// The page's own filters work within this one.
    pub filter: &'a Filter,
    pub recover_names: &'a (dyn Fn(&mut Tables) + Sync),
    pub source_directories: &'a [PathBuf],
}

impl<'a> Subject<'a> {
    /// Fails if the filter does not fit the result.
    pub fn check(&self) -> Result<(), QueryError> {
        self.query().check(self.result)
    }

    pub(crate) fn query(&self) -> Query<'a> {
        Query {
            filter: self.filter,
            keys: &[Key::FUNCTION],
            recover_names: self.recover_names,
        }
    }
}
