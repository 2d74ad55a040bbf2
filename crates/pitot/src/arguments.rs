//! Arguments that several commands share.

use std::time::Duration;

use clap::{Args, ValueEnum};
use pitot_analysis::Filter;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, ValueEnum)]
pub enum Format {
    #[default]
    Table,
    Csv,
    Json,
}

#[derive(Debug, Args)]
#[command(next_help_heading = "Filters")]
pub struct FilterArgs {
    /// Only this event; repeat for several, the first of which sorts the rows
    #[arg(long, short, value_name = "EVENT")]
    event: Vec<String>,
    /// Only this process, by name or id; may be repeated
    #[arg(long, value_name = "NAME|PID")]
    process: Vec<String>,
    /// Only this thread, by name or id; may be repeated
    #[arg(long, value_name = "NAME|TID")]
    thread: Vec<String>,
    /// Only samples taken in this executable or library; may be repeated
    #[arg(long, value_name = "NAME|PATH")]
    module: Vec<String>,
    /// Only samples from this time on, such as 90, 250ms or 2m from the start of the run
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    since: Option<Duration>,
    /// Only samples before this time
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    until: Option<Duration>,
}

impl From<FilterArgs> for Filter {
    fn from(
        FilterArgs {
            event,
            process,
            thread,
            module,
            since,
            until,
        }: FilterArgs,
    ) -> Self {
        Self {
            events: event,
            processes: process,
            threads: thread,
            modules: module,
            since,
            until,
        }
    }
}

pub fn parse_time(text: &str) -> Result<Duration, String> {
    const UNITS: [(&str, f64); 6] = [
        ("us", 1e-6),
        ("ms", 1e-3),
        ("min", 60.0),
        ("s", 1.0),
        ("m", 60.0),
        ("h", 3600.0),
    ];
    let lower = text.trim().to_ascii_lowercase();
    let with_unit = UNITS
        .iter()
        .find_map(|&(unit, seconds)| Some((lower.strip_suffix(unit)?, seconds)));
    let (number, seconds) = with_unit.unwrap_or((&lower, 1.0));
    let time = number
        .trim_end()
        .parse::<f64>()
        .ok()
        .and_then(|number| Duration::try_from_secs_f64(number * seconds).ok());
    // Far beyond any run, and small enough to add to any clock.
    let time = time.filter(|time| time.as_secs() <= u32::MAX.into());
    time.ok_or_else(|| {
        "a time is a number of seconds, or has a unit: 90, 1.5, 250ms, 10s, 2m, 1h".into()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_read_in_every_unit() {
        let ms = |text| parse_time(text).map(|time| time.as_millis()).ok();
        let read = ["90", "1.5", "250ms", "10s", "2m", "2 MIN", "1h"].map(ms);
        assert_eq!(
            read,
            [90_000, 1500, 250, 10_000, 120_000, 120_000, 3_600_000].map(Some)
        );
        assert_eq!(
            ["", "-1", "nan", "inf", "1e30", "5x", "1,5"].map(ms),
            [None; 7]
        );
    }
}
