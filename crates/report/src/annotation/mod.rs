//! One function by source line and by instruction, in each format.

mod data;
mod table;

use pitot_analysis::{Annotation, Profile};

pub struct Annotated<'a> {
    pub profile: &'a Profile,
    pub annotation: Annotation,
    /// In the table. CSV and JSON have every event.
    pub shows_raw_events: bool,
}
