//! Code that a JIT announces in a map or a dump, and JVMs that cannot be walked. See `jit.c`.

use std::fs;

use pitot_testing::{Ran, Sandbox, User, sandbox};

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
