//! What is known of one count, and of a figure made from several.

/// A normal variable lies within this many standard deviations 95 % of the time.
const Z: f64 = 1.959_964;
/// With fewer, a count is known to no better than about a half.
const MIN_SAMPLES: f64 = 20.0;
/// The kernel rotates multiplexed groups once a tick, commonly at 250 Hz.
const TURN_SECONDS: f64 = 0.004;
/// From turn to turn, an event's deviation from the others of its group, as a share of its mean.
const DEVIATION_IN_GROUP: f64 = 0.1;

/// A figure with its 95 % interval. All three are finite, and in order.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Estimate {
    pub value: f64,
    pub low: f64,
    pub high: f64,
    pub too_few_samples: bool,
}

impl Estimate {
    /// Whether the figure is surely above `threshold`, so that advice about it is worth giving.
    pub fn exceeds(&self, threshold: f64) -> bool {
        !self.too_few_samples && self.low > threshold
    }

    pub(crate) fn if_finite(self) -> Option<Self> {
        [self.value, self.low, self.high]
            .iter()
            .all(|x| x.is_finite())
            .then_some(self)
    }
}

/// An event's count in a row or a run.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Input {
    /// With the doubt that is this event's alone.
    pub(crate) own: Estimate,
    /// A group's number, and the doubt that its events share.
    pub(crate) shared: Option<(usize, Estimate)>,
}

impl Input {
    /// A counter that ran all the time.
    pub fn exact(count: f64) -> Self {
        Self::alone(Estimate {
            value: count,
            low: count,
            high: count,
            too_few_samples: false,
        })
    }

    /// `count` is the sum of the samples' periods, scaled if the event was multiplexed. `period`
    /// is the event's mean period, which says what a row without samples may have missed.
    pub fn sampled(count: f64, samples: u64, period: f64) -> Self {
        let samples = samples as f64;
        let period = if samples > 0.0 {
            count / samples
        } else {
            period
        };
        if period.is_finite() && period >= 1.0 {
            // At a period of 1 every event is a sample, and nothing is left to chance.
            Self::from_draws(count, samples, period, 1.0 - 1.0 / period)
        } else {
            Self::alone(Estimate {
                too_few_samples: true,
                ..Self::exact(count).own
            })
        }
    }

    /// A counter that ran for `share` of `seconds`; `count` is already scaled to all of them.
    /// Each turn on the counter is one draw from a rate whose deviation is taken to equal its mean.
    pub fn multiplexed(count: f64, share: f64, seconds: f64) -> Self {
        let turns = (share * seconds / TURN_SECONDS).max(1.0);
        Self::from_draws(count, turns, count / turns, (1.0 - share).max(0.0))
    }

    /// A multiplexed counter that had the same turns as the others with this `group`. They rise and
    /// fall together, so most of the doubt cancels in their ratio.
    pub fn in_group(self, group: usize) -> Self {
        let whole = self.own;
        let nearer = |end: f64| whole.value + DEVIATION_IN_GROUP * (end - whole.value);
        Self {
            own: Estimate {
                low: nearer(whole.low),
                high: nearer(whole.high),
                ..whole
            },
            shared: Some((group, whole)),
        }
    }

    fn alone(own: Estimate) -> Self {
        Self { own, shared: None }
    }

    /// The score interval of a Poisson count, narrowed to the share of events that went `unseen`.
    fn from_draws(count: f64, draws: f64, weight: f64, unseen: f64) -> Self {
        let spread = Z * Z * unseen;
        let centre = draws + spread / 2.0;
        let reach = (spread * (draws + spread / 4.0)).sqrt();
        Self::alone(Estimate {
            value: count,
            low: ((centre - reach) * weight).max(0.0).min(count),
            high: ((centre + reach) * weight).max(count),
            too_few_samples: draws < MIN_SAMPLES && unseen > 0.0,
        })
    }
}

/// The mean of repeated runs, with Student's interval. One run gives no interval and is marked.
pub fn mean_of(values: &[f64]) -> Option<Estimate> {
    let runs = values.len() as f64;
    let value = values.iter().sum::<f64>() / runs;
    let squares: f64 = values.iter().map(|own| (own - value).powi(2)).sum();
    let reach = match values.len() {
        0 | 1 => 0.0,
        n => students_t(n - 1) * (squares / (runs - 1.0) / runs).sqrt(),
    };
    let is_count = values.iter().all(|own| *own >= 0.0);
    let low = if is_count {
        (value - reach).max(0.0)
    } else {
        value - reach
    };
    Estimate {
        value,
        low,
        high: value + reach,
        too_few_samples: values.len() < 3,
    }
    .if_finite()
}

/// The 97.5th percentile: a table, then the Cornish-Fisher series, which is within 0.001 of it.
pub fn students_t(freedom: usize) -> f64 {
    let table = [12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365];
    let n = freedom as f64;
    table
        .get(freedom - 1)
        .copied()
        .unwrap_or(Z + 2.3723 / n + 2.8225 / n.powi(2) + 2.5558 / n.powi(3))
}
