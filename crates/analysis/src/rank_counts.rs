//! Each rank's totals, for events that were only counted and so are in no row.

use pitot_metrics::Estimate;
use pitot_result::StoredResult;

use crate::{BoundMetric, EventOverview, Filter, Profile, Query, QueryError};

pub struct RankCounts {
    pub rank: Option<u32>,
    /// These two have an entry for each of the whole job's events and metrics.
    pub counts: Vec<Option<u64>>,
    pub metrics: Vec<Option<Estimate>>,
}

impl RankCounts {
    /// Of the first `max_ranks`, and how many more there are. `whole` is the job's profile for the same query.
    pub fn load(
        result: &StoredResult,
        whole: &Profile,
        query: &Query,
        max_ranks: usize,
    ) -> Result<(Vec<Self>, usize), QueryError> {
        let mut parts = Vec::from_iter(&result.parts);
        parts.retain(|part| (query.filter).keeps_rank(part.manifest.rank.map(|rank| rank.index)));
        let more = parts.len().saturating_sub(max_ranks);
        parts.sort_by_key(|part| part.manifest.rank.map(|rank| rank.index));
        // The other filters do not apply to counts.
        let filter = &Filter {
            events: query.filter.events.clone(),
            ..Filter::default()
        };
        let of_part = |part| {
            let own = Profile::load(&result.with_only(part), &Query { filter, ..*query })?;
            Ok(Self::new(
                part.manifest.rank.map(|rank| rank.index),
                whole,
                &own,
            ))
        };
        let rows = parts.into_iter().take(max_ranks).map(of_part);
        Ok((rows.collect::<Result<_, QueryError>>()?, more))
    }

    fn new(rank: Option<u32>, whole: &Profile, own: &Profile) -> Self {
        let count = |event: &EventOverview| {
            let own = (own.overview.events.iter()).find(|own| own.name == event.name)?;
            own.counted.filter(|_| own.share != Some(0.0))
        };
        let metric = |metric: &BoundMetric| {
            let is_it = |own: &&BoundMetric| own.definition.name == metric.definition.name;
            own.metrics.iter().find(is_it)?.of_whole(&own.overview)
        };
        Self {
            rank,
            counts: whole.overview.events.iter().map(count).collect(),
            metrics: whole.metrics.iter().map(metric).collect(),
        }
    }
}
