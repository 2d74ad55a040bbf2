//! The SVG, through an XML parser.

use pitot_testing::{Ran, Sandbox};

use crate::{AWKWARD, export, reported, varied, with_waits};

fn ask(sandbox: &Sandbox, path: &str) -> String {
    let answer = Ran::of(sandbox.command("xmllint").args(["--xpath", path, "f.svg"])).ok();
    answer.stdout.trim_end().to_owned()
}

fn frame(name: &str) -> String {
    format!("//*[local-name()='g'][starts-with(*[1], '{name} (')]")
}

fn expect_widths(sandbox: &Sandbox, event: &str, names: &[&str]) {
    export(sandbox, "flamegraph", "f.svg");
    let width = |name| {
        let text = ask(sandbox, &format!("sum({}/*[2]/@width)", frame(name)));
        text.parse::<f64>().unwrap()
    };
    let counts = reported(sandbox, event, "count");
    let all: u64 = counts.values().map(|(own, _)| own).sum();
    for &name in names {
        let share = counts[name].1 as f64 / all as f64;
        assert!((width(name) - share * width("all")).abs() < 0.01, "{name}");
    }
}

#[test]
#[ignore = "needs xmllint"]
fn a_graph_of_waits_is_of_the_elapsed_time() {
    expect_widths(
        &with_waits(),
        "elapsed-time",
        &["hold_long", "hold_briefly"],
    );
}

#[test]
#[ignore = "needs xmllint"]
fn frames_are_as_wide_as_their_counts_and_names_stay_text() {
    let sandbox = varied();
    expect_widths(
        &sandbox,
        "cycles",
        &["main", "solve", "dot", "vfs_read", "start"],
    );
    let ask = |path: &str| ask(&sandbox, path);
    assert!(ask(&format!("string({}/*[1])", frame("all"))).starts_with("all (171 samples"));
    assert!(ask("string(//*[starts-with(., 'größe')]/*[1])").starts_with(AWKWARD));
    assert_eq!(ask("count(//*[local-name()='script'])"), "0");
}
