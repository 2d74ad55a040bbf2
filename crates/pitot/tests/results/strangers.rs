//! A pack from a stranger stays inside its target and its limits.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use pitot_synthetic::NewPart;
use pitot_testing::{Ran, Sandbox, sandbox};

use crate::zip::{self, Entry};
use crate::{LOG, MANIFEST, files, verdicts};

/// Unpacks a sound result and `others` into `a/b/out`, and expects no file but the result's.
#[track_caller]
fn unpack_beside_a_sound_result(sandbox: &Sandbox, others: Vec<Entry>) -> Ran {
    zip::write(
        &sandbox.path("p.zip"),
        zip::result(sandbox, "good/").into_iter().chain(others),
    );
    let mut wanted = files(&sandbox.path(""));
    let original = files(&sandbox.path("original")).into_iter();
    wanted.extend(original.map(|(name, bytes)| (format!("a/b/out/good/{name}"), bytes)));
    let ran = sandbox.pitot(&["unpack", "p.zip", "-o", "a/b/out"]);
    let found = files(&sandbox.path(""));
    assert!(found == wanted, "{:?}\n{}", found.keys(), ran.stderr);
    fs::remove_dir_all(sandbox.path("a")).unwrap();
    ran
}

#[test]
fn no_path_leads_out_of_the_target() {
    let sandbox = sandbox!();
    let absolute = format!("{}/", sandbox.path("a/escaped").display());
    for prefix in [
        "../",
        "../../x/",
        "good/../../x/",
        "..\\x\\",
        "C:\\x\\",
        "\\x\\",
        &absolute,
    ] {
        let ran = unpack_beside_a_sound_result(&sandbox, zip::result(&sandbox, prefix));
        ran.exits(1).says("its path leads out of the pack");
    }
}

#[test]
fn links_repeats_and_what_cannot_be_read_are_refused() {
    let sandbox = sandbox!();
    let changed = |change: fn(&mut Entry)| {
        let mut entry = Entry::new("link", b"..");
        change(&mut entry);
        entry
    };
    for (entry, refusal) in [
        (
            changed(|entry| entry.mode = 0o120_777),
            "it is a link or a device",
        ),
        (changed(|entry| entry.flags = 1), "it is encrypted"),
        (
            changed(|entry| entry.method = 12),
            "a method other than deflate",
        ),
        (
            Entry::new(format!("good/{LOG}"), b"forged"),
            "an earlier entry has that name",
        ),
    ] {
        unpack_beside_a_sound_result(&sandbox, vec![entry])
            .exits(1)
            .says(refusal);
    }
}

#[test]
fn only_a_results_own_files_come_out_and_none_can_be_run() {
    let sandbox = sandbox!();
    let extras = [".bashrc", "good/run.sh", "good/part-0/manifest.json:stream"]
        .map(|name| Entry::new(name, b"x"));
    unpack_beside_a_sound_result(&sandbox, extras.into())
        .ok()
        .says("are not unpacked: 3");

    let mut entries = zip::result(&sandbox, "r/");
    entries.iter_mut().for_each(|entry| entry.mode = 0o104_755);
    zip::write(&sandbox.path("q.zip"), entries);
    sandbox.pitot(&["unpack", "q.zip"]).ok();
    assert_eq!(
        fs::metadata(sandbox.path("r").join(LOG))
            .unwrap()
            .permissions()
            .mode()
            & 0o7111,
        0
    );
}

#[test]
fn a_link_in_the_target_is_not_followed() {
    let sandbox = sandbox!();
    zip::write(&sandbox.path("p.zip"), zip::result(&sandbox, "r/"));
    fs::create_dir(sandbox.path("elsewhere")).unwrap();
    symlink("elsewhere", sandbox.path("r")).unwrap();
    sandbox
        .pitot(&["unpack", "p.zip"])
        .exits(1)
        .says("already exists");
    assert!(files(&sandbox.path("elsewhere")).is_empty());
}

#[test]
fn depth_and_length_have_limits() {
    let sandbox = sandbox!();
    for (prefix, limit) in [
        ("d/".repeat(15), "limit of 16 levels"),
        ("n".repeat(1024) + "/", "limit of 1,024 bytes"),
    ] {
        unpack_beside_a_sound_result(&sandbox, zip::result(&sandbox, &prefix))
            .exits(1)
            .says(limit);
    }
    zip::write(
        &sandbox.path("deep.zip"),
        zip::result(&sandbox, &"d/".repeat(14)),
    );
    assert_eq!(sandbox.report(&["deep.zip"]).samples(), 100);
}

#[test]
fn the_number_of_entries_has_a_limit() {
    let sandbox = sandbox!();
    zip::write(
        &sandbox.path("p.zip"),
        (0..200_001).map(|number| Entry::new(number.to_string(), b"")),
    );
    sandbox
        .pitot(&["list", "p.zip"])
        .exits(1)
        .says("more than 200000 entries");
}

#[test]
fn nothing_expands_past_the_limit_or_past_its_declared_size() {
    let sandbox = sandbox!();
    let bomb = |size| {
        let mut entry = Entry::new(format!("bomb/{LOG}"), &vec![0; 1 << 20]).deflated();
        entry.size = size;
        entry
    };
    unpack_beside_a_sound_result(&sandbox, vec![bomb(1 << 30)])
        .exits(1)
        .says("64 MiB plus 100 times its size");

    let mut entries = zip::result(&sandbox, "bomb/");
    entries.retain(|entry| entry.name.ends_with(MANIFEST));
    zip::write(
        &sandbox.path("q.zip"),
        entries.into_iter().chain([bomb(1000)]),
    );
    sandbox.pitot(&["unpack", "q.zip"]).exits(1).says("damaged");
    assert_eq!(
        fs::metadata(sandbox.path("bomb").join(LOG)).unwrap().len(),
        1000
    );
}

#[test]
fn a_manifest_nested_without_end_is_damage() {
    let sandbox = sandbox!();
    let mut entries = zip::result(&sandbox, "r/");
    entries.retain(|entry| entry.name.ends_with(LOG));
    let nested = format!("{}{}", "[".repeat(1 << 20), "]".repeat(1 << 20));
    let manifest = format!(
        r#"{{"crc32":{},"manifest":{nested}}}"#,
        crc32fast::hash(nested.as_bytes())
    );
    entries.push(Entry::new(format!("r/{MANIFEST}"), manifest.as_bytes()).deflated());
    zip::write(&sandbox.path("p.zip"), entries);
    sandbox
        .pitot(&["verify", "p.zip"])
        .exits(1)
        .says("rebuilt from the logs")
        .prints("100 samples survive");
}

#[test]
fn names_become_fit_for_windows_and_windows_own_are_read() {
    let sandbox = sandbox!();
    let prefixes = [
        "CON/",
        "x:stream/",
        "one/same/",
        "two/SAME/",
        "dot./",
        "./plain/",
    ];
    let mut entries: Vec<_> = prefixes
        .iter()
        .flat_map(|prefix| zip::result(&sandbox, prefix))
        .collect();
    for mut entry in zip::result(&sandbox, "explorer/") {
        entry.name = entry.name.replace('/', "\\");
        entries.push(entry.deflated());
    }
    zip::write(&sandbox.path("p.zip"), entries);
    sandbox.pitot(&["unpack", "p.zip", "-o", "out"]).ok();
    let wanted = [
        "CON_", "SAME-2", "dot_", "explorer", "plain", "same", "x_stream",
    ];
    assert_eq!(
        verdicts(&sandbox.json(&["list", "out"])),
        wanted.map(|name| format!("{name} complete 100"))
    );
}

#[test]
fn what_a_pack_says_stays_text_and_is_never_run() {
    let sandbox = sandbox!();
    let part = NewPart::create(&sandbox.path("original"), None).with(|manifest| {
        let words = ["touch", "ran", "\x1b[2J"];
        manifest.command.arguments = words
            .map(|word| pitot_result::OsText::Text(word.into()))
            .into();
        manifest.machine.host = "=1+1".into();
    });
    part.run(&["cycles\x1b[2J"], |run| run.fail("\x1b[2J"))
        .finish();
    let mut entries = zip::result(&sandbox, "r\x1b[2J/");
    entries.push(Entry::new("../\x1b[2J", b""));
    zip::write(&sandbox.path("p.zip"), entries);
    for command in ["list", "verify", "info", "report", "unpack"] {
        let ran = sandbox.pitot(&[command, "p.zip"]).says(r"\u{1b}[2J");
        assert!(!(ran.stdout + &ran.stderr).contains('\x1b'), "{command}");
    }
    sandbox
        .pitot(&["list", "p.zip", "--format", "csv"])
        .prints(",'=1+1,");
    for result in ["p.zip", "r_[2J"] {
        assert_ne!(sandbox.pitot(&["retry", result]).status, 0);
    }
    assert!(!sandbox.path("ran").exists());
}
