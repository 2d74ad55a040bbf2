//! Hot loops that make little use of the CPU's vectors, and the branch that is guessed worst.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use pitot_code::Nesting;
use pitot_result::Measure;

use super::Gain;
use crate::findings::{MIN_SAMPLES, short};
use crate::text::percent;
use crate::{Finding, Key, Loop, LoopRef, NextStep, Profile, Row, Weight};

const MAX_LOOPS: usize = 2;
/// Of the work, in the loop itself.
const MIN_SHARE: f64 = 0.1;
/// A loop with less of its work in vectors is as good as scalar.
const MIN_VECTOR_SHARE: f64 = 0.6;
/// Of the times that a line's branches were taken.
const MIN_MISPREDICTED: f64 = 0.05;

impl Profile {
    pub(super) fn loop_gains(&self) -> Vec<Gain> {
        let (tree, event) = (&self.tree, self.work_event());
        let is_time = |measure| matches!(measure, Measure::CpuTime | Measure::Cycles);
        let Some(overview) = (self.overview.events.get(event)).filter(|it| is_time(it.measure))
        else {
            return Vec::new();
        };
        let mut loops = BTreeMap::new();
        for (site, cell) in self.leaves(event) {
            if tree.is_programs(site.function)
                && !tree.module(tree.module_of(site)).is_system()
                && let Nesting::In(own) = tree.loop_at(site)
            {
                (loops
                    .entry((own.module(), own.address))
                    .or_insert((own, Weight::default())))
                .1 += cell.weight;
            }
        }
        let mut loops = Vec::from_iter(loops.into_values());
        loops.sort_by_key(|&(_, weight)| Reverse(weight));
        let gain = |(own, weight): (LoopRef, Weight)| {
            let share = weight.count as f64 / self.overview.whole_count(event).max(1) as f64;
            if share < MIN_SHARE || weight.samples < MIN_SAMPLES || !own.is_innermost {
                return None;
            }
            let (kind, saved, fault) = fault(own, tree.code.cpu_vector_bits)?;
            let (function, name) = (own.function()?, &overview.name);
            let text = format!(
                "The loop at {} in {} has {} of {name}, {fault}",
                own.name,
                short(function),
                percent(share)
            );
            Some(Gain {
                kind,
                seconds: saved.and_then(|saved| self.seconds_of(saved * share)),
                source: own.lines.is_some().then(|| own.name.clone()),
                finding: Finding {
                    text,
                    next: Some(NextStep::By(Key::LOOP)),
                },
            })
        };
        loops.into_iter().filter_map(gain).take(MAX_LOOPS).collect()
    }

    pub(super) fn worst_branch(&self) -> Option<Gain> {
        let position = |measure| {
            self.overview
                .events
                .iter()
                .position(|it| it.measure == measure)
        };
        let (all, missed) = (
            position(Measure::BranchRecords)?,
            position(Measure::MispredictionRecords)?,
        );
        let rows = self.rows(&[Key::LINE]);
        let count = |row: &Row, event: usize| row.figures[event].own.count;
        let row = rows.iter().rev().max_by_key(|row| count(row, missed))?;
        let (site, rate) = (
            row.site?,
            count(row, missed) as f64 / count(row, all).max(1) as f64,
        );
        let line = site
            .line
            .filter(|_| count(row, missed) >= MIN_SAMPLES && rate >= MIN_MISPREDICTED)?;
        let source = self.tree.source(line);
        let function = &self.tree.function(site.function).name;
        let share = count(row, missed) as f64 / self.overview.events[missed].weight.count as f64;
        let text = format!(
            "{source} in {} has {} of the recorded mispredictions: {} of the branches taken there.",
            short(function),
            percent(share),
            percent(rate)
        );
        Some(Gain {
            kind: "mispredicted-branch",
            seconds: None,
            source: Some(source),
            finding: Finding {
                text,
                next: Some(NextStep::Annotate(function.clone(), site.function)),
            },
        })
    }
}

/// The kind of finding, the most that a change could save of the loop's time, and its words.
fn fault(own: LoopRef, cpu_bits: Option<u32>) -> Option<(&'static str, Option<f64>, String)> {
    let bits = own.vector_bits?;
    if own.follows_pointers {
        let text = "and follows pointers: each round waits for a load of the round before, so wider vectors cannot help. \
            Keep what it walks close together, as in one array, or walk several chains at once.";
        return Some(("pointer-chase", None, text.into()));
    }
    if own.vector_share >= MIN_VECTOR_SHARE {
        let widest = cpu_bits.filter(|&widest| widest > bits)?;
        let flag = if bits < 256 {
            "-march=native"
        } else {
            "-march=native -mprefer-vector-width=512"
        };
        let text =
            format!("and uses vectors of {bits} bits on a CPU that has {widest}. Try {flag}.");
        return Some((
            "narrow-vectors",
            Some(1.0 - f64::from(bits) / f64::from(widest)),
            text,
        ));
    }
    let is_vector_twin = |it: &Loop| it.name == own.name && it.vector_share >= MIN_VECTOR_SHARE;
    let why = if own.neighbours().iter().any(is_vector_twin) {
        "It has a vector version too, which short or overlapping arrays may keep from running."
    } else if own.has_call {
        "It has a call, which as a rule keeps a compiler from vectorising it."
    } else {
        "If its rounds are independent, gcc's -fopt-info-vec-missed or clang's -Rpass-analysis=loop-vectorize says why."
    };
    let scalar = if bits == 0 { "scalar" } else { "mostly scalar" };
    Some(("scalar-loop", Some(1.0), format!("and is {scalar}. {why}")))
}
