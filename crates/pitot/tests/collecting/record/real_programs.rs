//! Distributions' optimised binaries, without frame pointers or debug files.

use pitot_testing::sandbox;

fn check(script: &str, least_percent: f64) {
    let sandbox = sandbox!();
    sandbox
        .shell(&format!("PATH=/usr/bin:$PATH; {script}"))
        .ok();
    let report = sandbox.report(&[]);
    assert!(report.samples() > 300, "{}", report.samples());
    report.assert_complete(least_percent);
}

#[test]
#[ignore = "needs python3"]
fn python() {
    let program = "import json, re, time\nwhile time.process_time() < 1: re.findall('[0-9]+', json.dumps(sorted(range(9999), key=str)))";
    check(&format!("$PITOT record python3 -c \"{program}\""), 99.0);
}

#[test]
#[ignore = "needs xz"]
fn xz() {
    check(
        "seq 600000 > text; $PITOT record xz -T2 --block-size=1MiB text",
        99.0,
    );
}

#[test]
#[ignore = "needs openssl"]
fn openssl() {
    check("$PITOT record openssl speed -seconds 1 rsa2048", 99.0);
}

#[test]
#[ignore = "needs 8 MiB of locked memory, for the largest stack copy"]
fn rustc() {
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/programs/generics.rs");
    check(&format!("$PITOT record rustc -O {source}"), 85.0);
}
