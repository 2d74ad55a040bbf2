//! A process lives on after its main thread has exited.

use pitot_testing::{Running, sandbox};

#[test]
fn its_code_has_names_on_attach() {
    let sandbox = sandbox!();
    let program =
        Running::start(&mut sandbox.command(sandbox.path(sandbox.build("leaderless", &[]))));
    program.wait_for("alone");
    sandbox.record(&["-p", &program.pid().to_string(), "--duration", "0.5"]);
    sandbox.report(&[]).assert_total("survivor", 100.0, 5.0);
}
