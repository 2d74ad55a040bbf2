//! Flame graphs and folded stacks with `--baseline`.

use pitot_synthetic::NewPart;
use pitot_testing::{Sandbox, sandbox};

use crate::AWKWARD;

fn rebuilt() -> Sandbox {
    let sandbox = sandbox!();
    for (name, solve, [slower, same], last) in [
        ("a", "solve.constprop.0", [1000, 500], "gone"),
        ("b", "solve", [2000, 510], AWKWARD),
    ] {
        NewPart::only_run(&sandbox.path(name), &["cycles"], |run| {
            run.period = 1;
            run.add(&format!("main;{solve}"), slower)
                .add("main;same", same);
            run.add(&format!("[truncated];{last}"), 200);
        });
    }
    sandbox
}

#[test]
fn folded_stacks_have_both_counts() {
    let folded = rebuilt()
        .shell("$PITOT export b --to folded --baseline a")
        .ok()
        .stdout;
    let new = AWKWARD.replace(';', ":");
    assert_eq!(
        folded,
        format!(
            "[truncated];gone 200 0\n[truncated];{new} 0 200\nmain;same 500 510\nmain;solve 1000 2000\n"
        )
    );
}

#[test]
fn a_frame_is_as_wide_as_both_counts_and_has_a_colour_only_beyond_noise() {
    let sandbox = rebuilt();
    let svg = sandbox
        .shell("$PITOT export b --to flamegraph --baseline a")
        .ok()
        .stdout;
    let attribute = |title: &str, name: &str| {
        let (_, frame) = svg.split_once(&format!("<g><title>{title}")).unwrap();
        let (_, value) = frame.split_once(&format!(" {name}=\"")).unwrap();
        value.split('"').next().unwrap()
    };
    // Whether its red is stronger than its blue.
    for (title, count, redness) in [
        (
            "solve (1000 events to 2000 events, +100.0%, significant)",
            3000.0,
            1,
        ),
        (
            "same (500 events to 510 events, +2.0%, within noise)",
            1010.0,
            0,
        ),
        (
            "gone (200 events to 0 events, -100.0%, significant)",
            200.0,
            -1,
        ),
        ("größe&lt;", 200.0, 1),
    ] {
        let (fill, width) = (attribute(title, "fill"), attribute(title, "width"));
        assert_eq!(fill[1..3].cmp(&fill[5..7]) as i8, redness, "{title}");
        assert_eq!(width, format!("{:.2}", 1180.0 * count / 4410.0), "{title}");
    }
    assert!(!svg.contains("<script") && svg.contains("warning: one run of each"));
    sandbox
        .shell("$PITOT export b --to pprof --baseline a")
        .exits(2);
}
