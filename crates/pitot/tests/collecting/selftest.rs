//! `pitot selftest`, and what a package installs.

use pitot_testing::{User, sandbox};

#[test]
fn every_check_is_right_or_says_what_the_machine_lacks() {
    let report = sandbox!(User::Unprivileged).json(&["selftest"]);
    for check in report["checks"].as_array().unwrap() {
        let needs_no_counter = ["cpu-clock", "page-faults"]
            .iter()
            .any(|event| check["name"].as_str().unwrap().starts_with(event));
        assert!(
            check["verdict"] == "ok" || (!needs_no_counter && check["reason"].is_string()),
            "{check}"
        );
    }
}

#[test]
fn it_fails_where_nothing_can_be_measured() {
    let sandbox = sandbox!();
    let filter = sandbox.build("without_perf", &[]);
    sandbox
        .shell(&format!("{filter} $PITOT selftest"))
        .exits(1)
        .prints("wrong")
        .says("do not trust");
}

#[test]
fn man_pages_and_completions_know_the_options() {
    let sandbox = sandbox!();
    sandbox
        .shell("$PITOT man pages; cat pages/pitot-{record,top,script}.1")
        .ok()
        .prints(r"\-\-multi\-run")
        .prints(r"\-\-refresh")
        .prints("pitot script |")
        .prints(".SH EXAMPLES\n.nf\npitot top");
    let complete = r#". <($PITOT completions bash); COMP_WORDS=(pitot record --mul); COMP_CWORD=2; _pitot pitot --mul record; echo "$COMPREPLY""#;
    assert_eq!(sandbox.shell(complete).ok().stdout, "--multi-run\n");
}
