//! `delete` removes results and nothing else.

use std::fs;
use std::os::unix::fs::symlink;

use nix::sys::signal::Signal;
use pitot_testing::{sandbox, wait_until};

use crate::{LOG, MANIFEST, files, make};

#[test]
fn sound_and_ruined_results_go_even_if_another_name_is_wrong() {
    let sandbox = sandbox!();
    for name in ["sound", "ruined", "kept"] {
        make(&sandbox, name, 10);
    }
    for file in [LOG, MANIFEST] {
        fs::write(sandbox.path("ruined").join(file), "rubbish").unwrap();
    }
    sandbox
        .pitot(&["delete", "absent", "sound/", "ruined"])
        .exits(1)
        .says("absent");
    assert_eq!(sandbox.shell("ls").stdout, "kept\n");
}

#[test]
fn what_is_not_a_result_stays() {
    let sandbox = sandbox!();
    make(&sandbox, "r", 10);
    sandbox.shell("\"$PITOT\" pack r -o p.zip; mkdir -p table/part-0; echo {} > table/part-0/manifest.json; ln -s r link").ok();
    let before = files(&sandbox.path(""));
    for path in [
        ".", "table", "link", "link/", "p.zip", "p.zip:r", "r/part-0",
    ] {
        sandbox.pitot(&["delete", path]).exits(1).says("help:");
    }
    sandbox
        .pitot(&["delete", "table"])
        .says("has a manifest or a log");
    assert_eq!(files(&sandbox.path("")), before);
}

#[test]
fn the_users_files_in_a_result_stay_and_no_link_is_followed() {
    let sandbox = sandbox!();
    make(&sandbox, "r", 10);
    make(&sandbox, "other", 10);
    fs::write(sandbox.path("r/part-0/notes.txt"), "mine").unwrap();
    symlink("../other/part-0", sandbox.path("r/part-1")).unwrap();
    sandbox
        .pitot(&["delete", "r"])
        .ok()
        .says("r stays, with files in it");
    assert_eq!(
        Vec::from_iter(files(&sandbox.path("r")).into_keys()),
        ["part-0/notes.txt", "part-1"]
    );
    sandbox.pitot(&["verify", "other"]).ok();
}

#[test]
fn a_recording_is_neither_deleted_nor_packed_until_its_recorder_is_gone() {
    let sandbox = sandbox!();
    let mut recorder = sandbox.spawn(&["record", "-e", "cpu-clock", "-o", "r", "sleep", "600"]);
    wait_until("the log", || sandbox.path("r").join(LOG).exists());
    wait_until("the run", || {
        sandbox.json(&["list"])["results"][0]["status"] == "recording"
    });
    sandbox
        .pitot(&["delete", "r"])
        .exits(1)
        .says("still being recorded");
    sandbox
        .pitot(&["pack", "r", "-o", "p.zip"])
        .exits(1)
        .says("still being recorded");

    recorder.signal_group(Signal::SIGKILL);
    recorder.wait();
    sandbox
        .pitot(&["pack", "r", "-o", "p.zip"])
        .ok()
        .says("a recording that did not finish");
    sandbox.pitot(&["delete", "r"]).ok();
    assert!(!sandbox.path("r").exists());
}
