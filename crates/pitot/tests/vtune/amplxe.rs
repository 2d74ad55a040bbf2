use pitot_testing::{Running, sandbox};

use super::{equivalent, script};

#[test]
fn an_offcore_event_gets_its_plan_and_encoding_for_sandy_bridge() {
    let (sandbox, event) = (
        sandbox!(),
        "OFFCORE_RESPONSE.PF_L2_DATA_RD.LLC_MISS.ANY_RESPONSE_0",
    );
    let line = format!(
        r#"amplxe-cl -dry-run -cpu-model GenuineIntel-6-2D -collect-with runsa -knob event-config="{event}" ls -alrt"#
    );
    script(&sandbox, &line)
        .ok()
        .prints(&format!("group 1: {event}"));
    let encoded = &sandbox.json(&[
        "events",
        "encode",
        event,
        "--cpu-model",
        "GenuineIntel-6-2D",
    ])["encodings"][0];
    assert_eq!(
        [&encoded["config"], &encoded["config1"]],
        ["0x1b7", "0x3fffc20010"]
    );
    script(
        &sandbox,
        "vtune -cpu-model GenuineIntel-6-2D -collect-with runsa -knob event-config=?",
    )
    .ok()
    .prints("INST_RETIRED.ANY");
}

#[test]
fn results_are_numbered_and_the_program_keeps_its_options() {
    let sandbox = sandbox!();
    let ran = script(
        &sandbox,
        r#"amplxe-cl -collect-with runsa -knob event-config="page-faults:sa=2:sample" -k sampling-interval=5 ls -alrt"#,
    );
    let ran = ran.ok().prints(" bin\n");
    assert_eq!(
        equivalent(&ran),
        "pitot record -e 'page-faults:sa=10' --interval 5ms -o r000runsa -- ls -alrt"
    );
    script(&sandbox, "vtune -collect hotspots -knob sampling-mode=sw -- true; vtune -c threading -r 'a/b/x@@{at}' true").ok();
    assert_eq!(
        ["r001hs", "a/b/x00tr"].map(|name| sandbox.report(&[name]).status().to_owned()),
        ["complete"; 2]
    );
    script(&sandbox, "touch r000runsa; vtune -R summary")
        .ok()
        .says("pitot report r001hs")
        .prints("Elapsed Time: ");
}

#[test]
fn the_programs_status_is_returned_only_on_request() {
    let sandbox = sandbox!();
    script(&sandbox, "vtune -collect hotspots sh -c 'exit 125'").ok();
    script(
        &sandbox,
        "vtune -collect hotspots -return-app-exitcode sh -c 'exit 3'",
    )
    .exits(3);
    script(&sandbox, "vtune -collect hotspots no-such-program")
        .exits(1)
        .says("no-such-program");
    assert_eq!(
        script(&sandbox, "vtune -q -no-summary -collect hotspots true")
            .ok()
            .stderr,
        ""
    );
}

#[test]
fn what_only_tunes_gets_one_warning_and_what_changes_the_meaning_is_refused() {
    let sandbox = sandbox!();
    let tuned = "-log-to a -log-to=b -follow-child -mrte-mode native -odd=1 -no-odd -knob odd=0 -data-limit=0";
    let ran = script(&sandbox, &format!("vtune -collect hotspots {tuned} true")).ok();
    assert_eq!(
        ran.stderr.matches("passed over").count(),
        7,
        "{}",
        ran.stderr
    );
    for (words, name) in [
        ("-collect gpu-offload", "`gpu-offload`"),
        ("-c hotspots -ring-buffer 5", "-ring-buffer"),
        ("-c hotspots -odd", "-odd"),
    ] {
        script(&sandbox, &format!("vtune {words} touch ran"))
            .exits(1)
            .says(name);
    }
    assert!(!sandbox.path("ran").exists());
}

#[test]
fn each_option_of_collection_has_its_translation() {
    let sandbox = sandbox!();
    for (words, translation) in [
        (
            "-collect general-exploration -knob collect-memory-bandwidth=true",
            "--analysis topdown -e cpu-clock",
        ),
        (
            "-collect hotspot -k stack-size=4096",
            "-e cpu-clock --stack-size 4096",
        ),
        (
            "-collect snb-general-exploration",
            "--analysis topdown -e cpu-clock",
        ),
        (
            "-collect uarch-exploration -allow-multiple-runs",
            "--analysis topdown -e cpu-clock --multi-run",
        ),
        (
            "-collect memory-access -duration unlimited -start-paused",
            "--analysis memory --data -e cpu-clock --paused --allocations",
        ),
        (
            "-collect memory-access -knob analyze-mem-objects=false -start-paused",
            "--analysis memory --data -e cpu-clock --paused",
        ),
        (
            "-collect hpc-performance -d 3 -resume-after 2000ms",
            "--analysis cpi -e cpu-clock --duration 3 --delay 2000ms --waits",
        ),
        (
            "-collect advanced-hotspots -start-paused -resume-after=1.5",
            "-e 'cpu-clock,cycles,instructions' --delay 1.5",
        ),
        (
            "-collect-with runss -knob sampling-interval=10 -analyze-system",
            "-e cpu-clock -c 10000000 -a",
        ),
        (
            "-collect-with runsa -knob enable-stack-collection=false",
            "-e 'Clockticks,Instructions Retired' '--stacks=none'",
        ),
    ] {
        let ran = script(
            &sandbox,
            &format!("amplxe-cl {words} -dry-run -cpu-model GenuineIntel-6-2D true"),
        )
        .ok();
        assert_eq!(
            equivalent(&ran),
            format!("pitot record {translation} --cpu-model GenuineIntel-6-2D --dry-run -- true")
        );
    }
}

#[test]
fn hpc_performance_has_time_with_or_without_counters() {
    let sandbox = sandbox!();
    let ran = script(&sandbox, "vtune -collect hpc-performance -r RES true").ok();
    let has_counters = equivalent(&ran).contains("--analysis cpi");
    assert_ne!(has_counters, ran.stderr.contains("only time is sampled"));
    script(&sandbox, "vtune -report summary -r RES")
        .ok()
        .prints("CPU Time: ");
}

#[test]
fn the_program_runs_in_its_working_directory_and_the_result_stays_here() {
    let sandbox = sandbox!();
    script(
        &sandbox,
        "mkdir sub; cp /bin/pwd where; vtune -c hotspots -app-working-dir sub -r out ./where",
    )
    .ok()
    .prints("/sub\n");
    assert_eq!(sandbox.report(&["out"]).status(), "complete");
}

#[test]
fn a_collection_on_a_process_is_steered_by_commands() {
    let sandbox = sandbox!();
    let name = format!("w{}", std::process::id());
    std::fs::rename(
        sandbox.path(sandbox.build("workers", &[])),
        sandbox.path(&name),
    )
    .unwrap();
    let workers = Running::start(sandbox.command(format!("./{name}")).arg("2"));
    workers.wait_for("ready");
    let mut recorder = sandbox.spawn(&[
        "amplxe-cl",
        "-r",
        "RES",
        "-collect-with",
        "runsa",
        "-knob",
        "event-config=cpu-clock",
        "-target-process",
        &name,
    ]);
    recorder.wait_for("collecting");
    let steps = "sleep 0.3; for c in mark pause status resume; do amplxe-cl -command $c -r RES; done; amplxe-cl -command stop -result-dir=RES";
    script(&sandbox, steps).ok().prints("paused");
    recorder.wait().ok().says(&format!("-p {}", workers.pid()));
    assert!(sandbox.report(&["RES"]).total_percent("early") > 50.0);
}

#[test]
fn ranks_share_one_result_whatever_their_order() {
    let sandbox = sandbox!();
    let rank = "SLURM_JOB_ID=1 SLURM_STEP_ID=$step SLURM_STEP_NUM_TASKS=3 SLURM_PROCID=$rank vtune -q -no-summary -c hotspots true";
    script(
        &sandbox,
        &format!("for step in 0 1; do for rank in 2 0 1; do {rank}; done; done"),
    )
    .ok();
    assert_eq!(
        ["r000hs", "r001hs"].map(|name| sandbox.report(&[name]).0["ranks"]["present"].clone()),
        [3, 3]
    );
    script(&sandbox, "vtune -report summary -r r000hs.node7.example")
        .ok()
        .prints("Elapsed Time");
}

#[test]
fn calls_at_the_same_time_each_get_a_number_and_other_directories_take_none() {
    let sandbox = sandbox!();
    let line = "mkdir r2024_notes r500x; touch r500x/a; for i in 1 2 3 4; do vtune -q -c hotspots true & done; wait; vtune -R summary";
    script(&sandbox, line).ok().says("pitot report r003hs");
    script(&sandbox, "vtune -c hotspots no-such-program").exits(1);
    assert!(!sandbox.path("r004hs").exists());
    script(&sandbox, "vtune -c hotspots -r r000hs true")
        .exits(1)
        .says("another name with -r");
}

#[test]
fn a_program_in_another_directory_has_its_pwd_and_its_status() {
    let sandbox = sandbox!();
    let line = "mkdir -p sub; vtune -c hotspots -app-working-dir sub";
    script(&sandbox, &format!("{line} printenv PWD"))
        .ok()
        .prints("/sub\n");
    script(
        &sandbox,
        &format!("{line} -return-app-exitcode sh -c 'exit 127'"),
    )
    .exits(127);
    script(&sandbox, &format!("{line} no-such-program")).exits(1);
}

#[test]
fn a_command_inside_a_collection_is_for_that_collection() {
    let sandbox = sandbox!();
    let other = sandbox.spawn(&[
        "vtune",
        "-c",
        "hotspots",
        "sh",
        "-c",
        "echo ready; sleep 100",
    ]);
    other.wait_for("ready\n");
    let steps =
        "vtune -command pause; $PITOT control status; ActivityController -resume -status -info";
    script(&sandbox, &format!("$PITOT record -o own sh -ec '{steps}'"))
        .ok()
        .prints("paused (")
        .prints("sampling (")
        .says("/own\n");
    assert_eq!(
        sandbox.json(&["control", "status", "r000hs"])["state"],
        "sampling"
    );
}
