use std::fs;

use nix::sys::signal::Signal;
use pitot_testing::{Running, Sandbox, User, sandbox};

use super::{equivalent, script};

const SETTINGS: &str = "-cal yes\n-avail-cpu-mask all\n-si 1\n-sb 2000\n-sd 0\n-term yes\n-ttc yes\n-sm ebs\n-sterm yes\n-msc 0\n";
const CORE_2_EVENTS: [&str; 4] = [
    "CPU_CLK_UNHALTED.CORE",
    "INST_RETIRED.ANY",
    "BUS_TRANS_BURST.ALL_AGENTS",
    "BUS_TRANS_MEM.ALL_AGENTS",
];
const DEFINE: &str =
    r#"vtl activity test -d 10 -c sampling -of event_mem.cfg -app "/bin/sleep,10,/bin/""#;

fn option_file(events: &[&str]) -> String {
    let events: Vec<_> = events
        .iter()
        .map(|event| format!("en='{event}':sa=2000000"))
        .collect();
    format!("{SETTINGS}-ec {}\n", events.join(","))
}

fn result(sandbox: &Sandbox, name: &str) -> String {
    sandbox
        .path(format!(".data/pitot/vtl/{name}"))
        .display()
        .to_string()
}

#[test]
fn an_activity_is_run_packed_deleted_unpacked_and_viewed() {
    let sandbox = sandbox!(User::Unprivileged);
    fs::write(
        sandbox.path("event_mem.cfg"),
        option_file(&["cpu-clock", "page-faults"]),
    )
    .unwrap();
    sandbox.build("split", &[]);
    let busy = DEFINE.replace("/bin/sleep,10", "$PWD/split,0.3");
    let ran = script(&sandbox, &format!("{busy} run"))
        .ok()
        .says("calibration");
    assert_eq!(
        ran.stderr.matches("passed over").count(),
        1,
        "{}",
        ran.stderr
    );
    let before = sandbox.report(&[&result(&sandbox, "a1/r1")]);
    assert_eq!(before.status(), "complete");

    script(
        &sandbox,
        "vtl activity pack test; vtl delete -all; vtl show",
    )
    .ok()
    .prints("no activities");
    assert_eq!(sandbox.report(&["test.vxp"]), before);
    let viewed = script(
        &sandbox,
        "vtl unpack test.vxp; cd /; vtl view a1::r1 -processes -sea 11; vtl show",
    )
    .ok();
    viewed
        .prints("page-faults events")
        .prints("split")
        .prints("a1__test\n    r1___")
        .says("-sea only tunes");
    script(&sandbox, "vtl run test")
        .exits(1)
        .says("came from a pack");
}

#[test]
fn intels_events_get_their_plan_for_the_right_cpu() {
    let sandbox = sandbox!();
    fs::write(sandbox.path("event_mem.cfg"), option_file(&CORE_2_EVENTS)).unwrap();
    let ran = script(
        &sandbox,
        &format!("{DEFINE} run -dry-run -cpu-model GenuineIntel-6-F"),
    )
    .ok();
    ran.prints("4 events in 1 run, after 1 calibration run")
        .prints(&CORE_2_EVENTS.join(", "));
    let encoded = sandbox.json(&[
        "events",
        "encode",
        "BUS_TRANS_MEM.ALL_AGENTS:sa=2000000",
        "--cpu-model",
        "GenuineIntel-6-F",
    ]);
    assert_eq!(encoded["encodings"][0]["config"], "0xe06f");
}

#[test]
fn the_duration_includes_the_start_delay() {
    let line = r#"vtl activity jbb_exp -d 96 -c sampling -o "java -cal yes -sd 91" -app /usr/bin/java,"-Xms512m -Xmx512m Main""#;
    let ran = script(&sandbox!(), line).ok().says("`java` is no option");
    assert!(equivalent(&ran).contains("--calibrate --delay 91 --duration 5 "));
    assert!(equivalent(&ran).ends_with("--kill -- /usr/bin/java -Xms512m -Xmx512m Main"));
}

#[test]
fn a_window_of_a_long_program_is_sampled_and_the_program_ended() {
    let sandbox = sandbox!(User::Unprivileged);
    sandbox.build("timed_phases", &[]);
    let line = r#"vtl activity jbb_exp -d 1.5 -c sampling -o "java -cal yes -sd 1" -app timed_phases,"0.3 100 0" run"#;
    let ran = script(
        &sandbox,
        &format!("{line}; vtl view -hf -mn timed_phases -sum -sort -cd"),
    )
    .ok();
    assert!(
        ran.stdout.starts_with("Function,Module,") && ran.stdout.contains("\nwanted,timed_phases,")
    );
    assert!(!ran.stdout.contains("before"));
}

#[test]
fn verbs_chain_and_each_run_adds_a_result() {
    let sandbox = sandbox!();
    let ran = script(&sandbox, r#"mkdir sub; vtl -q activity -c sampling -o "-sm tbs" -app "sh,-c pwd,sub" run run show delete a1::r1 -f; vtl run -a a1 show"#).ok();
    assert_eq!(ran.stdout.matches("/sub\n").count(), 3);
    assert_eq!(
        ["r1___", "r2___", "r3___"].map(|id| ran.stdout.matches(id).count()),
        [1, 2, 1]
    );
}

#[test]
fn too_many_events_mean_more_runs() {
    let sandbox = sandbox!(User::Unprivileged);
    sandbox.build("cells", &[]);
    let events: String = (0..6)
        .map(|cell| format!("-ec en='mem:0x100000{:02x}/8:w:u':sa=1 ", 8 * cell))
        .collect();
    let ran = script(
        &sandbox,
        &format!(
            r#"vtl activity -c sampling -o "{events}" -app cells run view -processes -cd ';'"#
        ),
    )
    .ok();
    ran.says("run 2 of 2")
        .prints("mem:0x10000028/8:w:u events")
        .prints(";18;100.000000;18");
}

#[test]
fn an_option_file_reads_the_same_however_it_was_saved() {
    let (sandbox, clean) = (sandbox!(), option_file(&CORE_2_EVENTS));
    let translate = |bytes: &[u8]| {
        fs::write(sandbox.path("event_mem.cfg"), bytes).unwrap();
        equivalent(&script(&sandbox, &format!("{DEFINE}; vtl delete test -f")).ok()).to_owned()
    };
    let windows = format!(
        "\u{feff}\r\n{}\r\n",
        clean
            .replace('\n', "  \r\n")
            .replace("-cal yes", "-CAL\tYes")
    );
    let unicode: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for saved in [
        windows.as_bytes(),
        &unicode,
        clean.replace('\n', " ").as_bytes(),
        clean.replace(",en", ",\n  en").as_bytes(),
    ] {
        assert_eq!(translate(saved), translate(clean.as_bytes()));
    }
}

#[test]
fn a_slip_gets_its_line_and_column() {
    let sandbox = sandbox!();
    for (text, message) in [
        (
            "-si 1\n-ec en='A':sa=1,en='B:sa=1,en='BUS_TRANS_MEM.ALL_AGENTS':sa=1",
            "event_mem.cfg:2:20: this quote is not closed",
        ),
        (
            "-cal yes(or no)",
            "event_mem.cfg:1:6: -cal cannot be `yes(or`\n  help: the values allowed are yes, no",
        ),
        ("\n -sd", "event_mem.cfg:2:2: -sd needs a value"),
        ("-sd 10", "leaves nothing"),
    ] {
        fs::write(sandbox.path("event_mem.cfg"), text).unwrap();
        script(&sandbox, DEFINE).exits(1).says(message);
    }
    script(&sandbox, "vtl activity -c callgraph -app ls")
        .exits(1)
        .says("no collector `callgraph`");
    script(&sandbox, "vtl show").prints("no activities");
}

#[test]
fn intels_own_files_are_closed_and_not_corrupt() {
    let sandbox = sandbox!();
    for name in ["old.vxp", "tbs1.tb5"] {
        fs::write(sandbox.path(name), b"\x01\x02 sampling data").unwrap();
        for verb in ["vtl unpack", "vtl view", "vtune -import"] {
            let ran = script(&sandbox, &format!("{verb} {name}"))
                .exits(1)
                .says("closed format");
            assert!(!ran.stderr.contains("corrupt") && !ran.stderr.contains("damaged"));
        }
    }
}

#[test]
fn sterm_no_outlasts_the_program_and_hides_no_failure() {
    let sandbox = sandbox!(User::Unprivileged);
    let line = "vtl activity -d 0.5 -c sampling -o '-sterm no' -app";
    let ran = script(&sandbox, &format!("{line} false run")).ok();
    assert!(equivalent(&ran).ends_with("--outlast -- false"));
    let stored = pitot_result::StoredResult::open(result(&sandbox, "a1/r1").as_ref()).unwrap();
    assert!(stored.parts[0].manifest.runs[0].measured_time().as_millis() >= 499);
    script(&sandbox, &format!("{line} no-such-program run"))
        .exits(1)
        .says("cannot run `no-such-program`");
}

#[test]
fn runs_at_the_same_time_each_get_a_result_and_a_failed_one_leaves_none() {
    let sandbox = sandbox!(User::Unprivileged);
    let line =
        "vtl activity -c sampling -app true; for i in 1 2 3 4; do vtl run & done; wait; vtl show";
    assert_eq!(
        script(&sandbox, line).stdout.matches("(complete)").count(),
        4
    );
    script(
        &sandbox,
        "vtl activity -c sampling -app no-such-program run run",
    )
    .exits(1);
    assert!(!sandbox.path(result(&sandbox, "a2/r1")).exists());
}

#[test]
fn a_signal_reaches_the_program_once_and_the_remaining_runs_are_skipped() {
    for send in [Running::signal, Running::signal_group] {
        let sandbox = sandbox!(User::Unprivileged);
        sandbox.build("stubborn", &[]);
        let mut vtl = sandbox.spawn(&[
            "vtl", "activity", "-c", "sampling", "-app", "stubborn", "run", "run",
        ]);
        vtl.wait_for("pid ");
        send(&vtl, Signal::SIGTERM);
        vtl.wait_for("got 15");
        vtl.wait_for("waiting for the program");
        fs::write(sandbox.path("enough"), "").unwrap();
        let ran = vtl.wait().exits(1).says("skipped");
        assert_eq!(
            ["pid", "got", "worked"].map(|word| ran.stdout.matches(word).count()),
            [1; 3]
        );
        assert_eq!(
            sandbox.report(&[&result(&sandbox, "a1/r1")]).status(),
            "complete"
        );
    }
}

#[test]
fn an_unpacked_activity_does_not_hide_its_original() {
    let sandbox = sandbox!(User::Unprivileged);
    script(&sandbox, "vtl activity cc -c sampling -app true run; vtl activity pack cc; vtl activity unpack cc.vxp; vtl run cc; vtl view cc::r2").ok();
    script(&sandbox, "vtl delete cc -f")
        .exits(1)
        .says("choose one by its id: a1, a2\n");
    script(&sandbox, "vtl activity pack cc")
        .exits(1)
        .says("help: rename or remove");
}

#[test]
fn an_application_gets_the_arguments_that_were_meant() {
    let sandbox = sandbox!();
    fs::write(sandbox.path("echo"), "data").unwrap();
    for (application, command, warns) in [
        (r#"echo,-n "x""#, "echo -n x", false),
        (r#"echo,"a b" "c,d""#, "echo 'a b' 'c,d'", false),
        (r#""echo","a b","." "#, "echo a b", false),
        ("echo,a b,outdir", "echo a 'b,outdir'", true),
        ("echo,a,b,", "echo 'a,b'", false),
    ] {
        let ran = script(
            &sandbox,
            &format!("vtl activity -c sampling -app '{application}'"),
        )
        .ok();
        assert_eq!(equivalent(&ran).split_once(" -- ").unwrap().1, command);
        assert_eq!(ran.stderr.contains("is no directory"), warns);
    }
}
