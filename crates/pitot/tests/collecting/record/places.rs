//! Code and debug files that are not in their usual places.

use std::fs;

use pitot_testing::{Sandbox, User, sandbox};

/// The program `moved_code`, and the same as the library `spin.so`.
fn with_library(user: User) -> Sandbox {
    let sandbox = sandbox!(user);
    sandbox.build("moved_code", &["-shared", "-fPIC"]);
    fs::rename(sandbox.path("moved_code"), sandbox.path("spin.so")).unwrap();
    sandbox.build("moved_code", &["-ldl"]);
    sandbox
}

/// Checks that the hottest function is `spin` in `module`, with its line and its callers.
#[track_caller]
fn assert_named(sandbox: &Sandbox, module: &str) {
    let report = sandbox.report(&["--by", "line"]);
    let row = &report.rows()[0];
    assert!(
        row["function"] == "spin" && row["module"] == module && row["line"].is_u64(),
        "{row}"
    );
    sandbox
        .report(&["--function", "spin"])
        .assert_complete(100.0);
}

#[test]
fn code_keeps_its_names_in_a_copy_and_lends_them_to_no_other() {
    let sandbox = with_library(User::Unprivileged);
    sandbox.record(&["./moved_code", "move", "0.1"]);
    assert_named(&sandbox, "moved_code");
    sandbox.record(&["./moved_code", "move", "0.1", "./spin.so"]);
    assert_named(&sandbox, "spin.so");
    sandbox.record(&["./moved_code", "reuse", "0.1", "./spin.so"]);
    assert_eq!(sandbox.report(&[]).rows()[0]["module"], "[anon]");
}

#[test]
fn a_library_is_named_inside_an_archive() {
    let sandbox = with_library(User::Unprivileged);
    let name = b"lib/libspin.so";
    let lengths = [name.len(), 8192 - 30 - name.len()].map(|length| (length as u16).to_le_bytes());
    let zip_header = [&b"PK\x03\x04"[..], &[0; 22], lengths.as_flattened(), name].concat();
    for (mut archive, module) in [(zip_header, "libspin.so"), (b"other".to_vec(), "0x2000")] {
        archive.resize(8192, 0);
        archive.extend(fs::read(sandbox.path("spin.so")).unwrap());
        fs::write(sandbox.path("app"), archive).unwrap();
        let offset = sandbox.shell("nm spin.so | sed -n 's/ T spin$//p'").stdout;
        sandbox.record(&[
            "./moved_code",
            "inside",
            "0.1",
            "app",
            "8192",
            offset.trim(),
        ]);
        assert_named(&sandbox, module);
    }
}

/// Splits the program into `bare` and `debug`, and sets `$id`.
const SPLIT: &str = "set -e; objcopy --only-keep-debug moved_code debug; strip -o bare moved_code
    id=$(readelf -n bare | sed -n 's/.*Build ID: //p'); unset DEBUGINFOD_CACHE_PATH XDG_CACHE_HOME";

#[test]
fn debuginfods_cache_is_found_as_gdb_finds_it() {
    let sandbox = sandbox!();
    sandbox.build("moved_code", &["-ldl", "-Wl,--build-id"]);
    for (setting, cache) in [
        ("HOME=$PWD/a", "a/.cache/debuginfod_client"),
        ("HOME=$PWD/b XDG_CACHE_HOME=$PWD/x", "x/debuginfod_client"),
        ("DEBUGINFOD_CACHE_PATH=$PWD/c", "c"),
    ] {
        let record = format!("{setting} $PITOT record -e cpu-clock ./bare stay 0.05");
        (sandbox.shell(&format!(
            "{SPLIT}; install -D debug {cache}/$id/debuginfo; {record}"
        )))
        .ok();
        assert_named(&sandbox, "bare");
    }
    // The client leaves an empty file when no server has one.
    let empty =
        ": >c/$id/debuginfo; DEBUGINFOD_CACHE_PATH=c $PITOT record -e cpu-clock ./bare stay 0.05";
    let ran = sandbox.shell(&format!("{SPLIT}; {empty}")).ok();
    assert!(!ran.stderr.contains("ignored"), "{}", ran.stderr);
}

#[test]
#[ignore = "needs root"]
fn debug_files_are_found_in_a_container_through_its_own_links() {
    let sandbox = sandbox!();
    sandbox.build("moved_code", &["-ldl", "-Wl,--build-id"]);
    let by_link = "objcopy --add-gnu-debuglink=debug bare own/bare; cp debug own";
    let by_id = "cp bare debug own; mount -t tmpfs none /usr/lib/debug; at=/usr/lib/debug/.build-id/${id:0:2}
        mkdir -p $at; ln -s $PWD/own/debug $at/${id:2}.debug";
    for install in [by_link, by_id] {
        let inside = format!("mount -t tmpfs none own; {install}; exec own/bare stay 0.15");
        let record = format!("id=$id $PITOT record -e cpu-clock unshare -m bash -ec '{inside}'");
        (sandbox.shell(&format!("{SPLIT}; mkdir -p own; {record}"))).ok();
        assert_named(&sandbox, "bare");
    }
}
