//! What a result's data addresses suggest.

use crate::findings::short;
use crate::text::{percent, some_of};
use crate::{Finding, Key, NextStep, Profile};

const MIN_SHARE: f64 = 0.03;
const MAX_NAMES: usize = 3;

impl Profile {
    /// With its share of the event.
    pub(crate) fn false_sharing(&self, event: usize) -> Option<(f64, Finding)> {
        let found = (self.overview.false_sharing(event)).filter(|it| it.share >= MIN_SHARE)?;
        let place = match &found.names[..] {
            [] => String::new(),
            names => format!(
                " in {}",
                some_of(names.iter().map(|it| short(it)), MAX_NAMES)
            ),
        };
        let text = format!(
            "False sharing{place} has {} of {}: {} threads use different bytes of one cache line. Give each its own 64 bytes.",
            percent(found.share),
            self.overview.events[event].name,
            found.threads
        );
        let next = Some(NextStep::By(Key::CACHE_LINE));
        Some((found.share, Finding { text, next }))
    }
}
