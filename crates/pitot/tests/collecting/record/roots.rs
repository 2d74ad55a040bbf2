//! Stacks whose first frame no unwind table marks as a root.

use std::collections::BTreeSet;

use pitot_testing::{Ran, Sandbox, sandbox};

/// The stacks of the samples in `work` itself, each of which must be complete.
fn record(sandbox: &Sandbox, method: &str) -> Vec<Vec<String>> {
    // The kernel's work for the loader, which has no frame pointers, can be 1 % of so short a run.
    let record = ["record", "-e", "cpu-clock:u", "--stacks", method, "./roots"];
    let ran = sandbox.pitot(&record).ok();
    assert!(!ran.stderr.contains("of the stacks"), "{}", ran.stderr);
    let stacks = sandbox.stacks(&[]).into_iter().map(|(stack, _)| stack);
    let stacks: Vec<_> = stacks
        .filter(|stack| stack.last().unwrap() == "work")
        .collect();
    assert!(
        stacks.iter().all(|stack| stack[0] != "[truncated]"),
        "{stacks:?}"
    );
    stacks
}

fn callers(stacks: &[Vec<String>]) -> Vec<&str> {
    let callers = stacks.iter().map(|stack| &*stack[stack.len() - 2]);
    Vec::from_iter(BTreeSet::from_iter(callers))
}

#[test]
fn a_fibers_stack_is_complete() {
    let sandbox = sandbox!();
    sandbox.build("roots", &["-fno-omit-frame-pointer"]);
    for method in ["auto", "dwarf", "fp"] {
        let stacks = record(&sandbox, method);
        let in_fiber = stacks
            .iter()
            .filter(|stack| stack.contains(&"in_fiber".into()));
        assert_eq!(Vec::from_iter(in_fiber.map(Vec::len)), [3], "{stacks:?}");
    }
}

#[test]
#[cfg(target_arch = "x86_64")]
#[ignore = "needs musl-gcc"]
fn so_are_those_that_musl_starts() {
    let sandbox = sandbox!();
    let build = |flags: &[&str]| {
        let mut cc = sandbox.command("musl-gcc");
        cc.args(["-O2", "-o", "roots"]).args(flags);
        Ran::of(cc.arg(sandbox.source("roots.c"))).ok();
    };
    let all = ["at_exit", "at_start", "in_c11_thread", "in_thread", "main"];
    build(&["-fno-omit-frame-pointer"]);
    for method in ["auto", "fp"] {
        assert_eq!(callers(&record(&sandbox, method)), all);
    }

    build(&["-static"]);
    let stacks = record(&sandbox, "auto");
    assert_eq!(
        Vec::from_iter(BTreeSet::from_iter(
            stacks.iter().map(|stack| stack.join(" "))
        )),
        [
            "__clone start in_thread work",
            "__clone start_c11 in_c11_thread work",
            "_start libc_start_main_stage2 __libc_start_init at_start work",
            "_start libc_start_main_stage2 exit __funcs_on_exit at_exit work",
            "_start libc_start_main_stage2 main work",
        ]
    );

    build(&["-static", "-s"]);
    sandbox.record(&["./roots"]);
    sandbox.report(&[]).assert_complete(99.0);
    // A copy that ends before the root is still cut.
    sandbox.record(&[
        "--stacks",
        "dwarf",
        "--stack-size",
        "8",
        "--no-infer",
        "./roots",
    ]);
    assert!(sandbox.report(&[]).stack_percent("truncated") > 99.0);
}
