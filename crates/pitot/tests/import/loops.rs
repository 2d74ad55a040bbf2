//! The loops that compilers make, with a sample on every fourth byte of their code.

use std::collections::BTreeMap;

use pitot_ingest::sample_field::CALLCHAIN;
use pitot_testing::{Report, Sandbox, sandbox};
use serde_json::{Value, json};

use crate::import;
use crate::program::{PID, Program};
use crate::writer::{BASIC, KERNEL_MARKER, USER_MARKER};

const ARM: &str = "clang --target=aarch64-linux-gnu -fuse-ld=lld";

fn sample_all(sandbox: &Sandbox, compiler: &str, source: &str) -> (Program, Report) {
    let program = Program::build(sandbox, compiler, source);
    let mut recording = program.recording(BASIC);
    let code = program
        .functions
        .iter()
        .filter(|(name, _)| !name.starts_with(['_', '.']));
    for address in code.flat_map(|(_, range)| range.clone().step_by(4)) {
        for _ in 0..10 {
            recording.sample(1, 2, PID, program.at_run_time(address), &[]);
        }
    }
    import(sandbox, &recording.file(), &[]).ok();
    (program, sandbox.report(&["--by", "loop"]))
}

fn loops_in<'a>(report: &'a Report, function: &str) -> Vec<&'a Value> {
    let mut rows = Vec::from_iter(
        report
            .rows()
            .iter()
            .filter(|row| row["function"] == function),
    );
    rows.sort_by_key(|row| row["depth"].as_u64());
    rows
}

/// `bits` are those of the loop that can be vectorised.
fn check(compiler: &str, bits: u32) {
    let sandbox = sandbox!();
    let (program, report) = sample_all(&sandbox, compiler, "loops.c");
    let expect = |function: &str, wanted: &[(&str, u32, u32)]| {
        let fields = |row: &Value| {
            json!([
                row["line"],
                row["depth"],
                row["vector_bits"],
                row["vector_share"]
            ])
        };
        let found = Vec::from_iter(loops_in(&report, function).into_iter().map(fields));
        let row = |&(mark, depth, bits): &(&str, u32, u32)| {
            json!([program.line(mark), depth, bits, f64::from(bits.min(1))])
        };
        assert_eq!(
            found,
            Vec::from_iter(wanted.iter().map(row)),
            "{function} by {compiler}"
        );
    };
    expect("recurrence", &[("scalar", 1, 0)]);
    expect("scale", &[("vector", 1, bits)]);
    expect(
        "nest",
        &[("outer", 1, 0), ("middle", 2, 0), ("inner", 3, 0)],
    );
    expect("drain", &[("inlined", 1, 0)]);
    expect("interpret", &[("switch", 1, 0), ("case", 2, 0)]);
    expect("split", &[("split", 1, 0)]);
    expect("straight", &[]);

    let nest = loops_in(&report, "nest");
    let figures = |figure| Vec::from_iter(nest.iter().map(|row| report.figure(row, figure)));
    let own = figures("samples");
    assert_eq!(
        figures("total_samples"),
        [own.iter().sum(), own[1] + own[2], own[2]]
    );
    assert_eq!(
        nest[0]["last_line"],
        program.line("inner") + 1,
        "{compiler}"
    );
    for mark in ["cold", "goto"] {
        let line = format!("--line=loops.c:{}", program.line(mark));
        let rows = sandbox.report(&["--by=loop", &line]);
        assert!(
            rows.rows().iter().any(|row| row["depth"] == 1),
            "{mark} by {compiler}: {}",
            rows.0
        );
    }
}

#[test]
#[cfg(target_arch = "x86_64")]
fn gccs_loops_have_their_lines_depths_and_widths() {
    check("cc -O2 -ftree-vectorize", 128);
    check(
        "cc -O2 -ftree-vectorize -mavx2 -fno-pie -no-pie -fno-plt",
        256,
    );
    check("cc -O0", 0);
}

#[test]
#[ignore = "needs clang, lld and libc for aarch64"]
fn so_do_clangs_for_both_architectures() {
    let plain = "-O2 -fno-unroll-loops";
    check(
        &format!("clang {plain} -fuse-ld=lld -fPIE -pie -mavx512f -mprefer-vector-width=512"),
        512,
    );
    check(&format!("{ARM} {plain}"), 128);
}

#[test]
fn a_loop_of_iterators_is_named_by_the_function_that_it_is_written_in() {
    let sandbox = sandbox!();
    let compiler = "rustc -O --crate-type=cdylib -Cpanic=abort -Cstrip=none";
    let (program, report) = sample_all(&sandbox, compiler, "loops.rs");
    let is_own = |row: &&Value| {
        row["function"]
            .as_str()
            .is_some_and(|name| name.ends_with("gather"))
    };
    let rows = report.rows().iter().filter(is_own);
    let lines = std::collections::BTreeSet::from_iter(
        rows.map(|row| (row["line"].as_u64(), row["depth"].as_u64())),
    );
    assert_eq!(
        Vec::from_iter(lines),
        [(Some(program.line("range")), Some(1))]
    );
}

#[test]
fn a_loop_is_a_filter_and_a_part_of_annotate() {
    let sandbox = sandbox!();
    let (program, report) = sample_all(&sandbox, "cc -O2", "loops.c");
    let nest = loops_in(&report, "nest");
    for filter in [&nest[1]["loop"], &nest[1]["address"]] {
        let kept = sandbox.report(&["--loop", filter.as_str().unwrap()]);
        assert_eq!(kept.samples(), report.figure(nest[1], "samples"));
    }
    let annotation = sandbox.json(&["annotate", "nest"]);
    let fields = |row: &Value| json!([row["address"], row["line"], row["events"]]);
    let annotated = annotation["loops"].as_array().unwrap().iter().map(fields);
    assert_eq!(
        Vec::from_iter(annotated),
        Vec::from_iter(nest.into_iter().map(fields))
    );
    let inner = program.line("inner");
    let drawn = format!("; loop loops.c:{inner}-{}, scalar", inner + 1);
    sandbox
        .pitot(&["annotate", "nest"])
        .prints("││┌ ")
        .prints(&drawn);
    let lines = sandbox.report(&["--by=loop,line", "--function=recurrence"]);
    assert!(
        lines
            .rows()
            .iter()
            .any(|row| row["depth"] == 1 && row["line"] == program.line("scalar") + 1)
    );
}

#[test]
#[cfg(target_arch = "x86_64")]
fn the_summary_names_hot_loops_that_are_scalar_or_narrower_than_the_cpu() {
    let sandbox = sandbox!();
    let program = Program::build(&sandbox, "cc -O2 -ftree-vectorize", "loops.c");
    let mut recording = program.recording(BASIC);
    for address in ["recurrence", "scale"]
        .map(|name| program.function(name))
        .into_iter()
        .flatten()
    {
        recording.sample(1, 2, PID, program.at_run_time(address), &[]);
    }
    let mut of_list = program.recording(BASIC);
    for address in (0..4).flat_map(|_| program.function("walk")) {
        of_list.sample(1, 2, PID, program.at_run_time(address), &[]);
    }
    import(&sandbox, &of_list.file(), &["-o", "list"]).ok();
    let summary = sandbox.json(&["summary", "list"]);
    let all = summary["findings"].as_array().unwrap().iter();
    let of_loops = all.filter(|it| it["command"] == "pitot report list --by loop");
    assert_eq!(
        Vec::from_iter(of_loops.map(|it| &it["kind"])),
        ["pointer-chase"]
    );
    import(&sandbox, &recording.file(), &["-o", "r"]).ok();
    let [scalar, narrow] = [("scalar-loop", "scalar"), ("narrow-vectors", "vector")]
        .map(|(kind, mark)| format!("\"{kind}\" \"loops.c:{}\"", program.line(mark)));
    let path = sandbox.path("r/part-0/manifest.json");
    let mut stored: Value = serde_json::from_slice(&std::fs::read(&path).unwrap()).unwrap();
    for (bits, wanted) in [
        (None, vec![&scalar]),
        (Some(128), vec![&scalar]),
        (Some(256), vec![&narrow, &scalar]),
    ] {
        stored["manifest"]["machine"]["vector_bits"] = json!(bits);
        stored["crc32"] = crc32fast::hash(stored["manifest"].to_string().as_bytes()).into();
        std::fs::write(&path, stored.to_string()).unwrap();
        let summary = sandbox.json(&["summary", "r"]);
        let all = summary["findings"].as_array().unwrap().iter();
        let of_loops = all.filter(|it| it["command"] == "pitot report r --by loop");
        let mut found =
            Vec::from_iter(of_loops.map(|it| format!("{} {}", it["kind"], it["source"])));
        found.sort();
        assert_eq!(Vec::from_iter(&found), wanted, "{summary}");
    }
}

#[test]
fn vtunes_loop_modes_have_loops_in_the_place_of_functions() {
    let sandbox = sandbox!();
    let program = Program::build(&sandbox, "cc -O2", "loops.c");
    let mut recording = program.recording(BASIC | CALLCHAIN);
    let at = |address| program.at_run_time(address);
    let (kernel, walk) = (0xffff_ffff_8100_0000, program.function("walk"));
    for address in (0..10).flat_map(|_| walk.clone()).map(at) {
        recording.sample(1, 2, PID, address, &[2, USER_MARKER, address]);
        recording.sample(
            1,
            2,
            PID,
            kernel,
            &[4, KERNEL_MARKER, kernel, USER_MARKER, address],
        );
    }
    import(&sandbox, &recording.file(), &["-o", "r"]).ok();
    let samples = |mode: &str| {
        let report = "vtune -report hotspots -r r -format csv -show-as samples -loop-mode";
        let ran = sandbox
            .pitot(&Vec::from_iter(report.split(' ').chain([mode])))
            .ok();
        let row = |line: &str| {
            let mut cells = line.split(',');
            (
                cells.next().unwrap().to_owned(),
                cells.next().unwrap().parse::<u64>().unwrap(),
            )
        };
        BTreeMap::from_iter(ran.stdout.lines().skip(1).map(row))
    };
    let (name, all) = (
        format!("[Loop at line {} in walk]", program.line("list")),
        10 * (walk.end - walk.start),
    );
    let both = samples("loop-and-function");
    let inside = both[&name];
    let expected = [
        (name.clone(), inside),
        ("walk".into(), all - inside),
        ("[unknown]".into(), all),
    ];
    assert_eq!(both, expected.into());
    let expected = [
        (name, 2 * inside),
        ("[Outside any loop]".into(), 2 * (all - inside)),
    ];
    assert_eq!(samples("loop-only"), expected.into());
}
