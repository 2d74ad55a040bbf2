//! How much a total may lack, because stacks did not reach their roots.

use std::io::{self, Write};

use pitot_analysis::Profile;
use pitot_export::printable;
use serde_json::Value;

use crate::numbers;

/// Less would not move a share as it is printed.
const MIN_SHARE: f64 = 0.0005;

/// The line under a table that has totals of `event`.
pub fn write_line(profile: &Profile, event: usize, out: &mut dyn Write) -> io::Result<()> {
    let event = &profile.overview.events[event];
    let share = event.truncated.count as f64 / event.weight.count.max(1) as f64;
    // The heading tells of a result without stacks.
    if share < MIN_SHARE || !profile.overview.stacks.has_callers() {
        return Ok(());
    }
    writeln!(
        out,
        "Totals are lower bounds: {} of {} has unknown outer callers",
        numbers::share(share),
        printable(&event.name)
    )
}

/// Columns that are the same in every row, so that no choice of rows loses them.
pub fn csv_columns(profile: &Profile) -> (Vec<String>, Vec<Value>) {
    profile
        .sampled_events()
        .map(|(_, event)| {
            let title = format!("{}:truncated_count", event.name);
            (title, Value::from(event.truncated.count))
        })
        .unzip()
}
