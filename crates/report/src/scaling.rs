//! How a program scales from one result to another. Scripts depend on the JSON's names.

use std::io::{self, Write};

use pitot_analysis::{LostTime, Scaling, ScalingKind, ScalingSide};
use serde_json::{Value, json};

use crate::figures::object;
use crate::table::{Align, Table};
use crate::{numbers, output};

const FIGURE_NAMES: [&str; 8] = [
    "before",
    "ideal",
    "after",
    "lost",
    "lost_share",
    "uneven",
    "margin",
    "cause",
];
/// Of the later run. A table leaves out the rows that neither lose nor gain this much.
const MIN_SHARE: f64 = 0.005;

fn kind_name(kind: ScalingKind) -> &'static str {
    match kind {
        ScalingKind::Strong => "strong",
        ScalingKind::Weak => "weak",
    }
}

fn lost_share(scaling: &Scaling, row: &LostTime) -> f64 {
    row.lost() / scaling.sides[1].elapsed
}

fn figures(scaling: &Scaling, row: &LostTime) -> [Value; 8] {
    [
        json!(row.before),
        json!(row.ideal),
        json!(row.after),
        json!(row.lost()),
        json!(lost_share(scaling, row)),
        json!(row.uneven),
        json!(row.margin),
        json!(row.cause.map(|cause| cause.as_str())),
    ]
}

pub(crate) fn to_json(scaling: &Scaling, max_rows: usize) -> Value {
    let rows = |rows: &[LostTime], key: &str| {
        let row = |row: &LostTime| {
            let module = (key == "function").then(|| ("module", json!(row.module)));
            let names = [(key, json!(row.name))].into_iter().chain(module);
            object(names.chain(FIGURE_NAMES.into_iter().zip(figures(scaling, row))))
        };
        Value::from_iter(rows.iter().take(max_rows).map(row))
    };
    json!({
        "kind": kind_name(scaling.kind),
        "assumed": scaling.is_assumed,
        "workers": scaling.sides.map(|side| side.workers),
        "ranks": scaling.sides.map(|side| side.ranks),
        "elapsed": scaling.sides.map(|side| side.elapsed),
        "speedup": scaling.speedup(),
        "ideal_speedup": scaling.ideal_speedup(),
        "efficiency": scaling.efficiency(),
        "lost": scaling.sides[1].elapsed - scaling.ideal_elapsed(),
        "functions": rows(&scaling.functions, "function"),
        "regions": rows(&scaling.regions, "region"),
    })
}

/// The functions and then the regions, each with the other's names empty.
pub(crate) fn write_csv(scaling: &Scaling, max_rows: usize, out: &mut dyn Write) -> io::Result<()> {
    let functions = (scaling.functions.iter().take(max_rows))
        .map(|row| (row, [json!(row.name), json!(row.module), Value::Null]));
    let regions = (scaling.regions.iter().take(max_rows))
        .map(|row| (row, [Value::Null, Value::Null, json!(row.name)]));
    let records = (functions.chain(regions))
        .map(|(row, names)| names.into_iter().chain(figures(scaling, row)).collect());
    let header = ["function", "module", "region"].into_iter();
    output::write_csv(header.chain(FIGURE_NAMES), records, out)
}

fn time(seconds: f64) -> String {
    let sign = if seconds <= -5e-10 { "-" } else { "" };
    format!(
        "{sign}{}",
        numbers::time((seconds.abs() * 1e9).round() as u64)
    )
}

fn workers(side: ScalingSide) -> String {
    let workers = u64::from(side.workers);
    match side.ranks {
        Some(ranks) if ranks == workers => numbers::several(ranks, "rank"),
        Some(ranks) => format!(
            "{} in {}",
            numbers::several(workers, "thread"),
            numbers::several(ranks, "rank")
        ),
        None => numbers::several(workers, "thread"),
    }
}

pub(crate) fn write_table(
    scaling: &Scaling,
    max_rows: usize,
    width: Option<usize>,
    out: &mut dyn Write,
) -> io::Result<()> {
    let [before, after] = scaling.sides;
    let premise = match scaling.kind {
        ScalingKind::Strong if scaling.is_assumed => {
            "if both did the same work; if it grew with the workers, give --scaling weak"
        }
        ScalingKind::Strong => "with the same work in all",
        ScalingKind::Weak => "with the same work for each",
    };
    let (kind, from, to) = (kind_name(scaling.kind), workers(before), workers(after));
    writeln!(out, "From {from} to {to}: {kind} scaling, {premise}")?;
    writeln!(
        out,
        "  elapsed: {} to {}, where {} would be ideal",
        time(before.elapsed),
        time(after.elapsed),
        time(scaling.ideal_elapsed())
    )?;
    writeln!(
        out,
        "  speed-up {:.2} of {:.2}, efficiency {:.1}%",
        scaling.speedup(),
        scaling.ideal_speedup(),
        100.0 * scaling.efficiency()
    )?;
    if scaling.functions.is_empty() && scaling.warnings.is_empty() {
        writeln!(
            out,
            "To see where it is lost, record both with samples of CPU time or cycles."
        )?;
    }
    for (rows, title) in [
        (&scaling.functions, "Function"),
        (&scaling.regions, "Region"),
    ] {
        let large = rows
            .iter()
            .take_while(|row| lost_share(scaling, row).abs() >= MIN_SHARE);
        let large = Vec::from_iter(large);
        if large.is_empty() {
            continue;
        }
        let figures = ["Before", "Ideal", "After", "Lost", "Noise", "Of run"];
        let mut table = Table::new(
            (figures.map(|title| (title, Align::Right)).into_iter())
                .chain([("Cause", Align::Left), (title, Align::Left)]),
        );
        for row in large.iter().take(max_rows) {
            let times = [row.before, row.ideal, row.after, row.lost()].map(time);
            table.push(times.into_iter().chain([
                (row.margin).map_or("-".into(), |margin| format!("±{}", time(margin))),
                format!("{:.1}%", 100.0 * lost_share(scaling, row)),
                row.cause.map_or("", |cause| cause.as_str()).into(),
                row.name.clone(),
            ]));
        }
        writeln!(out)?;
        table.write(width, out)?;
        output::write_more_rows(large.len().saturating_sub(max_rows), out)?;
    }
    Ok(())
}
