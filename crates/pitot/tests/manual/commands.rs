//! Runs each page's commands in order, in one shell and a directory of their own.

use std::fs;
use std::os::unix::fs::symlink;

use pitot_testing::{Ran, Running, Sandbox, User, sandbox};

use crate::page::{Check, Page, Shown, manual, root};
use crate::{assert_none, shape};

/// What every page starts from. It has `./sim`, which the README builds.
const PREAMBLE: &str = r#"
set -eo pipefail
export PATH="$PWD/bin:$PATH" PITOT_NO_LIBPFM=1
unset PITOT_EVENT_TABLES XDG_CACHE_HOME COLUMNS
mkdir "$PAGE"
cp -r examples sim "$PAGE"
cd "$PAGE"
export HOME=$PWD
set +e
"#;

/// The tools that `.ci/setup` names, and what Open MPI needs on a small machine or as root.
const TOOLS: &str = r#"
PATH=${PITOT_TEST_JDK_17:+$PITOT_TEST_JDK_17/bin:}$PATH
PATH=${PITOT_TEST_PYTHON:+${PITOT_TEST_PYTHON%/*}:}$PATH
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_rmaps_base_oversubscribe=1
"#;

#[test]
fn the_commands_do_what_the_pages_show() {
    run_pages(&with_examples(User::Unprivileged), false, "");
}

#[test]
#[ignore = "needs a JDK, Go, Node, Python, Open MPI, clang and perf"]
fn so_do_those_that_need_other_tools() {
    run_pages(&with_examples(User::Current), true, TOOLS);
}

#[test]
fn commands_that_cannot_run_here_have_valid_arguments() {
    let sandbox = with_examples(User::Current);
    let mut faults = Vec::new();
    for page in manual() {
        for shown in &page.commands {
            let Check::Arguments(reason) = &shown.check else {
                continue;
            };
            let Some(arguments) = harmless_arguments(&shown.command, reason) else {
                continue;
            };
            let ran = Ran::of(sandbox.pitot_command(&[]).args(arguments));
            if ran.status != 0 {
                faults.push(fault(&page, shown, &ran.stderr));
            }
        }
    }
    assert_none(&faults);
}

#[test]
fn the_examples_in_the_help_work() {
    // Those of the others take long, or need a process, a server or a network. They are only parsed.
    const COMMANDS: &str = "summary report annotate diff script info resolve list export doctor \
        pack unpack verify events analyses completions man delete";
    let sandbox = with_examples(User::Current);
    sandbox.record(&["-o", "before", "./sim", "100"]);
    let mut script = "set -ex; PATH=$PWD/bin:$PATH; mkdir build; cp -r before after\n".to_owned();
    for command in COMMANDS.split(' ') {
        let help = sandbox.pitot(&[command, "--help"]).ok().stdout;
        for line in help.split_once("\nExamples:\n").unwrap().1.lines() {
            script += line.split_once(" | ").map_or(line, |(own, _)| own);
            script += "\n";
        }
    }
    sandbox.shell(&format!("exec > /dev/null; {script}")).ok();
}

/// The command's arguments to pitot, if it calls pitot, changed so that they are only checked.
fn harmless_arguments(command: &str, reason: &str) -> Option<Vec<String>> {
    let words = shlex::split(command).unwrap().into_iter();
    let mut arguments: Vec<String> = words
        .skip_while(|word| word != "pitot")
        .skip(1)
        .take_while(|word| word != "|")
        .collect();
    if ["record", "stat"].contains(&arguments.first()?.as_str()) {
        arguments.insert(1, "--dry-run".into());
        // A plan for another CPU checks the names of the events too.
        if reason.contains("hardware counters") {
            arguments.insert(1, "--cpu-model=Sapphire Rapids".into());
            return Some(arguments);
        }
    }
    // The parser gets to `--help` only if all before it is valid.
    let end = arguments.iter().position(|word| word == "--");
    arguments.insert(end.unwrap_or(arguments.len()), "--help".into());
    Some(arguments)
}

fn with_examples(user: User) -> Sandbox {
    let sandbox = sandbox!(user);
    fs::create_dir(sandbox.path("bin")).unwrap();
    symlink(sandbox.pitot_path(), sandbox.path("bin/pitot")).unwrap();
    fs::create_dir(sandbox.path("examples")).unwrap();
    for entry in fs::read_dir(root().join("examples")).unwrap() {
        let entry = entry.unwrap();
        let copy = sandbox.path("examples").join(entry.file_name());
        fs::copy(entry.path(), copy).unwrap();
    }
    sandbox.shell("cc -O2 -g -o sim examples/sim.c").ok();
    sandbox
}

fn run_pages(sandbox: &Sandbox, needs_tools: bool, setup: &str) {
    let cycles = sandbox.pitot(&["stat", "-e", "cycles", "true"]);
    let has_counters = cycles.status == 0;
    let mut faults = Vec::new();
    for page in manual() {
        let runs = |shown: &&Shown| !matches!(shown.check, Check::Arguments(_));
        let commands: Vec<_> = page.commands.iter().filter(runs).collect();
        if page.needs_tools != needs_tools || commands.is_empty() {
            continue;
        }
        let name = page.path.file_name().unwrap();
        let mut script = format!("{setup}{PREAMBLE}");
        for (index, Shown { command, .. }) in commands.iter().enumerate() {
            script +=
                &format!("{{ {command}\n}} >~/.{index}.out 2>&1; echo $? >~/.{index}.status\n");
        }
        let mut shell = sandbox.command("bash");
        shell.env("PAGE", name).args(["-c", &script]);
        Running::start(&mut shell).wait().ok();

        for (index, shown) in commands.iter().enumerate() {
            let file = |kind| sandbox.path(name).join(format!(".{index}.{kind}"));
            let [status, printed] =
                ["status", "out"].map(|kind| fs::read_to_string(file(kind)).unwrap());
            if let Some(cause) = judge(shown, status.trim(), &printed, has_counters) {
                faults.push(fault(
                    &page,
                    shown,
                    &format!("{cause}\nIt printed:\n{printed}"),
                ));
            }
        }
    }
    assert_none(&faults);
}

/// Says what is wrong, if anything is. A command must fail just if its page shows an error.
fn judge(shown: &Shown, status: &str, printed: &str, has_counters: bool) -> Option<String> {
    let has_error = |text: &str| text.lines().any(|line| line.starts_with("error: "));
    let fails = has_error(&shown.output);
    if fails != (status != "0") || fails != has_error(printed) {
        return Some(format!("It exited with {status}."));
    }
    if shown.check != Check::StatusAndOutput {
        return None;
    }
    let mut missing = shape::missing(&shown.output, printed);
    let mut omitted = shape::omitted(&shown.output, printed);
    // With counters the default event is `cycles`, whose lines have other words.
    missing.retain(|line| !(has_counters && line.contains("cpu-clock")));
    omitted.retain(|line| !(has_counters && line.contains("cycles")));
    [
        ("It printed nothing like", missing),
        ("The page leaves out, with no `...`", omitted),
    ]
    .into_iter()
    .find(|(_, lines)| !lines.is_empty())
    .map(|(what, lines)| format!("{what}:\n{}", lines.join("\n")))
}

fn fault(page: &Page, shown: &Shown, cause: &str) -> String {
    format!("{}: $ {}\n{cause}", page.path.display(), shown.command)
}
