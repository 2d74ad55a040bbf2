//! Lists and figures inside messages, short however large the result.

use std::fmt::Display;
use std::ops::RangeInclusive;

pub(crate) use crate::share::share_in_prose as percent;

/// `a, b, c and 7 more`
pub(crate) fn some_of(items: impl IntoIterator<Item = impl Display>, most: usize) -> String {
    let mut items = items.into_iter();
    let shown: Vec<String> = items
        .by_ref()
        .take(most)
        .map(|item| item.to_string())
        .collect();
    match items.count() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// As `sim.c:23`, without the directories.
pub fn file_and_line(path: &str, line: u32) -> String {
    format!("{}:{line}", path.rsplit('/').next().unwrap_or(path))
}

/// Joins ascending numbers into ranges.
pub(crate) fn ranges(numbers: impl IntoIterator<Item = u32>) -> Vec<RangeInclusive<u32>> {
    let mut ranges: Vec<RangeInclusive<u32>> = Vec::new();
    for number in numbers {
        match ranges.last_mut() {
            Some(last) if number <= last.end().saturating_add(1) => *last = *last.start()..=number,
            _ => ranges.push(number..=number),
        }
    }
    ranges
}

/// `rank 3`, or `ranks 0-2, 7 and 12 more`
pub fn numbered(noun: &str, ranges: &[RangeInclusive<u32>]) -> String {
    const MAX_RANGES: usize = 8;
    let size = |range: &RangeInclusive<u32>| u64::from(range.end() - range.start()) + 1;
    let text = |range: &RangeInclusive<u32>| match size(range) {
        1 => range.start().to_string(),
        _ => format!("{}-{}", range.start(), range.end()),
    };
    let plural = if ranges.iter().map(size).sum::<u64>() == 1 {
        ""
    } else {
        "s"
    };
    let shown: Vec<String> = ranges.iter().take(MAX_RANGES).map(text).collect();
    match ranges.iter().skip(MAX_RANGES).map(size).sum::<u64>() {
        0 => format!("{noun}{plural} {}", shown.join(", ")),
        more => format!("{noun}s {} and {more} more", shown.join(", ")),
    }
}
