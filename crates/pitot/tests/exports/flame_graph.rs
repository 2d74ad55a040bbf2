//! The SVG, through an XML parser.

use pitot_testing::Ran;

use crate::{AWKWARD, export, reported, varied};

#[test]
#[ignore = "needs xmllint"]
fn frames_are_as_wide_as_their_counts_and_names_stay_text() {
    let sandbox = varied();
    export(&sandbox, "flamegraph", "f.svg");
    let ask = |path: &str| {
        let answer = Ran::of(sandbox.command("xmllint").args(["--xpath", path, "f.svg"])).ok();
        answer.stdout.trim_end().to_owned()
    };
    let frame = |name: &str| format!("//*[local-name()='g'][starts-with(*[1], '{name} (')]");
    let width = |name| {
        ask(&format!("string({}/*[2]/@width)", frame(name)))
            .parse::<f64>()
            .unwrap()
    };
    let counts = reported(&sandbox, "cycles", "count");
    let all: u64 = counts.values().map(|(own, _)| own).sum();
    for name in ["main", "solve", "dot", "vfs_read", "start"] {
        let share = counts[name].1 as f64 / all as f64;
        assert!((width(name) - share * width("all")).abs() < 0.01, "{name}");
    }
    assert!(ask(&format!("string({}/*[1])", frame("all"))).starts_with("all (171 samples"));
    assert!(ask("string(//*[starts-with(., 'größe')]/*[1])").starts_with(AWKWARD));
    assert_eq!(ask("count(//*[local-name()='script'])"), "0");
}
