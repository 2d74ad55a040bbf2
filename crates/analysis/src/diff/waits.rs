//! The noise in the times that `--waits` adds. A long wait is measured, and its pieces are no
//! samples. Only the rest is sampled.

use super::significance::Observed;
use crate::{Field, Key, Read, SampleColumn, Source, ValueType, Weight};

/// A standard deviation for any wait's length: timers, wake-ups and looks all come late.
const JITTER_NS: f64 = 10e6;
/// A sampled wait stands for a random gap between looks, and may be cut in two.
const DISPERSION: f64 = 2.0;

pub(super) const IS_EXACT: Field = Field {
    name: "exact",
    title: "Exact",
    value_type: ValueType::Number,
    read: Read::Sample(|origin| origin.detail("exact")),
    first_column: None,
};

/// Keeps measured waits and blocks apart from sampled ones.
pub(super) const BY_EXACTNESS: Key = Key {
    name: "exact",
    filter_help: ("", ""),
    fields: &[IS_EXACT],
    source: Source::Sample {
        column: SampleColumn::Further,
        matches: |_, _, _| true,
    },
};

pub(super) fn sampling_variance(sampled: Weight) -> f64 {
    DISPERSION * (sampled.count as f64).powi(2) / sampled.samples.max(1) as f64
}

/// The samples that would have as much noise as a time of which only a part is `sampled`.
pub(super) fn observe(all: Weight, sampled: Weight) -> Observed {
    let variance = sampling_variance(sampled) + JITTER_NS.powi(2);
    let step = variance / (all.count as f64).max(variance.sqrt());
    Observed {
        samples: all.count as f64 / step,
        step,
    }
}
