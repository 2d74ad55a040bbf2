mod attach;
mod control;
mod inside;
mod random;
mod signals;
mod timing;

use std::fs;

use pitot_testing::{Running, Sandbox};

/// Records `stubborn.c`, and returns with its process id once it is at work.
fn record_stubborn(sandbox: &Sandbox, options: &[&str]) -> (Running, i32) {
    if !sandbox.path("stubborn").exists() {
        sandbox.build("stubborn", &[]);
    }
    let running =
        sandbox.spawn(&[&["record", "-e", "cpu-clock"], options, &["./stubborn"]].concat());
    running.wait_for("pid ");
    pitot_testing::wait_until("the program's id", || running.stdout().contains('\n'));
    let pid = running
        .stdout()
        .split_whitespace()
        .nth(1)
        .unwrap()
        .parse()
        .unwrap();
    (running, pid)
}

fn let_it_end(sandbox: &Sandbox) {
    fs::write(sandbox.path("enough"), "").unwrap();
}
