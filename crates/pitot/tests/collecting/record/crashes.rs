//! A recorder that dies, and a result that is damaged afterwards.

use std::fs;

use nix::sys::signal::Signal;
use pitot_testing::{sandbox, wait_until};

#[test]
fn after_kill_9_the_program_runs_on_and_the_result_opens_with_names() {
    let sandbox = sandbox!();
    let program = sandbox.build("split", &[]);
    let script = format!(
        "{program} 1; echo worked; until [ -e killed ]; do sleep 0.05; done; echo unharmed"
    );
    let mut running = sandbox.spawn(&["record", "-e", "cpu-clock", "sh", "-c", &script]);
    running.wait_for("worked");
    wait_until("the samples to be written", || {
        sandbox
            .report(&[])
            .sum("function", "thirty", "total_samples")
            > 200
    });
    assert_eq!(sandbox.report(&[]).status(), "recording");
    running.signal(Signal::SIGKILL);
    running.wait().exits(137);
    fs::write(sandbox.path("killed"), "").unwrap();
    running.wait_for("unharmed");

    let report = sandbox.report(&[]);
    assert_eq!(report.status(), "partial");
    assert!(report.total_percent("sixty") > 40.0);
    assert_eq!(sandbox.json(&["info"])["runs"][0]["status"], "interrupted");
    sandbox
        .pitot(&["control", "stop"])
        .exits(1)
        .says("has died");
}

#[test]
fn a_cut_file_or_a_flipped_bit_never_changes_a_figure_in_silence() {
    let sandbox = sandbox!();
    sandbox.record(&["-o", "r", &sandbox.build("split", &[]), "0.8"]);
    let whole = sandbox.report(&["r"]);
    for name in ["r/part-0/run-001.1.log", "r/part-0/manifest.json"] {
        let (path, bytes) = (sandbox.path(name), fs::read(sandbox.path(name)).unwrap());
        for step in 0..40 {
            let (mut damaged, at) = (bytes.clone(), step * bytes.len() / 40);
            if step % 3 == 0 {
                damaged.truncate(at)
            } else {
                damaged[at] ^= 1 << (step % 8)
            }
            fs::write(&path, damaged).unwrap();
            let report = sandbox.report(&["r"]);
            assert_ne!(report.warnings(), whole.warnings(), "{name} at {at}");
            assert!(
                report.status() == "partial" || report.rows() == whole.rows(),
                "{name} at {at}"
            );
            assert!(report.samples() <= whole.samples());
        }
        fs::write(path, bytes).unwrap();
    }
}
