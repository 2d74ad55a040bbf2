//! A warning's next step fits its cause.

use pitot_result::{
    Caller, Frame, FrameName, Module, ModuleKind, Rate, SourceFrame, StackEnd, Stacks, Tier,
    TierLevel,
};
use pitot_synthetic::NewRun;

use crate::{with_events, with_result};

/// A run's only stack, of one frame. Its name is left out of the log if there is no `function`.
fn only_frame(run: &mut NewRun, module: Module, function: Option<&str>, end: StackEnd) {
    run.log.define_module(0, module);
    let frame = run.log.add_frame(Frame {
        module: 0,
        address: 0,
    });
    if let Some(function) = function {
        let source = (!function.is_empty()).then(|| SourceFrame {
            function: function.into(),
            file: None,
            line: None,
            local_to: None,
        });
        let name = FrameName {
            function_start: None,
            source: source.into_iter().collect(),
        };
        run.log.name_frame(frame, 0, &name);
    }
    let stack = run.log.add_stack(Caller::End(end), frame);
    (0..10).for_each(|_| run.sample(stack));
}

#[test]
fn truncated_stacks() {
    let native = || Module::pseudo(ModuleKind::Binary, "sim");
    let java = || Module::generated("[java]", Tier::new("Java", "c1", TierLevel::Baseline));
    let lua = Module::generated("[lua]", Tier::new("Lua", "trace", TierLevel::Optimized));
    for (module, stacks, bytes, help) in [
        (native(), Stacks::Fp, 512, "--stacks auto"),
        (native(), Stacks::Auto, 65528, "-fno-omit-frame-pointer"),
        (java(), Stacks::Auto, 8192, "locked memory"),
        (java(), Stacks::Auto, 65528, "Java frames"),
        (lua, Stacks::Auto, 65528, "Lua frames"),
    ] {
        let sandbox = with_result(|run| {
            (run.run.stacks, run.run.stack_bytes) = (stacks, bytes);
            only_frame(run, module, Some("f"), StackEnd::CopyExhausted);
        });
        sandbox.pitot(&["report"]).says(help);
    }
}

#[test]
fn unnamed_code() {
    for (kind, module, function, help) in [
        (ModuleKind::Jit, "[jit]", Some(""), "did not announce"),
        (ModuleKind::Kernel, "[kernel]", Some(""), "run as root"),
        (ModuleKind::Kernel, "[kernel]", None, "the log has lost"),
    ] {
        let sandbox = with_result(|run| {
            only_frame(run, Module::pseudo(kind, module), function, StackEnd::Root);
            run.fail("the disk is full");
        });
        sandbox.pitot(&["report"]).says(help);
    }
}

#[test]
fn generated_code_without_lines() {
    let tier = |runtime, level| Module::generated("m", Tier::new(runtime, "t", level));
    for (module, help) in [
        (Module::pseudo(ModuleKind::Jit, "m"), "--callees"),
        (tier("Lua", TierLevel::Optimized), "--callees"),
        (tier("Java", TierLevel::Optimized), "javac"),
        (tier("Java", TierLevel::Stub), "--callers"),
    ] {
        let sandbox = with_result(|run| only_frame(run, module, Some("f"), StackEnd::Root));
        sandbox.pitot(&["annotate", "f"]).says(help);
    }
}

#[test]
fn events_without_samples() {
    let never = with_events(&["context-switches"], |_| {})
        .report(&[])
        .warnings();
    assert!(never.contains("never happened in user mode"), "{never}");
    let short = with_result(|run| run.totals(0).counted = Some(1000));
    short.pitot(&["report"]).says("did too little");

    let in_other_mode = with_result(|run| {
        run.totals(0).counted = Some(1 << 30);
        run.run.outcome.as_mut().unwrap().system_ns = 1 << 30;
    });
    let without_log = with_result(|run| _ = run.add("f", 5));
    without_log.shell("rm r/part-0/*.log").ok();
    for sandbox in [in_other_mode, without_log] {
        let warnings = sandbox.report(&[]).warnings();
        assert!(
            warnings != "[]" && !warnings.contains("too little"),
            "{warnings}"
        );
    }
}

#[test]
fn periods_that_add_up_to_more_than_the_counter() {
    for (counted, is_said) in [(50_000_000, true), (95_000_000, false)] {
        let sandbox = with_events(&["page-faults"], |run| {
            run.run.events[0].rate = Rate::Frequency(1000);
            run.add("f", 100).totals(0).counted = Some(counted);
        });
        let warnings = sandbox.report(&[]).warnings();
        assert_eq!(warnings.contains("with -c"), is_said, "{warnings}");
    }
}

#[test]
fn time_in_a_kernel_that_was_not_sampled() {
    let sandbox = with_result(|run| {
        run.add("main;f", 100).totals(0).counted = Some(1_000_000_000);
        let outcome = run.run.outcome.as_mut().unwrap();
        (outcome.user_ns, outcome.system_ns) = (100_000_000, 900_000_000);
    });
    sandbox
        .pitot(&["report"])
        .prints("The kernel has 90.0 % of the CPU time, and no row shows it: look for system calls and page faults.\nf has")
        .says("help: the kernel is sampled for root");
}
