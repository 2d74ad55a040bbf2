//! The summary leads somewhere: each command that it suggests runs as printed.

use pitot_testing::{Sandbox, sandbox};

use crate::{with_events, with_result};

/// Runs each suggestion through a shell, and gives them.
pub fn follow(sandbox: &Sandbox, summary: &str) -> Vec<String> {
    let commands = summary
        .lines()
        .filter_map(|line| line.strip_prefix("    pitot "));
    commands
        .inspect(|command| _ = sandbox.shell(&format!("\"$PITOT\" {command}")).ok())
        .map(Into::into)
        .collect()
}

fn suggestions(sandbox: &Sandbox) -> Vec<String> {
    follow(sandbox, &sandbox.pitot(&["report"]).ok().stdout)
}

#[test]
fn after_recording_it_names_the_hottest_line_and_the_next_command() {
    let sandbox = sandbox!();
    let ran = sandbox
        .record(&["-o", "my run", &sandbox.build("two_loops", &[])])
        .says("two_loops.c:10 has");
    assert_eq!(follow(&sandbox, &ran.stderr)[0], "annotate both 'my run'");
    assert_eq!(ran.stdout, "");
}

#[test]
fn each_kind_of_profile_leads_to_its_own_view() {
    let in_library = with_result(|run| _ = run.add("main;/usr/lib/libc.so.6!memcpy@copy.S:1", 100));
    assert_eq!(suggestions(&in_library), ["report r --callers memcpy"]);

    let flat =
        with_result(|run| (0..50).for_each(|number| _ = run.add(&format!("main;f{number}"), 5)));
    assert_eq!(suggestions(&flat), ["report r --tree"]);

    let in_kernel = with_result(|run| _ = run.add("f@a.c:1", 60).add("f@a.c:2;[kernel]!read", 40));
    assert_eq!(suggestions(&in_kernel), ["annotate f r", "report r --tree"]);

    let stalled = with_events(&["cycles", "instructions"], |run| {
        _ = run.add("f@a.c:1", 900).of_event(1).add("f@a.c:1", 300)
    });
    assert_eq!(
        suggestions(&stalled),
        ["annotate f r", "report r --sort CPI"]
    );

    assert_eq!(
        suggestions(&with_result(|run| _ = run.add("f@a.c:1", 3))),
        [""; 0]
    );
}

#[test]
fn a_suggestion_survives_any_name() {
    for name in [
        "operator<<(a&, char const*)",
        "-[View draw]",
        "$(touch made)'\"",
        "tab\there",
    ] {
        for frame in [format!("{name}@a.c:1"), name.into()] {
            let sandbox = with_result(|run| _ = run.add(&frame, 100));
            assert_eq!(suggestions(&sandbox).len(), 1);
            assert!(!sandbox.path("made").exists());
        }
    }
}

#[test]
fn without_stacks_it_does_not_send_the_user_to_the_callers() {
    let sandbox = sandbox!();
    let ran = sandbox.record(&[
        "--stacks",
        "none",
        &sandbox.build("two_loops", &["-g0"]),
        "0.2",
    ]);
    assert_eq!(
        follow(
            &sandbox,
            &ran.says("needs a recording with call stacks").stderr
        ),
        [""; 0]
    );
    sandbox
        .pitot(&["report", "--tree"])
        .ok()
        .says("no call stacks");
}
