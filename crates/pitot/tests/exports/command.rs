//! What holds for every format.

use pitot_synthetic::NewPart;
use pitot_testing::sandbox;

use crate::{AWKWARD, export, varied};

const FORMATS: [&str; 5] = ["folded", "flamegraph", "pprof", "firefox", "parquet"];

#[test]
fn folded_stacks_are_of_one_event_and_follow_the_filters() {
    let sandbox = varied();
    let folded =
        |options: &[&str]| sandbox.pitot(&[&["export", "--to", "folded"], options].concat());
    // 14, 10, 101, 40 and 18 million cycles share 171 samples.
    let wanted = format!(
        "[truncated];walk 13\nmain;read;vfs_read 9\nmain;solve;dot 95\nmain;walk;walk;walk 37\nstart;{AWKWARD} 17\n"
    );
    assert_eq!(
        folded(&[])
            .ok()
            .says("these are the stacks of cycles")
            .stdout,
        wanted
    );
    assert_eq!(
        folded(&["--event", "instructions"]).ok().stdout,
        "start;walk 22\n"
    );
    assert_eq!(
        folded(&["--thread", "helper"]).ok().stdout.lines().count(),
        2
    );
    folded(&["--event", "cycles", "--event", "instructions"]).exits(2);
}

#[test]
fn a_file_and_standard_output_get_the_same_bytes() {
    let sandbox = varied();
    for format in FORMATS {
        export(&sandbox, format, "file");
        sandbox
            .shell(&format!(
                "test -s file && \"$PITOT\" export --to {format} | cmp - file"
            ))
            .ok();
    }
}

#[test]
fn a_failed_write_is_a_failure() {
    let sandbox = varied();
    for format in FORMATS {
        sandbox
            .pitot(&["export", "--to", format, "-o", "/dev/full"])
            .exits(1)
            .says("cannot write to /dev/full");
    }
}

#[test]
fn counts_alone_have_nothing_to_export() {
    let sandbox = sandbox!();
    NewPart::create(&sandbox.path("r"), None)
        .counts(&[("cycles", 5)])
        .finish();
    for format in FORMATS {
        sandbox
            .pitot(&["export", "--to", format, "-o", "file"])
            .exits(1)
            .says("no samples to export");
    }
    assert!(!sandbox.path("file").exists());
}

#[test]
fn a_file_is_replaced_whole_or_not_at_all() {
    let sandbox = varied();
    let export = "\"$PITOT\" export --to flamegraph -o out/link";
    sandbox
        .shell("mkdir out; echo old > out/f; chmod 600 out/f; ln -s f out/link")
        .ok();
    sandbox
        .shell(&format!("ulimit -f 1; {export}"))
        .exits(1)
        .says("File too large");
    assert_eq!(
        sandbox.shell("cat out/f; ls -A out").stdout,
        "old\nf\nlink\n"
    );
    let check = "test -L out/link && grep -q svg out/f && stat -c %a out/f";
    assert_eq!(
        sandbox.shell(&format!("{export} && {check}")).stdout,
        "600\n"
    );
}

#[test]
fn no_folder_of_a_result_is_written_to() {
    let sandbox = sandbox!();
    NewPart::only_run(&sandbox.path("r"), &["cycles"], |run| _ = run.add("f", 1));
    sandbox
        .shell("mkdir r/sources sources; echo {} > r/sources/index.json")
        .ok();
    let export = |path| sandbox.pitot(&["export", "r", "--to", "folded", "-o", path]);
    for path in [
        "r/sources/index.json",
        "r/sources/1.txt",
        "r/part-0/run-002.1.log",
    ] {
        export(path).exits(1).says("a result's own files");
    }
    for path in ["r/stacks.txt", "sources/index.json"] {
        export(path).ok();
    }
}
