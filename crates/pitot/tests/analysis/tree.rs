//! `--tree`, `--callers` and `--callees`.

use std::collections::BTreeMap;

use pitot_testing::{Report, Sandbox, sandbox};

use crate::{brief, csv, text, with_result};

fn forks() -> Sandbox {
    with_result(|run| {
        run.add("main;solve;copy", 300)
            .add("main;solve", 400)
            .add("main;load;copy", 190);
        run.add("main;load;copy;fault", 5);
        run.on(("sim", 100), ("helper", 101))
            .add("[truncated];deep;deep;deep;copy", 105);
    })
}

fn outline(sandbox: &Sandbox, arguments: &[&str]) -> Vec<String> {
    brief(&sandbox.report(arguments), &["depth", "function"])
}

#[test]
fn a_tree_goes_from_the_roots_down_with_the_heaviest_first() {
    let sandbox = forks();
    assert_eq!(
        outline(&sandbox, &["--tree"]),
        [
            "0 main 0/895",
            "1 solve 400/700",
            "2 copy 300/300",
            "1 load 0/195",
            "2 copy 190/195",
            "3 fault 5/5",
            "0 [truncated] 0/105",
            "1 deep 0/105",
            "2 copy 105/105"
        ]
    );
    let parents: Vec<String> = csv(&sandbox, &["report", "--tree"])
        .iter()
        .map(|line| line["parent"].clone())
        .collect();
    assert_eq!(parents, ["", "0", "1", "0", "3", "4", "", "6", "7"]);
    assert_eq!(
        outline(&sandbox, &["--tree", "--min-percent", "50%"]),
        ["0 main 0/895", "1 solve 400/700"]
    );
}

#[test]
fn the_table_indents_at_forks_and_says_what_it_leaves_out() {
    let table = forks()
        .pitot(&["report", "--tree"])
        .ok()
        .prints("Branches under 1% are left out")
        .stdout;
    let mut lines = table.lines().skip_while(|line| !line.contains("Function"));
    let column = lines.next().unwrap().find("Function").unwrap();
    let drawn: Vec<&str> = lines.take(8).map(|line| &line[column..]).collect();
    assert_eq!(
        drawn,
        [
            "├─ main",
            "│  ├─ solve",
            "│  │  copy",
            "│  └─ load",
            "│     copy",
            "└─ [truncated]",
            "   deep",
            "   copy"
        ]
    );
}

#[test]
fn callers_share_out_a_functions_samples() {
    assert_eq!(
        outline(&forks(), &["--callers", "copy"]),
        [
            "0 copy 595/600",
            "1 solve 300/300",
            "2 main 300/300",
            "1 load 190/195",
            "2 main 190/195",
            "1 deep 105/105",
            "2 [truncated] 105/105"
        ]
    );
    assert_eq!(
        outline(&forks(), &["--callees", "load"]),
        ["0 load 0/195", "1 copy 190/195", "2 fault 5/5"]
    );
}

#[test]
fn each_thread_can_have_a_tree_of_its_own() {
    let sandbox = forks();
    let rows = brief(
        &sandbox.report(&["--callers", "copy", "--by", "thread"]),
        &["thread", "depth", "function"],
    );
    let roots: Vec<_> = rows.iter().filter(|row| row.contains(" 0 ")).collect();
    assert_eq!(roots, ["sim 0 copy 490/495", "helper 0 copy 105/105"]);
    sandbox
        .pitot(&["report", "--tree", "--by", "line"])
        .exits(2)
        .says("cannot be by line");
    sandbox
        .pitot(&["report", "--tree", "--callers", "copy"])
        .exits(2);
}

#[test]
fn a_function_is_found_by_part_of_its_name_or_the_choices_are_listed() {
    let sandbox = with_result(|run| {
        _ = run
            .add("main;ns::Grid<3>::solve(int) const", 5)
            .add("main;presolve", 3)
    });
    assert_eq!(
        outline(&sandbox, &["--callers", "solve"])[0],
        "0 ns::Grid<3>::solve(int) const 5/5"
    );
    assert_eq!(
        outline(&sandbox, &["--callers", "PRE"])[0],
        "0 presolve 3/3"
    );
    sandbox
        .pitot(&["report", "--callers", "olv"])
        .exits(1)
        .says("2 functions match")
        .says("presolve");
    sandbox
        .pitot(&["report", "--callers", "presovle"])
        .exits(1)
        .says("a like name")
        .says("presolve");
}

/// The branches' own samples, by their path from the root.
fn paths(report: &Report) -> BTreeMap<String, u64> {
    let mut paths: Vec<String> = Vec::new();
    for row in report.rows() {
        let above = row["parent"].as_u64().map_or(String::new(), |parent| {
            format!("{};", paths[parent as usize])
        });
        paths.push(above + &text(&row["function"]));
    }
    let own = report
        .rows()
        .iter()
        .map(|row| report.figure(row, "samples"));
    paths
        .into_iter()
        .zip(own)
        .filter(|&(_, samples)| samples > 0)
        .collect()
}

#[test]
fn random_stacks_give_the_totals_and_the_tree_that_plain_counting_gives() {
    let mut random = fastrand::Rng::with_seed(8);
    let stack = |_| {
        (
            (0..random.u8(1..9))
                .map(|_| format!("f{}", random.u8(..6)))
                .collect(),
            random.u64(1..5),
        )
    };
    let stacks: Vec<(Vec<String>, u64)> = (0..400).map(stack).collect();
    let sandbox = with_result(|run| {
        stacks
            .iter()
            .for_each(|(stack, samples)| _ = run.add(&stack.join(";"), *samples))
    });

    let mut expected = BTreeMap::new();
    for (mut stack, samples) in stacks.clone() {
        stack.dedup();
        *expected.entry(stack.join(";")).or_default() += samples;
    }
    assert_eq!(paths(&sandbox.report(&["--tree"])), expected);

    let flat = sandbox.report(&[]);
    for function in (0..6).map(|number| format!("f{number}")) {
        let sum = |fits: &dyn Fn(&[String]) -> bool| {
            stacks
                .iter()
                .filter(|(stack, _)| fits(stack))
                .map(|(_, samples)| samples)
                .sum::<u64>()
        };
        let (own, total) = (
            sum(&|stack| stack.last() == Some(&function)),
            sum(&|stack| stack.contains(&function)),
        );
        assert!(brief(&flat, &["function"]).contains(&format!("{function} {own}/{total}")));
        for view in ["--callers", "--callees"] {
            assert_eq!(
                outline(&sandbox, &[view, &function])[0],
                format!("0 {function} {own}/{total}")
            );
        }
    }
}

#[test]
fn a_real_programs_callers_lead_through_libc_to_main() {
    let sandbox = sandbox!();
    sandbox.record(&[&sandbox.build("split", &[]), "0.5"]);
    let callers = sandbox.report(&["--callers", "thirty"]);
    let names: Vec<String> = callers
        .rows()
        .iter()
        .map(|row| text(&row["function"]))
        .collect();
    assert_eq!(names[..2], ["thirty", "compare"]);
    callers.assert_total("main", 30.0, 5.0);
    let tree = sandbox.report(&["--tree"]);
    assert_eq!(
        tree.rows()
            .iter()
            .filter(|row| row["function"] == "descend")
            .count(),
        1
    );
    tree.assert_total("descend", 60.0, 5.0);
}
