//! The tables of a parallel program, as the terminal, the HTML page and the viewer all show them.

use super::seconds;
use crate::parallel::Place;
use crate::{Activity, MpiCall, Parallel, Region, numbered, share};

const MAX_ROWS: usize = 5;
/// Of the elapsed time.
const MIN_SHARE: f64 = 0.005;

#[derive(Debug, Clone)]
pub struct Sheet {
    pub title: String,
    /// Those of figures come first.
    pub columns: Vec<&'static str>,
    pub figure_columns: usize,
    pub rows: Vec<Vec<String>>,
}

fn sheet<const N: usize>(
    title: impl Into<String>,
    (columns, figure_columns): ([&'static str; N], usize),
    rows: impl IntoIterator<Item = [String; N]>,
) -> Sheet {
    Sheet {
        title: title.into(),
        columns: columns.into(),
        figure_columns,
        rows: rows.into_iter().map(Into::into).collect(),
    }
}

fn where_is(place: &Place) -> String {
    [Some(&*place.function), place.source.as_deref()]
        .into_iter()
        .flatten()
        .collect::<Vec<_>>()
        .join(" ")
}

pub(super) fn of(parallel: &Parallel) -> Vec<Sheet> {
    let is_notable = |seconds: f64| seconds >= MIN_SHARE * parallel.elapsed;
    let part = |seconds: f64| share(seconds / parallel.elapsed);
    let regions = parallel.regions.iter().filter(|it| is_notable(it.elapsed));
    let region = |it: &Region| {
        [
            seconds(it.elapsed),
            share(it.imbalance),
            seconds(it.gain),
            it.name.to_string(),
        ]
    };
    let serial = (parallel.serial_code.iter())
        .filter(|it| parallel.workers > parallel.ranks.max(1) && is_notable(it.seconds));
    let calls = parallel
        .mpi_calls
        .iter()
        .filter(|it| is_notable(it.max_seconds));
    let call = |it: &MpiCall| {
        let awaited = if it.awaited.is_empty() {
            "-".into()
        } else {
            numbered("rank", &it.awaited)
        };
        [
            seconds(it.caller.seconds),
            seconds(it.max_seconds),
            awaited,
            it.call.to_string(),
            where_is(&it.caller),
        ]
    };
    let activities = Activity::ALL
        .map(|it| (it.as_str(), parallel.seconds(it)))
        .into_iter();
    let activities = activities
        .chain([("unknown", parallel.unknown)])
        .filter(|it| is_notable(it.1));
    let mut sheets = vec![
        measures(parallel),
        sheet(
            "A mean worker's time",
            (["Share", "Time", "Activity"], 2),
            activities.map(|(name, own)| [part(own), seconds(own), name.into()]),
        ),
        sheet(
            "OpenMP regions",
            (["Elapsed", "Imbalance", "To gain", "Region"], 3),
            regions.take(MAX_ROWS).map(region),
        ),
        sheet(
            "Serial code",
            (["Share", "Time", "Function"], 2),
            serial
                .take(MAX_ROWS)
                .map(|it| [part(it.seconds), seconds(it.seconds), where_is(it)]),
        ),
        sheet(
            "MPI calls",
            (["Mean", "Greatest", "Waits for", "Call", "From"], 2),
            calls.take(MAX_ROWS).map(call),
        ),
    ];
    sheets.retain(|sheet| !sheet.rows.is_empty());
    sheets
}

fn measures(parallel: &Parallel) -> Sheet {
    let rows = [
        (
            Some(parallel.efficiency()),
            "efficiency",
            "the mean worker's useful time over the elapsed time",
        ),
        (
            Some(parallel.load_balance),
            "load balance",
            "the mean useful time over the greatest",
        ),
        (
            Some(parallel.communication),
            "communication",
            "the greatest useful time over the elapsed time",
        ),
        (
            parallel.serial,
            "serial",
            "the elapsed time outside any parallel region",
        ),
    ];
    let row = |(value, name, meaning): (Option<f64>, &str, &str)| {
        Some([share(value?), name.into(), meaning.into()])
    };
    let mut title = format!(
        "{} workers for {}",
        parallel.workers,
        seconds(parallel.elapsed)
    );
    if parallel.setup > 0.0 {
        title += &format!(", without {} to start and end MPI", seconds(parallel.setup));
    }
    let rows = rows
        .into_iter()
        .filter(|_| parallel.workers > 1)
        .filter_map(row);
    sheet(title, (["Value", "Measure", "Meaning"], 1), rows)
}
