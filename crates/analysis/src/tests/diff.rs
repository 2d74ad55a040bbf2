//! How two profiles become rows, and which of those are significant.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use pitot_result::StoredResult;
use pitot_synthetic::{NewPart, NewRun};

use super::profile_of;
use crate::{Change, Diff, Filter, Key, Profile, Query, load_sides};

/// Each function with its samples and their period.
fn sampled(functions: &[(&str, u64, u64)]) -> Profile {
    let fill = |run: &mut NewRun| {
        for &(function, samples, period) in functions {
            run.period = period;
            run.add(function, samples);
        }
    };
    profile_of(|result| NewPart::only_run(result, &["cycles"], fill))
}

fn counted(repeats: &[u64]) -> Profile {
    profile_of(|result| {
        let add = |part: NewPart, &count: &u64| part.counts(&[("cycles", count)]);
        (repeats.iter().fold(NewPart::create(result, None), add)).finish()
    })
}

fn total(before: Profile, after: Profile) -> Change {
    Diff::new(&before, &after).unwrap().total
}

#[test]
fn significant_rows_come_first_and_then_the_largest_changes() {
    let before = sampled(&[("large", 1000, 10), ("same", 50, 10), ("small", 10, 10)]);
    let after = sampled(&[("large", 950, 10), ("same", 50, 10), ("small", 50, 10)]);
    let diff = Diff::new(&before, &after).unwrap();
    let rows = diff.rows.iter().map(|row| {
        let change = row.change;
        (
            &*row.function,
            change.difference(),
            change.percent(),
            change.is_significant,
        )
    });
    let expected = [
        ("small", 400.0, 400.0, true),
        ("large", -500.0, -5.0, false),
        ("same", 0.0, 0.0, false),
    ];
    assert_eq!(Vec::from_iter(rows), expected);
}

#[test]
fn a_sure_change_of_under_three_percent_is_not_significant() {
    for (samples, is_significant) in [(10_299, false), (10_300, true)] {
        let change = total(sampled(&[("f", 10_000, 1)]), sampled(&[("f", samples, 1)]));
        assert!(change.p_value < Some(0.05));
        assert_eq!(change.is_significant, is_significant);
    }
}

#[test]
fn a_margin_follows_the_periods_and_their_dispersion() {
    let before = sampled(&[("f", 3, 10), ("g", 1, 70)]);
    let after = sampled(&[("f", 4, 5), ("new", 9, 5)]);
    let diff = Diff::new(&before, &after).unwrap();
    // Before, the mean period is 25 and the dispersion 2.08. No side counts as under one sample.
    for (function, variance) in [
        ("f", 3.0 * 100.0 * 2.08 + 4.0 * 25.0),
        ("new", (25.0f64 * 2.08).powi(2) + 9.0 * 25.0),
    ] {
        let row = diff
            .rows
            .iter()
            .find(|row| row.function == function)
            .unwrap();
        let margin = row.change.margin.unwrap();
        assert!(
            (margin - 1.96 * variance.sqrt()).abs() < 1e-9,
            "{function}: {margin}"
        );
    }
    let from_nothing = total(sampled(&[]), sampled(&[("f", 8, 5)]));
    assert_eq!(from_nothing.margin, Some(1.96 * 15.0));
}

#[test]
fn counts_differ_significantly_only_beyond_the_spread_of_their_repeats() {
    let once = total(counted(&[100]), counted(&[200]));
    assert_eq!(
        (once.percent(), once.margin, once.is_significant),
        (100.0, None, false)
    );
    for (after, is_significant) in [([99, 100, 101], false), ([109, 110, 111], true)] {
        let change = total(counted(&[99, 100, 101]), counted(&after));
        assert_eq!(change.is_significant, is_significant);
    }
    assert!(!total(counted(&[7, 7]), counted(&[7, 7])).is_significant);
}

#[test]
fn the_first_common_event_with_samples_is_compared() {
    let side = |events: &[&str], sampled: u32| {
        profile_of(|result| {
            NewPart::only_run(result, events, |run| _ = run.of_event(sampled).add("f", 1))
        })
    };
    let before = side(&["own", "idle", "cycles"], 0);
    let after = side(&["cycles", "idle"], 0);
    assert_eq!(Diff::new(&before, &after).unwrap().event, "cycles");
    assert!(Diff::new(&after, &side(&["other"], 0)).is_err());
}

#[test]
fn a_result_is_read_again_only_for_a_counterpart() {
    let directory = tempfile::tempdir().unwrap();
    let [before, after] = [("old", 11), ("new", 21)].map(|(name, tid)| {
        let path = directory.path().join(name);
        NewPart::only_run(&path, &["cycles"], |run| {
            run.on(("sim", 1), ("sim", 1))
                .add(&format!("/{name}/sim!f"), 5);
            run.on(("sim", 1), ("io", tid)).add("/lib/libc.so.6!g", 7);
        });
        StoredResult::open(&path).unwrap()
    });
    for (key, value, samples, expected_reads) in [
        (Key::THREAD, "io", 7, 2),
        (Key::MODULE, "sim", 5, 2),
        (Key::THREAD, "21", 7, 3),
        (Key::MODULE, "/old/sim", 5, 3),
    ] {
        let (mut filter, reads) = (Filter::default(), AtomicUsize::new(0));
        filter.add(key, false, value);
        let query = Query {
            filter: &filter,
            keys: &[],
            recover_names: &|_| _ = reads.fetch_add(1, Relaxed),
        };
        let sides = load_sides([&before, &after], &query).unwrap();
        assert_eq!(
            sides.map(|side| side.overview.stacks.total()),
            [samples; 2],
            "{value}"
        );
        assert_eq!(reads.into_inner(), expected_reads, "{value}");
    }
}
