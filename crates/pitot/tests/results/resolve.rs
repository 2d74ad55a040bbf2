//! `pitot resolve`, on a program that was recorded stripped.

use std::fs;

use pitot_result::{ModuleKind, StoredResult};
use pitot_testing::{Sandbox, User, sandbox};
use serde_json::Value;

use super::files;

/// `whole/late` is stripped to `late`. The names of the debug file and its place say nothing.
pub fn strip(sandbox: &Sandbox, flags: &[&str]) {
    sandbox.build("late", &[&["-Wl,--build-id"], flags].concat());
    let steps = "mkdir -p whole desk/a/b; objcopy --only-keep-debug late desk/a/b/x.dbg; \
                 mv late whole; strip -o late whole/late";
    sandbox.shell(&format!("set -e; {steps}")).ok();
}

pub fn record(sandbox: &Sandbox, arguments: &[&str]) {
    sandbox.record(&[&["-q", "-F", "4000"], arguments, &["./late"]].concat());
}

/// What `resolve --format json` says of the program.
pub fn of_program(json: &Value) -> &Value {
    let modules = json["results"][0]["modules"].as_array().unwrap();
    modules.iter().find(|it| it["module"] == "late").unwrap()
}

pub fn is_named(sandbox: &Sandbox, result: &str) -> bool {
    let is_whole = |(stack, _): &(Vec<String>, u64)| {
        stack.ends_with(&["main", "grind", "accumulate"].map(String::from))
    };
    sandbox.stacks(&[result]).iter().any(is_whole)
}

/// Each of the program's addresses has the frames that the recorder's own look-up gives with the
/// unstripped binary.
fn assert_as_if_never_stripped(sandbox: &Sandbox, result: &str) {
    let result = StoredResult::open(&sandbox.path(result)).unwrap();
    for part in &result.parts {
        for run in &part.manifest.runs {
            let mut tables = part.read_run(run, &mut |_| {}).tables;
            let late = tables.names.clone();
            let own = tables.modules.iter().position(|it| it.name() == "late");
            let module = &mut tables.modules[own.unwrap()];
            assert_eq!(module.kind, ModuleKind::Binary);
            module.path = sandbox.path("whole/late").to_str().unwrap().into();
            for (frame, name) in tables.frames.iter().zip(&mut tables.names) {
                name.take_if(|_| Some(frame.module as usize) == own);
            }
            pitot_ingest::recover_names(&mut tables);
            assert_eq!(late, tables.names);
        }
    }
}

#[test]
fn a_debug_file_alone_names_functions_lines_and_inlined_calls() {
    let sandbox = sandbox!(User::Unprivileged);
    strip(&sandbox, &[]);
    record(&sandbox, &["-o", "r"]);
    fs::remove_file(sandbox.path("late")).unwrap();
    let (before, recorded) = (sandbox.report(&["r"]), files(&sandbox.path("r")));
    assert!((before.warnings()).contains("`pitot resolve r --debug-dir DIR`"));
    assert!(!is_named(&sandbox, "r"));

    let ran = sandbox.pitot(&["resolve", "--debug-dir", "desk"]).ok();
    ran.prints("have new names or lines")
        .prints("desk/a/b/x.dbg");
    assert!(is_named(&sandbox, "r"));
    assert_as_if_never_stripped(&sandbox, "r");
    let after = sandbox.report(&["r"]);
    assert_eq!(
        (after.samples(), after.status()),
        (before.samples(), "complete")
    );
    assert!(!after.warnings().contains("/late"), "{}", after.warnings());
    let listing = sandbox.json(&["annotate", "grind", "r"]);
    let instructions = listing["instructions"].as_array().unwrap();
    assert!(instructions.len() > 5);
    assert!(
        instructions.iter().all(|it| it["line"].is_u64()),
        "{listing}"
    );

    let named = files(&sandbox.path("r"));
    assert!(recorded.iter().all(|(name, bytes)| named[name] == *bytes));
    let again = sandbox.json(&["resolve", "r", "--debug-dir", "desk"]);
    assert_eq!(of_program(&again)["changed"], 0);
    assert_eq!(of_program(&again)["named"], of_program(&again)["addresses"]);
    assert_eq!(files(&sandbox.path("r")), named);

    let steps = "set -e; $PITOT verify r; $PITOT pack r -o p.zip; $PITOT unpack p.zip -o back; $PITOT delete r";
    let ran = sandbox.shell(steps).ok();
    assert!(!ran.stderr.contains("warning"), "{}", ran.stderr);
    assert!(is_named(&sandbox, "p.zip") && is_named(&sandbox, "back/r"));
    assert!(!sandbox.path("r").exists());
}

#[test]
fn only_the_recorded_build_lends_names_and_better_files_add_to_them() {
    let sandbox = sandbox!();
    sandbox.build("late", &["-Wl,--build-id", "-O1"]);
    sandbox.shell("mkdir other; mv late other").ok();
    strip(&sandbox, &[]);
    record(&sandbox, &["-o", "r"]);
    let recorded = files(&sandbox.path("r"));
    let ran = sandbox.pitot(&["resolve", "--debug-dir", "other"]).ok();
    ran.says("other/late is from another build");
    sandbox
        .pitot(&["resolve"])
        .ok()
        .says("no debug file has its build id");
    sandbox
        .pitot(&["resolve", "--debug-dir", "nowhere"])
        .exits(2);
    assert_eq!(sandbox.report(&["r"]).total_percent("grind"), 0.0);
    assert!(
        recorded
            .iter()
            .all(|(name, bytes)| files(&sandbox.path("r"))[name] == *bytes)
    );

    sandbox.shell("strip -g -o symbols whole/late").ok();
    let only_symbols = ["resolve", "--debug-dir", "symbols"];
    let json = sandbox.json(&only_symbols);
    assert_eq!(of_program(&json)["with_lines"], 0);
    assert!(sandbox.report(&["r"]).total_percent("grind") > 50.0);
    sandbox.pitot(&["resolve", "--debug-dir", "whole"]).ok();
    assert_eq!(of_program(&sandbox.json(&only_symbols))["changed"], 0);
    assert_as_if_never_stripped(&sandbox, "r");
}

#[test]
fn every_run_and_rank_is_named_and_so_is_split_dwarf() {
    let sandbox = sandbox!();
    strip(&sandbox, &["-gsplit-dwarf"]);
    sandbox.shell("mkdir desk/c; mv *.dwo desk/c").ok();
    let rank = "SLURM_JOB_ID=1 SLURM_STEP_ID=0 SLURM_STEP_NUM_TASKS=2 SLURM_PROCID=$rank \
                $PITOT record -q -e cpu-clock -F 4000 -o job ./late";
    (sandbox.shell(&format!("for rank in 1 0; do {rank}; done"))).ok();
    let runs = [
        "-e",
        "task-clock",
        "--calibrate",
        "--debug-dir",
        "desk",
        "-o",
        "runs",
    ];
    sandbox
        .record(&[&runs[..], &["--multi-run", "./late"]].concat())
        .says("accumulate");
    sandbox
        .pitot(&["resolve", "job", "--debug-dir", "desk"])
        .ok();
    sandbox.shell("cp desk/c/* .").ok();
    assert_as_if_never_stripped(&sandbox, "job");
    assert!(is_named(&sandbox, "job") && is_named(&sandbox, "runs"));
}

#[test]
fn without_a_build_id_the_debug_link_is_the_proof() {
    let sandbox = sandbox!();
    strip(&sandbox, &["-Wl,--build-id=none"]);
    sandbox
        .shell("objcopy --add-gnu-debuglink=desk/a/b/x.dbg late")
        .ok();
    record(&sandbox, &["-o", "r"]);
    let ran = sandbox.pitot(&["resolve", "--debug-dir", "whole"]).ok();
    ran.says("-Wl,--build-id");
    assert!(!is_named(&sandbox, "r"));
    sandbox.pitot(&["resolve", "--debug-dir", "desk"]).ok();
    assert!(is_named(&sandbox, "r"));
}

#[test]
fn a_pack_or_a_read_only_result_is_named_in_a_copy() {
    let sandbox = sandbox!(User::Unprivileged);
    strip(&sandbox, &[]);
    record(&sandbox, &["-o", "r"]);
    let steps = "cp -r r s; $PITOT pack r s -o p.zip; chmod -R a-w r";
    sandbox.shell(steps).ok();
    let (recorded, pack) = (files(&sandbox.path("r")), fs::read(sandbox.path("p.zip")));
    let resolve =
        |words: &[&str]| sandbox.pitot(&[&["resolve", "--debug-dir=desk"], words].concat());
    for original in ["r", "p.zip", "p.zip:s"] {
        resolve(&[original]).exits(1).says("-o");
    }
    resolve(&["r", "-o", "copy"]).ok().prints("copy: ");
    resolve(&["p.zip", "-o", "q.zip"]).ok().prints("q.zip:s: ");
    resolve(&["r", "-o", "q.zip"])
        .exits(1)
        .says("never overwrites");
    for copy in ["copy", "q.zip:r", "q.zip:s"] {
        assert!(is_named(&sandbox, copy), "{copy}");
    }
    sandbox
        .shell("$PITOT verify copy q.zip && chmod -R u+w r && ! ls -d .pitot-*")
        .ok();
    assert_eq!(files(&sandbox.path("r")), recorded);
    assert_eq!(fs::read(sandbox.path("p.zip")).unwrap(), pack.unwrap());
}

#[test]
fn a_failed_write_or_damage_costs_only_the_new_names() {
    let sandbox = sandbox!();
    strip(&sandbox, &[]);
    record(&sandbox, &["-o", "r"]);
    let (recorded, before) = (files(&sandbox.path("r")), sandbox.stacks(&["r"]));
    let resolve = "$PITOT resolve r --debug-dir desk";
    let ran = sandbox.shell(&format!("ulimit -f 0; {resolve}"));
    ran.exits(1).says("the result is still whole");
    assert_eq!(files(&sandbox.path("r")), recorded);

    // What a killed one leaves.
    sandbox
        .shell("mkdir r/names; echo half > r/names/.new-0; $PITOT verify r")
        .ok();
    assert_eq!(sandbox.stacks(&["r"]), before);
    sandbox
        .shell(&format!("{resolve} & {resolve} && wait $!"))
        .ok();
    let id = of_program(&sandbox.json(&["resolve", "r"]))["build_id"].clone();
    let path = sandbox.path(format!("r/names/{}.log", id.as_str().unwrap()));
    let whole = fs::read(&path).unwrap();
    let starts = (0..whole.len()).filter(|&at| whole[at..].starts_with(b"\x89PTC"));
    for cut in starts.chain([whole.len() - 1]) {
        fs::write(&path, &whole[..cut]).unwrap();
        assert!(!is_named(&sandbox, "r"), "{cut}");
        sandbox
            .pitot(&["verify", "r"])
            .exits(1)
            .says("pitot resolve");
    }
    let report = sandbox.report(&["r"]);
    assert!(report.status() == "complete" && report.warnings().contains("is damaged"));
    sandbox.shell(&format!("{resolve} && $PITOT verify r")).ok();
    assert!(is_named(&sandbox, "r"));
    sandbox.shell("$PITOT delete r && ! test -e r").ok();
}

#[test]
fn a_result_that_is_being_recorded_is_refused() {
    let sandbox = sandbox!();
    let recorder = sandbox.spawn(&["record", "sh", "-c", "echo ready; sleep 100"]);
    recorder.wait_for("ready\n");
    sandbox
        .pitot(&["resolve"])
        .exits(1)
        .says("still being recorded");
}

#[test]
fn a_result_of_version_1_is_named_and_stays_as_it_was() {
    let sandbox = sandbox!();
    let fixture = concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/tests/fixtures/format-1/stripped"
    );
    assert!(!is_named(&sandbox, fixture));
    let debug = format!("{fixture}.debug");
    (sandbox.pitot(&["resolve", fixture, "--debug-dir", &debug, "-o", "r"])).ok();
    assert!(is_named(&sandbox, "r"));
    let named = files(&sandbox.path("r"));
    assert!(
        files(fixture.as_ref())
            .iter()
            .all(|(name, bytes)| named[name] == *bytes)
    );
    sandbox.pitot(&["verify", "r"]).ok();
}
