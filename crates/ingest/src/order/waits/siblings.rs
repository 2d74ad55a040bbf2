//! Lets short-lived threads' looks stand for each other's waits, since each has too few.

use std::collections::BTreeMap;

use super::charge::{Place, Times};
use super::estimate::{Hit, MAX_CLASS_DISTANCE, length_class};

/// A process's kinds of thread.
const MAX_NAMES: usize = 64;
const MAX_AGE_NS: u64 = 10_000_000_000;

/// One process's threads, by their names without numbers.
#[derive(Default)]
pub(super) struct Families(BTreeMap<String, Siblings>);

impl Families {
    pub fn of(&mut self, name: &str) -> &mut Siblings {
        if self.0.len() >= MAX_NAMES {
            self.0.clear();
        }
        self.0
            .entry(name.replace(char::is_numeric, ""))
            .or_default()
    }
}

/// By class of length, the latest wait that was seen, and its end. That is a fair draw from them.
#[derive(Default)]
pub(super) struct Siblings(BTreeMap<u32, (Place, u64)>);

impl Siblings {
    pub fn add(&mut self, Hit { charge, chance }: &Hit) {
        if chance.is_some()
            && matches!(
                charge.place,
                Place::Seen {
                    is_exact: false,
                    ..
                }
            )
        {
            (self.0).insert(
                length_class(charge.times),
                (charge.place.clone(), charge.end),
            );
        }
    }

    /// Takes the time from `unseen`, if there is a like wait to give it to.
    pub fn stand_in(&self, class: u32, unseen: &mut Times, now: u64) -> Option<(Place, Times)> {
        let near = class.saturating_sub(MAX_CLASS_DISTANCE)..=class + MAX_CLASS_DISTANCE;
        let recent = (self.0.range(near)).filter(|(_, (_, end))| now - end < MAX_AGE_NS);
        let (_, (place, _)) = recent.min_by_key(|(own, _)| own.abs_diff(class))?;
        Some((place.clone(), std::mem::take(unseen)))
    }
}
