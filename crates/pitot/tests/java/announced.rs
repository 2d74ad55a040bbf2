//! Code that a JIT announces in a map or a dump, and JVMs that cannot be walked. See `jit.c`.

use std::fs;

use pitot_testing::{Ran, Sandbox, User, ittnotify, sandbox};

use crate::stacks::{Stacks, holds};

fn record(sandbox: &Sandbox, words: &[&str]) -> (Ran, Stacks) {
    let program = sandbox.build("jit", &["-mno-red-zone", "-ldl"]);
    let ran = sandbox.record(&[&["--", &program], words].concat());
    // The file is the program's own, so pitot must have left it.
    fs::remove_file(sandbox.path(ran.stdout.trim())).unwrap();
    (ran, Stacks(sandbox.stacks(&[])))
}

fn assert_named(stacks: &Stacks, least_percent: f64) {
    assert_eq!(stacks.holding(&["run_first", "second"]), 0);
    assert_eq!(stacks.holding(&["run_second", "first"]), 0);
    stacks.assert_share(least_percent, |stack| {
        holds(stack, &["main", "run_first", "first"])
            || holds(stack, &["main", "run_second", "second"])
    });
}

#[test]
fn a_map_names_reused_memory_by_time() {
    assert_named(&record(&sandbox!(), &["map"]).1, 75.0);
}

#[test]
fn a_dump_names_reused_memory_by_time() {
    assert_named(&record(&sandbox!(User::Unprivileged), &["dump"]).1, 95.0);
}

#[test]
fn reuse_in_a_file_that_comes_late_is_stale_rather_than_wrong() {
    for file in ["map", "dump"] {
        let (_, stacks) = record(&sandbox!(), &[file, "buffered"]);
        assert_named(&stacks, 0.0);
        let names = ["first", "second", "[stale JIT code]"];
        stacks.assert_share(90.0, |stack| names.iter().any(|name| holds(stack, &[name])));
    }
}

#[test]
fn what_an_earlier_process_left_in_a_file_names_nothing() {
    for file in ["map", "dump"] {
        let (_, stacks) = record(&sandbox!(), &[file, "leftover"]);
        assert_eq!(stacks.holding(&["earlier"]), 0, "{file}");
        let later = stacks.only(|stack| holds(stack, &["run_second"]));
        later.assert_share(90.0, |stack| holds(stack, &["run_second", "second"]));
    }
}

#[test]
fn old_names_end_where_a_file_can_no_longer_be_read() {
    for file in ["map", "dump"] {
        let (ran, stacks) = record(&sandbox!(), &[file, "damaged"]);
        ran.says("was read only up to byte");
        assert_named(&stacks, 15.0);
        assert!(stacks.percent(stacks.holding(&["[stale JIT code]"])) > 50.0);
    }
}

#[test]
fn a_dump_that_is_cut_short_names_what_it_can_and_says_if_more_is_missing() {
    let (ran, stacks) = record(&sandbox!(), &["dump", "cut"]);
    assert_named(&stacks, 95.0);
    assert!(!ran.stderr.contains("cut short"));
    let (ran, stacks) = record(&sandbox!(), &["dump", "cut-early"]);
    ran.says("is cut short");
    assert_named(&stacks, 25.0);
}

#[test]
fn code_that_nothing_announces_has_its_callers_without_a_frame_pointer() {
    let (ran, stacks) = record(&sandbox!(User::Unprivileged), &["dump", "silent"]);
    ran.says("--itt-jit");
    stacks.assert_share(90.0, |stack| {
        ["run_first", "run_second"].map(|caller| holds(stack, &["main", caller, "[unknown]"]))
            != [false; 2]
    });
}

#[test]
fn itts_jit_api_names_code_under_vtune_or_when_asked() {
    let (sandbox, library) = (
        sandbox!(User::Unprivileged),
        ittnotify().display().to_string(),
    );
    let stub = format!("{library}/src/ittnotify/jitprofiling.c");
    let program = sandbox.build("itt_jit", &[&format!("-I{library}/include"), &stub, "-ldl"]);
    assert_eq!(sandbox.record(&[&program]).stdout, "inactive\n");
    sandbox
        .pitot(&[
            "vtune", "-collect", "hotspots", "-r", "vtune", "--", &program,
        ])
        .ok();
    sandbox.record(&["--itt-jit", "-o", "own", &program]);
    for result in ["vtune", "own"] {
        let stacks = Stacks(sandbox.stacks(&[result]));
        for name in ["first", "second", "third"] {
            assert!(stacks.holding(&["main", "run", name]) > 0, "{stacks:?}");
        }
        assert_eq!(stacks.holding(&["run", "[unknown]"]), 0, "{stacks:?}");
    }
    for (function, file) in [("first", "a.src"), ("second", "b.src")] {
        let report = sandbox.report(&["own", "--by", "line", "--function", function]);
        let row = &report.rows()[0];
        assert_eq!((&row["file"], &row["line"]), (&file.into(), &11.into()));
    }
}

#[test]
#[ignore = "needs root"]
fn another_users_map_is_not_trusted() {
    let (ran, stacks) = record(&sandbox!(), &["map", "foreign"]);
    ran.says("were not used: it belongs to another user, 54321");
    assert_eq!(stacks.holding(&["first"]) + stacks.holding(&["second"]), 0);
}

fn record_with_other_jvm(sandbox: &Sandbox, words: &[&str]) -> Ran {
    sandbox.shell("echo 'int JNI_CreateJavaVM(void) { return 0; }' | cc -shared -fPIC -o libjvm.so -x c -").ok();
    let (ran, stacks) = record(sandbox, &[words, &["dump", "./libjvm.so"]].concat());
    assert_named(&stacks, 90.0);
    ran
}

#[test]
fn an_unknown_jvm_says_so_and_keeps_the_names_that_it_announces() {
    record_with_other_jvm(&sandbox!(), &[]).says("it lacks gHotSpotVMStructs");
}

#[test]
fn a_jvm_whose_memory_is_closed_says_so() {
    record_with_other_jvm(&sandbox!(User::Unprivileged), &["private"])
        .says("pitot may not read its memory");
}
