//! `pitot diff --fail-above`

use fastrand::Rng;
use pitot_result::{Outcome, Queued};
use pitot_synthetic::{NewPart, NewRun};
use pitot_testing::{Ran, Sandbox, User, sandbox};

use crate::poisson;

const MS: u64 = 1_000_000;

fn outcome(run: &mut NewRun) -> &mut Outcome {
    run.run.outcome.as_mut().unwrap()
}

/// Milliseconds in user mode, which alone is sampled, in the kernel, and on no CPU.
fn spend(run: &mut NewRun, [user, kernel, off]: [u64; 3]) -> &mut NewRun {
    run.add("f", user).time_us += 1000 * (kernel + off);
    let outcome = outcome(run);
    (outcome.user_ns, outcome.system_ns) = (user * MS, kernel * MS);
    run
}

/// The least and the most of its time on no CPU for which a busy machine is to blame.
fn busy(times: [u64; 3], [min, max]: [u64; 2]) -> impl FnOnce(&mut NewRun) {
    let (min_ns, max_ns) = (min * MS, max * MS);
    move |run| outcome(spend(run, times)).queued = Some(Queued { min_ns, max_ns })
}

fn quiet(times: [u64; 3]) -> impl FnOnce(&mut NewRun) {
    busy(times, [0, 0])
}

fn gate(before: impl FnOnce(&mut NewRun), after: impl FnOnce(&mut NewRun), options: &str) -> Ran {
    let sandbox = sandbox!();
    NewPart::only_run(&sandbox.path("a"), &["cpu-clock"], before);
    NewPart::only_run(&sandbox.path("b"), &["cpu-clock"], after);
    let line = format!("diff a b --fail-above 5 {options}");
    sandbox.pitot(&Vec::from_iter(line.split_whitespace()))
}

#[test]
fn it_sees_the_time_that_has_no_samples() {
    let base = || quiet([300, 0, 0]);
    gate(base(), quiet([300, 900, 0]), "")
        .exits(1)
        .says("cpu-clock has changed by +300.0 %")
        .says("in the kernel");
    let asleep = || quiet([300, 0, 900]);
    gate(base(), asleep(), "")
        .exits(1)
        .says("elapsed time has changed by +300.0 %");
    gate(base(), asleep(), "--event cpu-clock").ok();
    gate(base(), quiet([100, 200, 0]), "")
        .ok()
        .prints("kernel time");
    let json = gate(base(), asleep(), "--format json").json();
    let verdicts = json["gate"].as_array().unwrap().iter();
    assert_eq!(
        Vec::from_iter(verdicts.map(|total| total["verdict"].as_str())),
        [Some("passes"), Some("passes"), None, Some("fails")]
    );
}

#[test]
fn lost_samples_neither_hide_a_change_nor_make_one() {
    let losing = |kept: u64, lost: u64| {
        move |run: &mut NewRun| {
            let totals = run.add("f", kept).totals(0);
            (totals.counted, totals.loss.lost) = (Some((kept + lost) * MS), lost);
        }
    };
    gate(losing(300, 0), losing(200, 1000), "")
        .exits(1)
        .says("+300.0 %");
    gate(losing(100, 1100), losing(1200, 0), "--event cpu-clock").ok();
    for (before, after) in [((300, 0), (200, 1000)), ((100, 1100), (1200, 0))] {
        gate(
            losing(before.0, before.1),
            losing(after.0, after.1),
            "--thread sim",
        )
        .exits(1)
        .says("cannot judge cpu-clock, because the results differ in how much");
    }
}

#[test]
fn a_busy_machine_is_not_the_programs_fault_and_no_cover_for_it() {
    let work = [300, 0, 0];
    gate(quiet(work), quiet([345, 0, 0]), "")
        .exits(1)
        .says("+15.0 %");
    gate(quiet(work), busy([345, 0, 2000], [2000, 2100]), "").ok();
    gate(quiet(work), busy([300, 0, 2000], [2000, 2100]), "").ok();
    gate(quiet(work), busy([300, 0, 200], [0, 900]), "")
        .ok()
        .says("busy machine");
    gate(busy([300, 0, 2000], [2000, 2100]), quiet([300, 0, 900]), "")
        .exits(1)
        .says("above the limit");
    gate(quiet(work), busy([300, 0, 900], [0, 2000]), "")
        .exits(1)
        .says("too busy to tell");
    gate(busy([300, 0, 900], [0, 2000]), quiet([300, 0, 900]), "")
        .exits(1)
        .says("too busy to tell");
}

#[test]
fn data_that_cannot_decide_does_not_pass() {
    gate(quiet([2, 0, 0]), quiet([8, 0, 0]), "")
        .exits(1)
        .says("too soon");
    gate(quiet([9, 0, 90]), quiet([9, 0, 90]), "--thread sim")
        .exits(1)
        .says("could have doubled");
    let cut_off = |times| move |run: &mut NewRun| outcome(spend(run, times)).exit = None;
    gate(quiet([300, 0, 0]), cut_off([300, 0, 0]), "")
        .exits(1)
        .says("in only one");
    gate(cut_off([300, 0, 0]), cut_off([300, 0, 0]), "")
        .exits(1)
        .says("however slow");
    gate(cut_off([300, 0, 700]), cut_off([300, 0, 700]), "").ok();
}

#[test]
fn repeats_are_judged_by_their_own_spread() {
    let sandbox = sandbox!();
    for (name, counts) in [
        ("a", [995, 1000, 1005, 1000]),
        ("steady", [1055, 1060, 1065, 1060]),
        ("noisy", [1000, 1400, 1100, 1300]),
        ("wild", [100, 2000, 100, 2000]),
    ] {
        let add = |part: NewPart, count: u64| part.counts(&[("cycles", count * MS)]);
        counts
            .into_iter()
            .fold(NewPart::create(&sandbox.path(name), None), add)
            .finish();
    }
    let gate = |after| sandbox.pitot(&["diff", "a", after, "--fail-above", "5", "-e", "cycles"]);
    gate("steady").exits(1).says("+6.0 %");
    gate("noisy").ok();
    gate("wild").exits(1).says("cannot judge");
}

#[test]
fn sampling_noise_alone_does_not_fail_equal_runs() {
    let mut random = Rng::with_seed(1);
    for _ in 0..30 {
        let mut side = || quiet([poisson(60.0, &mut random), 0, 0]);
        gate(side(), side(), "--thread sim").ok();
    }
    gate(quiet([60, 0, 0]), quiet([120, 0, 0]), "--thread sim")
        .exits(1)
        .says("+100.0 %");
}

#[test]
fn a_real_program_fails_for_kernel_time_or_sleep_and_not_for_its_neighbours() {
    let sandbox = sandbox!(User::Unprivileged);
    let program = sandbox.build("modes", &[]);
    let record = |name, [kernel, sleep]: [&str; 2]| {
        sandbox.record(&["-o", name, "--", &program, "0.1", kernel, sleep]);
    };
    let gate =
        |sandbox: &Sandbox, after| sandbox.pitot(&["diff", "a", after, "--fail-above", "50"]);
    record("a", ["0", "0"]);
    record("kernel", ["0.3", "0"]);
    record("sleep", ["0", "1.2"]);
    gate(&sandbox, "kernel").exits(1).says("in the kernel");
    gate(&sandbox, "sleep")
        .exits(1)
        .says("elapsed time has changed");

    // The program shares one CPU with three loops.
    let crowded = format!(
        "cpu=$(taskset -cp $$ | grep -o '[0-9]*$')
        for loop in 1 2 3; do taskset -c $cpu sh -c 'while :; do :; done' & done
        $PITOT record -e cpu-clock -o crowded -- taskset -c $cpu {program} 0.1 0 0; kill $(jobs -p)"
    );
    sandbox.shell(&crowded);
    gate(&sandbox, "crowded").ok();
}
