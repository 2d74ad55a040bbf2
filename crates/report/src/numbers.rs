//! Figures as people read them.

use pitot_analysis::{Estimate, EventOverview};
pub use pitot_analysis::{percent, share};
use pitot_result::Unit;

pub fn grouped(number: u64) -> String {
    let digits = number.to_string();
    let groups: Vec<_> = digits
        .as_bytes()
        .rchunks(3)
        .rev()
        .map(String::from_utf8_lossy)
        .collect();
    groups.join(",")
}

pub fn time(ns: u64) -> String {
    match ns {
        0 => "0".into(),
        1..1_000_000 => format!("{:.1} us", ns as f64 / 1e3),
        1_000_000..1_000_000_000 => format!("{:.1} ms", ns as f64 / 1e6),
        _ => format!("{:.2} s", ns as f64 / 1e9),
    }
}

pub fn count(count: u64, unit: Unit) -> String {
    match unit {
        Unit::Nanoseconds => time(count),
        Unit::Bytes if count == 0 => "0".into(),
        Unit::Bytes if count < 1000 => format!("{count} B"),
        Unit::Bytes => bytes(count),
        Unit::Events | Unit::Other => grouped(count),
    }
}

pub fn time_us(us: u64) -> String {
    time(us.saturating_mul(1000))
}

/// In the event's own unit, such as Joules, where it has one.
pub fn amount(number: u64, event: &EventOverview) -> String {
    match &event.scale {
        Some(scale) => format!("{} {}", decimal(number as f64 * scale.factor), scale.unit),
        None => count(number, event.unit),
    }
}

/// With at least three significant digits.
pub fn decimal(number: f64) -> String {
    with_digits_of(number, number)
}

fn with_digits_of(number: f64, model: f64) -> String {
    match model.abs() {
        _ if number >= 1000.0 => grouped(number.round() as u64),
        0.0 => format!("{number:.2}"),
        ..1e-5 => format!("{number:.2e}"),
        size => format!(
            "{number:.*}",
            (2.0 - size.log10().floor()).max(0.0) as usize
        ),
    }
}

/// With the wider side of its interval, or `?` if it rests on too few samples.
pub fn estimate(estimate: Estimate) -> String {
    let (value, doubt) = estimate_like(estimate, estimate.value);
    value + &doubt
}

/// The value with as many decimals as `model` would get, and what follows it.
pub fn estimate_like(estimate: Estimate, model: f64) -> (String, String) {
    let Estimate {
        value,
        low,
        high,
        too_few_samples,
    } = estimate;
    let doubt = match (high - value).max(value - low) {
        _ if too_few_samples => "?".into(),
        0.0 => String::new(),
        margin => format!(" ±{}", with_digits_of(margin, model)),
    };
    (with_digits_of(value, model), doubt)
}

/// `1 run`, or `1,200 runs`
pub fn several(number: u64, noun: &str) -> String {
    format!(
        "{} {noun}{}",
        grouped(number),
        if number == 1 { "" } else { "s" }
    )
}

pub fn bytes(bytes: u64) -> String {
    match bytes {
        ..1_000_000 => format!("{:.1} kB", bytes as f64 / 1e3),
        1_000_000..10_000_000_000 => format!("{:.1} MB", bytes as f64 / 1e6),
        _ => format!("{:.1} GB", bytes as f64 / 1e9),
    }
}

/// In UTC, so that a result reads the same everywhere.
pub fn date(unix_ms: u64) -> String {
    let time = i64::try_from(unix_ms / 1000)
        .ok()
        .and_then(|seconds| jiff::Timestamp::from_second(seconds).ok());
    time.map_or_else(|| "unknown".into(), |time| time.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn figures_read_as_people_write_them() {
        assert_eq!(
            [0, 999, 1000, 1_234_567].map(grouped),
            ["0", "999", "1,000", "1,234,567"]
        );
        assert_eq!(
            [1500, 2_500_000, 61_000_000_000].map(time),
            ["1.5 us", "2.5 ms", "61.00 s"]
        );
        assert_eq!(
            [0.0, 0.001234, 1.314, -27.18, 314.2, 12345.6, 1e-9].map(decimal),
            [
                "0.00", "0.00123", "1.31", "-27.2", "314", "12,346", "1.00e-9"
            ]
        );
    }

    #[test]
    fn an_estimate_shows_its_margin_or_its_doubt() {
        let shown = |(low, high, too_few_samples)| {
            estimate(Estimate {
                value: 1.31,
                low,
                high,
                too_few_samples,
            })
        };
        assert_eq!(
            [(1.25, 1.38, false), (1.31, 1.31, false), (0.2, 9.0, true)].map(shown),
            ["1.31 ±0.07", "1.31", "1.31?"]
        );
    }
}
