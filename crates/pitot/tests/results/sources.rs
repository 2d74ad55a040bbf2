//! `pack --sources`

use std::fs;

use pitot_synthetic::NewPart;
use pitot_testing::{Sandbox, sandbox};

use crate::files;

/// `hot.c` has nearly all the samples, and `cold.c` one in ten thousand.
fn make_with_sources(sandbox: &Sandbox) {
    let [hot, cold] = ["hot.c", "cold.c"].map(|name| sandbox.path("src").join(name));
    fs::create_dir(sandbox.path("src")).unwrap();
    fs::write(&hot, "void solve(void) {\n  the_hot_line();\n}\n").unwrap();
    fs::write(&cold, "void setup(void) {}\n").unwrap();
    NewPart::only_run(&sandbox.path("r"), &["cycles"], |run| {
        run.add(&format!("main;solve@{}:2", hot.display()), 9999);
        run.add(&format!("main;setup@{}:1", cold.display()), 1);
    });
}

#[test]
fn only_hot_source_travels_and_only_on_request() {
    let sandbox = sandbox!();
    make_with_sources(&sandbox);
    sandbox.pitot(&["pack", "r", "-o", "plain.zip"]).ok();
    let packed = sandbox
        .pitot(&["pack", "r", "--sources", "-o", "p.zip"])
        .ok();
    assert!(
        !packed
            .says("1 source file")
            .says("src/hot.c")
            .stderr
            .contains("cold.c")
    );
    sandbox.shell("rm -r src r").ok();

    assert!(
        !sandbox
            .pitot(&["annotate", "solve", "plain.zip"])
            .ok()
            .stdout
            .contains("the_hot_line")
    );
    sandbox.pitot(&["unpack", "p.zip"]).ok();
    sandbox.pitot(&["pack", "r", "-o", "again.zip"]).ok();
    for result in ["p.zip", "r", "again.zip"] {
        sandbox
            .pitot(&["annotate", "solve", result])
            .ok()
            .prints("the_hot_line");
    }
    sandbox.pitot(&["delete", "r"]).ok();
    assert!(!sandbox.path("r").exists());
}

#[test]
fn source_that_has_moved_is_named_and_can_be_pointed_at() {
    let sandbox = sandbox!();
    make_with_sources(&sandbox);
    fs::rename(sandbox.path("src"), sandbox.path("moved")).unwrap();
    sandbox
        .pitot(&["pack", "r", "--sources", "-o", "p.zip"])
        .ok()
        .says("hot.c (not found)")
        .says("--source-dir");
    sandbox
        .pitot(&[
            "pack",
            "r",
            "--sources",
            "--source-dir",
            "moved",
            "-o",
            "q.zip",
        ])
        .ok()
        .says("moved/hot.c");
}

#[test]
fn a_pack_cannot_ask_for_this_machines_files() {
    let sandbox = sandbox!();
    make_with_sources(&sandbox);
    sandbox.pitot(&["pack", "r", "-o", "theirs.zip"]).ok();
    sandbox
        .pitot(&["pack", "theirs.zip", "--sources", "-o", "reply.zip"])
        .ok()
        .says("is left out");
    sandbox.pitot(&["unpack", "reply.zip", "-o", "out"]).ok();
    assert_eq!(files(&sandbox.path("out/r")), files(&sandbox.path("r")));
}

#[test]
fn damaged_source_is_never_shown_and_costs_no_figure() {
    let sandbox = sandbox!();
    make_with_sources(&sandbox);
    sandbox
        .shell("\"$PITOT\" pack r --sources -o p.zip && rm -r src r && \"$PITOT\" unpack p.zip")
        .ok();
    fs::write(sandbox.path("r/sources/1.txt"), "\nforged\n").unwrap();
    sandbox
        .pitot(&["verify", "r"])
        .exits(1)
        .says("hot.c is damaged");
    assert!(
        !sandbox
            .pitot(&["annotate", "solve", "r"])
            .ok()
            .stdout
            .contains("forged")
    );
    assert_eq!(sandbox.report(&["r"]).status(), "complete");
}

#[test]
fn only_the_programs_own_source_is_missed() {
    let sandbox = sandbox!();
    NewPart::only_run(&sandbox.path("r"), &["cycles"], |run| {
        run.add("main;/usr/lib/libc.so.6!malloc@./malloc/malloc.c:9", 30)
            .add("main;sort@/rustc/59807616e/library/core/src/slice.rs:7", 20)
            .add("main;solve@/gone/solve.c:2", 10);
    });
    sandbox
        .pitot(&["pack", "r", "--sources", "-o", "p.zip"])
        .ok()
        .says("the source file /gone/solve.c (not found) is left out");
}
