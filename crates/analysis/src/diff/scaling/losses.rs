//! Holds each row's part of the later run against what ideal scaling would have made it.

use super::shares::{Share, Table};

/// Standard deviations in half of a 95 % interval.
const MARGIN: f64 = 1.96;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum LossCause {
    /// One thread ran it.
    Serial,
    /// Some workers had more of it than others.
    Uneven,
    /// The workers together spent more CPU time on it.
    MoreWork,
}

impl LossCause {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Serial => "serial",
            Self::Uneven => "uneven",
            Self::MoreWork => "more work",
        }
    }
}

/// A function, a region or a kind of waiting, in seconds of elapsed time.
#[derive(Debug, Clone)]
pub struct LostTime {
    pub name: String,
    pub module: Option<String>,
    pub before: f64,
    pub ideal: f64,
    pub after: f64,
    /// The part of the loss that comes from waiting for the busiest worker.
    pub uneven: f64,
    /// Half the width of the loss's 95 % interval, for a row of work.
    pub margin: Option<f64>,
    /// Absent if the loss is within its margin.
    pub cause: Option<LossCause>,
}

impl LostTime {
    pub fn lost(&self) -> f64 {
        self.after - self.ideal
    }
}

/// `ratio` is the ideal one of the later time to the earlier.
pub(super) fn of([before, after]: [&Table; 2], ratio: f64) -> Vec<LostTime> {
    let absent = Share::default();
    let loss = |name: &String| {
        let [old, new] = [before, after].map(|table| table.get(name).unwrap_or(&absent));
        let variances = [old.variance.map(|own| own * ratio * ratio), new.variance];
        let variance = variances.into_iter().flatten().reduce(|a, b| a + b);
        let mut loss = LostTime {
            name: name.clone(),
            module: new.module.clone().or_else(|| old.module.clone()),
            before: old.mean + old.uneven,
            ideal: ratio * (old.mean + old.uneven),
            after: new.mean + new.uneven,
            uneven: new.uneven - ratio * old.uneven,
            margin: variance.map(|variance| MARGIN * variance.sqrt()),
            cause: None,
        };
        if loss.margin.is_some_and(|margin| loss.lost() > margin) {
            loss.cause = Some(match (2.0 * loss.uneven > loss.lost(), new.is_serial) {
                (true, true) => LossCause::Serial,
                (true, false) => LossCause::Uneven,
                (false, _) => LossCause::MoreWork,
            });
        }
        loss
    };
    let gone = before.keys().filter(|name| !after.contains_key(*name));
    let mut losses = Vec::from_iter(after.keys().chain(gone).map(loss));
    losses.sort_by(|a, b| {
        (b.lost().abs().total_cmp(&a.lost().abs())).then_with(|| a.name.cmp(&b.name))
    });
    losses
}
