//! Each rule of the planner, on a CPU that has it.

use pitot_events::{Catalogue, Plan, PlanOptions};

use crate::support::*;

fn plan(catalogue: &Catalogue, list: &str, options: PlanOptions) -> Plan {
    catalogue
        .plan(&events(catalogue, list), options, None)
        .unwrap()
}

fn groups(catalogue: &Catalogue, list: &str) -> Vec<Vec<usize>> {
    let mut plan = plan(catalogue, list, PlanOptions::default());
    assert_eq!(plan.runs.len(), 1);
    plan.runs.remove(0).groups
}

fn refused(catalogue: &Catalogue, list: &str) -> String {
    let plan = catalogue.plan(&events(catalogue, list), PlanOptions::default(), None);
    all_text(&plan.unwrap_err())
}

#[test]
fn forty_eight_watchpoints_take_twelve_runs_in_order() {
    let plan = plan(
        &Machine::without_pmu().catalogue(),
        &watchpoints(48),
        MULTI_RUN,
    );
    let runs: Vec<_> = plan.runs.iter().map(|run| run.groups.concat()).collect();
    assert_eq!(
        runs,
        (0..48).collect::<Vec<_>>().chunks(4).collect::<Vec<_>>()
    );
    assert!(plan.is_optimal && !plan.is_multiplexed && !plan.has_room_for_instructions);
}

#[test]
fn a_fifth_watchpoint_points_to_multi_run() {
    let cpu = bare("Zen 3");
    assert_eq!(groups(&cpu, &watchpoints(4)).len(), 1);
    assert_says(
        &refused(&cpu, &watchpoints(5)),
        &["5 watchpoints", "mem:0x1020/8:w", "--multi-run"],
    );
}

#[test]
fn different_pmus_share_a_run() {
    let list = format!(
        "cpu-clock,{},{},uncore_imc/event=1/",
        watchpoints(8),
        plain_events(8)
    );
    let plan = plan(&bare("Skylake-SP"), &list, MULTI_RUN);
    let first = [vec![0], vec![1, 2, 3, 4], vec![9, 10, 11, 12], vec![17]];
    assert_eq!(plan.runs[0].groups, first);
    assert_eq!(plan.runs[1].groups, [[5, 6, 7, 8], [13, 14, 15, 16]]);
    assert_eq!(plan.runs.len(), 2);
}

#[test]
fn each_cpu_has_its_own_counters() {
    for (cpu, general, fixed) in [
        ("Core 2", 2, "cycles,instructions,ref-cycles,"),
        ("Nehalem-EP", 4, "r3c,rc0,r300,"),
        (
            "Sapphire Rapids",
            8,
            "cycles,instructions,ref-cycles,slots,",
        ),
        ("Alder Lake", 6, "cycles,instructions,"),
        ("Alder Lake-N", 6, ""),
        ("Zen 4", 6, ""),
        ("Neoverse N1", 6, "cycles,"),
    ] {
        let count = |plain| groups(&bare(cpu), &format!("{fixed}{}", plain_events(plain))).len();
        assert_eq!((count(general), count(general + 1)), (1, 2), "{cpu}");
    }
}

#[test]
fn a_core_type_has_room_for_its_own_events() {
    let big_only = "cpu_core/r1/,cpu_core/r2/";
    let count = |list: String| groups(&bare("Alder Lake"), &list).len();
    assert_eq!(count(format!("{},{big_only}", plain_events(6))), 1);
    assert_eq!(count(format!("{},cpu_atom/r1/", plain_events(6))), 2);
}

#[test]
fn smt_and_the_watchdog_take_counters() {
    let machine = Machine::with_cpu("GenuineIntel", 6, 0x2d);
    machine.intel_pmu("cpu", "4");
    let list = format!("cycles,{}", plain_events(8));
    for (smt, watchdog, count) in [("0", "0", 1), ("0", "1", 2), ("1", "0", 2), ("1", "1", 3)] {
        machine.write("sys/devices/system/cpu/smt/active", smt);
        machine.write("proc/sys/kernel/nmi_watchdog", watchdog);
        assert_eq!(
            groups(&machine.catalogue(), &list).len(),
            count,
            "{smt} {watchdog}"
        );
    }
}

#[test]
#[cfg_attr(not(builtin_tables), ignore = "needs an x86-64 build host")]
fn offcore_values_and_lone_events_need_registers() {
    let cpu = bare("Sandy Bridge-EP");
    let offcore = |request| format!("OFFCORE_RESPONSE_0:{request}:ANY_RESPONSE");
    let [read, rfo, fetch] = ["DMND_DATA_RD", "DMND_RFO", "DMND_IFETCH"].map(offcore);
    assert_eq!(groups(&cpu, &format!("{read},{rfo},{fetch}")).len(), 2);
    assert_eq!(groups(&cpu, &format!("{read}:u,{read}:k,{rfo}")).len(), 1);
    assert_eq!(
        groups(&cpu, &format!("{read},LLC-loads,LLC-stores")).len(),
        2
    );

    let lone = "MEM_TRANS_RETIRED.LOAD_LATENCY_GT_4";
    assert_eq!(
        groups(&cpu, &format!("{lone},cycles,branches")),
        [vec![0, 1], vec![2]]
    );
    // L1D_PEND_MISS.PENDING has one counter, however it is spelled.
    assert_eq!(groups(&cpu, "L1D_PEND_MISS.PENDING:u,r148").len(), 2);
}

#[test]
fn a_fixed_counter_takes_no_counter_mask_and_on_old_cpus_no_precise_event() {
    let count = |event| groups(&bare("Core 2"), &format!("{event},{}", plain_events(2))).len();
    assert_eq!(count("INST_RETIRED.ANY"), 1);
    assert_eq!(count("INST_RETIRED.ANY:cmask=2"), 2);
    assert_eq!(count("INST_RETIRED.ANY:p"), 2);
}

#[test]
fn zens_flop_events_take_two_counters() {
    assert_eq!(groups(&bare("Zen 2"), "r103,r203,r403").len(), 1);
    assert_eq!(groups(&bare("Zen 2"), "r103,r203,r403,cycles").len(), 2);
}

#[test]
fn slots_leads_the_topdown_metrics() {
    let cpu = bare("Sapphire Rapids");
    let list = format!(
        "topdown-retiring,{},slots,PERF_METRICS.MEMORY_BOUND",
        plain_events(9)
    );
    assert_eq!(
        groups(&cpu, &list),
        [vec![10, 0, 1, 2, 3, 4, 5, 6, 7, 8, 11], vec![9]]
    );
    assert_says(&refused(&cpu, "topdown-retiring"), &["add `slots`"]);
    assert!(one(&cpu, "topdown-retiring").is_topdown_metric());
}

#[test]
fn a_users_group_stays_whole_or_is_refused() {
    let cpu = bare("Core 2");
    assert_eq!(
        groups(&cpu, "r1,{r2,page-faults,r3},r4"),
        [vec![0, 4], vec![1, 2, 3]]
    );
    assert_says(
        &refused(&cpu, "{r1,r2,r3}"),
        &["{r1,r2,r3}", "2 general counters", "braces"],
    );
    assert_says(
        &refused(&cpu, "{r1,uncore_imc/event=1/}"),
        &["different PMUs"],
    );
}

#[test]
fn a_metrics_inputs_stay_together_where_they_fit() {
    let together = [vec![0, 3, 4], vec![1, 2], vec![2, 3]];
    for multi_run in [false, true] {
        let options = PlanOptions {
            multi_run,
            together: &together,
        };
        let plan = plan(&bare("Core 2"), "r1,r2,r3,r4,cpu-clock", options);
        let groups: Vec<_> = plan
            .runs
            .iter()
            .flat_map(|run| run.groups.clone())
            .collect();
        assert!(groups.contains(&vec![0, 3]) && groups.contains(&vec![1, 2]));
        assert_eq!((plan.split, plan.is_multiplexed), (vec![2], !multi_run));
    }
}

#[test]
fn instructions_get_room_only_if_it_costs_no_run() {
    let runs = |cpu, list: String| {
        let plan = plan(&bare(cpu), &list, MULTI_RUN);
        let sizes: Vec<_> = plan
            .runs
            .iter()
            .map(|run| run.groups.concat().len())
            .collect();
        (
            sizes,
            plan.has_room_for_instructions,
            plan.runs[0].instructions,
        )
    };
    assert_eq!(runs("Zen 3", plain_events(10)), (vec![5, 5], true, None));
    assert_eq!(runs("Zen 3", plain_events(11)), (vec![6, 5], false, None));
    let with_own = format!("instructions,{}", plain_events(10));
    assert_eq!(runs("Zen 3", with_own), (vec![6, 5], true, Some(0)));
    assert_eq!(runs("Core 2", plain_events(4)), (vec![2, 2], true, None));
}

#[test]
fn common_events_are_told_from_rare_ones() {
    for (cpu, common, rare) in [
        (
            "Sapphire Rapids",
            "cpu-clock,cycles,INST_RETIRED.ANY,Clockticks,rc0",
            "page-faults,LLC-loads",
        ),
        (
            "Core 2",
            "branches,L1-dcache-loads,BR_INST_RETIRED.ANY",
            "cache-misses,L2_ST.SELF.MESI",
        ),
        (
            "Zen 4",
            "ls_not_halted_cyc,ex_ret_ops",
            "ex_ret_brn_misp,dTLB-load-misses",
        ),
        (
            "Neoverse N1",
            "CPU_CYCLES,L1D_CACHE",
            "L1D_CACHE_REFILL,mem:0x10",
        ),
    ] {
        for (list, expected) in [(common, true), (rare, false)] {
            for event in events(&bare(cpu), list) {
                assert_eq!(event.is_as_common_as_cycles(), expected, "{}", event.name);
            }
        }
    }
    assert_eq!(
        one(&bare("Core 2"), "Clockticks").default_period(),
        Some(2_000_000)
    );
}

#[test]
fn amds_precise_events_are_another_pmus() {
    let cpu = bare("Zen 3");
    let list = "cycles:p,instructions,branches";
    assert_eq!(groups(&cpu, list), [vec![0], vec![1, 2]]);
    assert!(!plan(&cpu, list, PlanOptions::default()).is_multiplexed);
    assert_eq!(plan(&cpu, "cycles:p,rc1:p", MULTI_RUN).runs.len(), 2);
    assert_says(&refused(&cpu, "{cycles:p,branches}"), &["different PMUs"]);
}

#[test]
fn few_counters_have_the_least_skid() {
    let three = "cycles:ppp,instructions:ppp,branches:ppp";
    for (cpu, list, count) in [
        ("Sapphire Rapids", three, 2),
        (
            "Sapphire Rapids",
            "cycles:ppp,instructions:ppp,branches:pp",
            1,
        ),
        ("Sapphire Rapids", "cycles:P,branches:P", 1),
        ("Alder Lake", three, 2),
        ("Sierra Forest", three, 1),
        ("Ice Lake", three, 1),
        ("Ice Lake", "instructions:uppp,instructions:kppp", 2),
    ] {
        assert_eq!(groups(&bare(cpu), list).len(), count, "{cpu} {list}");
    }
}
