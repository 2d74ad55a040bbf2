//! Compares two profiles function by function, and tells change from noise.

mod change;
mod gate;
mod matching;
pub(crate) mod names;
mod namesakes;
mod repeats;
mod scaling;
mod sides;
mod significance;
mod sums;
mod times;
mod tree;
mod waits;
mod warnings;

use pitot_result::{Diagnostic, Unit};

pub use self::change::{Change, DiffRow};
pub use self::gate::{Quantity, Total, Verdict};
use self::matching::Code;
pub use self::scaling::{LossCause, LostTime, Scaling, ScalingKind, ScalingSide};
pub use self::sides::load_sides;
use self::sums::Side;
pub use self::tree::{DiffNode, DiffTree};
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
    /// Whether a row has all that its function calls, and not only its own samples.
    pub is_inclusive: bool,
    /// For each side, of how many runs a row's count is the mean.
    pub runs: [usize; 2],
    /// What else tells the rows apart.
    pub fields: Vec<Field>,
    /// The significant come first, then by size of change.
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
        Self::of_code(Code::Own, keys, [before, after])
    }

    /// As [`Self::by`], with each function's total.
    pub fn inclusive(keys: &[Key], before: &Profile, after: &Profile) -> Result<Self, QueryError> {
        Self::of_code(Code::Total, keys, [before, after])
    }

    fn of_code(code: Code, keys: &[Key], profiles: [&Profile; 2]) -> Result<Self, QueryError> {
        let sides = common_event(profiles[0], profiles[1])?;
        let (events, is_filtered) = (sides.map(Side::overview), profiles[1].overview.is_filtered);
        let is_by_function = keys.contains(&Key::FUNCTION);
        let code = if is_by_function { code } else { Code::Ignored };
        let mut fields = Field::of(keys);
        fields.retain(|field| profiles[1].context_fields.contains(field));
        let mut whole = sides.map(Side::whole);
        // The switches give the whole of these times, whatever is known of their places.
        for sums in whole.iter_mut().filter(|_| !is_filtered) {
            sums.sampled = Weight::default();
        }
        let overviews = profiles.map(|profile| &profile.overview);
        let mut diff = Self {
            event: events[1].name.clone(),
            unit: events[1].unit,
            obstacle: warnings::obstacle(profiles, events),
            total: counted_change(events),
            totals: gate::totals(overviews, events, whole.map(|own| own.sampled)),
            is_by_function,
            is_inclusive: code == Code::Total,
            runs: sides.map(Side::run_count),
            fields,
            rows: Vec::new(),
            warnings: warnings::all(profiles, events),
        };
        if !events.iter().all(|event| event.is_sampled) {
            return Ok(diff);
        }
        diff.total = sums::change(sides, whole);
        diff.rows = rows(sides, matching::pairs(sides, code, &diff.fields));
        // Callers move with what they call, whatever the cause.
        if !diff.is_inclusive {
            (diff.warnings).extend(warnings::common_factor(&diff.total, &diff.rows));
        }
        let is_of_waits = events[0].is_from_switches() && !events[0].is_elapsed_time();
        if let Some(spread) = sums::spread(sides, whole)
            && (is_filtered || is_of_waits)
            && !diff.runs.contains(&1)
        {
            diff.totals[0].allow_for(spread);
        }
        Ok(diff)
    }
}

fn common_event<'a>(before: &'a Profile, after: &'a Profile) -> Result<[Side<'a>; 2], QueryError> {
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
        .map(|(old, new)| {
            [(before, old), (after, new)].map(|(profile, event)| Side { profile, event })
        })
        .ok_or_else(|| {
            let help = format!(
                "record both with the same -e\nthe first has {}\nthe second has {}",
                names(old),
                names(new)
            );
            QueryError::new("the two results have no event in common", help)
        })
}

fn rows(sides: [Side; 2], pairs: Vec<matching::Pair>) -> Vec<DiffRow> {
    let changes = sums::changes(sides, &Vec::from_iter(pairs.iter().map(|pair| pair.sums)));
    let row = |(pair, change): (matching::Pair, Change)| DiffRow {
        later_functions: pair.later_functions(),
        function: pair.function,
        module: pair.module,
        values: pair.values,
        change,
    };
    let mut rows = Vec::from_iter(pairs.into_iter().zip(changes).map(row));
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
