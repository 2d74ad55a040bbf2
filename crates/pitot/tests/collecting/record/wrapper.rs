//! The program cannot tell that it is being recorded, and neither can its caller.

use pitot_testing::sandbox;

#[test]
fn arguments_reach_the_program_unchanged() {
    let ran = sandbox!().record(&["printf", "[%s]", "", "a b", "-e", "--", "-o", "--help"]);
    assert_eq!(ran.stdout, "[][a b][-e][--][-o][--help]");
}

#[test]
fn input_output_and_bytes_that_are_not_text_pass_through() {
    let script =
        r#"printf 'in\0put' | "$PITOT" record -- sh -c 'cat; printf %s "$0"' $'\xff' | od -An -c"#;
    let ran = sandbox!().shell(script).ok();
    assert_eq!(
        ran.stdout.split_whitespace().collect::<String>(),
        r"in\0put377"
    );
}

#[test]
fn the_program_inherits_no_descriptor_mask_or_limit_of_pitots() {
    let sandbox = sandbox!();
    // Signals 1 to 28, since libc keeps some of the higher ones for itself.
    let look = "sh -c 'ls /proc/self/fd; grep -E \"^Sig(Blk|Ign)\" /proc/self/status | cut -c 18-; ulimit -n'";
    let seen = |wrapper| {
        sandbox
            .shell(&format!("ulimit -Sn 200; {wrapper} {look}"))
            .ok()
            .stdout
    };
    assert_eq!(seen("$PITOT record --"), seen(""));
}

#[test]
fn an_ignored_sigpipe_and_a_closed_descriptor_are_inherited() {
    let look = "sh -c 'kill -PIPE $$; [ -e /proc/$$/fd/0 ] || echo survived, closed' <&-";
    sandbox!()
        .shell(&format!("trap '' PIPE; $PITOT record {look}"))
        .ok()
        .prints("survived, closed");
}

#[test]
fn however_the_program_ends_the_result_is_complete_and_the_status_is_its_own() {
    let sandbox = sandbox!();
    for (script, status) in [
        ("exit 3", 3),
        ("kill -ABRT $$", 134),
        ("kill -KILL $$", 137),
        ("kill -40 $$", 168),
    ] {
        sandbox.pitot(&["record", "sh", "-c", script]).exits(status);
        assert_eq!(sandbox.report(&[]).status(), "complete");
    }
}

#[test]
fn eight_short_children_never_fail_it() {
    let sandbox = sandbox!();
    for _ in 0..50 {
        sandbox.record(&[
            "-q",
            "sh",
            "-c",
            "for i in 1 2 3 4 5 6 7 8; do /bin/true & done; wait",
        ]);
    }
}

#[test]
fn a_program_too_short_for_a_sample_gives_an_empty_result_and_a_note() {
    let sandbox = sandbox!();
    let ran = sandbox.record(&["-F", "1", "true"]).says("no samples");
    assert!(!ran.stderr.contains("NaN"));
    let report = sandbox.report(&[]);
    assert_eq!((report.status(), report.rows().len()), ("complete", 0));
}

#[test]
fn a_program_that_cannot_run_leaves_no_result() {
    let sandbox = sandbox!();
    sandbox
        .pitot(&["record", "no-such-program"])
        .exits(127)
        .says("`no-such-program`");
    sandbox
        .shell("touch text; $PITOT record ./text")
        .exits(126)
        .says("chmod +x");
    sandbox
        .pitot(&["record", "--no-such-flag", "true"])
        .exits(125);
    assert!(!sandbox.path("pitot-000").exists());
}

#[test]
fn a_result_is_never_overwritten() {
    let sandbox = sandbox!();
    sandbox.record(&["-o", "taken", "true"]);
    sandbox
        .pitot(&["record", "-o", "taken", "touch", "ran"])
        .exits(125)
        .says("taken");
    assert!(!sandbox.path("ran").exists());
    sandbox
        .shell("for i in 1 2 3 4; do $PITOT record -q true & done; wait; ls -d pitot-*")
        .prints("pitot-000\npitot-001\npitot-002\npitot-003\n");
}

#[test]
fn a_result_that_is_moved_while_being_recorded_opens_in_both_places() {
    let sandbox = sandbox!();
    let ran = sandbox.shell("$PITOT record -o r mv r moved");
    let ran = ran.ok();
    assert!(!ran.stderr.contains("cannot read"), "{}", ran.stderr);
    for place in ["r", "moved"] {
        assert_eq!(sandbox.report(&[place]).status(), "complete");
    }
}
