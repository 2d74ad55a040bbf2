//! Go: names from its own table, and stacks across its switches. See `programs/go`.

use std::fs;

use pitot_testing::{Ran, Running, Sandbox, User, sandbox};

use crate::jdk::setting;
use crate::stacks::{Stacks, holds};

const MAIN: [&str; 3] = ["runtime.goexit", "runtime.main", "main.main"];
const CGO: [&str; 2] = ["runtime.cgocall", "runtime.asmcgocall"];

/// Builds `./switches` for an unprivileged user, with no network.
fn build(go: &str, arguments: &[&str]) -> Sandbox {
    let sandbox = sandbox!(User::Unprivileged);
    fs::create_dir_all(sandbox.path("go/telemetry")).unwrap();
    fs::write(sandbox.path("go/telemetry/mode"), "off").unwrap();
    let mut command = std::process::Command::new(go);
    (command.current_dir(sandbox.source("go")))
        .env("XDG_CONFIG_HOME", sandbox.path(""))
        .env("GOCACHE", concat!(env!("CARGO_TARGET_TMPDIR"), "/go"))
        .envs([("GOTOOLCHAIN", "local"), ("GOPROXY", "off")])
        .envs([("CGO_ENABLED", "1"), ("CC", "cc")])
        .args(["build", "-buildvcs=false", "-o"])
        .arg(sandbox.path("switches"));
    Ran::of(command.args(arguments)).ok();
    sandbox
}

fn launch(sandbox: &Sandbox, way: &str) -> Stacks {
    sandbox.record(&["--interval", "200us", "--", "./switches", way]);
    Stacks(sandbox.stacks(&[]))
}

/// The program outlives the recording, so its memory is there however late pitot reads it.
fn attach(sandbox: &Sandbox, way: &str, options: &[&str]) -> Stacks {
    let running = Running::start(sandbox.command("./switches").args([way, "forever"]));
    running.wait_for("ready");
    let pid = running.pid().to_string();
    let usual = ["--interval", "200us", "--duration", "400ms", "-p", &pid];
    sandbox.record(&[&usual, options].concat());
    Stacks(sandbox.stacks(&[]))
}

fn starts(stack: &[String], parts: &[&[&str]]) -> bool {
    let chain = parts.concat();
    stack.get(..chain.len()).is_some_and(|start| start == chain)
}

/// Of the samples in `function`, nearly all must have these callers.
#[track_caller]
fn assert_callers(stacks: Stacks, function: &str, callers: &[&[&str]]) {
    let stacks = stacks.only(|stack| holds(stack, &[function]));
    stacks.assert_share(95.0, |stack| starts(stack, callers));
}

fn check_names(sandbox: &Sandbox) {
    let stacks = launch(sandbox, "plain");
    assert!(stacks.holding(&["main.spin", "main.mix"]) > 0, "{stacks:?}");
    assert_callers(stacks, "main.spin", &[&MAIN, &["main.plain", "main.spin"]]);
    let source = fs::read_to_string(sandbox.source("go/main.go")).unwrap();
    let line_of = |mark| 1 + source.lines().position(|it| it.ends_with(mark)).unwrap();
    let report = sandbox.report(&["--by", "function,line", "--limit", "0"]);
    let rows = report.rows().iter();
    for row in rows.filter(|row| row["function"] == "main.mix") {
        assert_eq!(row["line"], line_of("LINE mix"));
        assert!(row["file"].as_str().unwrap().ends_with("/go/main.go"));
    }
    let at = |mark| report.sum("line", line_of(mark), "total_samples");
    assert!(at("LINE mix") > 0 && at("LINE spin") >= at("LINE mix"));
}

fn check_exact_switches(sandbox: &Sandbox) {
    let stack = ["main.describe", "runtime.Stack", "runtime.systemstack"];
    let stacks = launch(sandbox, "describe");
    assert_callers(stacks, "runtime.Stack.func1", &[&MAIN, &stack]);

    let call = ["main.keeps", "main._Cfunc_keeps_rbp"];
    let stacks = launch(sandbox, "keeps");
    assert_callers(stacks, "runtime.asmcgocall", &[&MAIN, &call, &CGO]);

    let call = ["main.back", "main._Cfunc_calls_back", "runtime.cgocall"];
    let back = ["[unknown]", "runtime.cgocallback"];
    assert_callers(launch(sandbox, "back"), "main.spin", &[&MAIN, &call, &back]);
}

fn check_growth(sandbox: &Sandbox) {
    let stacks = attach(sandbox, "grow", &[]);
    let is_scheduler = |stack: &[String]| holds(stack, &["runtime.schedule"]);
    let has_goroutine = |stack: &[String]| holds(stack, &["runtime.goexit"]);
    assert_eq!(stacks.count(|it| is_scheduler(it) && has_goroutine(it)), 0);
    let stacks = stacks.only(|stack| holds(stack, &["runtime.copystack"]));
    stacks.assert_share(90.0, |stack| {
        starts(
            stack,
            &[&["runtime.goexit", "main.climber", "main.descend"]],
        ) && holds(stack, &["main.descend", "runtime.morestack"])
    });
}

/// `first` ends in a tail call, and `second` does not, so even unnamed C frames tell them apart.
fn check_broken_chain(sandbox: &Sandbox) {
    let in_c = |options| {
        let stacks = attach(sandbox, "takes", options);
        let rows = stacks.0.into_iter().filter_map(|(mut stack, samples)| {
            let switch = stack.iter().position(|it| it == "runtime.asmcgocall")?;
            let is_own = |name: &&String| name.contains("takes_rbp") || name.contains("switches+");
            let depth = stack[switch..].iter().filter(is_own).count();
            stack.truncate(switch);
            (depth > 0).then(|| ([stack, vec![depth.to_string()]].concat(), samples))
        });
        Stacks(rows.collect())
    };
    let stacks = in_c(&[]);
    let first = ["main.first", "main._Cfunc_takes_rbp", CGO[0], "1"];
    let second = ["main.second", "main._Cfunc_takes_rbp_too", CGO[0], "2"];
    let is_right = |stack: &[String]| {
        [first, second].map(|call| starts(stack, &[&MAIN, &["main.takes"], &call])) != [false; 2]
    };
    // A function's samples are truncated until pitot has once seen its call.
    stacks.assert_share(25.0, is_right);
    stacks.assert_share(98.0, |stack| is_right(stack) || stack[0] == "[truncated]");
    in_c(&["--no-infer"]).assert_share(95.0, |stack| stack[0] == "[truncated]");
}

fn check_all(sandbox: &Sandbox) {
    check_names(sandbox);
    check_exact_switches(sandbox);
    check_growth(sandbox);
    check_broken_chain(sandbox);
}

#[test]
#[ignore = "needs Go"]
fn a_stripped_program_of_the_systems_go_has_names_and_whole_stacks() {
    check_all(&build("go", &["-ldflags=-s -w"]));
}

#[test]
#[ignore = "needs Go 1.26"]
fn a_stripped_pie_of_the_newest_go_has_names_and_whole_stacks() {
    let go = setting("PITOT_TEST_GO");
    check_all(&build(&go, &["-buildmode=pie", "-ldflags=-s -w"]));
    // This linker leaves every pointer to the loader.
    let by_lld = "-ldflags=-s -w -extldflags=-fuse-ld=lld";
    check_names(&build(&go, &["-buildmode=pie", by_lld]));
}
