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
        json!({"min": 200_000_000, "mean": 4e8, "max": 1_000_000_000, "max_rank": 2, "ratio": 2.5, "significant": true,
               "min_rank": 0, "min_outlier": false})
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
    for line in [
        "41.0% 41.0% 1,600 1.60 s 200.0 ms 400.0 ms 1.00 s 2.50 rank 2 sim uneven",
        "51.3% 51.3% 2,000 2.00 s 500.0 ms 500.0 ms 500.0 ms 1.00 sim even",
        "7.7% 7.7% 300 300.0 ms 0 75.0 ms 100.0 ms 1.33 rank 2 sim wait",
    ] {
        assert_has_line(&table, line);
    }
    assert_eq!(figures("wait")["imbalance"]["min_outlier"], true);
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
            .map(|row| &row["events"]["cpu-clock"]["imbalance"])
            .all(|own| own["significant"] == false && own["min_outlier"] == false)
    );
    let whole = &report.0["ranks"]["events"]["cpu-clock"];
    assert_eq!(json!([whole["high"], whole["low"]]), json!([[], []]));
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
        ["present", "expected", "missing", "failed"].map(|name| report.0["ranks"][name].clone()),
        [json!(4), json!(8), json!([0, 3, 4, 7]), json!([5])]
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
        has_waits: false,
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
        table[table.len() - 2].starts_with("1 300 100 3.0")
            && table[table.len() - 1] == "A rank's cycles: min 200, mean 250, max 300",
        "{table:?}"
    );
    assert_eq!(csv(&sandbox, &["report", "--by=rank", "--rank=1"]).len(), 1);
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
    assert_has_line(
        &crashed.prints("leave out rank 2, which failed").stdout,
        "100.0% 100.0% 4,100 4.10 s 2.00 s 2.00 s 2.00 s 1.00 sim solve",
    );
}

/// Each row's spread must be that of the rows which the same keys and `rank` give.
#[test]
fn every_key_has_the_spread_that_its_rows_by_rank_have() {
    let (sandbox, mut random) = (sandbox!(), fastrand::Rng::with_seed(3));
    let stacks = [
        "main@m.c:1;f@f.c:2",
        "main@m.c:1;f@f.c:3 > g@g.h:4",
        "main@m.c:2;libm.so!h;f@f.c:2",
        "[truncated];libm.so!h",
    ];
    for index in 0..6 {
        let part = NewPart::create(&sandbox.path("r"), Some(Rank { index, of: Some(6) }));
        let fill = |run: &mut NewRun| {
            for _ in 0..8 {
                (run.cpu, run.event) = (random.u32(3..5), random.u32(..2));
                run.add(stacks[random.usize(..4)], random.u64(1..50));
            }
        };
        part.run(&["cycles", "branches"], fill).finish();
    }
    for (keys, fields) in [
        ("line", &["file", "line"][..]),
        ("address", &["address"]),
        ("module,kind", &["module", "kind"]),
        ("socket,stack-end", &["socket", "stack_end"]),
        ("cpu,function", &["cpu", "function"]),
    ] {
        let report = |keys: &str| csv(&sandbox, &["report", "--by", keys, "--rank=0,2-4"]);
        let (rows, by_rank) = (report(keys), report(&format!("rank,{keys}")));
        assert!(rows.len() > 1);
        for (row, prefix) in (rows.iter()).flat_map(|row| [(row, ""), (row, "total_")]) {
            for event in ["cycles", "branches"] {
                let name = |figure: &str| format!("{event}:{prefix}{figure}");
                let counts = ["0", "2", "3", "4"].map(|rank| {
                    let mut own = by_rank.iter().filter(|own| own["rank"] == rank);
                    own.find(|own| fields.iter().all(|&field| own[field] == row[field]))
                        .map_or(0.0, |own| own[&name("count")].parse::<f64>().unwrap())
                });
                let figures = ["imbalance_min", "imbalance_mean", "imbalance_max"]
                    .map(|figure| row[&name(figure)].parse().unwrap_or(0.0));
                let [min, max] = [f64::min, f64::max].map(|pick| counts.into_iter().reduce(pick));
                let mean = counts.iter().sum::<f64>() / 4.0;
                assert_eq!(figures, [min.unwrap(), mean, max.unwrap()], "{row:?}");
            }
        }
    }
    for wrong in ["--rank=3-1", "--rank=1,,2", "--rank=1-", "--rank=all"] {
        sandbox.pitot(&["report", wrong]).exits(2).says("0,4-7");
    }
}

#[test]
fn all_the_ranks_of_a_slow_host_are_outliers() {
    let (sandbox, mut random) = (sandbox!(), fastrand::Rng::with_seed(5));
    for index in 0..16 {
        let mean = match index {
            4..8 => 800.0,
            13 => 100.0,
            _ => 400.0,
        };
        NewPart::create(&sandbox.path("r"), Some(Rank { index, of: None }))
            .with(|manifest| manifest.machine.host = format!("node{}", index / 4))
            .run(&["cpu-clock"], |run| {
                let samples = poisson(mean, &mut random);
                run.add("solve", samples).add("wait", 1000 - samples);
            })
            .finish();
    }
    let whole = sandbox.pitot(&["report", "--by=rank"]).ok().stdout;
    assert!(whole.ends_with("A rank's cpu-clock: min 1.00 s, mean 1.00 s, max 1.00 s\n"));
    sandbox
        .pitot(&["report", "--function=solve"])
        .prints("Far above the rest: ranks 4-7, on node1\n")
        .prints("Far below the rest: rank 13, on node3\n");
    let waits = &sandbox.report(&["--function=wait"]).0["ranks"]["events"]["cpu-clock"];
    assert_eq!(
        json!([waits["high"], waits["low"]]),
        json!([[13], [4, 5, 6, 7]])
    );
}
