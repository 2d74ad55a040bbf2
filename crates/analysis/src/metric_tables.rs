//! Which columns show an analysis: its metrics, and not the events that they are made from.

use pitot_metrics::split_core_type;

use crate::{BoundMetric, Column, Key, Order, Profile, Row, Weight};

/// The columns of one core type, or of all cores.
#[derive(Debug, Clone)]
pub struct MetricTable {
    pub core_type: Option<String>,
    /// The event that shares are of.
    pub event: usize,
    /// A metric that adds events up, and stands in for `event` wherever it can.
    pub sum: Option<usize>,
    pub order: Order,
    pub columns: Vec<Column>,
}

impl Profile {
    /// The busiest core type's first. None at all for a result that no analysis made, or in the
    /// order of an event that they would not show.
    pub fn metric_tables(&self, order: Order) -> Vec<MetricTable> {
        let mut tables: Vec<MetricTable> = Vec::new();
        for column in self.analysis_columns(order) {
            let core_type = self.core_type_of(column);
            match (tables.iter_mut()).find(|table| table.core_type.as_deref() == core_type) {
                Some(table) => table.columns.push(column),
                None => tables.extend(self.lead_event_on(core_type).map(|event| MetricTable {
                    core_type: core_type.map(Into::into),
                    event,
                    sum: None,
                    order: Order {
                        column: Column::Event(event),
                        ..order
                    },
                    columns: vec![column],
                })),
            }
        }
        tables
            .iter_mut()
            .for_each(|table| self.lead_with_sum(table));
        if order.column != self.default_order().column {
            tables.retain(|table| {
                table.order.column == order.column || table.columns.contains(&order.column)
            });
            tables.iter_mut().for_each(|table| table.order = order);
        }
        let count = |table: &MetricTable| self.overview.events[table.event].weight.count;
        tables.sort_by_key(|table| (table.core_type.is_none(), std::cmp::Reverse(count(table))));
        tables
    }

    /// The first term of a sum such as `PAPI_DP_OPS` may be next to nothing.
    fn lead_with_sum(&self, table: &mut MetricTable) {
        let is_sum = |own: &BoundMetric| {
            own.definition.unit == "events" && own.inputs().contains(&table.event)
        };
        table.sum = table.columns.iter().find_map(|&column| match column {
            Column::Metric(metric) if is_sum(&self.metrics[metric]) => Some(metric),
            _ => None,
        });
        if let Some(sum) = table.sum {
            let inputs = self.metrics[sum].inputs().iter().copied();
            let largest = inputs.max_by_key(|&event| self.overview.events[event].weight);
            table.event = largest.unwrap_or(table.event);
            table.order.column = Column::Metric(sum);
        }
    }

    /// What the table's shares are of.
    pub fn lead_name(&self, table: &MetricTable) -> &str {
        match table.sum {
            Some(sum) => &self.metrics[sum].definition.name,
            None => &self.overview.events[table.event].name,
        }
    }

    /// The weight that a share is of, in a row or, without one, in the whole.
    pub fn lead_weight(&self, table: &MetricTable, row: Option<&Row>) -> Weight {
        let weight = |event: usize| match row {
            Some(row) => row.figures[event].part(table.order.is_by_total),
            None => self.overview.events[event].weight,
        };
        let Some(sum) = table.sum.map(|sum| &self.metrics[sum]) else {
            return weight(table.event);
        };
        Weight {
            count: sum
                .of_row(&self.overview, weight)
                .map_or(0, |own| own.value as u64),
            samples: (sum.inputs().iter())
                .fold(0, |all, &event| weight(event).samples.saturating_add(all)),
        }
    }

    /// The first `most` rows that have samples, and how many more there are.
    pub fn rows_of(&self, table: &MetricTable, keys: &[Key], most: usize) -> (Vec<Row>, usize) {
        let has_samples = |row: &Row| {
            let weight = |event: usize| row.figures[event].part(table.order.is_by_total);
            let is_known = |column: &Column| match *column {
                Column::Event(event) => weight(event).samples > 0,
                Column::Metric(metric) => (self.metrics[metric].of_row(&self.overview, weight))
                    .is_some_and(|estimate| !estimate.too_few_samples),
            };
            self.lead_weight(table, Some(row)).samples > 0 || table.columns.iter().any(is_known)
        };
        self.top_rows_where(keys, table.order, most, has_samples)
    }

    /// Whether the analysis has this only for the sake of its metrics: one of their events, or a
    /// standard metric that those happen to allow.
    pub fn is_raw(&self, column: Column) -> bool {
        let stored = || self.metrics.iter().filter(|own| own.is_stored);
        let is_input = |event: usize| stored().any(|own| own.inputs().contains(&event));
        match column {
            Column::Event(event) => {
                let mut shown = stored().filter(|own| own.has_rows);
                shown.any(|own| own.inputs().contains(&event)) && !self.is_lead_event(event)
            }
            Column::Metric(metric) => {
                let (metric, is_known) = (&self.metrics[metric], |&event: &usize| {
                    is_input(event) || self.is_lead_event(event)
                });
                stored().next().is_some()
                    && !metric.is_stored
                    && metric.inputs().iter().all(is_known)
            }
        }
    }

    fn analysis_columns(&self, order: Order) -> Vec<Column> {
        if !self.metrics.iter().any(|own| own.is_stored && own.has_rows) {
            return Vec::new();
        }
        let name = |metric: usize| self.metrics[metric].definition.name.as_str();
        let is_a_sum_of_types = |metric: usize| {
            let mut names = (0..self.metrics.len()).map(|other| split_core_type(name(other)));
            names.any(|(plain, core_type)| core_type.is_some() && plain == name(metric))
        };
        let metrics = (0..self.metrics.len()).filter(|&metric| {
            order.column == Column::Metric(metric)
                || self.metrics[metric].has_rows
                    && !self.is_raw(Column::Metric(metric))
                    && !is_a_sum_of_types(metric)
        });
        let events = (0..self.overview.events.len()).filter(|&event| {
            self.overview.events[event].is_sampled
                && !self.is_raw(Column::Event(event))
                && !self.is_lead_event(event)
        });
        (metrics.map(Column::Metric))
            .chain(events.map(Column::Event))
            .collect()
    }

    fn core_type_of(&self, column: Column) -> Option<&str> {
        let mut types = (self.metrics.iter()).map(|own| split_core_type(&own.definition.name).1);
        match column {
            Column::Metric(metric) => types.nth(metric)?,
            Column::Event(event) => types.flatten().find(|own| self.counts_on(event, own)),
        }
    }

    fn counts_on(&self, event: usize, core_type: &str) -> bool {
        let pmu = self.overview.events[event].name.split_once('/');
        pmu.is_some_and(|(pmu, _)| pmu == core_type)
    }

    /// Whether some table's shares are of this event.
    fn is_lead_event(&self, event: usize) -> bool {
        self.lead_event_on(self.core_type_of(Column::Event(event))) == Some(event)
    }

    /// A core type's first sampled event, unless the program never ran there for a whole period.
    pub(crate) fn lead_event_on(&self, core_type: Option<&str>) -> Option<usize> {
        let Some(core_type) = core_type else {
            return Some(self.overview.lead_event());
        };
        let events = &self.overview.events;
        (0..events.len())
            .find(|&event| events[event].is_sampled && self.counts_on(event, core_type))
            .filter(|&event| events[event].weight.samples > 0)
    }
}
