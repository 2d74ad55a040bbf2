//! Compares two profiles function by function, and tells change from sampling noise.

mod change;
mod gate;
mod matching;
pub(crate) mod names;
mod namesakes;
mod scaling;
mod sides;
mod significance;
mod times;
mod waits;
mod warnings;

use pitot_result::{Diagnostic, Unit};

pub use self::change::{Change, DiffRow};
pub use self::gate::{Quantity, Total, Verdict};
pub use self::scaling::{LossCause, LostTime, Scaling, ScalingKind, ScalingSide};
pub use self::sides::load_sides;
use self::significance::Observed;
use crate::{EventOverview, Field, Key, Profile, QueryError, Weight, text};

#[derive(Debug)]
pub struct Diff {
    pub event: String,
    pub unit: Unit,
    /// Why the totals cannot be held against a limit, if they cannot.
    pub obstacle: Option<Diagnostic>,
    pub total: Change,
    /// What a limit is held against.
    pub totals: Vec<Total>,
    pub is_by_function: bool,
    /// What else tells the rows apart.
    pub fields: Vec<Field>,
    /// Of each function's own samples. The significant come first, then by size of change.
    pub rows: Vec<DiffRow>,
    /// About the comparison. Each profile has its own as well.
    pub warnings: Vec<Diagnostic>,
}

impl Diff {
    /// Those whose values mean the same in two results.
    pub const KEYS: &[Key] = &[Key::FUNCTION, Key::WAIT, Key::OBJECT, Key::WAKER];

    pub fn new(before: &Profile, after: &Profile) -> Result<Self, QueryError> {
        Self::by(&[Key::FUNCTION], before, after)
    }

    /// Compares the first event that both have, for choice one with samples.
    pub fn by(keys: &[Key], before: &Profile, after: &Profile) -> Result<Self, QueryError> {
        let (old, new) = common_event(before, after)?;
        let events = [&before.overview.events[old], &after.overview.events[new]];
        let is_by_function = keys.contains(&Key::FUNCTION);
        let mut fields = Field::of(keys);
        fields.retain(|field| after.context_fields.contains(field));
        let pairs = matching::pairs([(before, old), (after, new)], is_by_function, &fields);
        // The switches give the whole of these times, whatever is known of their places.
        let mut sampled = [Weight::default(); 2];
        for pair in pairs.iter().filter(|_| after.overview.is_filtered) {
            (0..2).for_each(|side| sampled[side] += pair.sampled[side]);
        }
        let mut diff = Self {
            event: events[1].name.clone(),
            unit: events[1].unit,
            obstacle: warnings::obstacle([before, after], events),
            total: counted_change(events),
            totals: gate::totals([&before.overview, &after.overview], events, sampled),
            is_by_function,
            fields,
            rows: Vec::new(),
            warnings: warnings::all([before, after], events),
        };
        if events.iter().all(|event| event.is_sampled) {
            let totals = events.map(|event| event.weight);
            let observed = observe(events, totals, sampled);
            diff.total = Change::of_samples(
                totals,
                observed,
                significance::p_value(observed.0, observed.1),
            );
            diff.rows = rows(events, pairs);
            diff.warnings
                .extend(warnings::common_factor(&diff.total, &diff.rows));
        }
        Ok(diff)
    }
}

fn common_event(before: &Profile, after: &Profile) -> Result<(usize, usize), QueryError> {
    let (old, new) = (&before.overview.events, &after.overview.events);
    let common = (0..old.len()).filter_map(|index| {
        Some((
            index,
            new.iter().position(|event| event.name == old[index].name)?,
        ))
    });
    let names =
        |events: &[EventOverview]| text::some_of(events.iter().map(|event| &event.name), 10);
    common
        .min_by_key(|&(first, second)| old[first].weight.samples + new[second].weight.samples == 0)
        .ok_or_else(|| {
            let help = format!(
                "record both with the same -e\nthe first has {}\nthe second has {}",
                names(old),
                names(new)
            );
            QueryError::new("the two results have no event in common", help)
        })
}

fn rows(events: [&EventOverview; 2], pairs: Vec<matching::Pair>) -> Vec<DiffRow> {
    let observed: Vec<_> = pairs
        .iter()
        .map(|pair| observe(events, pair.weights, pair.sampled))
        .collect();
    let p_values = significance::adjusted_p_values(&observed);
    let row = |((pair, observed), p_value): ((matching::Pair, _), f64)| DiffRow {
        function: pair.function,
        module: pair.module,
        values: pair.values,
        change: Change::of_samples(pair.weights, observed, p_value),
    };
    let mut rows: Vec<DiffRow> = pairs
        .into_iter()
        .zip(observed)
        .zip(p_values)
        .map(row)
        .collect();
    let size = |row: &DiffRow| {
        (
            row.change.is_significant,
            row.change.before.count.abs_diff(row.change.after.count),
        )
    };
    rows.sort_by(|a, b| {
        size(b).cmp(&size(a)).then_with(|| {
            (&a.function, &a.module, &a.values).cmp(&(&b.function, &b.module, &b.values))
        })
    });
    rows
}

fn observe(
    events: [&EventOverview; 2],
    weights: [Weight; 2],
    sampled: [Weight; 2],
) -> (Observed, Observed) {
    let side = |side: usize| {
        let (event, weight) = (events[side], weights[side]);
        if event.is_from_switches() {
            return waits::observe(weight, sampled[side]);
        }
        if event.is_of_allocations() {
            // A block that was sure to be reported has no noise, however large it is.
            let own = sampled[side].count as f64 / sampled[side].samples.max(1) as f64;
            let step = (event.step().or(events[1 - side].step()).unwrap_or(1.0)).max(own);
            let samples = weight.count as f64 / step;
            return Observed { samples, step };
        }
        let period = (weight.samples > 0)
            .then(|| weight.count as f64 / weight.samples as f64)
            .or(event.mean_period())
            .or(events[1 - side].mean_period());
        Observed {
            samples: event.effective(weight.samples),
            step: period.unwrap_or(1.0).max(1.0) * event.dispersion,
        }
    };
    (side(0), side(1))
}

/// Counters have no sampling noise, but repeats show the noise between runs.
fn counted_change(events: [&EventOverview; 2]) -> Change {
    let [before, after] = events.map(|event| Weight {
        count: event.counted.unwrap_or(event.weight.count),
        samples: 0,
    });
    let margin = events[0]
        .repeat_margin()
        .zip(events[1].repeat_margin())
        .map(|(old, new)| old.hypot(new));
    let is_significant =
        margin.is_some_and(|margin| before.count.abs_diff(after.count) as f64 > margin);
    Change {
        before,
        after,
        margin,
        p_value: None,
        is_significant,
    }
}
