//! What a collection tells its caller as it goes.

use std::time::Duration;

use pitot_result::JournalEntry;

pub enum Progress<'a> {
    /// A run's events are open.
    Started,
    /// A line of the log of runs.
    Logged {
        entry: &'a JournalEntry,
        /// The share of the runs that is done, and the time that the rest will take at that pace.
        outlook: Option<(f64, Duration)>,
    },
    /// What even a quiet collection must say, such as that `--kill` has gone on to SIGKILL.
    Notice(&'a str),
}
