//! The ways into a result. Each first looks for the steady state, if the filter asks for it.

use pitot_result::StoredResult;

use crate::{Profile, Query, QueryError, Samples, SteadyState, load, steady};

impl Profile {
    pub fn load(result: &StoredResult, query: &Query) -> Result<Self, QueryError> {
        load::load(result, query, steady::find(result, query)?, &mut |_| {})
    }
}

impl SteadyState {
    /// Absent unless the filter asks for it, and there is one.
    pub fn find(result: &StoredResult, query: &Query) -> Result<Option<Self>, QueryError> {
        steady::find(result, query)
    }
}

impl<'a> Samples<'a> {
    pub fn open(result: &'a StoredResult, query: &Query) -> Result<Self, QueryError> {
        Self::within(result, query, steady::find(result, query)?)
    }
}
