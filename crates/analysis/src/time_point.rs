//! A point in a run, and times as users write them.

use std::ops::Range;
use std::time::Duration;

use pitot_result::Run;

#[derive(Debug, Clone, PartialEq)]
pub enum TimePoint {
    /// From each run's own start.
    Time(Duration),
    /// The label of a mark, which each run has at a time of its own.
    Mark(String),
}

impl TimePoint {
    /// A mark that the run never reached lies beyond its end.
    pub(crate) fn range_us(since: &Option<Self>, until: &Option<Self>, run: &Run) -> Range<u64> {
        let start = (since.as_ref()).map(|since| since.time_us(run, 0).unwrap_or(u64::MAX));
        let earliest_end = start.map_or(0, |start| start.saturating_add(1));
        let end = (until.as_ref())
            .and_then(|until| until.time_us(run, earliest_end).or(until.time_us(run, 0)));
        start.unwrap_or(0)..end.unwrap_or(u64::MAX)
    }

    /// Of the marks with the label, the first from `earliest_us` on.
    pub(crate) fn time_us(&self, run: &Run, earliest_us: u64) -> Option<u64> {
        match self {
            Self::Time(time) => Some(time.as_micros().try_into().unwrap_or(u64::MAX)),
            Self::Mark(label) => (run.marks.iter())
                .filter(|mark| mark.label == *label && mark.time_us >= earliest_us)
                .map(|mark| mark.time_us)
                .min(),
        }
    }
}

/// What starts like a number must be a time, so a mark with such a label is written `mark:LABEL`.
pub fn parse_time_point(text: &str) -> Result<TimePoint, String> {
    match text.strip_prefix("mark:") {
        Some(label) => Ok(TimePoint::Mark(label.into())),
        None if text
            .trim_start()
            .starts_with(|c: char| !c.is_ascii_digit() && !"+-.".contains(c)) =>
        {
            Ok(TimePoint::Mark(text.into()))
        }
        None => parse_time(text).map(TimePoint::Time),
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
