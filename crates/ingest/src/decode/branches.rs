//! A sample's branch stack: the last taken branches, as Intel's and AMD's LBR, AMD's BRS and Arm's
//! BRBE note them.

use pitot_result::{Column, ColumnType, Event, Measure, Unit};

const MISPREDICTED: u64 = 1 << 0;
const PREDICTED: u64 = 1 << 1;
/// The lower of two bits.
const SPECULATION: u32 = 24;
const WRONG_PATH: u64 = 1;

/// Where the branches in an event's samples go. These are positions in the run's events.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct BranchEvents {
    pub all: u32,
    pub mispredicted: Option<u32>,
    /// No kind of branch is filtered out, so the code between two records ran straight through.
    pub has_every_kind: bool,
}

impl BranchEvents {
    pub const NAMES: [&str; 2] = ["recorded-branches", "recorded-mispredictions"];

    /// The events to add to a run for the branches in the samples of `source`.
    pub fn definitions(source: &Event, tells_predictions: bool) -> impl Iterator<Item = Event> {
        let event = |name: &str, measures, columns: &[&str]| Event {
            name: name.into(),
            unit: Unit::Events,
            measures,
            columns: Vec::from_iter(
                columns
                    .iter()
                    .map(|it| Column::new(it, ColumnType::Address)),
            ),
            ..source.clone()
        };
        let [all, mispredicted] = Self::NAMES;
        let all = event(
            all,
            Measure::BranchRecords,
            &[Event::BRANCH_TARGET, Event::RUN_START],
        );
        let mispredicted = event(mispredicted, Measure::MispredictionRecords, &[]);
        [all]
            .into_iter()
            .chain(tells_predictions.then_some(mispredicted))
    }

    pub fn among(events: &[Event], has_every_kind: bool) -> Option<Self> {
        let position = |measure| Some(events.iter().position(|it| it.measures == measure)? as u32);
        Some(Self {
            all: position(Measure::BranchRecords)?,
            mispredicted: position(Measure::MispredictionRecords),
            has_every_kind,
        })
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Branch {
    pub from: u64,
    pub to: Option<u64>,
    /// Where the branch before it went.
    pub run_start: Option<u64>,
    /// Absent if the record does not say.
    pub is_mispredicted: Option<bool>,
}

/// The oldest first. A driver gives 0 for an address that it lacks, or that the user may not see.
pub fn branches(stack: &[u8]) -> impl Iterator<Item = Branch> {
    let records = stack.as_chunks::<8>().0.as_chunks::<3>().0.iter().rev();
    let mut last_target = None;
    records.filter_map(move |record| {
        let [from, to, flags] = record.map(u64::from_le_bytes);
        if flags >> SPECULATION & 3 == WRONG_PATH {
            return None;
        }
        let to = (to != 0).then_some(to);
        let run_start = std::mem::replace(&mut last_target, to);
        let is_judged = flags & (MISPREDICTED | PREDICTED) != 0;
        (from != 0).then_some(Branch {
            from,
            to,
            run_start,
            is_mispredicted: is_judged.then_some(flags & MISPREDICTED != 0),
        })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_run_starts_at_the_last_target_on_the_path_that_was_kept() {
        let (wrong_path, right_path) = (1 << 24, 3 << 24);
        let oldest_first: [[u64; 3]; 7] = [
            [10, 20, PREDICTED | right_path],
            [21, 90, PREDICTED | wrong_path],
            [22, 30, MISPREDICTED],
            [0, 0, 0],
            [40, 0, 0],
            [0, 50, PREDICTED],
            [51, 60, 0xffff << 4],
        ];
        let words = oldest_first.iter().rev().flatten();
        let stack = Vec::from_iter(words.flat_map(|word| word.to_le_bytes()));
        let fields = |it: Branch| (it.run_start, it.from, it.to, it.is_mispredicted);
        assert_eq!(
            Vec::from_iter(branches(&stack).map(fields)),
            [
                (None, 10, Some(20), Some(false)),
                (Some(20), 22, Some(30), Some(true)),
                (None, 40, None, None),
                (Some(50), 51, Some(60), None),
            ]
        );
    }
}
