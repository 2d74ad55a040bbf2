//! Each row against a plain count over the stacks that were written.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use pitot_result::{Rank, StackEnd};
use pitot_synthetic::{NewPart, NewRun};

use super::{load, profile_of};
use crate::{Field, Filter, Key, Profile, Status, Value};

const THREADS: [&str; 2] = ["one", "two"];
const EVENTS: [&str; 2] = ["cycles", "branches"];

struct Written {
    thread: usize,
    event: usize,
    /// Root first.
    functions: Vec<char>,
    period: u64,
}

/// By thread, function and event: the counts of its own and in total.
type Counts = BTreeMap<(String, String, usize), [u64; 2]>;

fn rank(index: u32, of: u32) -> Option<Rank> {
    let of = Some(of);
    Some(Rank { index, of })
}

/// So few functions that stacks recurse, share their roots and recur in other ranks.
fn write_random(result: &Path) -> Vec<Written> {
    let (mut random, mut all) = (fastrand::Rng::with_seed(1), Vec::new());
    let mut sample = |run: &mut NewRun| {
        let written = Written {
            thread: random.usize(..2),
            event: random.usize(..2),
            functions: (0..random.usize(1..7))
                .map(|_| random.char('a'..='d'))
                .collect(),
            period: random.u64(1..1000),
        };
        let mut text = String::new();
        for function in &written.functions {
            if !text.is_empty() {
                text += if random.bool() { ";" } else { " > " };
            }
            text += &format!("{function}@sim.c:{}", random.u32(1..3));
        }
        run.period = written.period;
        run.on(("sim", 1), (THREADS[written.thread], written.thread as u32));
        run.of_event(written.event as u32).add(&text, 1);
        all.push(written);
    };
    for index in 0..4 {
        let part = NewPart::create(result, rank(index, 4));
        part.run(&EVENTS, |run| (0..80).for_each(|_| sample(run)))
            .finish();
    }
    all
}

fn plain_count<'a>(all: impl Iterator<Item = &'a Written>, by_thread: bool) -> Counts {
    let mut counts = Counts::new();
    for written in all {
        let thread = THREADS[written.thread].repeat(by_thread.into());
        for function in BTreeSet::from_iter(&written.functions) {
            let key = (thread.clone(), function.to_string(), written.event);
            let [own, total] = counts.entry(key).or_default();
            *own += written.period * u64::from(written.functions.last() == Some(function));
            *total += written.period;
        }
    }
    counts
}

fn counts_in_rows(profile: &Profile, keys: &[Key]) -> Counts {
    let mut counts = Counts::new();
    for row in profile.rows(keys) {
        let thread = match profile.value(&Field::THREAD, &row) {
            Value::Null => String::new(),
            name => name.to_string(),
        };
        let function = &profile.tree.function(row.site.unwrap().function).name;
        for (event, figures) in row.figures.iter().enumerate() {
            let key = (thread.clone(), function.to_string(), event);
            let again = counts.insert(key, [figures.own.count, figures.total.count]);
            assert_eq!(again, None);
        }
    }
    counts
}

#[test]
fn a_sample_counts_once_for_each_function_in_its_stack() {
    let directory = tempfile::tempdir().unwrap();
    let result = directory.path().join("r");
    let written = write_random(&result);
    for keys in [&[Key::FUNCTION][..], &[Key::THREAD, Key::FUNCTION]] {
        let profile = load(&result, &Filter::default(), keys);
        let by_thread = keys.len() == 2;
        let expected = plain_count(written.iter(), by_thread);
        assert_eq!(counts_in_rows(&profile, keys), expected);
        assert_eq!(profile.imbalances.is_empty(), by_thread);
        assert_eq!(profile.overview.stacks.of(StackEnd::Root), 320);
        let cells = profile.cells.iter();
        let cells = cells.map(|cell| (cell.context, cell.event, cell.node));
        assert!(cells.is_sorted_by(|one, next| one < next));
    }

    let mut filter = Filter::default();
    filter.add(Key::THREAD, false, "two");
    let profile = load(&result, &filter, &[Key::FUNCTION]);
    let kept = written.iter().filter(|written| written.thread == 1);
    let found = counts_in_rows(&profile, &[Key::FUNCTION]);
    assert_eq!(found, plain_count(kept, false));
    assert!(profile.overview.is_filtered);
}

#[test]
fn a_module_filter_goes_by_the_leaf() {
    let directory = tempfile::tempdir().unwrap();
    let result = directory.path().join("r");
    NewPart::only_run(&result, &["cycles"], |run| {
        run.add("main;/lib/libz.so!pack", 3);
        run.add("/lib/libz.so!pack;callback", 5);
    });
    let mut filter = Filter::default();
    filter.add(Key::MODULE, false, "libz.so");
    let profile = load(&result, &filter, &[Key::FUNCTION]);
    assert_eq!(profile.overview.events[0].weight.samples, 3);
    assert!(profile.imbalances.is_empty());
}

#[test]
fn each_rank_has_its_own_part_in_the_imbalance() {
    let profile = profile_of(|result| {
        for (index, samples) in [(0, 2), (1, 7), (2, 3)] {
            let part = NewPart::create(result, rank(index, 3));
            let fill = |run: &mut NewRun| {
                run.period = 10;
                run.add("solve", samples);
            };
            part.run(&["cycles"], fill).finish();
        }
    });
    let rows = profile.rows(&[Key::FUNCTION]);
    let own = profile.imbalance(&rows[0], 0).unwrap().own;
    assert_eq!(
        (own.min, own.mean, own.max, own.max_rank),
        (20, 40.0, 70, 1)
    );
}

#[test]
fn a_thread_has_one_row_over_several_launches() {
    let directory = tempfile::tempdir().unwrap();
    let result = directory.path().join("r");
    let launch = |pid| {
        move |run: &mut NewRun| {
            run.on(("sim", pid), ("sim", pid)).add("main", 1);
        }
    };
    let part = NewPart::create(&result, None).run(&["cycles"], launch(10));
    part.run(&["branches"], launch(20)).finish();
    let profile = load(&result, &Filter::default(), &[Key::THREAD]);
    assert_eq!(profile.rows(&[Key::THREAD]).len(), 1);
}

#[test]
fn the_status_says_what_is_missing() {
    let fill = |run: &mut NewRun| _ = run.add("main", 2);
    let state = |profile: Profile| (profile.overview.status, profile.overview.is_damaged);
    let job = |size| {
        move |result: &Path| {
            let part = NewPart::create(result, rank(0, size));
            part.run(&["cycles"], fill).finish()
        }
    };
    let whole = profile_of(job(1));
    assert_eq!(whole.overview.runs[0].duration_us, 2000);
    assert!(!whole.overview.runs[0].is_system_wide);
    assert_eq!(state(whole), (Status::Complete, false));
    assert_eq!(state(profile_of(job(2))), (Status::Partial, true));

    let failed = |result: &Path| NewPart::create(result, None).run(&["cycles"], |run| run.fail(""));
    let finished = profile_of(|result| failed(result).finish());
    assert_eq!(state(finished), (Status::Partial, false));
    let unfinished = profile_of(|result| drop(failed(result)));
    assert_eq!(state(unfinished), (Status::Recording, false));
}
