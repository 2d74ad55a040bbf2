//! Makes the results, and has Node drive Chromium through them.

use pitot_testing::{Ran, sandbox};

use crate::results;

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
    pitot_synthetic::write_shared_data(&sandbox.path("data"));
    sandbox.record(&["--waits", "-o", "slept", "sleep", "0.5"]);
    sandbox.record(&["-o", "real", &sandbox.build("split", &[]), "0.5"]);
    let all = concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/../viewer/browser-tests/all.js"
    );
    let ran = Ran::of(sandbox.command("node").args(["--test-reporter=spec", all])).ok();
    println!("{}", ran.stdout);
    ran.prints("from a file").prints("fail 0");
}
