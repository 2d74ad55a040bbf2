//! What the commands do with a successful parse. Arithmetic on hostile values hides there.

use std::io::sink;

use pitot_analysis::{Diff, DiffTree, Direction, Filter, Key, Profile, Query, Samples};
use pitot_events::{Catalogue, Event, PlanOptions};
use pitot_metrics::{Chooser, Evaluator, Input};
use pitot_result::{Metric, StoredResult};

const KEYS: [&[Key]; 8] = [
    &[Key::FUNCTION],
    &[Key::LINE, Key::THREAD],
    &[Key::ADDRESS],
    &[Key::MODULE, Key::PROCESS, Key::LOOP],
    &[Key::CPU, Key::KIND],
    &[Key::SOCKET, Key::CACHE_LINE, Key::FIRST_TOUCH],
    &[Key::RANK, Key::FUNCTION],
    pitot_export::PPROF_KEYS,
];

/// `choice` picks the keys, the filter and one export.
pub fn report(result: &StoredResult, choice: u8) {
    let keys = KEYS[usize::from(choice & 7)];
    let filter = Filter {
        steady: choice & 8 != 0,
        ..Filter::default()
    };
    let query = Query {
        filter: &filter,
        keys,
        recover_names: &|_| {},
    };
    let Ok(profile) = Profile::load(result, &query) else {
        return;
    };
    let overview = &profile.overview;
    let (mut rows, order) = (profile.rows(keys), profile.default_order());
    profile.sort(&mut rows, order);
    for metric in &profile.metrics {
        metric.of_whole(overview);
        for row in &rows {
            metric.of_row(overview, |event| row.figures[event].total);
        }
    }
    for run in &overview.runs {
        run.measured_us();
    }
    let Some(event) = overview.events.iter().position(|event| event.is_sampled) else {
        return;
    };
    if keys == [Key::FUNCTION] {
        profile.findings(&rows);
        for row in &rows {
            profile.imbalance(row, event);
        }
        let _ = Diff::new(&profile, &profile);
        let _ = Diff::inclusive(keys, &profile, &profile);
        if let Ok(tree) = DiffTree::new(&profile, &profile) {
            let titles = Default::default();
            let _ = pitot_export::write_differential_flame_graph(&tree, titles, &[], &mut sink());
        }
        profile.tree_views_by_context(Direction::FromRoots, event, 0.0);
        for site in rows.iter().take(2).filter_map(|row| row.site) {
            profile.tree_view(Direction::CallersOf(&[site.function]), event, 0.0);
        }
    }
    if keys == [Key::ADDRESS] {
        for site in rows.iter().take(2).filter_map(|row| row.site) {
            profile.annotate(result, &[site.function], &[]);
        }
    }
    let samples = || Samples::open(result, &Query { keys: &[], ..query }).unwrap();
    let (manifest, out) = (&result.parts[0].manifest, &mut sink());
    let _ = match choice >> 4 {
        _ if keys == pitot_export::PPROF_KEYS => pitot_export::write_pprof(&profile, out),
        1 => pitot_export::write_folded(&profile, event as u32, out),
        2 => pitot_export::write_flame_graph(&profile, event as u32, "", out),
        3 => pitot_export::write_firefox(&samples(), "", manifest, out),
        4 => pitot_export::write_parquet(&samples(), out),
        5 => {
            let (functions, mut all) = (
                profile.executed_functions(),
                pitot_export::LlvmProfile::default(),
            );
            functions.iter().for_each(|function| _ = all.add(function));
            all.write(out)
        }
        6 => pitot_export::Script {
            fields: &pitot_export::ScriptField::ALL.map(|(_, field)| field),
            has_stacks: true,
            max_frames: usize::MAX,
            has_inlined: true,
            is_in_nanoseconds: false,
        }
        .write(&samples(), out),
        _ => Ok(()),
    };
}

pub fn plan(catalogue: &Catalogue, events: &[Event]) {
    for event in events.iter().take(4) {
        let _ = catalogue.explain(event.clone());
    }
    for multi_run in [false, true] {
        let together = &[];
        let options = PlanOptions {
            multi_run,
            together,
        };
        if let Ok(plan) = catalogue.plan(events, options, None) {
            // A pinned event is in every run.
            let repeats = plan.pinned.repeat(plan.runs.len().saturating_sub(1));
            let mut expected = Vec::from_iter((0..events.len()).chain(repeats));
            expected.sort_unstable();
            let groups = plan.runs.into_iter().flat_map(|run| run.groups);
            let mut planned = Vec::from_iter(groups.flatten());
            planned.sort_unstable();
            assert_eq!(planned, expected);
        }
    }
}

pub fn choose(catalogue: &Catalogue, analysis: &str) {
    let chooser = Chooser::new(catalogue).offline(true).sampling(true);
    let Ok(chosen) = chooser.choose(analysis) else {
        return;
    };
    if let Ok(events) = catalogue.resolve(&chosen.events) {
        plan(catalogue, &events);
        let names = Vec::from_iter(events.iter().map(|event| &event.name));
        for Metric { formula, .. } in &chosen.metrics {
            evaluate(formula, &names);
        }
    }
}

pub fn evaluate(formula: &str, events: &[impl AsRef<str>]) {
    let Ok(evaluator) = Evaluator::new(formula, events) else {
        return;
    };
    let inputs = [
        Input::exact(0.0),
        Input::sampled(1e6, 10, 1e5),
        Input::multiplexed(1.8e19, 0.01, 2.0),
    ];
    let runs = [0.0, 7.0].map(|count| (vec![count; events.len()], 1.0));
    let estimates = (0..3).map(|shift| evaluator.estimate(|at| inputs[(at + shift) % 3], 2.0));
    for found in (estimates.chain([evaluator.estimate_repeated(&runs)])).flatten() {
        assert!(found.low <= found.value && found.value <= found.high);
    }
}
