//! `--stacks fp` under functions that have no frame record.
#![cfg(target_arch = "x86_64")]

use std::collections::BTreeSet;

use pitot_testing::{Ran, sandbox};

#[test]
fn no_caller_is_skipped() {
    let sandbox = sandbox!();
    let program = sandbox.build("frameless", &["-fno-omit-frame-pointer"]);
    sandbox.record(&["--stacks", "fp", "--no-infer", &program]);
    let mut paths = BTreeSet::new();
    for (stack, _) in sandbox.stacks(&["--module", "frameless"]) {
        let first = stack.iter().position(|name| name == "main").unwrap_or(0);
        if stack.last().unwrap().ends_with("_leaf") {
            paths.insert(stack[first..].join(" "));
        }
    }
    assert_eq!(
        Vec::from_iter(paths),
        [
            "[truncated] no_record under_no_record small_leaf",
            "main outer calls_large large_leaf",
            "main outer calls_small small_leaf",
        ]
    );
    let in_libc = sandbox.stacks(&["--module", "libc.so.6"]);
    let under = |caller: &str| {
        let has_caller =
            |stack: &[String]| stack.iter().rev().nth(1).is_some_and(|name| name == caller);
        in_libc.iter().any(|(stack, _)| has_caller(stack))
    };
    assert!(under("calls_libc") && !under("outer"), "{in_libc:?}");
}

#[test]
#[ignore = "needs Go"]
fn a_deep_stack_of_gos_is_whole() {
    let sandbox = sandbox!();
    let chain = [&["main.main"][..], &["main.descend"; 40], &["main.spin"]].concat();
    for (flags, methods) in [
        ("-ldflags=", &["fp"][..]),
        ("-ldflags=-s -w", &["fp", "auto"]),
    ] {
        let mut go = sandbox.command("go");
        go.env("GOCACHE", sandbox.path("cache"));
        Ran::of(
            go.args(["build", flags])
                .arg(sandbox.source("frameless.go")),
        )
        .ok();
        for method in methods {
            sandbox.record(&["--stacks", method, "--no-infer", "./frameless"]);
            let mut stacks = sandbox.stacks(&[]);
            stacks.retain(|(stack, _)| stack.last().unwrap() == "main.spin");
            let [(stack, _)] = &stacks[..] else {
                panic!("{flags} {method}: {stacks:?}");
            };
            assert!(
                stack[0].starts_with("runtime.goexit"),
                "{flags} {method}: {stack:?}"
            );
            assert_eq!(stack[2..], chain, "{flags} {method}");
        }
    }
}
