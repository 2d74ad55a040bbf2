//! Damage is named, and stays where it is.

use std::fs;
use std::os::unix::fs::FileExt;
use std::path::Path;

use pitot_result::{Condition, Located, Rank};
use pitot_synthetic::NewPart;
use pitot_testing::{Sandbox, User, sandbox};

use crate::{LOG, MANIFEST, files, make, verdicts};

/// Flips a bit in the last chunk of samples of `log`, wherever that lies in `file`.
fn spoil_a_chunk(file: &Path, log: &[u8]) {
    let mut bytes = fs::read(file).unwrap();
    let start = bytes
        .windows(log.len())
        .position(|window| window == log)
        .unwrap();
    let chunks = (0..log.len()).filter(|&at| log[at..].starts_with(b"\x89PTC"));
    bytes[start + chunks.rev().nth(1).unwrap() - 1] ^= 1;
    fs::write(file, bytes).unwrap();
}

fn verified(sandbox: &Sandbox, paths: &[&str]) -> Vec<String> {
    let ran = sandbox.pitot(&[&["verify", "--format", "json"], paths].concat());
    verdicts(&ran.exits(1).json())
}

#[test]
fn damaged_results_are_named_and_the_others_are_packed() {
    let sandbox = sandbox!();
    for name in ["hurt", "ruined", "sound"] {
        make(&sandbox, name, 100);
    }
    let log = sandbox.path("hurt").join(LOG);
    spoil_a_chunk(&log, &fs::read(&log).unwrap());
    for file in [LOG, MANIFEST] {
        fs::write(sandbox.path("ruined").join(file), "rubbish").unwrap();
    }
    let later = NewPart::create(&sandbox.path("later"), None).with(|manifest| manifest.format = 99);
    later.run(&["cycles"], |_| {}).finish();
    let all = [
        "hurt partial 90",
        "later unreadable 0",
        "ruined unreadable 0",
        "sound complete 100",
    ];
    assert_eq!(verdicts(&sandbox.json(&["list"])), all);
    assert_eq!(
        verified(&sandbox, &["hurt", "later", "ruined", "sound"]),
        all
    );

    (sandbox.pitot(&[
        "pack", "hurt", "later", "ruined", "absent", "sound", "-o", "p.zip",
    ]))
    .exits(1)
    .says("packed sound as p.zip:sound: ok, 100 samples")
    .says("10 of its 100 samples are missing")
    .says("not packed: ruined/part-0 is damaged beyond reading")
    .says("not packed: later/part-0 has format version 99")
    .says("not packed: cannot read absent");
    assert_eq!(verified(&sandbox, &["p.zip"]), [all[0], all[3]]);
    sandbox.pitot(&["verify", "p.zip:sound"]).ok();
}

#[test]
fn damage_in_a_pack_costs_one_chunk_of_one_result() {
    let sandbox = sandbox!();
    for (name, samples) in [("a", 100), ("b", 200), ("c", 300)] {
        make(&sandbox, name, samples);
    }
    sandbox.pitot(&["pack", "a", "b", "c", "-o", "p.zip"]).ok();
    spoil_a_chunk(
        &sandbox.path("p.zip"),
        &fs::read(sandbox.path("b").join(LOG)).unwrap(),
    );

    let wanted = ["a complete 100", "b partial 180", "c complete 300"];
    assert_eq!(verified(&sandbox, &["p.zip"]), wanted);
    assert_eq!(sandbox.report(&["p.zip:c"]), sandbox.report(&["c"]));
    let hurt = sandbox.report(&["p.zip:b"]);
    assert_eq!((hurt.status(), hurt.samples()), ("partial", 180));
    assert!(
        hurt.warnings()
            .contains("20 of its 200 samples are missing")
    );

    sandbox
        .pitot(&["unpack", "p.zip", "-o", "out"])
        .exits(1)
        .says("out/b: damaged, 180 samples survive");
    assert_eq!(verified(&sandbox, &["out/a", "out/b", "out/c"]), wanted);
    assert_eq!(files(&sandbox.path("out/c")), files(&sandbox.path("c")));
}

#[test]
fn a_pack_that_was_cut_short_says_so() {
    let sandbox = sandbox!();
    make(&sandbox, "r", 100);
    sandbox
        .shell("\"$PITOT\" pack r -o p.zip && truncate -s -300 p.zip")
        .ok();
    for command in ["report", "verify", "unpack", "list"] {
        sandbox
            .pitot(&[command, "p.zip"])
            .exits(1)
            .says("is cut short")
            .says("copy the pack again");
    }
}

#[test]
fn no_changed_byte_of_a_pack_changes_a_figure_in_silence() {
    let sandbox = sandbox!();
    make(&sandbox, "a", 100);
    make(&sandbox, "b", 200);
    sandbox.pitot(&["pack", "a", "b", "-o", "p.zip"]).ok();
    let path = sandbox.path("p.zip");
    let (pack, mut noticed) = (fs::read(&path).unwrap(), 0);
    let file = fs::File::options().write(true).open(&path).unwrap();
    for at in 0..pack.len() {
        let mut changed = pack.clone();
        changed[at] ^= 1 << (at % 8);
        file.write_all_at(&changed, 0).unwrap();
        let Ok(located) = Located::at(&path) else {
            noticed += 1;
            continue;
        };
        let results: Vec<_> = located
            .results
            .iter()
            .map(|result| result.inspect())
            .collect();
        if !located.faults.is_empty() || results.iter().any(|result| !result.damage.is_empty()) {
            noticed += 1;
            continue;
        }
        let figures: Vec<_> = results
            .iter()
            .map(|result| (result.condition, result.samples))
            .collect();
        assert_eq!(
            figures,
            [(Condition::Complete, 100), (Condition::Complete, 200)],
            "byte {at}"
        );
    }
    assert!(noticed > pack.len() / 2, "{noticed} of {}", pack.len());
}

#[test]
fn missing_and_repeated_ranks_are_named() {
    let sandbox = sandbox!();
    for index in [1, 2] {
        let part = NewPart::create(&sandbox.path("j"), Some(Rank { index, of: Some(5) }));
        part.run(&["cycles"], |run| _ = run.add("main", 10))
            .finish();
    }
    assert_eq!(verdicts(&sandbox.json(&["list"])), ["j partial 20"]);
    for command in [
        &["list"][..],
        &["verify", "j"],
        &["pack", "j", "-o", "p.zip"],
    ] {
        sandbox.pitot(command).ok().says("j lacks ranks 0, 3-4");
    }
    sandbox.shell("cp -r j/part-1 j/part-7").ok();
    assert_eq!(verified(&sandbox, &["j"]), ["j partial 20"]);
    let report = sandbox.report(&["j"]);
    assert_eq!(report.samples(), 20);
    assert!(report.warnings().contains("part-7 repeats part-1"));
}

#[test]
fn a_file_that_is_closed_to_the_user_is_not_sent_for_again() {
    use std::os::unix::fs::PermissionsExt;

    let sandbox = sandbox!(User::Unprivileged);
    for (name, file) in [("a", LOG), ("b", MANIFEST)] {
        make(&sandbox, name, 10);
        let closed = fs::Permissions::from_mode(0o000);
        fs::set_permissions(sandbox.path(name).join(file), closed).unwrap();
        for command in [&["verify", name][..], &["pack", name, "-o", "p.zip"]] {
            let ran = sandbox.pitot(command).exits(1);
            ran.says(file).says("Permission denied").says("chmod");
        }
    }
    assert!(!sandbox.path("p.zip").exists());
}
