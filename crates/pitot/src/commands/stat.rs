//! `pitot stat`

use std::time::Duration;

use pitot_record::{Request, Split};
use pitot_report::problem::Problem;

use crate::arguments::collection;

/// As for `--duration`.
const MAX_DURATION: Duration = Duration::from_secs(u32::MAX as u64);

pub fn run(args: collection::Stat) -> Result<u8, Problem> {
    let mut request = Request::from(args.common);
    request.events.detail = args.detailed.into();
    if let Some((interval, count)) = args.interval_print.zip(args.interval_count) {
        let timing = &mut request.recipe.timing;
        timing.duration = Some(interval.saturating_mul(count.get()).min(MAX_DURATION));
        timing.kills_program = !request.command.is_empty();
    }
    pitot_record::collect(Request {
        repeat: args.repeat.get(),
        split: Split {
            interval: args.interval_print,
            is_by_thread: args.per_thread,
        },
        ..request
    })
}
