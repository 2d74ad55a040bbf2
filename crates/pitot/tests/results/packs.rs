//! Sound results, there and back.

use std::fs;

use pitot_synthetic::NewPart;
use pitot_testing::sandbox;

use crate::{files, make, verdicts};

#[test]
fn a_recording_reads_the_same_from_a_pack_without_its_binary() {
    let sandbox = sandbox!();
    sandbox.record(&["-o", "r", &sandbox.build("split", &[]), "0.2"]);
    let (report, stacks) = (
        sandbox.report(&["r", "--by", "line"]),
        sandbox.stacks(&["r"]),
    );
    sandbox
        .pitot(&["pack", "-o", "p.zip"])
        .ok()
        .says("packed r as p.zip:r: ok");
    let original = files(&sandbox.path("r"));
    sandbox.shell("rm -r r split").ok();

    assert!(report.total_percent("sixty") > 0.0);
    assert_eq!(sandbox.report(&["p.zip", "--by", "line"]), report);
    assert_eq!(sandbox.stacks(&["p.zip"]), stacks);
    sandbox.pitot(&["info", "p.zip"]).ok().prints("./split");
    sandbox
        .pitot(&["annotate", "sixty", "p.zip"])
        .ok()
        .prints("split.c");
    sandbox.pitot(&["diff", "p.zip", "p.zip:r"]).ok();
    sandbox.pitot(&["unpack", "p.zip", "-o", "new/place"]).ok();
    assert_eq!(files(&sandbox.path("new/place/r")), original);
}

#[test]
fn one_result_of_several_is_chosen_by_its_name() {
    let sandbox = sandbox!();
    make(&sandbox, "before", 100);
    make(&sandbox, "after", 200);
    sandbox
        .pitot(&["pack", "before", "after/", "./before", "-o", "p.zip"])
        .ok();
    let both = ["after complete 200", "before complete 100"];
    for command in [&["list"][..], &["list", "p.zip"], &["verify", "p.zip"]] {
        assert_eq!(verdicts(&sandbox.json(command)), both);
    }
    assert_eq!(sandbox.report(&["p.zip:AFTER"]).samples(), 200);
    sandbox
        .pitot(&["report", "p.zip"])
        .exits(1)
        .says("after, before")
        .says("FILE:NAME");
    sandbox
        .pitot(&["report", "p.zip:other"])
        .exits(1)
        .says("it holds after, before");

    sandbox.pitot(&["unpack", "p.zip:before", "-o", "one"]).ok();
    assert_eq!(verdicts(&sandbox.json(&["list", "one"])), both[1..]);
    sandbox.pitot(&["pack", "p.zip:after", "-o", "q.zip"]).ok();
    assert_eq!(verdicts(&sandbox.json(&["list", "q.zip"])), both[..1]);
}

#[test]
fn every_rank_travels() {
    let sandbox = sandbox!();
    for index in 0..12 {
        let rank = pitot_result::Rank {
            index,
            of: Some(12),
        };
        let part = NewPart::create(&sandbox.path("job"), Some(rank));
        part.run(&["cycles"], |run| _ = run.add("main", (index + 1).into()))
            .finish();
    }
    sandbox.pitot(&["pack", "job", "-o", "p.zip"]).ok();
    let report = sandbox.report(&["p.zip", "--by", "rank"]);
    assert_eq!(
        (report.samples(), report.sum("rank", 11, "samples")),
        (78, 12)
    );
}

#[test]
fn nothing_is_overwritten() {
    let sandbox = sandbox!();
    make(&sandbox, "a", 100);
    make(&sandbox, "b", 200);
    sandbox.pitot(&["pack", "a", "b", "-o", "p.zip"]).ok();
    sandbox.pitot(&["delete", "a", "b"]).ok();
    make(&sandbox, "a", 300);
    let pack = fs::read(sandbox.path("p.zip")).unwrap();

    sandbox
        .pitot(&["pack", "a", "-o", "p.zip"])
        .exits(1)
        .says("never overwrites");
    sandbox
        .pitot(&["export", "a", "--to", "folded", "-o", "p.zip"])
        .exits(1);
    let over_perfs = "echo PERFILE2 > perf.data; $PITOT export a --to folded -o perf.data";
    sandbox.shell(over_perfs).exits(1).says("never overwrites");
    sandbox
        .pitot(&["unpack", "p.zip"])
        .exits(1)
        .says("not unpacked: a already exists");
    assert_eq!(fs::read(sandbox.path("p.zip")).unwrap(), pack);
    assert_eq!(
        verdicts(&sandbox.json(&["list"])),
        ["a complete 300", "b complete 200"]
    );
}

#[test]
fn a_pack_holds_no_name_that_windows_refuses() {
    let sandbox = sandbox!();
    let names = [
        "12:30?",
        "aux",
        "end.",
        "Run",
        "run",
        "back\\slash",
        "größe",
    ];
    names.iter().for_each(|name| make(&sandbox, name, 10));
    fs::write(sandbox.path("run/notes: private"), "stays here").unwrap();
    let packed = sandbox.pitot(&[&["pack", "-o", "p.zip"], &names[..]].concat());
    packed.ok().says("aux is packed as aux_");

    sandbox.pitot(&["unpack", "p.zip", "-o", "out"]).ok();
    let wanted = [
        "12_30_",
        "Run",
        "aux_",
        "back_slash",
        "end_",
        "größe",
        "run-2",
    ];
    assert_eq!(
        verdicts(&sandbox.json(&["list", "out"])),
        wanted.map(|name| format!("{name} complete 10"))
    );
    let pack = String::from_utf8_lossy(&fs::read(sandbox.path("p.zip")).unwrap()).into_owned();
    assert!(pack.contains("aux_/part-0/") && !pack.contains("12:30?") && !pack.contains("private"));
    assert_eq!(sandbox.report(&["p.zip:12:30?"]).samples(), 10);
}

#[test]
fn a_failed_write_leaves_no_pack() {
    let sandbox = sandbox!();
    make(&sandbox, "r", 100);
    let script = "trap '' XFSZ; (ulimit -f 1; \"$PITOT\" pack r -o p.zip) 2>&1 | cat >&2; exit ${PIPESTATUS[0]}";
    sandbox
        .shell(script)
        .exits(1)
        .says("cannot write p.zip")
        .says("ulimit -f");
    assert!(!sandbox.path("p.zip").exists());
}

#[test]
fn other_files_are_told_for_what_they_are() {
    let sandbox = sandbox!();
    for (name, bytes, verdict) in [
        ("perf.data", &b"PERFILE2...."[..], "pitot import"),
        ("old.vxp", b"data", "VTune"),
        ("notes.txt", b"", "neither a pitot result nor a pack"),
    ] {
        fs::write(sandbox.path(name), bytes).unwrap();
        for command in ["report", "verify", "unpack"] {
            sandbox.pitot(&[command, name]).exits(1).says(verdict);
        }
    }
    sandbox.pitot(&["list"]).ok().says("there is no result");
}

#[test]
#[ignore = "needs zip and unzip"]
fn a_pack_is_an_ordinary_zip_and_an_ordinary_zip_is_a_pack() {
    let sandbox = sandbox!();
    make(&sandbox, "größe", 100);
    sandbox.pitot(&["pack", "-o", "p.zip"]).ok();
    sandbox.shell("LC_ALL=C.UTF-8 unzip -q p.zip -d out && zip -qr own.zip out && zip -qr -fz large.zip out").ok();
    assert_eq!(
        files(&sandbox.path("out/größe")),
        files(&sandbox.path("größe"))
    );
    for pack in ["own.zip", "large.zip"] {
        assert_eq!(
            verdicts(&sandbox.json(&["verify", pack])),
            ["größe complete 100"]
        );
    }
}
