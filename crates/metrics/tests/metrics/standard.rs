use pitot_metrics::{inputs_of, standard_metrics, with_standard_metrics};

fn shown(events: &str) -> Vec<String> {
    let metrics = standard_metrics(&events.split(';').collect::<Vec<_>>());
    metrics
        .iter()
        .map(|own| format!("{} = {}", own.name, own.formula))
        .collect()
}

#[test]
fn events_as_typed_give_their_metrics() {
    for (events, expected) in [
        ("cycles;instructions", "CPI = cycles / instructions"),
        (
            "instructions:u;Cycles:upp",
            "CPI = Cycles:upp / instructions:u",
        ),
        (
            "cycles:D;instructions:SW",
            "CPI = cycles:D / instructions:SW",
        ),
        (
            "PAPI_TOT_CYC;PAPI_TOT_INS",
            "CPI = PAPI_TOT_CYC / PAPI_TOT_INS",
        ),
        ("cycles:uk;instructions", "CPI = cycles:uk / instructions"),
        (
            "cycles:usr=yes:os=no;instructions:u",
            "CPI = cycles:usr=yes:os=no / instructions:u",
        ),
        (
            "CPU_CLK_UNHALTED.CORE;INST_RETIRED.ANY",
            "CPI = CPU_CLK_UNHALTED.CORE / INST_RETIRED.ANY",
        ),
        (
            "cpu_clk_unhalted:thread_p;cpu/instructions/",
            "CPI = cpu_clk_unhalted:thread_p / 'cpu/instructions/'",
        ),
        (
            "Clockticks;Instructions Retired",
            "CPI = Clockticks / 'Instructions Retired'",
        ),
        (
            "cycles;UOPS_RETIRED.ANY",
            "Cycles per uop = cycles / UOPS_RETIRED.ANY",
        ),
        (
            "branches;branch-misses",
            "Branch miss rate = 100 * branch-misses / branches",
        ),
        (
            "cpu_atom/cycles/u;cpu_atom/instructions/u",
            "CPI (cpu_atom) = 'cpu_atom/cycles/u' / 'cpu_atom/instructions/u'",
        ),
    ] {
        assert_eq!(shown(events), [expected]);
    }
}

#[test]
fn events_that_count_different_things_make_no_ratio() {
    for events in [
        "cycles:u;instructions",
        "cycles:k;instructions:u",
        "cycles;INST_RETIRED.ANY_P:cmask=1",
        "cpu_core/cycles/;instructions",
        "cpu-clock;page-faults",
        "",
    ] {
        assert_eq!(shown(events), [""; 0], "{events}");
    }
}

#[test]
fn each_mode_has_its_own() {
    assert_eq!(
        shown("cycles:u;cycles:k;instructions:k;instructions:u"),
        [
            "CPI:u = cycles:u / instructions:u",
            "CPI:k = cycles:k / instructions:k"
        ]
    );
}

#[test]
fn stored_metrics_are_not_repeated() {
    let events = ["branches", "instructions", "cycles"];
    let stored = standard_metrics(&events);
    assert_eq!(with_standard_metrics(&stored, &events), stored);
    assert_eq!(inputs_of(&stored, &events), [[2, 1]]);
}
