//! The page's filters, turned into the one that `report` and `diff` would be given.

use pitot_analysis::{Filter, Query, QueryError, SteadyState, parse_time_point};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::Viewer;

/// The page's numbers have 53 bits.
const MAX_TIME_US: u64 = (1 << 53) - 1;

/// Those of the page's filters that mean something in another run or result too.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Scope {
    /// As they are written after `--since` and `--until`, or empty.
    pub since: String,
    pub until: String,
    pub steady: bool,
    pub threads: Vec<usize>,
    /// Paths.
    pub modules: Vec<String>,
}

impl Scope {
    /// Within the command line's filter.
    pub fn filter(&self, viewer: &Viewer) -> Result<Filter, QueryError> {
        let mut filter = viewer.subject.filter.clone();
        let point = |text: &str| {
            let refused = |help| QueryError::new(format!("{text} is not a time"), help);
            ((!text.is_empty()).then(|| parse_time_point(text).map_err(refused))).transpose()
        };
        (filter.subset.since, filter.subset.until) = (point(&self.since)?, point(&self.until)?);
        filter.steady |= self.steady;
        if !self.threads.is_empty() {
            let id = |&thread: &usize| viewer.index().thread_id(thread);
            let ids = self.threads.iter().map(id).collect::<Option<_>>();
            filter.subset.threads = Some(ids.ok_or_else(|| {
                let message = "the filter has a thread that is not in this result";
                QueryError::new(message, "remove it")
            })?);
        }
        if !self.modules.is_empty() {
            filter.subset.modules = Some(self.modules.iter().cloned().collect());
        }
        Ok(filter)
    }

    /// The time that it keeps of each run. Each has its own marks and its own pace.
    pub fn ranges(&self, viewer: &Viewer) -> Value {
        let find = || {
            let (filter, subject) = (&self.filter(viewer)?, &viewer.subject);
            let query = Query {
                filter,
                ..subject.query()
            };
            query.check(subject.result)?;
            // The samples lie within the command line's steady state already.
            let steady = match self.steady {
                true => SteadyState::find(subject.result, &query)?,
                false => None,
            };
            let runs = viewer.overview().runs.iter();
            let ranges = runs.map(|own| filter.kept_time_us(&own.run, steady.as_ref()));
            let ends = ranges.map(|own| [own.start, own.end].map(|end| end.min(MAX_TIME_US)));
            Ok(json!({"runs": Vec::from_iter(ends), "isSteady": steady.is_some(), "error": null}))
        };
        find().unwrap_or_else(|QueryError { message, help }| {
            json!({"runs": [], "isSteady": false, "error": {"message": message, "help": help}})
        })
    }
}
