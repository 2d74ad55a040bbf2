//! Lists, modifiers and the events that the kernel names.

use crate::support::{Machine, assert_says, configs, one, refusal};
use pitot_events::EventKind;

fn intel() -> Machine {
    let machine = Machine::without_pmu();
    machine.intel_pmu("cpu", "4");
    machine
}

#[test]
fn generic_events_have_the_kernels_numbers() {
    let machine = intel();
    for (name, perf_type, config, kind) in [
        ("cycles", 0, 0, EventKind::Hardware),
        ("Branch-Instructions", 0, 4, EventKind::Hardware),
        ("ref-cycles", 0, 9, EventKind::Hardware),
        ("branch-misses", 0, 5, EventKind::Hardware),
        ("TASK-CLOCK", 1, 1, EventKind::Clock),
        ("cs", 1, 3, EventKind::Software),
        ("L1-dcache-load-misses", 3, 0x1_00_00, EventKind::Hardware),
        ("llc-stores", 3, 0x0_01_02, EventKind::Hardware),
        ("dTLB-misses", 3, 0x1_00_03, EventKind::Hardware),
    ] {
        let event = one(&machine.catalogue(), name);
        let encoding = &event.encodings[0];
        assert_eq!(
            (encoding.perf_type, encoding.config),
            (Some(perf_type), config),
            "{name}"
        );
        assert_eq!((event.kind, event.name.as_str()), (kind, name));
    }
}

#[test]
fn a_hardware_event_resolves_without_a_pmu_but_has_no_type() {
    let machine = Machine::without_pmu();
    assert!(!machine.catalogue().has_core_pmu());
    assert_eq!(
        one(&machine.catalogue(), "cycles").encodings[0].perf_type,
        None
    );
    assert!(intel().catalogue().has_core_pmu());
}

#[test]
fn a_hybrid_cpu_has_one_encoding_for_each_core_type() {
    let machine = Machine::without_pmu();
    machine
        .intel_pmu("cpu_core", "4")
        .pmu("cpu_core", &[("cpus", "0-1")]);
    machine
        .intel_pmu("cpu_atom", "10")
        .pmu("cpu_atom", &[("cpus", "2,4")]);
    let mut found: Vec<_> = (one(&machine.catalogue(), "instructions")
        .encodings
        .into_iter())
    .map(|e| (e.perf_type, e.config, e.cpus.unwrap()))
    .collect();
    found.sort();
    assert_eq!(
        found,
        [
            (Some(0), 4 << 32 | 1, vec![0, 1]),
            (Some(0), 10 << 32 | 1, vec![2, 4])
        ]
    );
}

#[test]
fn modifiers_in_every_dialect() {
    let machine = intel();
    let catalogue = machine.catalogue();
    for (name, user, kernel) in [
        ("cycles", true, true),
        ("cycles:u", true, false),
        ("cycles:K", false, true),
        ("cycles:uk", true, true),
        ("cycles:os=no", true, false),
        ("cycles:usr=yes:os=yes", true, true),
        ("cycles:SUP", false, true),
        ("cpu/event=1/u", true, false),
    ] {
        let event = one(&catalogue, name);
        assert_eq!((event.user, event.kernel), (user, kernel), "{name}");
        assert_eq!(event.privilege_was_given, name != "cycles");
    }
    let event = one(&catalogue, "cycles:SA=2000:upp");
    assert_eq!(
        (event.name.as_str(), event.period, event.precise),
        ("cycles:upp", Some(2000), 2)
    );
    assert!(one(&catalogue, "cycles:P").precise_max);
    assert_eq!(configs(&catalogue, "r010e:c1:i1"), (0x180_010e, 0));
    assert_says(&refusal(&catalogue, "cycles:sa=0"), &["between 1 and"]);
    assert_says(
        &refusal(&catalogue, "cycles:usr=no:os=no"),
        &["would count nothing"],
    );
    assert_says(
        &refusal(&catalogue, "cycles:zz"),
        &["`zz`", "not a modifier"],
    );
}

#[test]
fn terms_and_aliases_follow_sysfs() {
    let machine = intel();
    let catalogue = machine.catalogue();
    assert_eq!(
        configs(&catalogue, "cpu/event=0xb7,umask=1,offcore_rsp=0x10001/"),
        (0x1b7, 0x10001)
    );
    assert_eq!(configs(&catalogue, "CPU/ldlat=30,MEM-LOADS/"), (0x1cd, 30));
    assert_eq!(configs(&catalogue, "mem-loads"), (0x1cd, 3));
    let event = one(&catalogue, "cpu/event=0x3c,period=7,name=ticks/");
    assert_eq!((event.name.as_str(), event.period), ("ticks", Some(7)));
    assert_says(
        &refusal(&catalogue, "cpu/event=0x100/"),
        &["too large", "0xff"],
    );
    assert_says(
        &refusal(&catalogue, "cpu/umsk=1/"),
        &["did you mean `umask`"],
    );
    assert_says(
        &refusal(&catalogue, "uncore_imc/cas_count_read/"),
        &["has no PMU uncore_imc", "pitot doctor"],
    );
}

#[test]
fn an_uncore_name_means_every_box() {
    let machine = intel();
    for (name, perf_type) in [("uncore_imc_0", "20"), ("uncore_imc_1", "21")] {
        machine.pmu(
            name,
            &[
                ("type", perf_type),
                ("cpumask", "0,8"),
                ("format/event", "config:0-7"),
                ("events/reads", "event=4"),
                ("events/reads.scale", "0.5"),
                ("events/reads.unit", "MiB"),
            ],
        );
    }
    let event = one(&machine.catalogue(), "uncore_imc/reads/");
    let types: Vec<_> = event.encodings.iter().map(|e| e.perf_type).collect();
    assert_eq!(
        (event.kind, types),
        (EventKind::Uncore, vec![Some(20), Some(21)])
    );
    assert_eq!(event.encodings[0].cpus, Some(vec![0, 8]));
    assert_eq!(
        event.scale.map(|scale| (scale.factor, scale.unit)),
        Some((0.5, "MiB".into()))
    );
}

#[test]
fn watchpoints() {
    let machine = intel();
    let catalogue = machine.catalogue();
    let event = one(&catalogue, "mem:0x404060/8:w:u");
    let e = &event.encodings[0];
    assert_eq!(
        (e.perf_type, e.config1, e.config2, e.breakpoint_type),
        (Some(5), 0x404060, 8, 2)
    );
    assert!(!event.kernel);
    let e = &one(&catalogue, "MEM:0X1000:u").encodings[0];
    assert_eq!((e.config2, e.breakpoint_type), (4, 3));
    assert_says(&refusal(&catalogue, "mem:0x1000/3"), &["1, 2, 4 or 8"]);
    assert_says(&refusal(&catalogue, "mem:0000404060"), &["needs `0x`"]);
}

#[test]
fn tracepoints() {
    let machine = intel();
    assert_says(
        &refusal(&machine.catalogue(), "sched:sched_switch"),
        &["not mounted"],
    );
    machine.write("sys/kernel/tracing/events/sched/sched_switch/id", "316");
    assert_eq!(
        configs(&machine.catalogue(), "SCHED:sched_switch:sa=1"),
        (316, 0)
    );
    assert_says(
        &refusal(&machine.catalogue(), "sched:sched_swich"),
        &["sched:sched_switch?"],
    );
    machine.write("sys/kernel/tracing/events/sched/sched_wakeup/id", "317");
    let events = machine.catalogue().resolve(&["sched:*:k".into()]).unwrap();
    let names: Vec<_> = events.into_iter().map(|event| event.name).collect();
    assert_eq!(names, ["sched:sched_switch:k", "sched:sched_wakeup:k"]);
}

#[test]
fn lists_and_groups() {
    let machine = intel();
    let catalogue = machine.catalogue();
    let lists = [
        "cs, {cycles,cpu/event=1,umask=2/}:u,mem:0x10/8:w",
        "{faults},cs",
    ];
    let events = catalogue.resolve(&lists.map(String::from)).unwrap();
    let found: Vec<_> = events.iter().map(|e| (e.name.as_str(), e.group)).collect();
    assert_eq!(
        found,
        [
            ("cs", None),
            ("cycles:u", Some(0)),
            ("cpu/event=1,umask=2/:u", Some(0)),
            ("mem:0x10/8:w", None),
            ("faults", Some(1)),
        ]
    );
    for list in ["{cs", "cs}", "{}", "", "{{cs}}", "cpu/event=1", "{cs}u"] {
        assert_says(&refusal(&catalogue, list), &["cannot read the event list"]);
    }
    assert_says(&refusal(&catalogue, "cs:sa=1,cs:sa=2"), &["listed twice"]);
}

#[test]
fn all_wrong_names_are_reported_together() {
    let errors = intel()
        .catalogue()
        .resolve(&["cylces,cs".into(), "fualts".into()])
        .unwrap_err();
    assert_eq!(errors.len(), 2);
    assert_says(&errors[0].to_string(), &["cylces", "cycles"]);
    assert_says(&errors[1].to_string(), &["fualts"]);
}
