//! The filters, which mean the same on every command.

use pitot_testing::Sandbox;

use crate::{brief, with_events};

fn marked() -> Sandbox {
    with_events(&["cpu-clock", "cpu/event=1,umask=2/"], |run| {
        run.add("main;load", 1000)
            .mark("solving")
            .add("main;solve@a.c:1", 2000)
            .mark("2nd");
        run.on(("a-very-long-nam", 7), ("writer", 8))
            .add("main;/lib/libz.so!deflate", 500)
            .mark("solving");
        run.of_event(1).add("main;solve@a.c:1", 3);
    })
}

#[test]
fn each_filter_keeps_just_its_samples() {
    let sandbox = marked();
    for (filters, samples) in [
        ("--since 1", 2500),
        ("--until 250ms", 250),
        ("--since 0.5s --until 1.5", 1000),
        ("--since solving", 2500),
        ("--since solving --until solving", 2500),
        ("--since solving --until mark:2nd", 2000),
        ("--until solving", 1000),
        ("--thread writer", 500),
        ("--thread 8 --thread 100", 3500),
        ("--process 100", 3000),
        ("--process a-very-long-name-that-the-kernel-cut", 500),
        ("--module libz.so", 500),
        ("--module /lib/libz.so --until 3.2", 200),
        ("--event cpu/event=1,umask=2/", 3),
        ("--event CPU-CLOCK", 3500),
        ("--event cpu/event=1,umask=2/,cpu-clock", 3),
    ] {
        let filters: Vec<&str> = filters.split(' ').collect();
        assert_eq!(sandbox.report(&filters).samples(), samples, "{filters:?}");
    }
}

#[test]
fn every_command_takes_them() {
    let sandbox = marked();
    let json = |command: &[&str]| sandbox.json(&[command, &["--since", "2.5"]].concat());
    assert_eq!(
        json(&["annotate", "solve"])["sum"]["events"]["cpu-clock"]["samples"],
        500
    );
    assert_eq!(json(&["diff", "r", "r"])["total"]["after_samples"], 1000);
    assert_eq!(
        brief(&sandbox.report(&["--tree", "--until", "1"]), &["function"]),
        ["main 0/1000", "load 1000/1000"]
    );
    sandbox
        .pitot(&["report", "--until", "1"])
        .prints("filtered)");
}

#[test]
fn a_filter_that_fits_nothing_says_what_there_is() {
    let sandbox = marked();
    let ran = |filters: &[&str]| sandbox.pitot(&[&["report"], filters].concat());
    ran(&["--event", "cycles"])
        .exits(1)
        .says("no event cycles")
        .says("it has cpu-clock");
    ran(&["--since", "solved"])
        .exits(1)
        .says("marks are solving, 2nd");
    ran(&["--since", "1,5"]).exits(2).says("250ms");
    ran(&["--since", "2", "--until", "1"])
        .exits(1)
        .says("--until must be later");
    ran(&["--thread", "nobody"])
        .ok()
        .says("no sample passes the filters");
}

#[test]
fn a_name_may_be_a_glob_and_one_with_such_characters_is_still_itself() {
    let sandbox = with_events(&["cpu-clock", "page-faults", "minor-faults"], |run| {
        run.on(("sim|sim --job 12", 1), ("worker-1", 2));
        run.add("ns::solve_all(int)@src/a.c:1", 1)
            .add("resolve@b.c:1", 2);
        run.add("V::operator*(double)", 4)
            .add("V::operator+(double)", 8);
        run.on(("helper", 3), ("k", 3));
        run.add("/usr/lib/z.so!f(char*)", 16)
            .add("/usr/lib/libc.so.6!f(char**)", 32);
        run.add("[kernel]![unknown]", 64).add("k!u", 128);
    });
    for (filter, value, samples) in [
        ("--function", "solve*", 1),
        ("--function", "*solve*", 3),
        ("--function", "operator*", 4),
        ("--function", "operator?", 12),
        ("--function", "f(char*)", 16),
        ("--function", "f(*)", 48),
        ("--function", "[unknown]", 64),
        ("--module", "[kernel]", 64),
        ("--module", "lib*", 32),
        ("--module", "/usr/lib/*", 48),
        ("--file", "[ab].c", 3),
        ("--line", "src/*.c:1", 1),
        ("--thread", "worker-[0-9]", 15),
        ("--process", "h*r", 240),
        ("--program", "s?m", 15),
        ("--command", "job 1?", 15),
        ("--kind", "k*", 64),
        ("--stack-end", "root*", 255),
    ] {
        assert_eq!(
            sandbox.report(&[filter, value]).samples(),
            samples,
            "{filter} {value}"
        );
    }
    let events = &sandbox.report(&["--event", "*-faults"]).0["events"];
    assert_eq!(
        [&events[0]["name"], &events[1]["name"]],
        ["page-faults", "minor-faults"]
    );
    sandbox
        .pitot(&["report", "--callers", "solve_*"])
        .ok()
        .prints("solve_all");
    sandbox
        .pitot(&["annotate", "*solve*"])
        .exits(1)
        .says("2 functions match");
}
