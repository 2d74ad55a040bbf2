//! Makes the results, and has Node drive the browsers through them.

use pitot_testing::{Ran, Sandbox, sandbox};

use crate::results;

fn run_in_node(sandbox: &Sandbox, file: &str) -> Ran {
    let path = format!(
        "{}/../viewer/browser-tests/{file}",
        env!("CARGO_MANIFEST_DIR")
    );
    Ran::of(
        sandbox
            .command("node")
            .args(["--test-reporter=spec", &path]),
    )
    .ok()
}

#[test]
#[ignore = "needs Chromium, Node and `npm ci` in crates/viewer"]
fn every_view_works_in_chromium_from_the_server_and_from_a_file() {
    let sandbox = sandbox!();
    results::known(&sandbox);
    results::hostile(&sandbox);
    results::unusual(&sandbox);
    results::waits(&sandbox);
    results::wide(&sandbox);
    results::marked(&sandbox);
    results::alike(&sandbox);
    results::paced(&sandbox);
    pitot_synthetic::write_shared_data(&sandbox.path("data"));
    sandbox.record(&["--waits", "-o", "slept", "sleep", "0.5"]);
    sandbox.record(&["-o", "real", &sandbox.build("split", &[]), "0.5"]);
    let ran = run_in_node(&sandbox, "all.js");
    println!("{}", ran.stdout);
    ran.prints("from a file").prints("fail 0");
}

#[test]
#[ignore = "needs Firefox and Node"]
fn the_page_works_in_firefox() {
    let sandbox = sandbox!();
    results::known(&sandbox);
    results::unusual(&sandbox);
    run_in_node(&sandbox, "in-firefox.js").prints("pass 1");
}
