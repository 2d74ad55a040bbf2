//! `record --allocations`, on programs whose bytes are known.

use std::process::Command;

use pitot_testing::{Ran, Sandbox, User, assert_near, sandbox};

fn record(sandbox: &Sandbox, result: &str, rest: &[&str]) -> Ran {
    sandbox.record(&[&["-q", "--allocations", "-o", result], rest].concat())
}

/// Runs `COMPILER FLAG… -g -o NAME SOURCE`.
fn compile(sandbox: &Sandbox, compiler: &str, name: &str, source: &str) {
    let mut words = compiler.split(' ');
    let mut command = Command::new(words.next().unwrap());
    command.args(["-g", "-o"]).arg(sandbox.path(name));
    Ran::of(command.arg(sandbox.source(source)).args(words)).ok();
}

/// The messages about allocations.
fn warnings(sandbox: &Sandbox, result: &str) -> String {
    let report = sandbox.report(&[result]);
    let all = report.0["diagnostics"].as_array().unwrap().iter();
    let own = all.filter(|it| {
        ["allocations-unseen", "allocations-lost", "peak-uncertain"]
            .iter()
            .any(|code| it["code"] == *code)
    });
    own.map(|it| it["message"].as_str().unwrap()).collect()
}

#[test]
fn a_small_program_is_exact_in_every_way_that_it_allocates() {
    for user in [User::Current, User::Unprivileged] {
        let sandbox = sandbox!(user);
        let heap = sandbox.build("heap", &["-ldl"]);
        let ran = record(&sandbox, "r", &[&heap, "exact"]);
        assert_eq!((&*ran.stdout, &*ran.stderr), ("done\n", ""));
        sandbox.assert_exact_heap("r");
        assert_eq!(warnings(&sandbox, "r"), "");
        let report = sandbox.report(&["r", "--event", "allocated-bytes"]);
        report.assert_complete(100.0);
        assert_eq!(report.sum("module", "libpitot-alloc.so", "total_count"), 0);
        let alone = sandbox.shell("./heap lock").ok().stdout;
        assert_eq!(record(&sandbox, "lock", &[&heap, "lock"]).stdout, alone);
    }
}

#[test]
fn a_limit_that_the_library_would_fill_is_named_before_the_launch() {
    let sandbox = sandbox!();
    let under = |limit: &str| {
        sandbox.shell(&format!(
            "ulimit {limit}; $PITOT record -q --allocations touch ran"
        ))
    };
    under("-d 90000").exits(125).says("`ulimit -d` to 98304");
    under("-v 320000").exits(125).says("`ulimit -v` to 327680");
    assert!(!sandbox.path("ran").exists());
    under("-d 98304").ok();
    under("-v 327680").ok();
}

#[test]
fn a_busy_program_has_its_shares_and_only_what_it_holds_is_in_the_peak() {
    let sandbox = sandbox!();
    let heap = sandbox.build("heap", &["-ldl"]);
    record(&sandbox, "r", &[&heap, "busy"]);
    let allocated = sandbox.bytes("r", "allocated-bytes");
    // Each site has a group of its own, so a period bounds its error, and no chance does.
    for (function, bytes) in [
        ("sixty", 18e7),
        ("thirty", 9e7),
        ("ten", 3e7),
        ("held", 2e7),
    ] {
        assert_near(function, allocated[function] as f64, bytes, 10.0);
    }
    let peak = sandbox.bytes("r", "peak-bytes");
    assert_near("held", peak["held"] as f64, 2e7, 10.0);
    assert_near("all", peak.values().sum::<u64>() as f64, 2e7, 10.0);
    assert!(sandbox.report(&["r"]).samples() < 200_000);
    // It holds 21 MB, and has written as much again to the ring.
    let info = sandbox.json(&["info", "r"]);
    let series = info["runs"][0]["series"].as_array().unwrap().iter();
    let resident = series.filter(|it| it["name"] == "resident");
    for point in resident.flat_map(|it| it["points"].as_array().unwrap()) {
        assert!(point[1].as_f64().unwrap() < 27e6, "{point}");
    }

    record(&sandbox, "brief", &[&heap, "brief"]);
    let peak = sandbox.bytes("brief", "peak-bytes");
    assert_eq!(
        (peak["either"], peak["last_1000000"]),
        (30_000_000, 1_000_000)
    );
    assert_near(
        "either",
        sandbox.bytes("brief", "allocated-bytes")["either"] as f64,
        3.6e11,
        1.0,
    );
    assert_eq!(warnings(&sandbox, "brief"), "");
}

#[test]
fn forks_signals_and_strange_stacks_do_no_harm() {
    let sandbox = sandbox!();
    let heap = sandbox.build("heap", &["-ldl"]);
    record(&sandbox, "crowd", &[&heap, "crowd"]);
    assert!(sandbox.bytes("crowd", "allocated-bytes")["trade"] > 0);
    record(&sandbox, "stacks", &[&heap, "stacks"]);
    sandbox.assert_allocated(
        "stacks",
        "coroutine_1013 carved_1014 covered_1016 sandboxed_1015 array_1017 pages_1018",
    );
    assert!(warnings(&sandbox, "stacks").contains("the allocations of heap are missing"));
    assert_eq!(
        sandbox.bytes("stacks", "allocated-bytes")["guarded_twice"],
        2 * 1019
    );

    record(&sandbox, "filters", &[&heap, "filters"]);
    sandbox.assert_allocated(
        "filters",
        "filtered_thread_1020 filtered_child_1021 filtered_2097152",
    );
    let stacks = sandbox.stacks(&["filters"]);
    let deep = stacks
        .iter()
        .filter(|(stack, _)| stack.last().unwrap() == "deep_1012");
    let mut are_whole = Vec::from_iter(deep.map(|(stack, _)| stack.contains(&"main".into())));
    are_whole.sort_unstable();
    assert_eq!(are_whole, [false, true]);

    // One block of a dozen has a deep stack, and half of the bytes.
    record(&sandbox, "cut", &["--stack-size=2048", &heap, "half-deep"]);
    let told = sandbox
        .report(&["cut", "--event=allocated-bytes"])
        .warnings();
    let expected = "the stacks of 50.0 % of allocated-bytes are truncated: they are deeper than the 2 KiB that pitot copied";
    assert!(told.contains(expected), "{told}");

    record(&sandbox, "none", &["--stacks=none", &heap, "exact"]);
    sandbox.assert_allocated("none", "malloc_1001 mmap_4194304 deep_1012");

    record(&sandbox, "window", &["--paused", &heap, "window"]);
    assert!(!(sandbox.bytes("window", "allocated-bytes")).contains_key("large_5000000"));
    let peak = sandbox.bytes("window", "peak-bytes");
    assert_eq!(
        [peak["large_5000000"], peak["last_1000000"]],
        [5_000_000, 1_000_000]
    );
}

#[test]
fn the_program_goes_on_while_pitot_is_stopped_and_after_it_is_killed() {
    let sandbox = sandbox!();
    let heap = sandbox.build("heap", &["-ldl"]);
    record(&sandbox, "stopped", &[&heap, "stop-pitot"]);
    let warnings = warnings(&sandbox, "stopped");
    assert!(
        warnings.contains("blocks were lost") && warnings.contains("missed the release"),
        "{warnings}"
    );

    let ran = sandbox.pitot(&["record", "-q", "--allocations", &heap, "kill-pitot"]);
    assert_eq!(
        (ran.status, &*ran.stdout, &*ran.stderr),
        (137, "done\n", "")
    );
    assert_eq!(
        sandbox.bytes("pitot-000", "peak-bytes")["large_5000000"],
        5_000_000
    );
}

#[test]
fn programs_that_the_library_cannot_see_run_as_ever_and_are_named() {
    let sandbox = sandbox!();
    sandbox.build("own_malloc", &["-fno-builtin"]);
    compile(
        &sandbox,
        "cc -static -fno-builtin",
        "static",
        "own_malloc.c",
    );
    let ran = record(
        &sandbox,
        "r",
        &["sh", "-c", "./static; ./own_malloc; env -i /bin/echo done"],
    );
    assert_eq!((&*ran.stdout, &*ran.stderr), ("done\ndone\ndone\n", ""));
    sandbox.assert_allocated("r", "arena_1048576");
    let warnings = warnings(&sandbox, "r");
    assert!(
        warnings.contains("the allocations of echo, static are missing"),
        "{warnings}"
    );
    assert!(
        warnings.contains("another malloc comes before pitot's in own_malloc,"),
        "{warnings}"
    );

    let ran = sandbox.pitot(&["record", "--allocations", "-p", "1"]);
    assert!(ran.says("cannot be used with").status != 0);
}

#[test]
fn a_run_that_is_tried_again_has_its_own_bytes_alone() {
    let sandbox = sandbox!();
    sandbox.build("heap", &["-ldl"]);
    let script = "./heap exact; [ -e again ] || kill -SEGV $$";
    let ran = sandbox.pitot(&["record", "--allocations", "-o", "r", "sh", "-c", script]);
    ran.exits(139);
    sandbox.shell("touch again; $PITOT retry r").ok();
    assert_eq!(sandbox.report(&["r"]).status(), "complete");
    sandbox.assert_exact_heap("r");
}

#[test]
fn bytes_reach_the_diff_and_the_exports() {
    let sandbox = sandbox!();
    let heap = sandbox.build("heap", &["-ldl"]);
    record(&sandbox, "few", &[&heap, "churn", "100"]);
    record(&sandbox, "more", &[&heap, "churn", "150"]);
    let diff = |after| {
        let limit = ["--event", "allocated-bytes", "--fail-above", "20"];
        sandbox.pitot(&[&["diff", "few", after], &limit[..]].concat())
    };
    diff("few").ok();
    assert!(diff("more").prints("+30.0 kB").status != 0);
    let stacks = sandbox.stacks(&["few"]);
    assert!(
        stacks
            .iter()
            .any(|(stack, bytes)| stack.last().unwrap() == "sixty" && *bytes == 60_000)
    );
    (sandbox
        .pitot(&["export", "few", "--to", "firefox", "-o", "-"])
        .ok())
    .prints(r#""weightType":"bytes""#);
}

const CPP_SITES: &str =
    "after_throw_2000 array_2001 nothrow_2002 aligned_2048 vector_4000000 last_5000000";

#[test]
#[ignore = "needs g++, gfortran and musl-gcc"]
fn other_languages_and_musl_are_exact() {
    let sandbox = sandbox!();
    compile(&sandbox, "gfortran -O0", "fortran", "heap.f90");
    compile(&sandbox, "rustc -O", "rust", "heap.rs");
    compile(&sandbox, "musl-gcc -O2", "musl", "heap.c");
    compile(&sandbox, "g++ -O2 -shared -fPIC", "plugin.so", "heap.cc");
    record(&sandbox, "r", &["sh", "-c", "./fortran && ./rust"]);
    sandbox.assert_allocated("r", "grid_8000000 zeroed_8000000 collected_4004");
    record(&sandbox, "of-musl", &["./musl", "exact"]);
    sandbox.assert_exact_heap("of-musl");
    // Its `new` must be its own library's, which throws.
    record(
        &sandbox,
        "of-plugin",
        &[&sandbox.build("heap", &["-ldl"]), "plugin", "./plugin.so"],
    );
    sandbox.assert_allocated("of-plugin", CPP_SITES);
}

#[test]
#[ignore = "needs g++, jemalloc and tcmalloc"]
fn other_allocators_stay_in_use_and_are_counted_once() {
    let sandbox = sandbox!();
    let heap = sandbox.build("heap", &["-ldl"]);
    compile(&sandbox, "g++ -O2", "cpp", "heap.cc");
    for (result, library) in [
        ("glibc", ""),
        ("jemalloc", "libjemalloc.so.2"),
        ("tcmalloc", "libtcmalloc_minimal.so.4"),
    ] {
        let script = format!("./cpp && {heap} exact && grep -q '{library}' /proc/self/maps");
        let mut pitot = sandbox.pitot_command(&[
            "record",
            "-q",
            "--allocations",
            "-o",
            result,
            "sh",
            "-c",
            &script,
        ]);
        Ran::of(pitot.env("LD_PRELOAD", library)).ok();
        sandbox.assert_exact_heap(result);
        sandbox.assert_allocated(result, CPP_SITES);
    }
    compile(&sandbox, "g++ -O2 -fsanitize=address", "checked", "heap.cc");
    record(&sandbox, "asan", &["env", "NO_THROW=1", "./checked"]);
    sandbox.assert_allocated("asan", CPP_SITES);
    let peak = sandbox.bytes("asan", "peak-bytes");
    assert_eq!(
        (peak["last_5000000"], peak.get("vector_4000000")),
        (5_000_000, None)
    );
}
