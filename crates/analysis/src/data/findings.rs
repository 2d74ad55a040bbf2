//! What a result's data addresses suggest.

use crate::findings::short;
use crate::text::percent;
use crate::{Finding, Key, NextStep, Profile};

const MIN_SHARE: f64 = 0.03;
const MAX_NAMES: usize = 3;

impl Profile {
    /// With its share of the event.
    pub(crate) fn false_sharing(&self, event: usize) -> Option<(f64, Finding)> {
        let found = (self.overview.false_sharing(event)).filter(|it| it.share >= MIN_SHARE)?;
        let mut names = Vec::from_iter(found.names.iter().take(MAX_NAMES).map(|it| short(it)));
        names.extend((found.names.len() > MAX_NAMES).then(|| "others".into()));
        let place = match names.split_last() {
            None => String::new(),
            Some((only, [])) => format!(" in {only}"),
            Some((last, others)) => format!(" in {} and {last}", others.join(", ")),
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
