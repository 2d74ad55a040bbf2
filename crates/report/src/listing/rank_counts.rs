//! A row for each rank of a result that was only counted.

use std::io::{self, Write};

use pitot_analysis::{Estimate, EventOverview, Profile};
use serde_json::{Map, Value, json};

use crate::figures::estimate_json;
use crate::table::{Align, Table};
use crate::{numbers, output, overview};

pub struct RankCounts<'a> {
    whole: &'a Profile,
    rows: Vec<Row>,
}

/// Has an entry for each of the whole's events and metrics.
struct Row {
    rank: Option<u32>,
    counts: Vec<Option<u64>>,
    metrics: Vec<Option<Estimate>>,
}

impl<'a> RankCounts<'a> {
    pub fn new(whole: &'a Profile) -> Self {
        Self {
            whole,
            rows: Vec::new(),
        }
    }

    /// `own` is the profile of that rank's part alone.
    pub fn push(&mut self, rank: Option<u32>, own: &Profile) {
        let count = |event: &EventOverview| {
            let own = own
                .overview
                .events
                .iter()
                .find(|own| own.name == event.name)?;
            own.counted.filter(|_| own.share != Some(0.0))
        };
        let metric = |name: &String| {
            let metric = own
                .metrics
                .iter()
                .find(|own| own.definition.name == *name)?;
            metric.of_whole(&own.overview)
        };
        self.rows.push(Row {
            rank,
            counts: self.events().map(count).collect(),
            metrics: self.metric_names().map(metric).collect(),
        });
    }

    fn events(&self) -> impl Iterator<Item = &'a EventOverview> + use<'a> {
        self.whole.overview.events.iter()
    }

    fn metric_names(&self) -> impl Iterator<Item = &'a String> + use<'a> {
        self.whole
            .metrics
            .iter()
            .map(|metric| &metric.definition.name)
    }

    pub fn write_table(&self, out: &mut dyn Write) -> io::Result<()> {
        let names = self
            .events()
            .map(|event| &event.name)
            .chain(self.metric_names());
        let titles = ["Rank"].into_iter().chain(names.map(String::as_str));
        let mut table = Table::new(titles.map(|title| (title, Align::Right)));
        for row in &self.rows {
            let counts = (row.counts.iter().zip(self.events()))
                .map(|(count, event)| count.map(|count| numbers::amount(count, event)));
            let metrics = row
                .metrics
                .iter()
                .map(|metric| metric.map(numbers::estimate));
            let rank = row.rank.map(|rank| rank.to_string());
            let cells = [rank].into_iter().chain(counts).chain(metrics);
            table.push(cells.map(|cell| cell.unwrap_or("-".into())));
        }
        writeln!(out)?;
        table.write(None, out)
    }

    pub fn write_csv(&self, out: &mut dyn Write) -> io::Result<()> {
        let header = ["rank".to_owned()]
            .into_iter()
            .chain(self.events().map(|event| format!("{}:count", event.name)))
            .chain(self.metric_names().map(|name| format!("{name}:value")));
        let values = |row: &Row| {
            let counts = row.counts.iter().map(|count| json!(count));
            let metrics =
                (row.metrics.iter()).map(|metric| json!(metric.map(|metric| metric.value)));
            [json!(row.rank)]
                .into_iter()
                .chain(counts)
                .chain(metrics)
                .collect()
        };
        output::write_csv(header, self.rows.iter().map(values), out)
    }

    pub fn write_json(&self, out: &mut dyn Write) -> io::Result<()> {
        let event = |(event, count): (&EventOverview, &Option<u64>)| {
            let figures =
                json!({"samples": 0, "count": count, "total_samples": 0, "total_count": count});
            (event.name.clone(), figures)
        };
        let metric = |(name, estimate): (&String, &Option<Estimate>)| {
            Some((name.clone(), estimate_json((*estimate)?)))
        };
        let row = |row: &Row| {
            let events: Map<_, _> = self.events().zip(&row.counts).map(event).collect();
            let metrics: Map<_, _> = self
                .metric_names()
                .zip(&row.metrics)
                .filter_map(metric)
                .collect();
            json!({"rank": row.rank, "events": events, "metrics": metrics})
        };
        let mut report = overview::to_json(self.whole);
        report.insert("rows".into(), self.rows.iter().map(row).collect::<Value>());
        output::write_json(&report, out)
    }
}
