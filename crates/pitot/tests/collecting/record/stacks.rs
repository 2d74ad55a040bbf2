//! Stacks that other profilers lose or get wrong.

use pitot_testing::{Report, Sandbox, sandbox};

fn shape(name: &str, flags: &[&str]) -> (Sandbox, Report) {
    let sandbox = sandbox!();
    let program = sandbox.build("shapes", &[flags, &["-ldl"]].concat());
    sandbox.record(&[&program, name]);
    let report = sandbox.report(&[]);
    (sandbox, report)
}

#[test]
fn a_recursive_function_counts_once_in_a_sample() {
    shape("recursion", &[]).1.assert_total("recurse", 10.0, 3.0);
}

#[test]
fn a_stack_deeper_than_the_copy_is_finished_by_frame_pointers() {
    let (sandbox, report) = shape("abyss", &["-fno-omit-frame-pointer"]);
    assert!(report.total_percent("main") > 97.0);
    for (stack, _) in sandbox
        .stacks(&[])
        .iter()
        .filter(|(stack, _)| stack.last().unwrap() == "leaf")
    {
        assert!(
            [0, 100].contains(&stack.iter().filter(|name| *name == "recurse").count()),
            "{stack:?}"
        );
    }
}

#[test]
fn a_chosen_stack_size_is_kept_and_is_named_as_the_cause_of_truncation() {
    let sandbox = sandbox!();
    let program = sandbox.build("split", &[]);
    sandbox.record(&["--stack-size", "64", "--no-infer", &program, "0.1"]);
    let warnings = sandbox.report(&[]).warnings();
    assert!(
        warnings.contains("deeper than the 64 bytes")
            && warnings.contains("raise --stack-size")
            && !warnings.contains("ulimit"),
        "{warnings}"
    );
}

#[test]
fn a_frame_larger_than_the_copy_has_its_true_callers_or_none() {
    let (sandbox, report) = shape("array", &[]);
    assert!(report.total_percent("large_array") > 90.0);
    for (stack, _) in sandbox.stacks(&[]) {
        if let Some(at) = stack.iter().position(|name| name == "large_array") {
            assert!(
                ["main", "[truncated]"].contains(&&*stack[at - 1]),
                "{stack:?}"
            );
        }
    }
}

#[test]
fn stacks_are_complete_in_a_signal_handler() {
    let (_, report) = shape("handler", &[]);
    report.assert_complete(99.0);
    assert!(
        report
            .total_percent("handler")
            .min(report.total_percent("main"))
            > 97.0
    );
}

#[test]
fn stacks_are_complete_in_the_vdso() {
    let (_, report) = shape("vdso", &[]);
    report.assert_complete(99.0);
    assert!(report.sum("module", "[vdso]", "total_samples") > 0);
    assert!(report.total_percent("ask_the_time") > 97.0);
}

#[test]
fn stacks_are_complete_in_a_plt_stub() {
    let sandbox = sandbox!();
    // The stub is one instruction, which the default rate may never hit.
    sandbox.record(&["-F", "10000", &sandbox.build("shapes", &["-ldl"]), "plt"]);
    let report = sandbox.report(&[]);
    report.assert_complete(99.0);
    assert!(report.total_percent("__libc_current_sigrtmin@plt") > 0.0);
    assert!(report.total_percent("call_through_the_plt") > 97.0);
}

#[test]
fn stacks_can_be_left_out_or_taken_from_frame_pointers_alone() {
    let sandbox = sandbox!();
    let program = sandbox.build("split", &["-fno-omit-frame-pointer"]);
    sandbox.record(&["--stacks", "none", &program, "0.3"]);
    assert_eq!(sandbox.report(&[]).total_percent("main"), 0.0);
    sandbox.record(&["--stacks", "fp", &program, "0.5"]);
    sandbox.report(&[]).assert_total("descend", 60.0, 5.0);
}

#[test]
#[cfg(target_arch = "x86_64")]
#[ignore = "needs a kernel that runs 32-bit programs"]
fn a_32_bit_program_gets_named_leaves_and_a_note() {
    let sandbox = sandbox!();
    let program = sandbox.build(
        "thirty_two",
        &[
            "-m32",
            "-nostdlib",
            "-static",
            "-fno-pie",
            "-fno-stack-protector",
        ],
    );
    sandbox.record(&[&program]).says("32-bit");
    assert!(sandbox.report(&[]).total_percent("count") > 90.0);
}
