//! perf's command lines give what pitot's own do.

use crate::with_result;

#[test]
fn perfs_spellings_print_the_same_and_the_rest_name_pitots_way() {
    let sandbox = with_result(|run| {
        run.add("main;solve@a.c:1", 90)
            .add("main;/lib/libz.so!deflate", 9)
            .add("main;tiny", 1);
    });
    let run = |line: &str| sandbox.shell(&format!("$PITOT {line}"));
    for (perfs, pitots) in [
        ("report -i r --stdio -n --no-children", "report"),
        (
            "report --sort dso,sym -t,",
            "report --by module,function --format csv",
        ),
        ("report -g graph,5,caller", "report --tree --min-percent 5"),
        (
            "report --dsos libz.so,absent -C 0-3",
            "report --module libz.so",
        ),
        ("annotate --stdio -i r", "annotate solve"),
    ] {
        assert_eq!(run(perfs).ok().stdout, run(pitots).ok().stdout, "{perfs}");
    }
    let thinned = run("report --percent-limit 5")
        .ok()
        .prints("deflate\nRows under 5% are left out");
    assert!(!thinned.stdout.contains("tiny"));

    std::fs::write(sandbox.path("perf.data"), b"PERFILE2 and more").unwrap();
    for (line, status, way) in [
        ("report -i perf.data", 1, "`pitot import`"),
        ("report --tui", 2, "`pitot view`"),
        ("record -u nobody", 125, "pgrep"),
        ("record -o - true", 125, "`pitot script`"),
        ("list cache", 1, "`pitot events [PATTERN]`"),
        ("sched record true", 2, "--waits"),
    ] {
        run(line).exits(status).says(way);
    }
}

#[test]
fn stat_d_adds_the_caches_events() {
    let line = "stat -d --dry-run --cpu-model Haswell --format csv -e cycles,LLC-loads";
    let plan = with_result(|_| {}).shell(&format!("$PITOT {line}")).ok();
    let counts = ["L1-dcache-load-misses", "LLC-loads", "dTLB-loads"]
        .map(|name| plan.stdout.matches(name).count());
    assert_eq!(counts, [1, 1, 0], "{}", plan.stdout);
}
