//! What `stat -I` and `stat --per-thread` print. It goes to stderr, as the totals do.

use std::cmp::Reverse;
use std::io::{self, Write};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use pitot_collect::{Breakdown, Count, Counts, Interval, Owner, Plan};
use pitot_export::printable;
use pitot_metrics::{Evaluator, Input, with_standard_metrics};
use pitot_report::output::{self, Format, SCHEMA};
use pitot_report::table::{Align, Table};
use pitot_report::{message, numbers};
use pitot_result::{Event, Metric, Scale, Unit};
use serde_json::{Map, Value, json};

/// A table of intervals has its titles again after so many lines.
const LINES_FOR_EACH_HEADER: usize = 25;
/// Its columns cannot wait for their widest figure.
const MIN_COLUMN_WIDTH: usize = 10;
const COUNT_WIDTH: usize = 14;
const REST: &str = "[other threads]";

/// How the user wants the counts split.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Split {
    pub interval: Option<Duration>,
    pub is_by_thread: bool,
}

struct Printer {
    split: Split,
    format: Format,
    events: Vec<(Event, Option<Scale>)>,
    metrics: Vec<(Metric, Evaluator)>,
    /// A rank that speaks for itself.
    rank: Option<u32>,
    printed: AtomicUsize,
}

/// For a plan of one run.
pub fn new(split: Split, plan: &Plan, format: Format, rank: Option<u32>) -> Breakdown {
    let events = plan.runs.iter().flat_map(|planned| &planned.run.events);
    let names = Vec::from_iter(events.clone().map(|event| &*event.name));
    let scaled = |event: &Event| {
        let scale = plan.scales.iter().find(|scale| scale.event == event.name);
        (event.clone(), scale.cloned())
    };
    let bound = |metric: Metric| Some((Evaluator::new(&metric.formula, &names).ok()?, metric));
    let metrics = with_standard_metrics(&plan.metrics, &names).into_iter();
    let printer = Printer {
        split,
        format,
        events: events.map(scaled).collect(),
        metrics: (metrics.filter_map(bound).map(|(own, metric)| (metric, own))).collect(),
        rank,
        printed: AtomicUsize::new(0),
    };
    Breakdown {
        interval: split.interval,
        is_by_thread: split.is_by_thread,
        on_interval: Box::new(move |interval| {
            let mut text = Vec::new();
            if printer.write(interval, &mut text).is_ok() {
                message::to_stderr(&text);
            }
        }),
    }
}

/// The process's and the thread's id, and the thread's name.
fn thread_of(row: &Counts) -> (Option<[u32; 2]>, &str) {
    match &row.owner {
        Owner::Thread { pid, tid, name } => (Some([*pid, *tid]), name),
        Owner::All | Owner::Rest => (None, REST),
    }
}

impl Printer {
    fn write(&self, interval: &Interval, out: &mut Vec<u8>) -> io::Result<()> {
        let number = self.printed.fetch_add(1, Ordering::Relaxed);
        let mut rows = Vec::from_iter(&interval.rows);
        rows.sort_by_key(|row| Reverse(row.events.iter().flatten().next().map(|it| it.value)));
        match self.format {
            Format::Table if self.split.is_by_thread => self.write_threads(interval, &rows, out),
            Format::Table => {
                (rows.iter()).try_for_each(|row| self.write_line(interval, row, number, out))
            }
            Format::Json => output::write_json(&self.to_json(interval, &rows), out),
            Format::Csv => {
                self.write_csv(interval, &rows, out)?;
                let header = out.iter().position(|&byte| byte == b'\n');
                out.drain(..header.filter(|_| number > 0).map_or(0, |end| end + 1));
                Ok(())
            }
        }
    }

    fn metric_values(&self, interval: &Interval, row: &Counts) -> Vec<Option<f64>> {
        let value = |(_, evaluator): &(Metric, Evaluator)| {
            (evaluator.inputs().iter()).try_for_each(|&event| row.events[event].map(drop))?;
            let input = |event: usize| {
                Input::exact(row.events[event].map_or(0.0, |count| count.value as f64))
            };
            Some(
                evaluator
                    .estimate(input, interval.length.as_secs_f64())?
                    .value,
            )
        };
        self.metrics.iter().map(value).collect()
    }

    /// Each with the width that its figures are likely to need.
    fn titles(&self) -> impl Iterator<Item = (&str, usize)> {
        let events = self.events.iter().map(|(event, _)| match event.unit {
            Unit::Nanoseconds => (&*event.name, MIN_COLUMN_WIDTH),
            _ => (&*event.name, COUNT_WIDTH),
        });
        let others =
            (self.metrics.iter().map(|(metric, _)| &*metric.name)).chain(["User", "System"]);
        events.chain(others.map(|title| (title, MIN_COLUMN_WIDTH)))
    }

    fn cells(&self, interval: &Interval, row: &Counts) -> impl Iterator<Item = String> {
        let count = |(count, (event, scale)): (&Option<Count>, &(Event, Option<Scale>))| {
            let Count { value, share } = (*count)?;
            let amount = match scale {
                Some(Scale { factor, unit, .. }) => {
                    format!("{} {unit}", numbers::decimal(value as f64 * factor))
                }
                None => numbers::count(value, event.unit),
            };
            Some(format!(
                "{}{amount}",
                if share.is_some() { "~" } else { "" }
            ))
        };
        let metrics = self.metric_values(interval, row).into_iter();
        (row.events.iter().zip(&self.events).map(count))
            .chain(metrics.map(|value| value.map(numbers::decimal)))
            .chain([0, 1].map(|mode| row.times_ns.map(|times| numbers::time(times[mode]))))
            .map(|cell| cell.unwrap_or("-".into()))
    }

    fn label(&self) -> String {
        (self.rank).map_or(String::new(), |rank| format!("rank {rank}: "))
    }

    fn write_line(
        &self,
        interval: &Interval,
        row: &Counts,
        number: usize,
        out: &mut dyn Write,
    ) -> io::Result<()> {
        let mut write = |time: &str, cells: &mut dyn Iterator<Item = String>| {
            write!(out, "{}{time:>MIN_COLUMN_WIDTH$}", self.label())?;
            for (cell, (title, width)) in cells.zip(self.titles()) {
                write!(out, "  {:>1$}", printable(&cell), width.max(title.len()))?;
            }
            writeln!(out)
        };
        if number.is_multiple_of(LINES_FOR_EACH_HEADER) {
            write("Time", &mut self.titles().map(|(title, _)| title.into()))?;
        }
        let time = format!("{:.3}", interval.end.as_secs_f64());
        write(&time, &mut self.cells(interval, row))
    }

    fn write_threads(
        &self,
        interval: &Interval,
        rows: &[&Counts],
        out: &mut dyn Write,
    ) -> io::Result<()> {
        let time = (self.split.interval).map(|_| format!("{:.3}", interval.end.as_secs_f64()));
        let figures = (time.iter().map(|_| "Time"))
            .chain(self.titles().map(|(title, _)| title))
            .chain(["PID", "TID"]);
        let figures = figures.map(|title| (title, Align::Right));
        let mut table = Table::new(figures.chain([("Thread", Align::Left)]));
        for row in rows {
            let (ids, name) = thread_of(row);
            let ids = [0, 1].map(|at| ids.map_or("-".into(), |ids| ids[at].to_string()));
            let figures = time.clone().into_iter().chain(self.cells(interval, row));
            table.push(figures.chain(ids).chain([name.into()]));
        }
        if time.is_some() || self.rank.is_some() {
            writeln!(out, "{}", self.label().trim_end())?;
        }
        table.write(None, out)
    }

    fn thread_fields(&self, row: &Counts) -> impl Iterator<Item = (&'static str, Value)> {
        let (ids, name) = thread_of(row);
        let [pid, tid] = [0, 1].map(|at| json!(ids.map(|ids| ids[at])));
        let fields = [("pid", pid), ("tid", tid), ("thread", json!(name))];
        (self.split.is_by_thread.then_some(fields).into_iter()).flatten()
    }

    fn to_json(&self, interval: &Interval, rows: &[&Counts]) -> Value {
        let figures = |row: &&Counts| {
            let count = |(count, (event, _)): (&Option<Count>, &(Event, _))| {
                let count =
                    count.map(|it| json!({"count": it.value, "share": it.share.unwrap_or(1.0)}));
                (event.name.clone(), json!(count))
            };
            let names = self.metrics.iter().map(|(metric, _)| metric.name.clone());
            let [user, system] = [0, 1].map(|mode| row.times_ns.map(|ns| ns[mode] as f64 / 1e9));
            let fields = self.thread_fields(row).chain([
                (
                    "events",
                    row.events.iter().zip(&self.events).map(count).collect(),
                ),
                (
                    "metrics",
                    names.zip(self.metric_values(interval, row)).collect(),
                ),
                ("user", json!(user)),
                ("system", json!(system)),
            ]);
            Map::from_iter(fields.map(|(name, value)| (name.into(), value)))
        };
        json!({
            "schema": SCHEMA,
            "rank": self.rank,
            "until": interval.end.as_secs_f64(),
            "seconds": interval.length.as_secs_f64(),
            "rows": Vec::from_iter(rows.iter().map(figures)),
        })
    }

    /// A line for each figure, as the totals have.
    fn write_csv(
        &self,
        interval: &Interval,
        rows: &[&Counts],
        out: &mut dyn Write,
    ) -> io::Result<()> {
        let mut lines = Vec::new();
        for row in rows {
            let mut add = |figure: [Value; 5]| {
                let thread = self.thread_fields(row).map(|(_, value)| value);
                let start = [json!(interval.end.as_secs_f64())]
                    .into_iter()
                    .chain(thread);
                lines.push(
                    start
                        .chain(figure)
                        .chain(self.rank.map(Value::from))
                        .collect(),
                );
            };
            for (count, (event, scale)) in row.events.iter().zip(&self.events) {
                let value = count.map(|count| count.value);
                let (value, unit) = match scale {
                    Some(own) => (
                        json!(value.map(|it| it as f64 * own.factor)),
                        json!(own.unit),
                    ),
                    None => (json!(value), json!(event.unit)),
                };
                let share = count.map(|count| count.share.unwrap_or(1.0));
                add([json!("event"), json!(event.name), value, unit, json!(share)]);
            }
            for ((metric, _), value) in self.metrics.iter().zip(self.metric_values(interval, row)) {
                let (name, unit) = (json!(metric.name), json!(metric.unit));
                add([json!("metric"), name, json!(value), unit, Value::Null]);
            }
            for (mode, name) in ["user", "system"].into_iter().enumerate() {
                let (ns, unit) = (row.times_ns.map(|ns| ns[mode]), Unit::Nanoseconds);
                add([
                    json!("time"),
                    json!(name),
                    json!(ns),
                    json!(unit),
                    Value::Null,
                ]);
            }
        }
        let thread = ["pid", "tid", "thread"].into_iter();
        let header = (["until"].into_iter())
            .chain(thread.filter(|_| self.split.is_by_thread))
            .chain(["kind", "name", "value", "unit", "share"])
            .chain(self.rank.map(|_| "rank"));
        output::write_csv(header, lines, out)
    }
}
