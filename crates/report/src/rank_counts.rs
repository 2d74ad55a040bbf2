//! A row for each rank of a result that was only counted.

use std::io::{self, Write};

use pitot_analysis::{Estimate, EventOverview, Profile, RankCounts};
use pitot_result::StoredResult;
use serde_json::{Map, Value, json};

use crate::figures::estimate_json;
use crate::table::{Align, Table};
use crate::{heading, numbers, output, overview, rank_balance};

fn metric_names(whole: &Profile) -> impl Iterator<Item = &String> {
    whole.metrics.iter().map(|metric| &metric.definition.name)
}

pub fn write_table(
    result: &StoredResult,
    whole: &Profile,
    (rows, more_rows): (&[RankCounts], usize),
    out: &mut dyn Write,
) -> io::Result<()> {
    let names = whole
        .overview
        .events
        .iter()
        .map(|event| &event.name)
        .chain(metric_names(whole));
    let titles = ["Rank"].into_iter().chain(names.map(String::as_str));
    let mut table = Table::new(titles.map(|title| (title, Align::Right)));
    for row in rows {
        let counts = (row.counts.iter().zip(whole.overview.events.iter()))
            .map(|(count, event)| count.map(|count| numbers::amount(count, event)));
        let metrics = row
            .metrics
            .iter()
            .map(|metric| metric.map(numbers::estimate));
        let rank = row.rank.map(|rank| rank.to_string());
        let cells = [rank].into_iter().chain(counts).chain(metrics);
        table.push(cells.map(|cell| cell.unwrap_or("-".into())));
    }
    heading::write(result, whole, out)?;
    writeln!(out)?;
    table.write(None, out)?;
    output::write_more_rows(more_rows, out)?;
    rank_balance::write(whole, 0, true, out)
}

pub fn write_csv(whole: &Profile, rows: &[RankCounts], out: &mut dyn Write) -> io::Result<()> {
    let header = ["rank".to_owned()]
        .into_iter()
        .chain(
            whole
                .overview
                .events
                .iter()
                .map(|event| format!("{}:count", event.name)),
        )
        .chain(metric_names(whole).map(|name| format!("{name}:value")));
    let values = |row: &RankCounts| {
        let counts = row.counts.iter().map(|count| json!(count));
        let metrics = (row.metrics.iter()).map(|metric| json!(metric.map(|metric| metric.value)));
        [json!(row.rank)]
            .into_iter()
            .chain(counts)
            .chain(metrics)
            .collect()
    };
    output::write_csv(header, rows.iter().map(values), out)
}

pub fn write_json(whole: &Profile, rows: &[RankCounts], out: &mut dyn Write) -> io::Result<()> {
    let event = |(event, count): (&EventOverview, &Option<u64>)| {
        let figures =
            json!({"samples": 0, "count": count, "total_samples": 0, "total_count": count});
        (event.name.clone(), figures)
    };
    let metric = |(name, estimate): (&String, &Option<Estimate>)| {
        Some((name.clone(), estimate_json((*estimate)?)))
    };
    let row = |row: &RankCounts| {
        let events: Map<_, _> = whole
            .overview
            .events
            .iter()
            .zip(&row.counts)
            .map(event)
            .collect();
        let metrics: Map<_, _> = metric_names(whole)
            .zip(&row.metrics)
            .filter_map(metric)
            .collect();
        json!({"rank": row.rank, "events": events, "metrics": metrics})
    };
    let mut report = overview::to_json(whole);
    report.insert("rows".into(), rows.iter().map(row).collect::<Value>());
    output::write_json(&report, out)
}
