//! A parallel job's ranks as one result.

use pitot_result::Rank;
use pitot_synthetic::{NewPart, NewRun};
use pitot_testing::{Sandbox, sandbox};
use serde_json::json;

use crate::{assert_has_line, brief, csv, poisson, row};

fn job(
    ranks: impl IntoIterator<Item = u32>,
    of: u32,
    mut fill: impl FnMut(u32, &mut NewRun),
) -> Sandbox {
    let sandbox = sandbox!();
    for index in ranks {
        let part = NewPart::create(
            &sandbox.path("r"),
            Some(Rank {
                index,
                of: Some(of),
            }),
        );
        part.run(&["cpu-clock"], |run| fill(index, run)).finish();
    }
    sandbox
}

#[test]
fn each_function_shows_how_unevenly_the_ranks_share_it() {
    let sandbox = job(0..4, 4, |rank, run| {
        run.add("main;even", 500)
            .add("main;uneven", if rank == 2 { 1000 } else { 200 });
        run.add("main;wait", if rank == 2 { 0 } else { 100 });
    });
    let report = sandbox.report(&[]).0;
    let figures = |function| &row(&report, function)["events"]["cpu-clock"];
    assert_eq!(
        figures("uneven")["imbalance"],
        json!({"min": 200_000_000, "mean": 4e8, "max": 1_000_000_000, "max_rank": 2, "ratio": 2.5, "significant": true})
    );
    assert_eq!(figures("wait")["imbalance"]["min"], 0);
    assert_eq!(figures("main")["total_imbalance"]["max"], 1_500_000_000);
    assert_eq!(
        csv(&sandbox, &["report"])[1]["cpu-clock:imbalance_ratio"],
        "2.5"
    );

    let table = sandbox
        .pitot(&["report"])
        .prints("(4 ranks")
        .prints("uneven is out of balance: rank 2 has 2.50 times")
        .stdout;
    assert_has_line(&table, "41.0% 41.0% 1,600 1.60 s 2.50 rank 2 sim uneven");
    assert_has_line(&table, "51.3% 51.3% 2,000 2.00 s 1.00 sim even");
    let by_rank = sandbox.report(&["--by", "rank"]);
    assert_eq!(
        brief(&by_rank, &["rank"]),
        ["2 1500/1500", "0 800/800", "1 800/800", "3 800/800"]
    );
    assert_eq!(by_rank.rows()[0]["rank"], json!(2));
}

#[test]
fn sampling_noise_over_many_ranks_is_no_imbalance() {
    let mut random = fastrand::Rng::with_seed(7);
    let sandbox = job(0..64, 64, |_, run| {
        (1..=40).for_each(|size| {
            _ = run.add(
                &format!("f{size}"),
                poisson(f64::from(size * size) / 8.0, &mut random),
            )
        });
    });
    let report = sandbox.report(&[]);
    assert!(
        report
            .rows()
            .iter()
            .all(|row| row["events"]["cpu-clock"]["imbalance"]["significant"] == false)
    );
    sandbox
        .pitot(&["info"])
        .prints("and 56 more complete ranks");
}

#[test]
fn missing_and_failed_ranks_are_named() {
    let sandbox = job([1, 2, 5, 6], 8, |rank, run| {
        run.add("f", 10);
        if rank == 5 {
            run.fail("no space left on the device");
        }
    });
    let report = sandbox.report(&[]);
    assert_eq!((report.status(), report.samples()), ("partial", 40));
    assert_eq!(
        report.0["ranks"],
        json!({"present": 4, "expected": 8, "missing": [0, 3, 4, 7]})
    );
    sandbox
        .pitot(&["report"])
        .ok()
        .prints("4 of 8 ranks")
        .says("ranks 0, 3-4, 7 are missing")
        .says("rank 5: run 1 failed");
    sandbox
        .pitot(&["info"])
        .prints("without ranks 0, 3-4, 7")
        .prints("of rank 5 on synthetic: failed");
}

#[test]
fn ranks_of_one_large_program_add_up_to_what_each_has() {
    let sandbox = sandbox!();
    let shape = pitot_synthetic::Large {
        samples: 2000,
        ranks: 3,
        threads: 2,
        events: 1,
        stacks: 300,
        seed: 1,
    };
    shape.write(&sandbox.path("r"));
    let mut apart = std::collections::BTreeMap::new();
    for part in std::fs::read_dir(sandbox.path("r")).unwrap() {
        let part = part.unwrap().path();
        sandbox
            .shell(&format!(
                "rm -rf one && mkdir one && cp -r '{}' one",
                part.display()
            ))
            .ok();
        for (stack, samples) in sandbox.stacks(&["one"]) {
            *apart.entry(stack).or_default() += samples;
        }
    }
    assert_eq!(apart.values().sum::<u64>(), 6000);
    assert!(apart == sandbox.stacks(&["r"]).into_iter().collect());
}

#[test]
fn counts_have_a_row_for_each_rank_and_no_other_key() {
    let sandbox = sandbox!();
    for (index, cycles) in [(1, 300), (0, 200)] {
        NewPart::create(&sandbox.path("r"), Some(Rank { index, of: Some(2) }))
            .counts(&[("cycles", cycles), ("instructions", 100)])
            .finish();
    }
    let by_rank = ["report", "--by", "rank"];
    let row = &sandbox.json(&by_rank)["rows"][1];
    assert_eq!(
        json!([
            row["rank"],
            row["events"]["cycles"]["count"],
            row["metrics"]["CPI"]["value"]
        ]),
        json!([1, 300, 3.0])
    );
    assert_eq!(csv(&sandbox, &by_rank)[0]["cycles:count"], "200");
    let table = crate::squeezed(&sandbox.pitot(&by_rank).ok().stdout);
    assert!(
        table.last().unwrap().starts_with("1 300 100 3.0"),
        "{table:?}"
    );
    sandbox
        .pitot(&["report", "--by", "thread"])
        .exits(1)
        .says("only counted");
}

#[test]
fn the_top_rows_are_the_first_of_all() {
    let mut random = fastrand::Rng::with_seed(1);
    let sandbox = job(0..12, 12, |_, run| {
        (0..20).for_each(|f| _ = run.add(&format!("g{};f{f}", f % 3), random.u64(1..9)));
    });
    for sort in ["self", "total"] {
        let by = ["report", "--by", "rank,function", "--sort", sort];
        let top = [&by[..], &["--limit", "7"]].concat();
        assert_eq!(csv(&sandbox, &top), csv(&sandbox, &by)[..7]);
        sandbox.pitot(&top).prints("and 269 more rows");
    }
}

#[test]
fn a_rank_that_crashed_is_named_and_no_other_is_blamed() {
    let report = |code| {
        let sandbox = job(0..3, 3, |rank, run| match rank {
            2 => run.add("solve", 100).exit(code),
            _ => run.add("solve", 2000).exit(0),
        });
        sandbox.pitot(&["report"]).ok()
    };
    report(0).prints("solve is out of balance");
    let crashed = report(3).says("rank 2: the program exited with status 3");
    assert!(!crashed.stdout.contains("out of balance"));
}
