//! Switches a run's events on and off.

use super::place::Place;
use super::turn::Turn;

pub(super) struct Switch<'a> {
    places: &'a [Place],
    /// For places that other ranks have opened too.
    turn: Option<Turn>,
    is_wanted: bool,
}

impl<'a> Switch<'a> {
    pub fn new(places: &'a [Place], turn: Option<Turn>) -> Self {
        Self {
            places,
            turn,
            is_wanted: false,
        }
    }

    /// Switches on what the program's `exec` will not.
    pub fn start(&mut self) {
        self.is_wanted = true;
        if self.turn.as_mut().is_none_or(Turn::take) {
            self.places.iter().for_each(Place::start);
        }
    }

    pub fn set(&mut self, is_wanted: bool) {
        self.is_wanted = is_wanted;
        let is_on = is_wanted && self.turn.as_mut().is_none_or(Turn::take);
        // A task's clock is its last place. On last and off first, it makes no event seem to have waited.
        let switch = |place: &Place| place.set_enabled(is_on);
        match is_on {
            true => self.places.iter().for_each(switch),
            false => self.places.iter().rev().for_each(switch),
        }
        if let (false, Some(turn)) = (is_wanted, &mut self.turn) {
            turn.give_up();
        }
    }

    pub fn awaits_turn(&self) -> bool {
        self.is_wanted && self.turn.as_ref().is_some_and(|turn| !turn.is_held())
    }

    pub fn take_turn_if_free(&mut self) {
        if self.awaits_turn() && self.turn.as_mut().is_some_and(Turn::take) {
            self.set(true);
        }
    }
}
