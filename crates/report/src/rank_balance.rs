//! How a job's ranks compare as wholes, and which of them stand apart.

use std::io::{self, Write};
use std::ops::RangeInclusive;

use pitot_analysis::{EventOverview, Outliers, Profile, Ranks, numbered};
use pitot_export::printable;
use serde_json::{Map, Value, json};

use crate::numbers;

/// A damaged manifest may claim a job of billions.
const MAX_LISTED: usize = 1 << 20;

fn listed(ranks: &[RangeInclusive<u32>]) -> Vec<u32> {
    ranks.iter().cloned().flatten().take(MAX_LISTED).collect()
}

pub fn to_json(profile: &Profile, ranks: &Ranks) -> Value {
    let of_event = |(index, event): (usize, &EventOverview)| {
        let own = profile.rank_balance(index)?;
        let figures = json!({
            "min": own.min, "mean": own.mean, "median": own.median, "max": own.max,
            "high": listed(&own.high.ranks), "low": listed(&own.low.ranks),
        });
        Some((event.name.clone(), figures))
    };
    let events = profile.overview.events.iter().enumerate();
    json!({
        "present": ranks.present,
        "expected": ranks.expected,
        "missing": listed(&ranks.missing),
        "failed": listed(&ranks.failed),
        "compared": profile.rank_totals.len(),
        "events": Map::from_iter(events.filter_map(of_event)),
    })
}

/// Unless the rows are by rank, it tells only of outliers and of ranks that are left out.
pub fn write(
    profile: &Profile,
    event: usize,
    is_by_rank: bool,
    out: &mut dyn Write,
) -> io::Result<()> {
    let overview = &profile.overview;
    let Some(((ranks, about), balance)) = (overview.ranks.as_ref())
        .zip(overview.events.get(event))
        .and_then(|both| Some((both, profile.rank_balance(event)?)))
    else {
        return Ok(());
    };
    let named = |which: &str, outliers: &Outliers| {
        let host = (outliers.host.as_ref()).map_or(String::new(), |host| format!(", on {host}"));
        (!outliers.ranks.is_empty())
            .then(|| format!("{which}: {}{host}", numbered("rank", &outliers.ranks)))
    };
    let outliers = [
        named("Far above the rest", &balance.high),
        named("Far below the rest", &balance.low),
    ];
    if is_by_rank || outliers.iter().any(Option::is_some) {
        let [min, mean, max] = [balance.min, balance.mean.round() as u64, balance.max]
            .map(|count| numbers::amount(count, about));
        let name = printable(&about.name);
        writeln!(out, "A rank's {name}: min {min}, mean {mean}, max {max}")?;
    }
    for line in outliers.iter().flatten() {
        writeln!(out, "{}", printable(line))?;
    }
    if ranks.leaves_out_failed {
        let failed = numbered("rank", &ranks.failed);
        writeln!(out, "Min, mean and max leave out {failed}, which failed")?;
    }
    Ok(())
}
