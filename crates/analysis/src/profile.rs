//! The merged model of a result: what was sampled where, summed over time.

use crate::{
    BoundMetric, CallTree, Cell, EventOverview, Field, Imbalances, Overview, Parallel, RankTotals,
    Value,
};

pub struct Profile {
    pub overview: Overview,
    pub metrics: Vec<BoundMetric>,
    pub tree: CallTree,
    /// The fields of the query's keys that are not a frame's, in the order of [`Field::ALL`].
    pub context_fields: Vec<Field>,
    /// Each has a value for each of those fields. All else about the samples is summed.
    pub contexts: Vec<Box<[Value<'static>]>>,
    /// Sorted by context, event and node, and each different in one of them.
    pub cells: Vec<Cell>,
    /// These two are empty unless several ranks are compared.
    pub imbalances: Imbalances,
    pub rank_totals: Vec<RankTotals>,
    /// Absent unless waits were recorded, and no filter applies.
    pub parallel: Option<Parallel>,
}

impl Profile {
    /// The events that rows have a part of, with their positions.
    pub fn sampled_events(&self) -> impl Iterator<Item = (usize, &EventOverview)> {
        (self.overview.events.iter().enumerate()).filter(|(_, event)| event.is_sampled)
    }

    /// The metrics that rows have, with their positions.
    pub fn row_metrics(&self) -> impl Iterator<Item = (usize, &BoundMetric)> {
        (self.metrics.iter().enumerate()).filter(|(_, metric)| metric.has_rows)
    }
}
