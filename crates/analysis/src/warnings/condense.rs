//! Keeps warnings short when a thousand ranks or fifty runs say much the same.

use indexmap::IndexMap;
use pitot_result::{Diagnostic, DiagnosticCode, diagnostic};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::text::{numbered, ranges};

/// A note, and the rank that it is about.
pub(crate) type RankDiagnostic = (Option<u32>, Diagnostic);

const MAX_ALIKE: usize = 4;
const MAX_WARNINGS: usize = 30;

/// Diagnostics of one shape are alike.
type Shape = (DiagnosticCode, String);

/// Leaves out each word of the figures with a digit in it: counts, ids, addresses and most hosts.
fn shape(note: &Diagnostic) -> Shape {
    let figures = note.figures.iter().flat_map(|(name, value)| [name, value]);
    let words = figures.flat_map(|figure| figure.split(' '));
    let names = words.filter(|word| !word.contains(|c: char| c.is_ascii_digit()));
    (note.code.clone(), names.collect())
}

struct Group {
    first: RankDiagnostic,
    ranks: Vec<u32>,
    is_verbatim: bool,
}

pub(super) fn condense(notes: Vec<RankDiagnostic>, rank_count: u64) -> Vec<Diagnostic> {
    let mut seen = FxHashSet::default();
    let mut repeats = FxHashMap::<(Option<u32>, Shape), usize>::default();
    // A rank's second note of a shape goes with the other ranks' second.
    let mut groups = IndexMap::<(Shape, usize), Group>::new();
    for (rank, note) in notes {
        if !seen.insert((rank, note.message.clone())) {
            continue;
        }
        let repeat = repeats.entry((rank, shape(&note))).or_default();
        *repeat += 1;
        let group = groups
            .entry((shape(&note), *repeat))
            .or_insert_with(|| Group {
                first: (rank, note.clone()),
                ranks: Vec::new(),
                is_verbatim: true,
            });
        group.ranks.extend(rank);
        group.is_verbatim &= group.first.1.message == note.message;
    }

    let mut alike = FxHashMap::<Shape, usize>::default();
    groups
        .keys()
        .for_each(|(shape, _)| *alike.entry(shape.clone()).or_default() += 1);
    let mut condensed = Vec::new();
    for ((shape, repeat), group) in groups
        .into_iter()
        .filter(|((_, repeat), _)| *repeat <= MAX_ALIKE)
    {
        let mut note = group.into_note(rank_count);
        if repeat == MAX_ALIKE && alike[&shape] > MAX_ALIKE {
            note.message += &format!(" (and {} more like this)", alike[&shape] - MAX_ALIKE);
        }
        condensed.push(note);
    }
    if condensed.len() > MAX_WARNINGS {
        let more = condensed.drain(MAX_WARNINGS - 1..).count();
        condensed.push(
            diagnostic!(MoreWarnings, "there are {more} more warnings", more)
                .with_help("`pitot info --format json` has each run's"),
        );
    }
    condensed
}

impl Group {
    fn into_note(mut self, rank_count: u64) -> Diagnostic {
        let (Some(first), note) = self.first else {
            return self.first.1;
        };
        self.ranks.sort_unstable();
        if !self.is_verbatim {
            let others = ranges(self.ranks.into_iter().filter(|&rank| rank != first));
            let others = numbered("rank", &others);
            note.prefixed(&format!("rank {first}, and likewise {others}: "))
        } else if self.ranks.len() as u64 == rank_count {
            note
        } else {
            note.prefixed(&format!("{}: ", numbered("rank", &ranges(self.ranks))))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn messages(notes: impl Iterator<Item = (Option<u32>, String)>, ranks: u64) -> Vec<String> {
        let notes = notes
            .map(|(rank, text)| (rank, diagnostic!(General, "{text}", text)))
            .collect();
        condense(notes, ranks)
            .into_iter()
            .map(|note| note.message)
            .collect()
    }

    #[test]
    fn a_thousand_ranks_say_each_thing_once() {
        let said = (0..1000).flat_map(|rank| {
            let killed = [3, 4, 5, 9].contains(&rank).then(|| "killed".to_owned());
            let all = [
                Some("no PMU".to_owned()),
                Some(format!("cut at byte {rank}")),
                killed,
            ];
            all.into_iter()
                .flatten()
                .map(move |message| (Some(rank), message))
        });
        assert_eq!(
            messages(said, 1000),
            [
                "no PMU",
                "rank 0, and likewise ranks 1-999: cut at byte 0",
                "ranks 3-5, 9: killed"
            ]
        );
    }

    #[test]
    fn one_parts_like_notes_are_kept_up_to_a_few() {
        let said = messages((1..=10).map(|run| (None, format!("run {run} failed"))), 1);
        assert_eq!(
            said[2..],
            ["run 3 failed", "run 4 failed (and 6 more like this)"]
        );
    }
}
