//! Infers a goroutine's callers from what its stack held at other moments.
//!
//! A sample tells at which place in the goroutine's stack it was left, and for what. Its stack is
//! read some milliseconds later, so that is only one sighting of that place. The sample gets the
//! callers that all recent sightings agree on, and a gap where they differ.

use pitot_unwind::Evidence;
use rustc_hash::FxHashMap;

/// Stands for callers that are not known.
pub(super) const GAP: u64 = 0;

const MAX_AGE_NS: u64 = 1_000_000_000;
const MAX_AT_ONE_PLACE: usize = 64;
const MAX_CALLERS: usize = 1 << 18;

/// A return address or a function, and where it was on the stack.
pub(super) type Place = (u64, u64);

pub(super) struct Sighting {
    /// The C function that was being called, if any.
    pub entry: Option<u64>,
    /// Return addresses, innermost first.
    pub callers: Vec<u64>,
}

#[derive(Default)]
pub(super) struct Sightings {
    /// Each with the time when it was last made, the oldest first.
    by_place: FxHashMap<Place, Vec<(Sighting, u64)>>,
    callers: usize,
}

impl Sightings {
    pub fn note(&mut self, place: Place, new: Sighting, time: u64) {
        if self.callers >= MAX_CALLERS {
            *self = Self::default();
        }
        let known = self.by_place.entry(place).or_default();
        let same = (known.iter())
            .position(|(old, _)| (old.entry, &old.callers) == (new.entry, &new.callers));
        if let Some(index) = same.or((known.len() >= MAX_AT_ONE_PLACE).then_some(0)) {
            self.callers -= known.remove(index).0.callers.len();
        }
        self.callers += new.callers.len();
        known.push((new, time));
    }

    /// `leads_to_sample` judges a C function.
    pub fn callers(
        &self,
        place: Place,
        time: u64,
        leads_to_sample: &dyn Fn(u64) -> Evidence,
    ) -> Option<Vec<u64>> {
        let recent = (self.by_place.get(&place)?.iter())
            .filter(|(_, seen)| time.saturating_sub(*seen) <= MAX_AGE_NS);
        let judged: Vec<_> = recent
            .map(|(it, _)| (it.entry.map_or(Evidence::Proven, leads_to_sample), it))
            .collect();
        [Evidence::Proven, Evidence::Possible]
            .into_iter()
            .find_map(|wanted| {
                let fitting = judged.iter().filter(|(evidence, _)| *evidence == wanted);
                fitting.map(|(_, it)| it.callers.clone()).reduce(agreed)
            })
    }
}

/// The inner and the outer callers that both have.
fn agreed(a: Vec<u64>, b: Vec<u64>) -> Vec<u64> {
    if a == b {
        return a;
    }
    let is_same = |(a, b): &(&u64, &u64)| a == b && **a != GAP;
    let inner = a.iter().zip(&b).take_while(is_same).count();
    let outer = (a[inner..].iter().rev().zip(b[inner..].iter().rev()))
        .take_while(is_same)
        .count();
    [&a[..inner], &[GAP], &a[a.len() - outer..]].concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sample_gets_what_the_recent_sightings_of_its_function_agree_on() {
        let mut sightings = Sightings::default();
        let mut after = |entry, callers: &[u64], time| {
            let (entry, callers) = (Some(entry), callers.to_vec());
            sightings.note((1, 2), Sighting { entry, callers }, time);
            sightings.callers((1, 2), time, &|entry| match entry {
                70 => Evidence::Proven,
                71 => Evidence::Possible,
                _ => Evidence::Refuted,
            })
        };
        assert_eq!(after(72, &[1, 7, 9], 0), None);
        assert_eq!(after(71, &[1, 8, 9], 0).unwrap(), [1, 8, 9]);
        assert_eq!(after(70, &[1, 2, 3, 9], 0).unwrap(), [1, 2, 3, 9]);
        assert_eq!(after(70, &[1, 2, 4, 5, 9], 1).unwrap(), [1, 2, GAP, 9]);
        assert_eq!(after(70, &[1, 6, 3, 9], 2).unwrap(), [1, GAP, 9]);
        let later = 2 * MAX_AGE_NS;
        assert_eq!(after(70, &[1, 6, 3, 9], later).unwrap(), [1, 6, 3, 9]);
    }
}
