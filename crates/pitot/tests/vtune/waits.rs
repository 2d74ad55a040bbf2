//! The analyses of waits, on a program that times its own.

use pitot_testing::{User, sandbox};

use super::{equivalent, script};

#[test]
fn each_analysis_of_waits_records_them_unless_it_is_of_whole_cpus() {
    let sandbox = sandbox!();
    for (analysis, result) in [
        ("threading", "r000tr"),
        ("locksandwaits", "r001lw"),
        ("concurrency", "r002cc"),
        ("io", "r003io"),
    ] {
        let ran = script(&sandbox, &format!("vtune -collect {analysis} true")).ok();
        let expected = format!("pitot record -e cpu-clock --waits -o {result} -- true");
        assert_eq!(equivalent(&ran), expected);
    }
    let ran = script(&sandbox, "vtune -collect io -cpu-mask 0 true").ok();
    assert!(!equivalent(&ran).contains("--waits"));
    ran.says("CPU time and context switches");
    script(&sandbox, "vtune -report hotspots -group-by sync-obj")
        .exits(1)
        .says("has no waits");
}

#[test]
fn reports_give_the_wait_time_by_object_and_by_function() {
    let sandbox = sandbox!(User::Unprivileged);
    let program = sandbox.build("waits", &[]);
    let own = script(
        &sandbox,
        &format!("vtune -collect threading {program} locks 1"),
    );
    let own = own.ok().json();
    let report = |words: &str| {
        let line = format!("vtune -format csv -show-as values -report {words}");
        script(&sandbox, &line).ok().stdout
    };
    // The wait and the time in the queue after it are the two columns from `first`.
    let expect = |text: &str, start: &str, first: usize, function: &str| {
        let line = text
            .lines()
            .find(|line| line.trim_start().starts_with(start));
        let cells = line.unwrap_or_else(|| panic!("{text}")).split(',');
        let times = cells
            .skip(first)
            .take(2)
            .map(|it| it.parse::<f64>().unwrap());
        let error = times.sum::<f64>() - own[function].as_f64().unwrap();
        assert!(error.abs() < 0.05, "{function}: {own} {text}");
    };

    let objects = report("hotspots -group-by sync-obj");
    assert!(objects.starts_with("Sync Object,Wait Time,Preemption Wait Time,Sync Object Type\n"));
    expect(&objects, "table_lock,", 1, "take_lock");
    let summary = report("summary");
    assert!(summary.contains("\n1,Wait Time,") && summary.contains("\n0,Top Waiting Objects,"));
    expect(&summary, "1,table_lock,", 2, "take_lock");
    let tree = report("top-down -column 'Wait Time:Total'");
    for function in ["take_lock", "hold_long"] {
        expect(&tree, function, 1, function);
    }
    let stacks = report("callstacks -filter sync-obj=table_lock -limit 1");
    assert!(stacks.contains("\n,take_lock,") && !stacks.contains("hold_long"));
    let functions = report("wait-time -filter sync-obj-type=sleep");
    assert!(functions.lines().nth(1).unwrap().contains("nanosleep"));
    assert!(report("hotspots").starts_with("Function,CPU Time,Wait Time,"));
    assert!(!report("hw-events").contains("Count:wait-time"));
}
