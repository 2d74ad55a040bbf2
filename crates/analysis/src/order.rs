//! Puts rows in the order of any event or metric.

use std::cmp::Reverse;

use crate::{Key, Profile, QueryError, Row, Weight, text};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Order {
    pub column: Column,
    /// Counts what a row calls as well.
    pub is_by_total: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Column {
    /// A position in the overview's events.
    Event(usize),
    /// A position in the profile's metrics.
    Metric(usize),
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Standing {
    Weight(Weight),
    /// Whether it has enough samples, and its value.
    Metric(Option<(bool, i64)>),
}

impl Profile {
    pub fn default_order(&self) -> Order {
        Order {
            column: Column::Event(self.overview.lead_event()),
            is_by_total: false,
        }
    }

    /// Reads `NAME`, `total:NAME`, `total` or `self`, where `NAME` is an event's or a metric's.
    pub fn parse_order(&self, text: &str) -> Result<Order, QueryError> {
        let (events, metrics) = (self.sampled_events(), self.row_metrics());
        let columns: Vec<(&str, Column)> = (events
            .map(|(index, event)| (event.name.as_str(), Column::Event(index))))
        .chain(
            metrics.map(|(index, metric)| (metric.definition.name.as_str(), Column::Metric(index))),
        )
        .collect();
        let find = |wanted: &str| {
            let exact = columns.iter().find(|(name, _)| *name == wanted);
            exact
                .or_else(|| {
                    columns
                        .iter()
                        .find(|(name, _)| name.eq_ignore_ascii_case(wanted))
                })
                .map(|&(_, column)| column)
        };
        let (prefix, name) = text.split_once(':').unwrap_or((text, ""));
        let is_by_total = prefix.eq_ignore_ascii_case("total");
        let column = match name {
            _ if !is_by_total && !prefix.eq_ignore_ascii_case("self") => find(text),
            "" => Some(Column::Event(self.overview.lead_event())),
            name => find(name),
        };
        column
            .map(|column| Order {
                column,
                is_by_total,
            })
            .ok_or_else(|| {
                let names = text::some_of(columns.iter().map(|(name, _)| name), 60);
                QueryError::new(
                    format!("there is no event or metric {text} to sort by"),
                    format!("give total, self or one of {names}"),
                )
            })
    }

    /// Highest first, and ties as they were. A metric of too few samples comes after the rest.
    pub fn sort(&self, rows: &mut [Row], order: Order) {
        rows.sort_by_cached_key(|row| Reverse(self.standing(row, order)));
    }

    /// The first `max_rows` rows in `order`, and how many more there are. A thousand ranks have
    /// millions, so those that cannot be among the first are dropped on the way.
    pub fn top_rows(&self, keys: &[Key], order: Order, max_rows: usize) -> (Vec<Row>, usize) {
        self.top_rows_where(keys, order, max_rows, |_| true)
    }

    pub(crate) fn top_rows_where(
        &self,
        keys: &[Key],
        order: Order,
        max_rows: usize,
        is_wanted: impl Fn(&Row) -> bool,
    ) -> (Vec<Row>, usize) {
        let mut dropped = 0;
        let mut rows = self.sorted_rows(keys, &mut |rows| {
            rows.retain(&is_wanted);
            let before = rows.len();
            self.keep_highest(rows, order, max_rows);
            dropped += before - rows.len();
        });
        rows.retain(is_wanted);
        self.sort(&mut rows, order);
        dropped += rows.len().saturating_sub(max_rows);
        rows.truncate(max_rows);
        (rows, dropped)
    }

    /// Keeps the `max_rows` highest rows and all that tie with them, in no new order.
    fn keep_highest(&self, rows: &mut Vec<Row>, order: Order, max_rows: usize) {
        if rows.len() > max_rows {
            let place = |row: &Row| Reverse(self.standing(row, order));
            let mut places: Vec<_> = rows.iter().map(place).collect();
            let last = *places.select_nth_unstable(max_rows.saturating_sub(1)).1;
            rows.retain(|row| place(row) <= last);
        }
    }

    fn standing(&self, row: &Row, order: Order) -> Standing {
        let weight = |event: usize| row.figures[event].part(order.is_by_total);
        match order.column {
            Column::Event(event) => Standing::Weight(weight(event)),
            Column::Metric(metric) => Standing::Metric(
                (self.metrics[metric].of_row(&self.overview, weight))
                    .map(|estimate| (!estimate.too_few_samples, ordered_bits(estimate.value))),
            ),
        }
    }

    /// The event whose shares go with an order: its own, or a metric's first input.
    pub fn event_of(&self, order: Order) -> usize {
        match order.column {
            Column::Event(event) => event,
            Column::Metric(metric) => self.metrics[metric].inputs().first().copied().unwrap_or(0),
        }
    }
}

/// Integers in the order of the numbers.
fn ordered_bits(number: f64) -> i64 {
    let magnitude = number.abs().to_bits() as i64;
    if number < 0.0 { -magnitude } else { magnitude }
}
