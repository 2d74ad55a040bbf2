//! A report: a heading, one table or one for each core type, and what follows them.

use std::io::{self, Write};

use pitot_analysis::{Direction, Finding, Key, MetricTable, Order, Profile, Row};
use pitot_result::StoredResult;

use crate::listing::{Legend, Listing, METRICS_WIDTH, Rows};
use crate::{cpu_time, findings, heading, rank_balance};

/// For each core type. A vendor's analysis can have hundreds of metrics.
const SUMMARY_TABLES: usize = 2;
/// For a job's log, where fifty events would make lines that nobody can read.
const SUMMARY_WIDTH: usize = 200;

pub struct Options<'a> {
    /// Those that the profile was loaded for.
    pub keys: &'a [Key],
    pub order: Order,
    /// With the percentage under which a branch is left out.
    pub tree: Option<(Direction<'a>, f64)>,
    /// The same for rows that are no tree's.
    pub min_percent: f64,
    pub max_rows: usize,
    /// Has rows for code that only calls, and has no samples of its own.
    pub shows_callers: bool,
    /// Shows an analysis by its metrics, and not by its events.
    pub prefers_metrics: bool,
    /// Only for rows by function.
    pub has_findings: bool,
    /// Keeps to a screen, and does not count the rows that it leaves out.
    pub is_summary: bool,
}

pub struct Report<'a> {
    result: &'a StoredResult,
    profile: &'a Profile,
    options: Options<'a>,
    /// Never empty.
    sections: Vec<Section>,
    findings: Vec<Finding>,
}

struct Section {
    metrics: Option<MetricTable>,
    rows: Rows,
    more_rows: usize,
}

impl<'a> Report<'a> {
    pub fn new(result: &'a StoredResult, profile: &'a Profile, options: Options<'a>) -> Self {
        let Options {
            keys,
            order,
            max_rows,
            ..
        } = options;
        let mut all_rows = options.has_findings.then(|| profile.rows(keys));
        let findings = (all_rows.as_ref()).map_or(Vec::new(), |rows| profile.findings(rows));
        let mut section = |metrics: Option<MetricTable>| {
            let flat = |(mut rows, mut more): (Vec<Row>, usize)| {
                let event = (metrics.as_ref()).map_or(profile.event_of(order), |own| own.event);
                let is_small = |row: &Row| {
                    let count = row.figures[event].part(order.is_by_total).count;
                    100.0 * (count as f64)
                        < options.min_percent * profile.overview.whole_count(event) as f64
                };
                if options.min_percent > 0.0 && rows.iter().any(is_small) {
                    rows.retain(|row| !is_small(row));
                    more = 0;
                }
                let all = rows.len() + more;
                rows.retain(|row| options.shows_callers || row.has_own_samples());
                let more = all - rows.len();
                (Rows::Flat(rows), more)
            };
            let (rows, more_rows) = match (options.tree, &metrics, all_rows.take()) {
                (Some((direction, min_percent)), _, _) => {
                    let event = (metrics.as_ref()).map_or(profile.event_of(order), |own| own.event);
                    let branches =
                        profile.tree_views_by_context(direction, event, min_percent / 100.0);
                    let (branches, more) = first(branches, max_rows);
                    (Rows::Tree(branches), more)
                }
                (None, Some(table), _) => flat(profile.rows_of(table, keys, max_rows)),
                (None, None, None) => flat(profile.top_rows(keys, order, max_rows)),
                (None, None, Some(mut rows)) => {
                    profile.sort(&mut rows, order);
                    flat(first(rows, max_rows))
                }
            };
            Section {
                metrics,
                rows,
                more_rows,
            }
        };
        let tables = options
            .prefers_metrics
            .then(|| profile.metric_tables(order));
        let sections = match tables.filter(|tables| !tables.is_empty()) {
            Some(tables) => tables.into_iter().map(Some).map(section).collect(),
            None => vec![section(None)],
        };
        Self {
            result,
            profile,
            options,
            sections,
            findings,
        }
    }

    fn listing<'s>(&'s self, section: &'s Section) -> Listing<'s> {
        Listing {
            profile: self.profile,
            keys: self.options.keys,
            rows: &section.rows,
            more_rows: if self.options.is_summary {
                0
            } else {
                section.more_rows
            },
            order: (section.metrics.as_ref()).map_or(self.options.order, |table| table.order),
        }
    }

    pub fn write_csv(&self, out: &mut dyn Write) -> io::Result<()> {
        self.listing(&self.sections[0]).write_csv(out)
    }

    pub fn write_json(&self, out: &mut dyn Write) -> io::Result<()> {
        self.listing(&self.sections[0]).write_json(out)
    }

    /// `width` is the terminal's, if there is one.
    pub fn write_table(&self, width: Option<usize>, out: &mut dyn Write) -> io::Result<()> {
        let (is_summary, overview) = (self.options.is_summary, &self.profile.overview);
        let has_metrics = self.sections[0].metrics.is_some();
        let (metrics_width, mut legend) = (width.unwrap_or(METRICS_WIDTH), Legend::default());
        let max_tables = if is_summary {
            SUMMARY_TABLES
        } else {
            usize::MAX
        };
        match has_metrics {
            true => heading::write_metrics(self.result, self.profile, out)?,
            false => heading::write(self.result, self.profile, out)?,
        }
        for section in &self.sections {
            let listing = self.listing(section);
            match &section.metrics {
                Some(table) => {
                    listing.write_metrics(table, (metrics_width, max_tables), &mut legend, out)?
                }
                None => listing.write_table(width.or(is_summary.then_some(SUMMARY_WIDTH)), out)?,
            }
        }
        if has_metrics {
            legend.write(metrics_width, out)?;
        }
        if let Some((_, min_percent)) = self.options.tree
            && min_percent > 0.0
            && overview.stacks.total() > 0
        {
            writeln!(
                out,
                "Branches under {min_percent}% are left out; --min-percent 0 shows all"
            )?;
        }
        if self.options.min_percent > 0.0 {
            writeln!(out, "Rows under {}% are left out", self.options.min_percent)?;
        }
        let event = self.profile.event_of(self.options.order);
        rank_balance::write(self.profile, event, self.options.keys == [Key::RANK], out)?;
        cpu_time::write_rows(overview, out)?;
        let width = has_metrics.then_some(metrics_width);
        findings::write(&self.findings, self.result, width, out)
    }
}

/// With how many more there are.
fn first<T>(mut rows: Vec<T>, max_rows: usize) -> (Vec<T>, usize) {
    let more = rows.len().saturating_sub(max_rows);
    rows.truncate(max_rows);
    (rows, more)
}
