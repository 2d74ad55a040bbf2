//! Results with exact answers. The tests in `crates/viewer/browser-tests` expect these figures.

use std::fs;

use pitot_result::{
    Event, Exit, JournalEntry, Measure, Metric, OsText, Point, Rank, Series, Unit, diagnostic,
};
use pitot_synthetic::{MILLION, NewPart, NewRun, event, wait_columns};
use pitot_testing::Sandbox;

pub const HOSTILE: &str = "<img src=x onerror=alert(1)></script><!--\"'&amp";

/// 1,000 samples of cycles over 0.8 s, of which `solve` itself has `400`. The baseline, `before`,
/// has 200 there.
pub fn known(sandbox: &Sandbox) {
    let source = sandbox.path("sim.c");
    fs::write(
        &source,
        String::from_iter((1..=12).map(|line| format!("statement_{line}();\n"))),
    )
    .unwrap();
    let source = source.display();
    let fill = |run: &mut NewRun, [load, solve, dot, memcpy, walk, cut]: [u64; 6]| {
        run.time_us = 0;
        run.on(("sim", 100), ("sim", 100))
            .add(&format!("main;load@{source}:2"), load);
        if run.event == 0 {
            run.mark("loaded");
        }
        run.cpu = 5;
        run.add(&format!("main;solve@{source}:5"), solve);
        run.cpu = 0;
        run.add(&format!("main;solve@{source}:6 > dot@{source}:9"), dot)
            .add(&format!("main;solve@{source}:7;libc.so!memcpy"), memcpy);
        run.time_us = 0;
        run.on(("sim", 100), ("worker", 101))
            .add("work;walk;walk;walk", walk)
            .add("[truncated];libc.so!memcpy", cut);
    };
    let metric = |name: &str, formula: &str| Metric {
        name: name.into(),
        formula: formula.into(),
        description: String::new(),
        unit: String::new(),
        advice: None,
    };
    for (name, solve) in [("before", 200), ("known", 400)] {
        NewPart::create(&sandbox.path(name), None)
            .with(|manifest| {
                manifest.metrics = vec![
                    metric("Capped", "max(100 * (1 - instructions / cycles), 0)"),
                    metric(
                        "Chosen",
                        "cycles / seconds if cycles > instructions else min(cycles, 5) % 3",
                    ),
                ];
                manifest.journal.push(JournalEntry {
                    unix_ms: manifest.created_unix_ms,
                    text: "the program was launched".into(),
                });
            })
            .run(&["cycles", "instructions"], |run| {
                fill(run, [200, solve, 100, 100, 150, 50]);
                fill(run.of_event(1), [400, 100, 100, 5, 300, 0]);
            })
            .finish();
    }
}

/// Every text that a result holds is markup.
pub fn hostile(sandbox: &Sandbox) {
    fs::write(sandbox.path("<b>.c"), HOSTILE).unwrap();
    let source = sandbox.path("<b>.c");
    NewPart::create(&sandbox.path("<i>hostile"), None)
        .with(|manifest| {
            manifest.command.arguments = vec![OsText::Text(HOSTILE.into())];
            manifest.machine.cpu_name = HOSTILE.into();
            manifest.journal.push(JournalEntry {
                unix_ms: u64::MAX,
                text: HOSTILE.into(),
            });
        })
        .run(&[HOSTILE, "__proto__"], |run| {
            // In a synthetic stack, `!` ends a module's name.
            let name = HOSTILE.replace('!', "");
            run.run
                .notes
                .push(diagnostic!(General, "{text}", text = HOSTILE).with_help(HOSTILE));
            run.on((HOSTILE, 1), (HOSTILE, 1))
                .mark(HOSTILE)
                .add(
                    &format!("constructor;<u>!{name}@{}:1;leaf", source.display()),
                    10,
                )
                .add(
                    &format!("constructor;<u>!{name}@{}:1", source.display()),
                    90,
                );
            run.on((HOSTILE, 1), ("other", 2))
                .add("evil\u{202e}\u{1b}[2J", 20);
        })
        .finish();
}

/// One second of three threads, and 100 more that are blocked for 1 to 100 ms.
///
/// ```text
///          0        0.2      0.4      0.6      0.8      1 s
/// holder   running           | queued | sleep
/// waiter   table_lock                 | pipe   | running
/// other    table_lock        | unseen
/// ```
pub fn waits(sandbox: &Sandbox) {
    let source = sandbox.path("waits.c");
    fs::write(&source, "compute();\nunlock(&table_lock);\n").unwrap();
    let source = source.display();
    let time = |name, measures| Event {
        unit: Unit::Nanoseconds,
        measures,
        columns: wait_columns(),
        ..event(name)
    };
    let events = vec![
        time("elapsed-time", Measure::ElapsedTime),
        time("wait-time", Measure::WaitTime),
        time("queue-time", Measure::QueueTime),
        event("cpu-clock"),
    ];
    let [elapsed, blocked, queued, clock] = [0, 1, 2, 3];
    let add = |run: &mut NewRun, event, stack: &str, time_ms: u64, length_ms: u64| {
        (run.time_us, run.period) = (1000 * time_ms, length_ms * MILLION);
        run.of_event(event).add(stack, 1);
    };
    let compute = |run: &mut NewRun, stack: &str, ms: std::ops::Range<u64>| {
        run.waiting("", "", "");
        for start in ms.step_by(10) {
            add(run, clock, stack, start + 10, 10);
            add(run, elapsed, stack, start + 10, 10);
        }
    };
    let part = NewPart::create(&sandbox.path("waits"), None).run_of(events, |run| {
        let hold = format!("main;hold@{source}:1");
        compute(run.on(("sim", 100), ("holder", 100)), &hold, 0..390);
        add(run, queued, &hold, 600, 200);
        compute(run, &hold, 390..400);
        add(run.waiting("sleep", "", ""), blocked, "main;nap", 800, 400);

        let release = format!("main;hold@{source}:2;/lib/libc.so.6!unlock");
        run.on(("sim", 100), ("waiter", 101));
        run.waiting("lock", "table_lock", &release);
        add(run, blocked, "work;take", 300, 600);
        run.waiting("pipe", HOSTILE, &format!("main;<b>feed@{source}:7"));
        add(run, blocked, "work;read", 700, 200);
        add(run, elapsed, "work;read", 650, 300);
        compute(run, "work;finish", 800..1000);

        run.on(("sim", 100), ("other", 102));
        run.waiting("lock", "table_lock", "");
        add(run, blocked, "work;peek", 100, 200);
        add(run.waiting("", "", ""), blocked, "[unseen waits]", 450, 100);
        add(run, elapsed, "[unseen waits]", 440, 80);
        add(run, elapsed, "[unsampled]", 490, 20);
        for length in 1..=100 {
            run.on(("sim", 100), ("pool", 200 + length));
            run.waiting("lock", "jobs", "");
            add(run, blocked, "idle", 500, length.into());
        }

        let mut point = |series, time_us, value| {
            run.log.add_point(&series, Point { time_us, value });
        };
        point(Series::cpus_in_use(0), 1_000_000, 400 * MILLION);
        point(Series::cpus_in_use(1), 1_000_000, 600 * MILLION);
        for (time_us, megabytes) in [(0, 10), (501_000, 80), (750_000, 20)] {
            point(Series::RESIDENT, time_us, megabytes * MILLION);
        }
        let outcome = run.run.outcome.as_mut().unwrap();
        (outcome.user_ns, outcome.system_ns) = (550 * MILLION, 50 * MILLION);
    });
    part.finish();
}

/// 600 ranks that solve for 40 ms and then wait as long. Ranks 32 to 47 solve for 60 ms and rank 417
/// throughout, rank 100 is missing, and rank 200 fails after 20 ms.
pub fn wide(sandbox: &Sandbox) {
    for index in (0..600).filter(|&index| index != 100) {
        let (solve, all) = match index {
            32..48 => (15, 20),
            200 => (5, 5),
            417 => (20, 20),
            _ => (10, 20),
        };
        let fill = |run: &mut NewRun| {
            for sample in 0..all {
                (run.time_us, run.period) = (4000 * sample, 4 * MILLION);
                run.add(if sample < solve { "solve" } else { "wait" }, 1);
            }
            run.exit(i32::from(index == 200));
        };
        let part = NewPart::create(&sandbox.path("wide"), Some(Rank { index, of: None }));
        part.run(&["cpu-clock"], fill).finish();
    }
}

/// Two frames of 0.5 s. In each, a task of 0.4 s holds one of 0.3 s. A worker has one of 0.2 s.
/// The inner task and 60 ms of each frame's rest are in an OpenMP region.
pub fn marked(sandbox: &Sandbox) {
    const REGION: &str = "main@/s/m.c:8;/lib/libgomp.so.1!GOMP_parallel;solve._omp_fn.0@/s/m.c:8";
    NewPart::only_run(&sandbox.path("marked"), &["cpu-clock"], |run| {
        let step = |run: &mut NewRun| {
            run.add("main;prepare", 100)
                .span("task", HOSTILE, |run| _ = run.add(REGION, 300));
        };
        run.on(("sim", 100), ("sim", 100));
        for _ in 0..2 {
            run.span("frame", "steps", |run| {
                run.span("task", "step", step)
                    .add(REGION, 60)
                    .add("main;write", 40);
            });
        }
        run.time_us = 0;
        run.on(("sim", 100), ("worker", 101))
            .span("task", "load", |run| _ = run.add("work", 200));
    });
}

/// Shapes that have little to show, or show it differently.
pub fn unusual(sandbox: &Sandbox) {
    NewPart::only_run(&sandbox.path("empty"), &["cpu-clock"], |_| {});
    NewPart::create(&sandbox.path("counted"), None)
        .counts(&[("cycles", 3000), ("instructions", 2000)])
        .finish();
    NewPart::only_run(&sandbox.path("deep"), &["cpu-clock"], |run| {
        run.add(&"ping;pong;".repeat(200)[..1999], 1);
    });
    NewPart::only_run(&sandbox.path("template"), &["cpu-clock"], |run| {
        run.add("f<int>@t.h:3", 4)
            .add("f<long>@t.h:3", 3)
            .add("g", 2)
            .add("h", 1);
    });
    let launch = |tid: u32| {
        move |run: &mut NewRun| {
            run.on(("sim", tid), ("pool", tid)).add("main;first", 30);
            run.on(("sim", tid), ("pool", tid + 1))
                .add("main;second", 10);
        }
    };
    NewPart::create(&sandbox.path("launches"), None)
        .run(&["cycles"], launch(100))
        .run(&["instructions"], launch(200))
        .run(&["branches"], |run| {
            run.fail("the program was killed by SIGABRT")
        })
        .finish();
    for index in 0..2 {
        NewPart::create(&sandbox.path("job"), Some(Rank { index, of: Some(2) }))
            .run(&["cpu-clock"], |run| {
                run.add("main;solve", 100 + 200 * u64::from(index));
            })
            .finish();
    }
}

/// Names that are alike, and more rows than fit. The program computes for 0.7 s, sleeps until
/// 2 s, and is killed.
pub fn alike(sandbox: &Sandbox) {
    let source = sandbox.path("alike.c");
    let line = |number| {
        format!(
            "line_{number}({}end);\n",
            "argument, ".repeat(20 * usize::from(number == 9))
        )
    };
    fs::write(&source, String::from_iter((1..=100).map(line))).unwrap();
    let init = |line: u32| format!("main;init@{}:{line}", source.display());
    let template =
        |of: &str| format!("main;numerics::solve<numerics::Matrix<double, {of}>>(numerics::Grid&)");
    NewPart::only_run(&sandbox.path("alike"), &["cpu-clock"], |run| {
        run.add("main;libother.so!init", 20)
            .add(&init(10), 120)
            .add(&init(100), 50)
            .add(&init(9), 30)
            .add("main;[c2]!com.example.app.Parser.run", 75)
            .add("main;[interpreted]!com.example.app.Parser.run", 25)
            .add("main;[c2]!com.example.app.Writer.run", 90)
            .add(&template("Dense"), 60)
            .add(&template("Sparse"), 40)
            .add("main;seek_outer;between;seek_inner;leaf", 10);
        for number in 1..=90 {
            run.add(&format!("main;filler_{number}"), 2);
        }
        run.time_us = 2_000_000;
        run.run.outcome.as_mut().unwrap().exit = Some(Exit::Signal {
            number: 11,
            name: "SIGSEGV".into(),
        });
    });
}

/// Two launches, the second at half the pace. Its worker warms up for longer than its first thread.
pub fn paced(sandbox: &Sandbox) {
    let launch = |pace: u64| {
        move |run: &mut NewRun| {
            run.on(("sim", 100), ("sim", 100))
                .add("main;load", 200 * pace)
                .mark("loaded")
                .add("main;solve", 1000 * pace)
                .time_us = 0;
            run.on(("sim", 100), ("worker", 101))
                .add("work;warm", 400 * pace)
                .add("work;serve", 800 * pace);
        }
    };
    NewPart::create(&sandbox.path("paced"), None)
        .run(&["cycles"], launch(1))
        .run(&["instructions"], launch(2))
        .finish();
}
