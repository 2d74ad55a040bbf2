//! One recording in each of perf's containers.

use std::fs;
use std::io::Write;
use std::process::Stdio;

use nix::sys::signal::Signal;
use pitot_testing::{Running, Sandbox, sandbox, wait_until};

use crate::writer::{plain, record, words};
use crate::{import, rows, totals};

#[track_caller]
fn expect_plain(sandbox: &Sandbox) {
    let report = sandbox.report(&["--by", "module"]);
    assert_eq!(report.status(), "complete", "{}", report.warnings());
    assert_eq!(
        totals(&report),
        ["cycles 300/3000", "instructions 100/2000"]
    );
    assert_eq!(rows(&report, "module"), ["a.so 300"]);
    assert_eq!(report.sum("module", "b.so", "total_samples"), 300);
    sandbox.pitot(&["info"]).ok().prints("node7");
}

#[test]
fn files_and_pipes_read_alike_compressed_or_not() {
    for recording in [plain(), plain().compressed(81), plain().compressed(83)] {
        for bytes in [recording.file(), recording.pipe()] {
            let sandbox = sandbox!();
            import(&sandbox, &bytes, &[]).ok();
            expect_plain(&sandbox);
        }
    }
}

#[test]
fn a_directory_has_a_file_for_each_of_perfs_threads() {
    let (sandbox, mut recording) = (sandbox!(), plain());
    recording.features.push((24, words(&[1])));
    let rest = recording.records.split_off(1);
    fs::create_dir(sandbox.path("d")).unwrap();
    fs::write(sandbox.path("d/data"), recording.file()).unwrap();
    for (file, records) in rest.chunks(150).rev().enumerate() {
        fs::write(sandbox.path(format!("d/data.{file}")), records.concat()).unwrap();
    }
    sandbox.pitot(&["import", "d"]).ok();
    expect_plain(&sandbox);
    sandbox
        .pitot(&["import", "d/data"])
        .exits(1)
        .says("name the directory");
}

#[test]
fn standard_input_is_read_to_its_end_through_a_ctrl_c() {
    let (sandbox, mut recording) = (sandbox!(), plain());
    // More than a pipe holds, so that pitot is reading by the time it is written.
    recording
        .records
        .splice(0..0, vec![record(68, 0, &[0; 60_000]); 20]);
    let (bytes, (reader, mut writer)) = (recording.pipe(), std::io::pipe().unwrap());
    let mut pitot = Running::start(
        sandbox
            .pitot_command(&["import", "-"])
            .stdin(Stdio::from(reader)),
    );
    let (first, rest) = bytes.split_at(bytes.len() - 1000);
    writer.write_all(first).unwrap();
    pitot.signal(Signal::SIGINT);
    writer.write_all(rest).unwrap();
    drop(writer);
    wait_until("the import", || pitot.has_ended());
    pitot.wait().ok();
    expect_plain(&sandbox);
}

#[test]
fn records_of_no_use_are_skipped_and_counted() {
    let (sandbox, mut recording) = (sandbox!(), plain());
    let with_payload =
        |kind, size: usize| [record(kind, 0, &words(&[size as u64])), vec![0xff; size]].concat();
    let unused = [
        with_payload(66, 16),
        with_payload(71, 300_000),
        record(200, 0, &[1; 8]),
        record(200, 0, &[]),
    ];
    recording.records.splice(100..100, unused);
    let skipped =
        "skipped 4 records that pitot does not use: 1 TRACING_DATA, 1 AUXTRACE, 2 of type 200";
    import(&sandbox, &recording.pipe(), &[]).ok().says(skipped);
    expect_plain(&sandbox);
}

#[test]
fn an_existing_result_is_not_overwritten() {
    let sandbox = sandbox!();
    import(&sandbox, &plain().file(), &["-o", "r"]).ok();
    import(&sandbox, &plain().file(), &["-o", "r"])
        .exits(1)
        .says("never overwrites");
    expect_plain(&sandbox);
}
