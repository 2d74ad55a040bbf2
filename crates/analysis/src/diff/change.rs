//! How much a count changed, and whether that is more than noise.

use super::repeats::Spread;
use super::significance::{self, FALSE_ALARMS, Observed};
use crate::Weight;

/// With very many samples, the least drift of a machine would be significant. It must be this too.
const MIN_CHANGE: f64 = 0.03;

#[derive(Debug)]
pub struct DiffRow {
    /// These two are empty unless the rows are by function.
    pub function: String,
    pub module: String,
    /// The later profile's functions that have samples in it, the heaviest first.
    pub later_functions: Vec<u32>,
    /// One for each of the diff's `fields`.
    pub values: Vec<Option<String>>,
    pub change: Change,
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Change {
    pub before: Weight,
    pub after: Weight,
    /// Half the width of the 95 % interval of the difference. Absent for single counts.
    pub margin: Option<f64>,
    /// For a row, after allowing for the number of rows compared.
    pub p_value: Option<f64>,
    pub is_significant: bool,
}

impl Change {
    pub fn difference(&self) -> f64 {
        self.after.count as f64 - self.before.count as f64
    }

    /// Infinite for what is new.
    pub fn percent(&self) -> f64 {
        match self.difference() {
            0.0 => 0.0,
            difference => 100.0 * difference / self.before.count as f64,
        }
    }

    pub(super) fn of_samples(
        [before, after]: [Weight; 2],
        observed: (Observed, Observed),
        spread: Option<Spread>,
        p_value: f64,
    ) -> Self {
        // The runs' spread includes the noise of sampling, but a few runs may agree by chance.
        let of_sampling = significance::margin(observed.0, observed.1);
        let margin = Some(of_sampling.max(spread.map_or(0.0, Spread::margin)));
        let change = Self {
            before,
            after,
            margin,
            p_value: Some(p_value),
            is_significant: false,
        };
        let is_significant =
            p_value <= FALSE_ALARMS && change.percent().abs() >= 100.0 * MIN_CHANGE;
        Self {
            is_significant,
            ..change
        }
    }
}
