//! `-report summary`

use std::io::{self, Write};

use pitot_analysis::{Activity, Parallel};
use pitot_export::printable;
use pitot_report::heading;
use pitot_result::StoredResult;

use crate::sheet::{Cell, Figure, Figures, Sheet};

pub const TOP_ROWS: usize = 5;

pub fn write(
    result: &StoredResult,
    figures: &Figures,
    tables: Vec<(&str, Sheet)>,
    delimiter: Option<&str>,
    out: &mut dyn Write,
) -> io::Result<()> {
    let totals = totals(result, figures);
    if delimiter.is_none() {
        for (level, name, value) in totals {
            writeln!(
                out,
                "{}",
                printable(&format!(
                    "{}{name}: {}",
                    "    ".repeat(level),
                    value.for_people()
                ))
            )?;
        }
        return tables.iter().try_for_each(|(title, table)| {
            writeln!(out, "\n{title}")?;
            table.write(None, out)
        });
    }
    let row = |(level, name, value): (usize, String, Cell)| {
        vec![Cell::Count(level as u64), Cell::Text(name), value]
    };
    let mut rows: Vec<_> = totals.into_iter().map(row).collect();
    for (title, table) in tables {
        rows.push(row((0, title.into(), Cell::Text(String::new()))));
        let titles = table.header.into_iter().map(Cell::Text).collect();
        let all = [titles].into_iter().chain(table.rows);
        rows.extend(all.map(|cells: Vec<Cell>| [vec![Cell::Count(1)], cells].concat()));
    }
    Sheet {
        header: ["Hierarchy Level", "Metric Name", "Metric Value"]
            .map(Into::into)
            .into(),
        rows,
        key_columns: 2,
    }
    .write(delimiter, out)
}

pub fn sheet(result: &StoredResult, figures: &Figures) -> Sheet {
    let row = |(level, name, value): (usize, String, Cell)| {
        vec![
            Cell::Indented(4 * level as u32, name),
            Cell::Text(value.for_people()),
        ]
    };
    Sheet {
        header: ["Metric Name", "Metric Value"].map(Into::into).into(),
        rows: totals(result, figures).into_iter().map(row).collect(),
        key_columns: 1,
    }
}

/// Nothing for a program without OpenMP or MPI.
fn parallel_totals(parallel: &Parallel) -> Vec<(usize, String, Cell)> {
    let mut totals = Vec::new();
    if let Some(share) = parallel.serial.filter(|_| !parallel.regions.is_empty()) {
        let gain = parallel.regions.iter().map(|region| region.gain).sum();
        totals.extend([
            (
                1,
                "Serial Time (outside parallel regions)",
                Cell::Seconds(share * parallel.elapsed),
            ),
            (
                1,
                "Parallel Region Time",
                Cell::Seconds((1.0 - share) * parallel.elapsed),
            ),
            (2, "OpenMP Potential Gain", Cell::Seconds(gain)),
        ]);
    }
    if parallel.ranks > 0 {
        totals.push((
            1,
            "MPI Time",
            Cell::Seconds(parallel.seconds(Activity::Mpi)),
        ));
    }
    if !totals.is_empty() {
        totals.push((
            1,
            "Parallel Efficiency",
            Cell::Number(parallel.efficiency()),
        ));
    }
    let owned = |(level, name, value): (usize, &str, Cell)| (level, name.into(), value);
    totals.into_iter().map(owned).collect()
}

/// Each with its level.
fn totals(result: &StoredResult, figures: &Figures) -> Vec<(usize, String, Cell)> {
    let (profile, manifest) = (figures.profile, &result.parts[0].manifest);
    let overview = &profile.overview;
    let longest = overview.runs.iter().max_by_key(|run| run.duration_us);
    let (elapsed_us, measured_us) =
        longest.map_or((0, 0), |run| (run.duration_us, run.measured_us()));
    let seconds = |us: u64| Cell::Seconds(us as f64 / 1e6);
    let whole: Vec<_> = overview.events.iter().map(|event| event.weight).collect();

    let mut totals = vec![(0, "Elapsed Time".into(), seconds(elapsed_us))];
    for (title, figure, shown) in &figures.columns {
        let value = match *figure {
            Figure::Metric(metric) => profile.metrics[metric]
                .of_whole(overview)
                .map(|estimate| Cell::Number(estimate.value)),
            _ => Some(figures.cell(*figure, *shown, &whole)),
        };
        totals.extend(value.map(|value| (1, title.clone(), value)));
    }
    let counted = overview
        .events
        .iter()
        .filter(|event| !event.is_sampled && event.counted.is_some());
    totals.extend(counted.map(|event| {
        (
            1,
            format!("Hardware Event Count:{}", event.name),
            Cell::Count(event.weight.count),
        )
    }));
    for metric in profile.metrics.iter().filter(|metric| !metric.has_rows) {
        totals.extend(metric.of_whole(overview).map(|estimate| {
            (
                1,
                metric.definition.name.clone(),
                Cell::Number(estimate.value),
            )
        }));
    }
    totals.extend(profile.parallel.iter().flat_map(parallel_totals));
    totals.push((
        1,
        "Paused Time".into(),
        seconds(elapsed_us.saturating_sub(measured_us)),
    ));
    let facts = [
        ("Application Command Line", heading::subject(manifest)),
        ("Computer Name", manifest.machine.host.clone()),
        (
            "Operating System",
            format!("Linux {}", manifest.machine.kernel),
        ),
        ("CPU", manifest.machine.cpu_name.clone()),
    ];
    totals.extend(facts.map(|(name, text)| (0, name.into(), Cell::Text(text))));
    totals
}
