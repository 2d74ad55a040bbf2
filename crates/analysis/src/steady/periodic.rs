//! Finds the stretch through which a phase recurs. A few long periods do not even out, so the
//! search would take a part of one for the steady state, and drop the phase.
//!
//! ```text
//! load  solve  save  solve  save  solve  save  exit
//!       ╰lead╯ episode  gap  episode  gap  episode
//! ```

use std::ops::Range;

use super::histogram::Histogram;
use super::search::MIN_LENGTH;
use super::state::MAX_COMPILING;

/// A region is absent where so many of its samples were due, and none came.
const MIN_MISSED: f64 = 8.0;
/// An episode with less of a typical one's samples is a stray.
const MIN_EPISODE: f64 = 0.2;
/// The share of their samples in which two stretches of one phase may differ, beyond noise.
const MAX_DIFFERENCE: f64 = 0.05;
/// A region with less of the periods' samples is foreign to them.
const MIN_KNOWN: f64 = 0.002;
/// Taking in a foreign sample needs so many others to make up for it.
const FOREIGN_COST: f64 = 20.0;
/// A phase whose share the search got right to within this part of it was not dropped.
const CLOSE_ENOUGH: f64 = 0.02;

/// `found` is the search's answer. It stands unless it misses a phase that recurs around it.
pub(super) fn with_recurring_phases(
    histogram: &Histogram,
    found: Option<Range<usize>>,
) -> Option<Range<usize>> {
    let whole = 0..histogram.slices();
    let size = |slices: &Range<usize>| histogram.total(slices.clone());
    let improves = |region: usize, periods: &Range<usize>| {
        let Some(found) = &found else {
            return size(periods) >= MIN_LENGTH * size(&whole);
        };
        let share =
            |slices: &Range<usize>| histogram.of_region(region, slices.clone()) / size(slices);
        // A collector runs through the warm-up too, and that must not bring it back.
        let compiling = |slices: &Range<usize>| histogram.compiling_share(slices.clone());
        size(&overlap(found, periods)) >= 0.75 * size(found)
            && compiling(periods) <= compiling(found) + MAX_COMPILING / 4.0
            && (share(found) - share(periods)).abs() > CLOSE_ENOUGH * share(periods)
    };
    (0..histogram.of_program(whole.clone()).count())
        .filter_map(|region| {
            periods(histogram, region, found.as_ref()).filter(|it| improves(region, it))
        })
        .max_by(|a, b| size(a).total_cmp(&size(b)))
        .or(found)
}

fn overlap(a: &Range<usize>, b: &Range<usize>) -> Range<usize> {
    let start = a.start.max(b.start);
    start..a.end.min(b.end).max(start)
}

/// The stretches in which `region` runs.
fn episodes(histogram: &Histogram, region: usize) -> Vec<Range<usize>> {
    let own = |slices: &Range<usize>| histogram.of_region(region, slices.clone());
    let whole = 0..histogram.slices();
    let share = own(&whole) / histogram.total(whole.clone());
    let mut episodes: Vec<Range<usize>> = Vec::new();
    for slice in whole
        .clone()
        .filter(|&slice| own(&(slice..slice + 1)) > 0.0)
    {
        match episodes.last_mut() {
            Some(last) if histogram.total(last.end..slice) * share < MIN_MISSED => {
                last.end = slice + 1
            }
            _ => episodes.push(slice..slice + 1),
        }
    }
    let typical = episodes.iter().map(|it| own(it).powi(2)).sum::<f64>() / own(&whole);
    episodes.retain(|episode| own(episode) >= MIN_EPISODE * typical);
    episodes
}

/// Without its outermost slices, in which phases meet.
fn are_alike(histogram: &Histogram, a: &Range<usize>, b: &Range<usize>) -> bool {
    let [a, b] = [a, b].map(|all| match all.len() {
        0..3 => all.clone(),
        _ => all.start + 1..all.end - 1,
    });
    let sizes = [&a, &b].map(|slices| histogram.of_program(slices.clone()).sum::<f64>().max(1.0));
    let excess = |(a, b): (f64, f64)| {
        let share = (a + b) / (sizes[0] + sizes[1]);
        let variance = share * (1.0 - share) * (1.0 / sizes[0] + 1.0 / sizes[1]);
        ((a / sizes[0] - b / sizes[1]).abs() - 2.0 * variance.sqrt()).max(0.0)
    };
    histogram
        .of_program(a)
        .zip(histogram.of_program(b))
        .map(excess)
        .sum::<f64>()
        / 2.0
        <= MAX_DIFFERENCE
}

/// The periods of `region` that are like the one nearest the middle of `found`.
fn periods(
    histogram: &Histogram,
    region: usize,
    found: Option<&Range<usize>>,
) -> Option<Range<usize>> {
    let episodes = episodes(histogram, region);
    let gaps = Vec::from_iter(episodes.windows(2).map(|pair| pair[0].end..pair[1].start));
    let middle = found.map_or(histogram.slices(), |found| found.start + found.end) / 2;
    let model = (0..gaps.len())
        .min_by_key(|&gap| gaps[gap].start.midpoint(gaps[gap].end).abs_diff(middle))?;
    let fits = |gap: &usize| {
        are_alike(histogram, &gaps[*gap], &gaps[model])
            && are_alike(histogram, &episodes[*gap], &episodes[gap + 1])
    };
    let last = (model..gaps.len()).take_while(fits).last()?;
    let first = (0..=model).rev().take_while(fits).last()?;
    let inner = episodes[first].start..episodes[last + 1].end;

    let size = |slices: &Range<usize>| histogram.total(slices.clone());
    let period = (first..=last).map(|gap| size(&(episodes[gap].start..gaps[gap].end)));
    let reach = 1.25 * period.fold(0.0, f64::max);
    let known = histogram
        .of_program(inner.clone())
        .map(|own| own >= MIN_KNOWN * size(&inner));
    let worth = Vec::from_iter(known.map(|is_known| if is_known { 1.0 } else { -FOREIGN_COST }));
    let best = |choices: &mut dyn Iterator<Item = Range<usize>>| {
        let score = |slices: &Range<usize>| -> f64 {
            histogram
                .of_program(slices.clone())
                .zip(&worth)
                .map(|(own, worth)| own * worth)
                .sum()
        };
        let within_reach = choices.take_while(|slices| size(slices) <= reach);
        within_reach.reduce(|best, next| {
            if score(&next) > score(&best) {
                next
            } else {
                best
            }
        })
    };
    let lead = best(&mut (0..=inner.start).rev().map(|start| start..inner.start))?;
    let tail = best(&mut (inner.end..=histogram.slices()).map(|end| inner.end..end))?;
    // Reading at the start and writing at the end may be the same code, and are no rhythm.
    let gap_recurs = first < last || size(&lead).max(size(&tail)) >= 0.25 * size(&gaps[model]);
    gap_recurs.then_some(lead.start..tail.end)
}
