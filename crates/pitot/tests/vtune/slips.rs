//! An unset variable or an empty file never means "all" or "the default" in silence.

use pitot_testing::sandbox;

use super::{equivalent, script};

#[test]
fn delete_without_a_good_name_deletes_nothing() {
    let sandbox = sandbox!();
    script(
        &sandbox,
        "vtl activity one -app true activity two -app true",
    )
    .ok();
    for slip in [
        "-a $NAME",
        "-a $NAME -f",
        "-a \"$NAME\"",
        "$NAME -f",
        "one three",
        "-all one",
    ] {
        script(&sandbox, &format!("NAME=; vtl delete {slip}")).exits(1);
        script(&sandbox, "vtl show").prints("a1__one\na2__two\n");
    }
    let ran = script(&sandbox, "vtl delete -a one show delete -all show").ok();
    assert_eq!(ran.stdout, "a2__two\nThe project has no activities.\n");
}

#[test]
fn empty_options_are_refused() {
    let sandbox = sandbox!();
    script(
        &sandbox,
        r": > none; printf '\xef\xbb\xbf # -ec en=A\r\n' > comment",
    )
    .ok();
    for options in ["-of none", "-of comment", "-o ''"] {
        let line = format!("vtl -q activity -c sampling {options} -app true run");
        script(&sandbox, &line).exits(1).says("is empty");
    }
    script(
        &sandbox,
        "vtune -collect hotspots -duration 1 -target-pid ''",
    )
    .exits(1)
    .says("is empty");
    script(
        &sandbox,
        "vtune -dry-run -collect-with runsa -knob event-config= true",
    )
    .exits(1);
}

#[test]
fn who_is_sampled_is_always_said() {
    let sandbox = sandbox!();
    let ran = script(&sandbox, "vtl activity -app true run -dry-run").ok();
    let said = match equivalent(&ran).contains(" -a ") {
        true => "every process on this machine is sampled",
        false => "only the program and its children are sampled",
    };
    script(&sandbox, "vtl -q run").ok().says(said);
    script(&sandbox, "vtune -q -collect hotspots -duration 0.01").says("every process");
}

#[test]
fn the_unit_of_a_delay_does_not_change_with_its_number() {
    let sandbox = sandbox!();
    for delay in ["999", "1000", "1800", "1800ms"] {
        let line = format!("vtune -dry-run -collect hotspots -resume-after {delay} -- true");
        let ran = script(&sandbox, &line).ok();
        assert!(
            equivalent(&ran).contains(&format!("--delay {delay} ")),
            "{ran:?}"
        );
    }
}

#[test]
fn an_activitys_secret_is_private_and_not_echoed() {
    let sandbox = sandbox!();
    let line =
        "vtl activity -app 'echo,--token=S3CRET' run; stat -c %a .data/pitot/vtl/a1/activity.json";
    let ran = script(&sandbox, line).ok().prints("--token=S3CRET\n600\n");
    assert!(!ran.stderr.contains("S3CRET"), "{}", ran.stderr);
}

#[test]
fn whatever_has_no_effect_is_named() {
    let sandbox = sandbox!();
    script(&sandbox, "vtune -collect hotspots true").ok();
    let collect = "-dry-run -cpu-model GenuineIntel-6-2D -collect";
    for (words, warning) in [
        (
            "hotspots -k analyze-mem-objects=true",
            "will lack figures for memory objects",
        ),
        (
            "memory-access -k mem-object-size-min-thres=1024",
            "blocks of every size are sampled",
        ),
        (
            "memory-access -analyze-system",
            "heap blocks get names only",
        ),
        (
            "memory-access -k dram-bandwidth-limits",
            "will lack figures for memory bandwidth",
        ),
        (
            "memory-access -k sampling-mode=sw",
            "sampling-mode has no effect",
        ),
        (
            "threading -k sampling-mode=hw",
            "sampling-mode has no effect",
        ),
        ("hotspots -k odd=1", "the knob odd has no counterpart"),
        (
            "hotspots -k sampling-interval=0",
            "sampling-interval cannot be 0",
        ),
        ("hotspots -k sampling-interval=5000", "is taken as 1000"),
        ("hotspots -k stack-size=1000000", "is cut to 65528"),
        (
            "hotspots -k event-mux=true -allow-multiple-runs",
            "event-mux has no effect",
        ),
        ("hotspots -limit 3", "-limit has no effect with -collect"),
        ("hotspots -loop-mode loop-only", "give it with -report"),
        (
            "hotspots -analyze-system -target-pid 1",
            "no effect with -analyze-system",
        ),
    ] {
        script(&sandbox, &format!("vtune {collect} {words} true"))
            .ok()
            .says(warning);
    }
    for (words, warning) in [
        ("-R hotspots -k a=b", "-knob has no effect with -report"),
        (
            "-R hotspots -format text -csv-delimiter tab",
            "-csv-delimiter has no effect",
        ),
        ("-R hotspots -source-search-dir .", "without -source-object"),
        ("-R top-down -loop-mode loop-and-function", "no flat report"),
        (
            "-finalize -duration 1",
            "-duration has no effect with -finalize",
        ),
    ] {
        script(&sandbox, &format!("vtune {words}"))
            .ok()
            .says(warning);
    }
    for (words, cause) in [
        (
            "-R hotspots -time-filter 0:1 -time-filter 2:3",
            "one -time-filter",
        ),
        ("-collect memory true", "no analysis `memory`"),
    ] {
        script(&sandbox, &format!("vtune {words}"))
            .exits(1)
            .says(cause);
    }
}
