//! `pitot annotate`

use std::fs;

use pitot_testing::{Ran, Sandbox, sandbox};
use serde_json::Value;

use crate::{assert_has_line, csv, number, text, with_result};

/// Built from a copy of the source, which a test may change.
fn recorded() -> Sandbox {
    let sandbox = sandbox!();
    fs::create_dir(sandbox.path("src")).unwrap();
    for name in ["two_loops.c", "spin.h"] {
        fs::copy(sandbox.source(name), sandbox.path("src").join(name)).unwrap();
    }
    Ran::of(sandbox.command("cc").args([
        "-O2",
        "-g",
        "-falign-loops=32",
        "-o",
        "two_loops",
        "src/two_loops.c",
    ]))
    .ok();
    sandbox.record(&["-o", "r", "./two_loops"]);
    sandbox
}

fn samples<'a>(rows: impl IntoIterator<Item = &'a Value>) -> f64 {
    rows.into_iter()
        .map(|row| number(&row["events"]["cpu-clock"]["samples"]))
        .sum()
}

fn share_of_line(annotation: &Value, comment: &str) -> f64 {
    let lines = annotation["lines"].as_array().unwrap().iter();
    samples(lines.filter(|line| text(&line["text"]).contains(comment)))
        / samples([&annotation["sum"]])
}

#[test]
fn lines_and_instructions_have_their_samples_without_the_binary() {
    let sandbox = recorded();
    fs::remove_file(sandbox.path("two_loops")).unwrap();
    let both = sandbox.json(&["annotate", "both"]);
    assert_eq!(both["files"][0]["state"], "found");
    let (heavy, light) = (
        share_of_line(&both, "heavy loop"),
        share_of_line(&both, "inlined call"),
    );
    assert!(
        (0.6..0.9).contains(&heavy) && heavy + light > 0.95,
        "{heavy} and {light}"
    );

    let instructions = both["instructions"].as_array().unwrap();
    assert_eq!(samples(instructions), samples([&both["sum"]]));
    let texts: Vec<String> = instructions
        .iter()
        .map(|instruction| text(&instruction["text"]))
        .collect();
    assert!(
        texts.contains(&"nop".into()) && texts.contains(&"ret".into()),
        "{texts:?}"
    );
    assert!(
        samples(
            instructions
                .iter()
                .filter(|instruction| instruction["line"] == 10)
        ) > 0.6 * samples(instructions)
    );
    assert!(share_of_line(&sandbox.json(&["annotate", "light"]), "light loop") > 0.95);

    sandbox
        .pitot(&["annotate", "both", "r"])
        .ok()
        .prints("heavy loop")
        .prints("two_loops.c:10");
    let kinds = |only| {
        csv(
            &sandbox,
            &["annotate", "both", "--only", only, "--limit", "2"],
        )
        .iter()
        .map(|line| line["kind"].clone())
        .collect::<Vec<_>>()
    };
    assert_eq!(
        [kinds("source"), kinds("asm")],
        [["line"; 2], ["instruction"; 2]]
    );
}

#[test]
fn source_that_has_moved_or_changed_is_said_to_have() {
    let sandbox = recorded();
    let state = |more: &[&str]| {
        text(&sandbox.json(&[&["annotate", "both"], more].concat())["files"][0]["state"])
    };
    fs::rename(sandbox.path("src"), sandbox.path("moved")).unwrap();
    assert_eq!(
        [state(&[]), state(&["--source-dir", "moved"])],
        ["missing", "found"]
    );
    sandbox
        .pitot(&["annotate", "both"])
        .ok()
        .says("--source-dir");
    sandbox
        .pitot(&["annotate", "both", "--source-dir", "src"])
        .exits(2)
        .says("not a directory");

    sandbox
        .shell("mv moved src && sed -i '1i // one more line' src/two_loops.c")
        .ok();
    assert_eq!(state(&[]), "changed");
    sandbox
        .pitot(&["annotate", "both"])
        .ok()
        .says("two_loops.c may have changed");
}

#[test]
fn every_event_and_metric_stands_beside_a_line_however_the_file_was_saved() {
    let sandbox = sandbox!();
    fs::write(
        sandbox.path("a.c"),
        b"\xef\xbb\xbfint f() {\r\n\tg(); // caf\xe9\r}",
    )
    .unwrap();
    fs::File::options()
        .write(true)
        .open(sandbox.path("a.c"))
        .unwrap()
        .set_modified(std::time::UNIX_EPOCH)
        .unwrap();
    pitot_synthetic::NewPart::only_run(&sandbox.path("r"), &["cycles", "instructions"], |run| {
        run.add("f@a.c:1", 60)
            .add("f@a.c:2;g", 40)
            .of_event(1)
            .add("f@a.c:1", 30);
    });
    let lines = &sandbox.json(&["annotate", "f"])["lines"];
    assert_eq!(
        [0, 1, 2].map(|line| text(&lines[line]["text"])),
        ["int f() {", "\tg(); // caf\u{fffd}", "}"]
    );
    assert_eq!(lines[0]["metrics"]["CPI"]["value"], 2.0);
    let table = sandbox
        .pitot(&["annotate", "f"])
        .ok()
        .prints("60,000,000    30,000,000  2.00")
        .stdout;
    assert_has_line(&table, "0.0% 40.0% 0 0 - 2 g(); // caf\u{fffd}");
}

#[test]
fn a_function_without_lines_says_how_to_get_them() {
    with_result(|run| _ = run.add("f", 5))
        .pitot(&["annotate", "f"])
        .ok()
        .says("build it with -g");
}

#[test]
fn code_from_an_arm_machine_reads_on_any_other() {
    use pitot_result::{Caller, Code, Frame, FrameName, Module, ModuleKind, StackEnd};

    let sandbox = sandbox!();
    let part = pitot_synthetic::NewPart::create(&sandbox.path("r"), None);
    let part = part
        .with(|manifest| manifest.machine.arch = "aarch64".into())
        .run(&["cpu-clock"], |run| {
            let (module, address) = (0, 0x1000);
            run.log
                .define_module(module, Module::pseudo(ModuleKind::Binary, "/stripped"));
            let frame = run.log.add_frame(Frame {
                module,
                address: 0x1004,
            });
            run.log.name_frame(
                frame,
                0x1004,
                &FrameName {
                    function_start: Some(address),
                    source: Vec::new(),
                },
            );
            let bytes = [0x7100_0400u32, 0x54ff_ffe1, 0xd65f_03c0]
                .map(u32::to_le_bytes)
                .concat();
            run.log.add_code(Code {
                module,
                address,
                bytes,
                ..Code::default()
            });
            let stack = run.log.add_stack(Caller::End(StackEnd::Root), frame);
            run.sample(stack);
        });
    part.finish();
    let table = sandbox.pitot(&["annotate", "stripped+0x1000"]).ok().stdout;
    assert_has_line(
        &table,
        "100.0% 100.0% 1.0 ms 0x1004 │ b.ne 0x1000 <stripped+0x1000>",
    );
    assert_has_line(&table, "0x1008 ret");
}

#[test]
fn a_functions_share_is_of_all_the_cpu_time_as_in_a_report() {
    let sandbox = crate::with_result(|run| {
        let outcome = run.add("f@a.c:1", 600).run.outcome.as_mut().unwrap();
        (outcome.user_ns, outcome.system_ns) = (600_000_000, 400_000_000);
    });
    sandbox.pitot(&["report"]).ok().prints("60.0%  60.0%");
    let annotated = sandbox.pitot(&["annotate", "f"]).ok();
    annotated.prints(": 60.0% of cpu-clock in its own code");
}
