use pitot_testing::{Sandbox, sandbox};

use super::script;

/// `ActivityController` finds any collection of its user's, so the other tests' must be out of sight.
fn alone(sandbox: &Sandbox, steps: &str) -> pitot_testing::Ran {
    std::fs::write(sandbox.path("steps"), steps).unwrap();
    script(sandbox, "unshare --net bash -e steps")
}

const START: &str = "vtl activity -c sampling -o '-sm tbs' -app 'sleep,100' run & cd /; until ActivityController -status; do sleep 0.05; done";

#[test]
#[ignore = "needs root, for a namespace of its own"]
fn flags_act_on_the_users_collection_from_any_directory() {
    let steps = format!(
        "{START}; ActivityController -pause -status -info; ActivityController -resume; ActivityController -stop; wait $!; vtl show"
    );
    alone(&sandbox!(), &steps)
        .ok()
        .prints("paused")
        .prints("sleep 100")
        .prints("r1___Sampling Results (complete)");
}

#[test]
#[ignore = "needs root, for a namespace of its own"]
fn with_no_flag_it_shows_a_numbered_menu() {
    let sandbox = sandbox!();
    let ran = alone(
        &sandbox,
        &format!("{START}; printf '3\\r\\n9\\n5\\n2\\n' | ActivityController; wait $!; vtl show"),
    )
    .ok();
    let ran = ran
        .prints("1. Stop")
        .prints("6. Info")
        .prints("paused")
        .says("cannot be `9`");
    assert!(!ran.stdout.contains("r1___"));
    alone(&sandbox, "ActivityController -stop")
        .exits(1)
        .says("no collection");
}

#[test]
fn links_replace_nothing() {
    let sandbox = sandbox!();
    sandbox
        .shell("mkdir bin; echo mine > bin/vtune; $PITOT links bin")
        .exits(1)
        .says("bin/vtune");
    sandbox
        .shell("cat bin/vtune; rm bin/vtune; $PITOT links bin; bin/vtune -version")
        .ok()
        .prints("mine\npitot");
}
