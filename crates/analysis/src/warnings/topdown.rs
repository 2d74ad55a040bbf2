//! Top-down shares that do not make a whole.

use std::collections::BTreeMap;

use pitot_metrics::split_core_type;
use pitot_result::{Diagnostic, diagnostic};

use crate::{BoundMetric, Estimate, Profile};

/// As pitot and the vendors name them, in lower case and without punctuation.
const SHARES: [&str; 4] = [
    "frontendbound",
    "badspeculation",
    "backendbound",
    "retiring",
];
/// AMD's fifth.
const OTHER_THREAD: &str = "smtcontention";
/// In points. The vendors' own events overlap a little.
const TOLERANCE: f64 = 5.0;

pub(super) fn uneven_sums(profile: &Profile) -> Vec<Diagnostic> {
    let mut core_types = BTreeMap::<Option<&str>, BTreeMap<String, Estimate>>::new();
    let is_share = |metric: &&BoundMetric| metric.definition.unit == "%";
    for metric in profile.metrics.iter().filter(is_share) {
        let (name, core_type) = split_core_type(&metric.definition.name);
        let name = (name.to_ascii_lowercase().trim_start_matches("tma_"))
            .replace(|letter: char| !letter.is_ascii_alphabetic(), "");
        if SHARES.contains(&&*name) || name == OTHER_THREAD {
            let estimate = metric.of_whole(&profile.overview);
            (core_types.entry(core_type).or_default()).extend(estimate.map(|own| (name, own)));
        }
    }
    let note = |(core_type, shares): (Option<&str>, BTreeMap<String, Estimate>)| {
        let sum = |end: fn(&Estimate) -> f64| shares.values().map(end).sum::<f64>();
        let is_off =
            sum(|own| own.low) > 100.0 + TOLERANCE || sum(|own| own.high) < 100.0 - TOLERANCE;
        let has_all = SHARES.iter().all(|name| shares.contains_key(*name));
        (has_all && is_off).then(|| {
            let on = core_type.map_or(String::new(), |own| format!(" on {own}"));
            diagnostic!(
                TopdownUneven,
                "the top-down shares{on} add up to {sum:.1} %, so their events do not count what the formulas expect",
                on,
                sum = sum(|own| own.value)
            )
            .with_help("a hypervisor may hide some events; `pitot selftest` checks the counters")
        })
    };
    core_types.into_iter().filter_map(note).collect()
}
