//! `--steady`

use fastrand::Rng;
use pitot_synthetic::{NewPart, NewRun};
use pitot_testing::{Ran, Report, Sandbox, sandbox};

use crate::{number, text, with_result};

/// At least 95 % of `wanted` is kept, and at most 3 % of what is kept is anything else.
#[track_caller]
fn assert_keeps(sandbox: &Sandbox, wanted: &str, case: &str) -> Report {
    let (all, steady) = (sandbox.report(&[]), sandbox.report(&["--steady"]));
    let samples = |report: &Report| report.sum("function", wanted, "total_samples") as f64;
    let (kept, purity) = (
        100.0 * samples(&steady) / samples(&all),
        steady.total_percent(wanted),
    );
    assert!(
        kept >= 95.0 && purity >= 97.0,
        "{case}: {kept:.1} % kept, {purity:.1} % pure, {}",
        steady.0["steady"]
    );
    steady
}

/// Every phase has functions of its own, and shares a leaf with the others.
fn phase(run: &mut NewRun, name: &str, samples: u64, random: &mut Rng) {
    for _ in 0..samples {
        let leaf = ["a", "a", "b", "c", "libc!memcpy"][random.usize(..5)];
        run.add(&format!("main;{name};{leaf}"), 1);
    }
}

#[test]
fn a_real_programs_middle_phase_is_kept_and_named() {
    let sandbox = sandbox!();
    sandbox.record(&[
        "-o",
        "r",
        &sandbox.build("phases", &[]),
        "0.5",
        "1.2",
        "0.3",
    ]);
    let window = assert_keeps(&sandbox, "work", "phases").0["steady"].clone();
    assert!(
        number(&window["since"]) > 0.45 && number(&window["until"]) > 1.6,
        "{window}"
    );
    sandbox
        .pitot(&["report", "--steady"])
        .prints("steady from")
        .says("the steady state of r is from");
    sandbox
        .pitot(&["export", "--to", "folded", "--steady"])
        .says("the steady state of r is from");
}

#[test]
fn the_middle_of_three_phases_is_found_whatever_their_lengths() {
    let cases = [
        [1000, 3000, 1000],
        [300, 9000, 200],
        [2000, 2000, 2000],
        [3000, 2500, 500],
        [500, 2500, 2500],
        [0, 3000, 1000],
        [1000, 3000, 0],
        [150, 500, 100],
    ];
    for (seed, lengths) in (0..).zip(cases) {
        let mut random = Rng::with_seed(seed);
        let sandbox = with_result(|run| {
            ["load", "work", "save"]
                .into_iter()
                .zip(lengths)
                .for_each(|(name, samples)| phase(run, name, samples, &mut random));
        });
        assert_keeps(&sandbox, "work", &format!("{lengths:?}"));
    }
}

#[test]
fn a_program_that_is_steady_throughout_keeps_everything_even_with_a_rhythm() {
    let sandbox = with_result(|run| {
        (0..25).for_each(|_| _ = run.add("work;assemble", 70).add("work;solve", 130))
    });
    assert_keeps(&sandbox, "work", "rhythm");
}

#[test]
fn a_phase_that_recurs_keeps_its_share_however_few_the_periods() {
    let cases = [
        (2, 20),
        (3, 20),
        (4, 20),
        (5, 20),
        (9, 20),
        (3, 5),
        (2, 50),
        (4, 70),
    ];
    for (periods, percent) in cases {
        for ends in [0, 400] {
            let mut random = Rng::with_seed(periods + ends);
            let sandbox = with_result(|run| {
                phase(run, "load", ends, &mut random);
                for _ in 0..periods {
                    phase(
                        run,
                        "work;solve",
                        30 * (100 - percent) / periods,
                        &mut random,
                    );
                    phase(run, "work;checkpoint", 30 * percent / periods, &mut random);
                }
                phase(run, "save", ends / 2, &mut random);
            });
            let case = format!("{periods} periods, {percent} %, {ends} to load");
            let found = assert_keeps(&sandbox, "work", &case).total_percent("checkpoint");
            assert!((found - percent as f64).abs() <= 1.5, "{case}: {found}");
        }
    }
}

#[test]
fn a_phase_may_recur_unevenly_or_beside_the_work() {
    let uneven = with_result(|run| {
        run.add("load", 300);
        for solve in [1500, 300, 700] {
            run.add("work;solve", solve).add("work;checkpoint", 200);
        }
    });
    assert_keeps(&uneven, "work", "uneven");
    let beside = with_result(|run| {
        for _ in 0..2 {
            run.add("work;solve", 1200);
            (0..200).for_each(|_| _ = run.add("work;solve", 1).add("work;flush", 1));
        }
    });
    assert_keeps(&beside, "work", "beside");
}

#[test]
fn the_same_code_at_both_ends_or_a_rhythm_in_the_warm_up_is_still_left_out() {
    let ends = with_result(|run| _ = run.add("copy", 500).add("work", 2000).add("copy", 500));
    assert_keeps(&ends, "work", "ends");
    let rhythm = with_result(|run| {
        for name in [
            "load", "load", "load", "work", "work", "work", "work", "work",
        ] {
            run.add(&format!("{name};step"), 400).add("collect", 10);
        }
    });
    let steady = rhythm.report(&["--steady"]);
    assert!(steady.samples() > 1900 && steady.sum("function", "load", "total_samples") < 30);
}

#[test]
fn a_warm_up_that_fades_is_left_out() {
    let mut random = Rng::with_seed(1);
    let sandbox = with_result(|run| {
        for time in 0..10_000 {
            let is_cold = random.f64() < (-f64::from(time) / 700.0).exp();
            run.add(
                if is_cold {
                    "main;interpret"
                } else {
                    "main;compiled"
                },
                1,
            );
        }
    });
    let steady = sandbox.report(&["--steady"]);
    assert!(
        steady.total_percent("interpret") < 1.0 && steady.samples() > 6000,
        "{}",
        steady.0["steady"]
    );
}

#[test]
fn a_program_that_keeps_changing_has_none_and_loses_nothing() {
    let mut random = Rng::with_seed(1);
    let sandbox = with_result(|run| {
        (0..8).for_each(|pass| phase(run, &format!("pass{pass}"), 500, &mut random))
    });
    let report = sandbox.report(&["--steady"]);
    assert!(report.0["steady"].is_null() && report.warnings().contains("there is no steady state"));
    assert_eq!(report.samples(), 4000);
}

#[test]
fn a_slower_launch_gets_the_same_part_of_its_own_length() {
    let (sandbox, mut random) = (sandbox!(), Rng::with_seed(1));
    let mut launch = |part: NewPart, event, pace: u64| {
        part.run(&[event], |run| {
            [("load", 1000), ("work", 3000), ("save", 500)]
                .into_iter()
                .for_each(|(name, samples)| phase(run, name, pace * samples, &mut random));
        })
    };
    let first = launch(NewPart::create(&sandbox.path("r"), None), "a", 1);
    launch(first, "b", 2).finish();
    let second = sandbox.report(&["--steady", "--event", "b"]);
    assert!(second.total_percent("work") > 99.0 && second.samples() > 5900);
}

#[test]
#[ignore = "needs a JDK"]
fn a_jvms_warm_up_is_skipped() {
    let sandbox = sandbox!();
    let tool = |name| {
        std::env::var("PITOT_TEST_JDK_17")
            .map_or(String::from(name), |jdk| format!("{jdk}/bin/{name}"))
    };
    Ran::of(
        sandbox
            .command(tool("javac"))
            .args(["-d", "."])
            .arg(sandbox.source("WarmsUp.java")),
    )
    .ok();
    // The outer loop would be compiled seconds later, in a burst within the steady state.
    let no_late_burst = "-XX:CompileCommand=exclude,WarmsUp::main";
    sandbox.record(&[&tool("java"), no_late_burst, "WarmsUp", "4"]);
    let (all, steady) = (
        sandbox.report(&["--by", "thread"]),
        sandbox.report(&["--by", "thread", "--steady"]),
    );
    let compiling = |report: &Report| {
        let compilers = report
            .rows()
            .iter()
            .filter(|row| text(&row["thread"]).contains(" Compiler"));
        report.percent(compilers.map(|row| report.figure(row, "samples")).sum())
    };
    let (before, after) = (compiling(&all), compiling(&steady));
    assert!(
        before > 5.0 && after < before / 2.0,
        "{before:.1} % and {after:.1} %, {}",
        steady.0["steady"]
    );
    assert!(
        all.percent(steady.samples()) > 15.0,
        "{}",
        steady.0["steady"]
    );
}

#[test]
fn three_equal_phases_give_the_middle_however_a_busy_machine_stretches_them() {
    for (seed, waits_ms) in (0..).zip([
        [3, 0, 0],
        [0, 3, 0],
        [0, 0, 3],
        [3, 0, 3],
        [1, 0, 4],
        [4, 1, 0],
    ]) {
        let mut random = Rng::with_seed(seed);
        let sandbox = with_result(|run| {
            for (name, wait_ms) in ["load", "work", "save"].into_iter().zip(waits_ms) {
                for _ in 0..250 {
                    phase(run, name, 4, &mut random);
                    run.time_us += 4000 * wait_ms;
                }
            }
        });
        assert_keeps(&sandbox, "work", &format!("{waits_ms:?}"));
    }
}

#[test]
fn a_busy_jit_compiler_is_warm_up_however_even() {
    let with_warm_samples = |samples| {
        with_result(|run| {
            let (java, compiler) = (("java", 1), ("C2 CompilerThread0|compiler", 2));
            run.on(java, java).add("main;load", 1000);
            for _ in 0..800 {
                run.on(java, java).add("main;cold", 2);
                run.on(java, compiler).add("compile", 1);
            }
            run.on(java, java).add("main;warm", samples);
        })
    };
    let report = assert_keeps(&with_warm_samples(2000), "warm", "warm");
    assert_eq!(report.warnings(), "[]");
    with_warm_samples(0)
        .pitot(&["report", "--steady"])
        .says("may still be warming up: its compilers have 33.");
}

#[test]
fn compiling_the_outer_loop_late_does_not_end_a_jvms_steady_state() {
    let sandbox = with_result(|run| {
        let (java, compiler) = (("java", 1), ("C2 CompilerThread0|compiler", 2));
        run.on(java, java)
            .add("[interpreted]!main;[interpreted]!serve", 1500)
            .add("[interpreted]!main;[c2]!serve", 3000);
        run.on(java, compiler).add("compile", 400);
        run.on(java, java).add("[c2]!main;[c2]!serve", 1500);
    });
    let steady = sandbox.report(&["--steady", "--by", "kind"]);
    assert_eq!(steady.sum("kind", "interpreted", "samples"), 0);
    assert!(steady.sum("kind", "c2", "samples") > 4400, "{steady:?}");
}

#[test]
fn a_collector_that_recurs_throughout_does_not_bring_back_the_warm_up() {
    let sandbox = with_result(|run| {
        let (java, compiler) = (("java", 1), ("C2 CompilerThread0|compiler", 2));
        for period in 0..12 {
            for _ in 0..100 {
                run.on(java, java).add("main;serve", 3);
                run.on(java, compiler)
                    .add("compile", 2 * u64::from(period < 4));
            }
            run.on(java, java).add("collect", 30);
        }
    });
    let steady = sandbox.report(&["--steady", "--function", "compile"]);
    assert!(steady.samples() < 80, "{}", steady.0["steady"]);
}
