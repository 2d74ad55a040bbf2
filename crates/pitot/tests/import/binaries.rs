//! A file lends its names only as far as its build id proves it.

use std::fs;

use pitot_ingest::sample_field::CALLCHAIN;
use pitot_result::StoredResult;
use pitot_testing::{Sandbox, sandbox};

use crate::writer::{BASIC, KERNEL_MARKER, Recording, USER_MARKER};
use crate::{import, rows};

const ID: &[u8] = &[0xab; 16];
const BASE: u64 = 0x5555_0000_0000;

/// Builds `split` with [`ID`], and makes up a sample in `sixty`.
fn record_split(sandbox: &Sandbox) -> (Recording, String) {
    let id = format!("-Wl,--build-id=0x{}", "ab".repeat(16));
    sandbox.build("split", &["-fPIE", "-pie", &id]);
    let symbols = sandbox.shell("nm split").ok().stdout;
    let line = symbols.lines().find(|line| line.ends_with(" sixty"));
    let leaf = BASE + u64::from_str_radix(&line.unwrap()[..16], 16).unwrap() + 4;
    let path = sandbox.path("split").display().to_string();
    let mut recording = Recording::of(&[0], BASIC | CALLCHAIN);
    recording
        .map(1, 7, BASE, &path)
        .sample(1, 2, 7, leaf, &[3, USER_MARKER, leaf, 0x10]);
    (recording, path)
}

fn stack(sandbox: &Sandbox, result: &str) -> String {
    sandbox.stacks(&[result])[0].0.join(";")
}

const NAMED: &str = "[truncated];sixty";

#[test]
fn a_matching_binary_is_used_and_another_build_is_not() {
    let sandbox = sandbox!();
    let (recording, path) = record_split(&sandbox);
    let ran = import(
        &sandbox,
        &recording.clone().build_id(&path, ID).file(),
        &["-o", "same"],
    )
    .ok();
    assert!(!ran.stderr.contains("build"), "{}", ran.stderr);
    assert_eq!(stack(&sandbox, "same"), NAMED);

    let other = recording.clone().build_id(&path, &[0xcd; 20]).file();
    import(&sandbox, &other, &["-o", "other"])
        .ok()
        .says("another build than the recorded cdcd");
    assert!(!stack(&sandbox, "other").contains("sixty"));
    assert_eq!(
        rows(&sandbox.report(&["other", "--by", "module"]), "module"),
        ["split 1"]
    );
}

#[test]
fn without_a_build_id_the_binary_is_used_and_every_report_warns() {
    let sandbox = sandbox!();
    import(&sandbox, &record_split(&sandbox).0.file(), &["-o", "r"]).ok();
    assert_eq!(stack(&sandbox, "r"), NAMED);
    assert!(
        sandbox
            .report(&["r"])
            .warnings()
            .contains("perf stored no build id for")
    );
}

#[test]
fn a_binary_that_has_gone_is_found_in_perfs_cache_or_where_the_user_says() {
    let sandbox = sandbox!();
    let (mut recording, path) = record_split(&sandbox);
    let bytes = recording.build_id(&path, ID).file();
    sandbox.shell("mkdir copies && mv split copies/").ok();
    import(&sandbox, &bytes, &["-o", "gone"])
        .ok()
        .says("it is not on this machine")
        .says("--symfs");
    import(&sandbox, &bytes, &["-o", "told", "--symfs", "copies"]).ok();
    import(&sandbox, &bytes, &["--symfs", "typo"])
        .exits(1)
        .says("typo is not a directory");

    let entry = sandbox.path("cache/.build-id/ab").join("ab".repeat(15));
    fs::create_dir_all(&entry).unwrap();
    fs::rename(sandbox.path("copies/split"), entry.join("elf")).unwrap();
    import(&sandbox, &bytes, &["-o", "cached"]).ok();
    assert_eq!(
        ["told", "cached"].map(|result| stack(&sandbox, result)),
        [NAMED; 2]
    );
}

#[test]
fn a_binary_that_arrives_after_the_import_names_it_and_a_debug_file_alone_does_not() {
    let sandbox = sandbox!();
    let (mut recording, path) = record_split(&sandbox);
    let steps = "objcopy --only-keep-debug split debug && strip -o stripped split && rm split";
    sandbox.shell(steps).ok();
    import(
        &sandbox,
        &recording.build_id(&path, ID).file(),
        &["-o", "r"],
    )
    .ok();
    let resolve = ["resolve", "r", "--debug-dir", "debug"];
    sandbox.pitot(&resolve).ok().says("cannot stand in for it");
    assert!(sandbox.report(&["r"]).warnings().contains("has no names"));
    sandbox.pitot(&["resolve", "r", "--debug-dir", "."]).ok();
    assert_eq!(stack(&sandbox, "r"), NAMED);
    assert!(!sandbox.report(&["r"]).warnings().contains("has no names"));
    let part = &StoredResult::open(&sandbox.path("r")).unwrap().parts[0];
    let code = part
        .read_run(&part.manifest.runs[0], &mut |_| {})
        .tables
        .code;
    let binary = fs::read(sandbox.path("stripped")).unwrap();
    assert!(binary[code[0].address as usize..].starts_with(&code[0].bytes));
}

#[test]
fn a_kernel_from_another_boot_names_its_core_but_not_its_modules() {
    let sandbox = sandbox!();
    let list = "ffffffff81000000 T _text\r\nffffffff81000200 T _stext\r\nffffffff81001000 T do_read\r\nffffffff81002000 T _etext\r\nffffffffc0000000 t poll\t[nic]\r\n";
    fs::write(sandbox.path("kallsyms"), list).unwrap();
    for (result, base, (symbol, offset), wanted) in [
        (
            "old",
            0xffff_ffff_8100_0000,
            ("_stext", 0x200),
            "do_read;poll [nic]",
        ),
        (
            "same",
            0xffff_ffff_8100_0000,
            ("_text", 0),
            "do_read;poll [nic]",
        ),
        (
            "moved",
            0xffff_ffff_8200_0000,
            ("_text", 0),
            "do_read;[unknown]",
        ),
    ] {
        let (mut recording, leaf) = (Recording::of(&[0], BASIC | CALLCHAIN), base + 0x3f00_0010);
        recording.kernel_at(symbol, base + offset).sample(
            1,
            2,
            7,
            leaf,
            &[3, KERNEL_MARKER, leaf, base + 0x1010],
        );
        import(
            &sandbox,
            &recording.file(),
            &["-o", result, "--kallsyms", "kallsyms"],
        )
        .ok();
        assert_eq!(stack(&sandbox, result), wanted);
    }
    sandbox
        .pitot(&["import", "-o", "foreign"])
        .ok()
        .says("--kallsyms");
    assert_eq!(stack(&sandbox, "foreign"), "[unknown];[unknown]");
    sandbox
        .pitot(&["import", "--kallsyms", "typo"])
        .exits(1)
        .says("cannot read typo");
}
