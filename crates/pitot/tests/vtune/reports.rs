//! The columns that scripts read, with pitot's own figures in them.

use std::collections::BTreeMap;

use pitot_synthetic::NewPart;
use pitot_testing::{Sandbox, sandbox};

use super::script;

fn recorded() -> Sandbox {
    let sandbox = sandbox!();
    let program = sandbox.build("split", &[]);
    script(&sandbox, &format!("vtune -collect-with runsa -knob event-config=cpu-clock:u,page-faults:sa=1 -r RES {program} 0.6")).ok();
    sandbox
}

fn table(sandbox: &Sandbox, words: &str) -> Vec<Vec<String>> {
    let ran = script(
        sandbox,
        &format!("vtune -r RES -format csv -csv-delimiter '||' -report {words}"),
    )
    .ok();
    ran.stdout
        .lines()
        .map(|line| line.split("||").map(Into::into).collect())
        .collect()
}

#[test]
fn top_down_gives_what_flame_graph_scripts_read() {
    let sandbox = recorded();
    let line = r#"vtune -R top-down -r RES -call-stack-mode all -column="CPU Time:Self","Module" -filter "Function Stack" -format csv -csv-delimiter comma"#;
    let csv = script(&sandbox, line).ok().stdout;
    assert!(csv.starts_with("Function Stack,CPU Time:Self,Module\nTotal,0.000000,[Unknown]\n "));
    let (mut stack, mut folded) = (Vec::new(), BTreeMap::new());
    for line in csv.lines().skip(2) {
        let fields: Vec<&str> = line.trim_start().split(',').collect();
        stack.truncate(line.len() - line.trim_start().len() - 1);
        stack.push(fields[0].to_owned());
        let mut key = stack.clone();
        key.dedup();
        *folded.entry(key).or_default() += fields[1].parse::<f64>().unwrap() * 997.0;
    }
    let folded = folded
        .into_iter()
        .map(|(stack, samples): (_, f64)| (stack, samples.round() as u64));
    let mut own = BTreeMap::<_, u64>::new();
    for (mut stack, samples) in sandbox.stacks(&["RES", "--event", "cpu-clock:u"]) {
        // A tree shows a function that calls itself once.
        stack.dedup();
        *own.entry(stack).or_default() += samples;
    }
    let own = Vec::from_iter(own);
    assert_eq!(
        Vec::from_iter(folded.filter(|&(_, samples)| samples > 0)),
        own
    );
    assert_eq!(table(&sandbox, "top-down")[1][..2], ["Total", "100.000000"]);
}

#[test]
fn flat_reports_are_grouped_filtered_sorted_and_cut() {
    let sandbox = recorded();
    let hot = table(&sandbox, "hotspots -limit 2");
    assert_eq!(
        hot[0],
        [
            "Function",
            "CPU Time",
            "Hardware Event Count:page-faults",
            "Module",
            "Source File"
        ]
    );
    assert_eq!(hot[1][4], "split.c");
    assert_eq!(
        (hot.len(), &*hot[1][0], &*hot[2][0]),
        (3, "sixty", "thirty")
    );
    let own = sandbox.report(&["RES"]);
    assert_eq!(
        hot[1][1],
        format!("{:.6}", own.sum("function", "sixty", "count") as f64 / 1e9)
    );

    let lines = table(
        &sandbox,
        "hotspots -group-by source-line -column 'cpu time:self' -filter module=split -filter function!=sixty",
    );
    assert_eq!(lines[0], ["Source File", "Source Line", "CPU Time"]);
    assert_eq!(lines[1][..2], ["split.c", "8"]);
    let by_name = table(
        &sandbox,
        "hotspots -filter function=ten -filter function=sixty -sort-desc function",
    );
    assert_eq!([&by_name[1][0], &by_name[2][0]], ["ten", "sixty"]);
    assert_eq!(table(&sandbox, "hotspots -time-filter 500:").len(), 1);
    for column in ["source-file", "source-line", "cpuid", "package", "address"] {
        let all = table(
            &sandbox,
            &format!("hotspots -group-by {column} -filter module=split"),
        );
        let own = usize::from(column == "source-line");
        let kept = |test: &str| {
            let filter = format!("-filter module=split -filter {column}{test}{}", all[1][own]);
            table(&sandbox, &format!("hotspots -group-by {column} {filter}"))
        };
        assert_eq!(kept("=")[1], all[1]);
        assert_eq!(kept("=").len() + kept("!=").len(), all.len() + 1);
    }
    for key in ["module", "thread", "process", "process-id", "package"] {
        let rows = table(
            &sandbox,
            &format!("hw-events -group-by {key} -column page-faults"),
        );
        assert_eq!(rows[0][1], "Hardware Event Count:page-faults");
        assert_eq!(
            own.0["events"][1]["count"],
            rows[1..]
                .iter()
                .map(|row| row[1].parse::<u64>().unwrap())
                .sum::<u64>()
        );
    }
}

#[test]
fn the_other_reports_and_forms() {
    let sandbox = recorded();
    let stacks = table(&sandbox, "callstacks -filter function=thirty -limit 1");
    assert_eq!(
        [&stacks[1][0], &stacks[2][1], &stacks.last().unwrap()[1]],
        ["thirty", "compare", "_start"]
    );
    assert_eq!(table(&sandbox, "summary")[1][..2], ["0", "Elapsed Time"]);
    script(&sandbox, "vtune -report summary -r RES")
        .ok()
        .prints("    CPU Time: 0.")
        .prints("Top Hotspots")
        .prints("sixty");
    script(
        &sandbox,
        "vtune -report hw-events -r RES -group-by process -format csv -report-out OUT; cat OUT",
    )
    .ok()
    .prints("Process,CPU Time,")
    .prints("\nsplit,");
    script(&sandbox, "vtune -report hotspots -r RES -sort-desc nothing")
        .exits(1)
        .says("CPU Time");
    script(&sandbox, "vtune -report exec-query -r RES")
        .exits(1)
        .says("`exec-query`");
}

#[test]
fn a_name_stays_one_field_of_text() {
    let sandbox = sandbox!();
    let program = sandbox.build("split", &[]);
    let ran = script(
        &sandbox,
        &format!(
            r#"cp {program} '=a,"b'; vtune -c hotspots './=a,"b' 0.05; vtune -R hotspots -group-by process -format csv"#
        ),
    );
    ran.ok().prints("\n\"'=a,\"\"b\",0.");
}

fn with_known_stacks() -> Sandbox {
    let sandbox = sandbox!();
    NewPart::only_run(&sandbox.path("RES"), &["page-faults"], |run| {
        run.add("main;a;b", 40);
        run.add("main;a;b;a;b", 20);
        run.add("main;b", 30);
        run.add("main;<script>", 10);
    });
    sandbox
}

#[test]
fn gprof_cc_has_each_function_between_its_callers_and_callees() {
    let rows = table(&with_known_stacks(), "gprof-cc -show-as samples -limit 3");
    let row = |row: &Vec<String>| {
        [0, 2, 3, 4]
            .map(|at| row[at].trim())
            .join(" ")
            .trim()
            .to_owned()
    };
    let expected = [
        "[1] 0 100 main, 0 60 a, 30 0 b, 10 0 <script>",
        "30 0 main, 60 0 a, [2] 90 0 b, 0 20 a",
        "0 20 b, 0 60 main, [3] 0 60 a, 60 0 b",
    ];
    let found = Vec::from_iter(rows[1..].iter().map(row)).join(", ");
    assert_eq!(found, expected.join(", , "));
}

#[test]
fn a_page_has_the_summary_with_names_as_text() {
    let sandbox = with_known_stacks();
    let line = "vtune -r RES -report summary -format html -report-output page.html; cat page.html";
    let page = script(&sandbox, line).ok().prints("<td>Elapsed Time</td>");
    let page = page.prints("<td>&lt;script&gt;</td>").stdout;
    assert!(page.starts_with("<!DOCTYPE html>") && !page.contains("<script"));
}

#[test]
fn the_groupings_are_listed_without_a_result() {
    let ran = script(&sandbox!(), "vtune -report hotspots -group-by=?");
    assert_eq!(ran.ok().prints("\nsource-line\n").stderr, "");
}
