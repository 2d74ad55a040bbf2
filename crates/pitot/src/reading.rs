//! Opens the result that a command was pointed at.

use std::path::Path;

use pitot_analysis::{Filter, Key, Profile, Query, QueryError};
use pitot_result::{StoredResult, newest_result};

use crate::problem::Problem;

/// With no path, the newest result in the working directory.
pub fn open(path: Option<&Path>) -> Result<StoredResult, Problem> {
    Ok(match path {
        Some(path) => StoredResult::open(path)?,
        None => StoredResult::open(&newest_result()?)?,
    })
}

pub fn load(result: &StoredResult, filter: &Filter, keys: &[Key]) -> Result<Profile, Problem> {
    Ok(Profile::load(result, &query(filter, keys))?)
}

/// For `Samples::open`, and whatever else loads by itself.
pub fn query<'a>(filter: &'a Filter, keys: &'a [Key]) -> Query<'a> {
    Query {
        filter,
        keys,
        recover_names: &pitot_ingest::recover_names,
    }
}

impl From<QueryError> for Problem {
    fn from(error: QueryError) -> Self {
        Self::new(error.message, error.help)
    }
}
