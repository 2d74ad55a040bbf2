//! `-search-dir`, `-source-object` and `-strategy`.

use pitot_testing::{Sandbox, sandbox};

use super::script;

const COLLECT: &str = "vtune -q -collect hotspots -knob sampling-interval=0.25";

fn with_stripped_program() -> Sandbox {
    let sandbox = sandbox!();
    sandbox.build("late", &["-Wl,--build-id"]);
    let steps = "mkdir symbols; objcopy --only-keep-debug late symbols/late.debug; strip late";
    script(&sandbox, steps).ok();
    sandbox
}

#[test]
fn a_search_dir_names_the_code_at_every_step() {
    let sandbox = with_stripped_program();
    let ran = script(
        &sandbox,
        &format!("mkdir sub; {COLLECT} -search-dir symbols -app-working-dir sub -r c ./late"),
    );
    let ran = ran.ok().says("accumulate");
    assert!(!ran.stderr.contains("passed over"), "{}", ran.stderr);
    let steps = format!("{COLLECT} -no-summary -r a ./late; cp -r a b; $PITOT pack a -o p.zip");
    script(&sandbox, &steps).ok();
    assert_eq!(sandbox.report(&["a"]).total_percent("grind"), 0.0);
    script(
        &sandbox,
        "vtune -finalize -search-dir gone -search-dir sym:rp=symbols -r a",
    )
    .ok()
    .says("-search-dir gone does not exist");
    for result in ["b", "p.zip"] {
        let line = format!("vtune -report hotspots -search-dir symbols -r {result}");
        script(&sandbox, &line).ok().prints("accumulate");
    }
    for result in ["a", "b", "c"] {
        assert!(
            sandbox.report(&[result]).total_percent("grind") > 50.0,
            "{result}"
        );
    }

    let vtl = "vtl activity -o '-sm tbs' -app ./late run view -hf -mn late -sd symbols";
    script(&sandbox, vtl).ok().prints("accumulate");

    let object =
        "vtune -r a -report hotspots -show-as samples -format csv -source-object function=grind";
    let lines = script(&sandbox, object)
        .ok()
        .prints("Source Line,Source,CPU Time,Source File\n");
    let instructions = script(&sandbox, &format!("{object} -group-by basic-block,address"));
    let instructions = instructions.ok().says("basic-block").prints("Assembly");
    let own = &sandbox.json(&["annotate", "grind", "a"])["sum"]["events"]["cpu-clock"]["samples"];
    for ran in [lines.prints("accumulate();"), instructions] {
        let samples = |row: &str| row.rsplit(',').nth(1).unwrap().parse::<u64>().unwrap();
        assert_eq!(*own, ran.stdout.lines().skip(1).map(samples).sum::<u64>());
    }
}

#[test]
fn a_strategy_leaves_out_a_process_and_keeps_its_children() {
    let sandbox = with_stripped_program();
    let program = "sh -c 'i=0; while [ $i -lt 20000 ]; do i=$((i+1)); done; ./late; true'";
    let processes = |strategy: &str| {
        let line = format!(
            "{COLLECT} -no-summary -strategy {strategy} {program}; vtune -R hotspots -group-by process -format csv"
        );
        let csv = script(&sandbox, &line).ok().stdout;
        ["\nsh,", "\nlate,"].map(|row| csv.contains(row))
    };
    assert_eq!(processes(":trace:trace"), [true, true]);
    assert_eq!(processes(":trace:trace,sh:notrace:trace"), [false, true]);
    let export = sandbox
        .pitot(&["export", "--to", "firefox"])
        .ok()
        .prints(r#""processName":"./late"#);
    assert!(!export.stdout.contains(r#""processName":"sh"#));
    for refused in ["sh:notrace:notrace", ":trace:notrace", "sh"] {
        let line = format!("{COLLECT} -strategy {refused} true");
        script(&sandbox, &line).exits(1).says(refused);
    }
}
