//! Stacks that are deeper than their copy, in a program without frame pointers.

use pitot_testing::{Report, Sandbox, User, sandbox};

/// Percentages of the samples in the two leaves of two_callers.c.
#[derive(Debug, Default)]
struct Callers {
    first: f64,
    second: f64,
    wrong: f64,
    /// By the program's own clock.
    true_first: f64,
}

/// `arguments` end with the program's.
fn callers(sandbox: &Sandbox, arguments: &str) -> Callers {
    let ran = sandbox.record(&Vec::from_iter(arguments.split(' ')));
    let (mut found, mut stacks) = (Callers::default(), sandbox.stacks(&[]));
    found.true_first = ran.stdout.trim().parse().unwrap_or(f64::NAN);
    let has = |stack: &[String], start| stack.iter().any(|name| name.starts_with(start));
    stacks.retain(|(stack, _)| has(stack, "for_"));
    let total: u64 = stacks.iter().map(|(_, samples)| samples).sum();
    assert!(total > 100, "{arguments}: {total} samples");
    for (stack, samples) in stacks.iter().filter(|(stack, _)| stack[0] != "[truncated]") {
        let share = match has(stack, "for_first") {
            true if has(stack, "first") => &mut found.first,
            false if has(stack, "second") => &mut found.second,
            _ => &mut found.wrong,
        };
        *share += 100.0 * *samples as f64 / total as f64;
    }
    found
}

fn built(flags: &[&str]) -> Sandbox {
    let sandbox = sandbox!(User::Unprivileged);
    sandbox.build("two_callers", flags);
    sandbox
}

#[track_caller]
fn assert_won_back(found: &Callers, within: f64) {
    let first = found.true_first;
    let errors = [found.first - first, found.second - (100.0 - first)];
    assert!(
        found.wrong < 1.0 && errors.iter().all(|error| error.abs() <= within),
        "{found:?}"
    );
}

#[test]
fn inference_follows_a_change_of_the_outer_frames() {
    let sandbox = built(&[]);
    assert_won_back(&callers(&sandbox, "./two_callers 1"), 12.0);
    let says = |report: Report, text| assert!(report.warnings().contains(text), "{text}");
    says(sandbox.report(&[]), "are inferred");
    callers(&sandbox, "--no-infer ./two_callers 0.15 turns 0.2");
    assert!(sandbox.report(&[]).stack_percent("truncated") > 95.0);
    says(sandbox.report(&[]), "truncated");
}

#[test]
fn callers_that_cannot_be_told_apart_are_not_guessed() {
    let sandbox = built(&[]);
    for arguments in [
        "0.05 turns 0.4",
        "0.001 turns 0.4",
        "0.005 sleeper 0.15",
        "0.002 waking 0.15",
        "0.04 early 0.5",
        "0.04 late 0.5",
        "0.001003 step 0.5",
        "0.01 shallow 0.4",
        "0.005 depths 0.4",
        "0.01 threads 0.4",
        "0.01 processes 0.3",
    ] {
        let found = callers(&sandbox, &format!("./two_callers {arguments}"));
        assert!(found.wrong < 1.0, "{arguments}: {found:?}");
    }
}

#[test]
fn a_sole_caller_is_proven_by_the_code_and_a_jump_or_a_pointer_spoils_the_proof() {
    for flags in [&[][..], &["-fno-pie", "-no-pie"]] {
        let sandbox = built(flags);
        // Far too short for enough snapshots.
        assert_won_back(&callers(&sandbox, "./two_callers 0.01 alone 0.15"), 3.0);
        for shape in ["jump", "pointer"] {
            let found = callers(&sandbox, &format!("./two_callers 0.01 {shape} 0.15"));
            assert_eq!(found.first + found.second + found.wrong, 0.0, "{shape}");
        }
    }
}

#[test]
fn short_phases_in_frames_of_their_own_are_won_back_without_a_proof() {
    let found = callers(&built(&[]), "./two_callers 0.03 apart 2");
    assert!(
        found.wrong < 1.0 && found.first > 75.0 / 2.0 && found.second > 0.0,
        "{found:?}"
    );
}

#[test]
fn snapshots_say_nothing_of_an_event_that_does_not_follow_time() {
    let sandbox = built(&[]);
    let found = callers(
        &sandbox,
        "-e cpu-clock,page-faults ./two_callers 0.5 turns 0.1",
    );
    assert_eq!(found.first + found.second + found.wrong, 0.0);
}

#[test]
fn stacks_that_are_cut_on_purpose_come_back_as_they_were() {
    let sandbox = sandbox!();
    let program = sandbox.build("split", &[]);
    sandbox
        .shell(&format!(
            "PITOT_CHECK_INFERENCE=1024 $PITOT record {program} 1"
        ))
        .says("and 0 of those wrongly");
    let report = sandbox.report(&[]);
    assert!(!report.warnings().contains("finished 0,"));
    report.assert_complete(99.0);
}
