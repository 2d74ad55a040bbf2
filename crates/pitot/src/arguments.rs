//! Arguments that several commands share.

use std::time::Duration;

use clap::{Args, ValueEnum};
use pitot_analysis::{Filter, Moment};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, ValueEnum)]
pub enum Format {
    #[default]
    Table,
    Csv,
    Json,
}

#[derive(Debug, Args)]
pub struct OutputArgs {
    /// How to print the data
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    pub format: Format,
    /// Show only N rows; 0 shows all [default: the top of a table, and all of CSV and JSON]
    #[arg(long, value_name = "N")]
    pub limit: Option<usize>,
}

impl OutputArgs {
    /// `in_table` applies to a table unless the user has chosen.
    pub fn most_rows(&self, in_table: usize) -> usize {
        match (self.limit, self.format) {
            (None, Format::Table) => in_table,
            (None | Some(0), _) => usize::MAX,
            (Some(limit), _) => limit,
        }
    }
}

#[derive(Debug, Args)]
#[command(next_help_heading = "Filters")]
pub struct FilterArgs {
    /// Only these events; the first sorts the rows
    #[arg(long, short, value_name = "EVENT,...")]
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
    /// Only samples from this time on (90, 250ms or 2m into the run), or from this mark
    #[arg(long, value_name = "TIME|MARK", value_parser = parse_moment)]
    since: Option<Moment>,
    /// Only samples before this time or mark
    #[arg(long, value_name = "TIME|MARK", value_parser = parse_moment)]
    until: Option<Moment>,
    /// Only the steady state, without warm-up and wind-down, which pitot finds by itself
    #[arg(long)]
    steady: bool,
}

impl From<FilterArgs> for Filter {
    fn from(args: FilterArgs) -> Self {
        Self {
            events: args.event,
            processes: args.process,
            threads: args.thread,
            modules: args.module,
            since: args.since,
            until: args.until,
            steady: args.steady,
            ..Self::default()
        }
    }
}

/// What starts like a number must be a time, so a mark with such a label is written `mark:LABEL`.
pub fn parse_moment(text: &str) -> Result<Moment, String> {
    match text.strip_prefix("mark:") {
        Some(label) => Ok(Moment::Mark(label.into())),
        None if text
            .trim_start()
            .starts_with(|c: char| !c.is_ascii_digit() && !"+-.".contains(c)) =>
        {
            Ok(Moment::Mark(text.into()))
        }
        None => parse_time(text).map(Moment::Time),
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

pub fn parse_percent(text: &str) -> Result<f64, String> {
    let number = text.trim().trim_end_matches('%').trim_end().parse::<f64>();
    (number.ok().filter(|number| number.is_finite()))
        .ok_or_else(|| "a percentage is a number, such as 5, 2.5 or 5%".into())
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
