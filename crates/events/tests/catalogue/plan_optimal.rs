//! Plans against answers that are worked out another way.

use pitot_events::{Constraints, Event, Plan};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::support::*;

fn seeded(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

fn rules(event: &Event) -> &Constraints {
    &event.encodings[0].constraints
}

/// Tries every counter for every event, on a CPU with four general ones.
fn can_count(events: &[&Event]) -> bool {
    fn assign(events: &[&Event], all: &[&Event], used: u64) -> bool {
        let Some((event, rest)) = events.split_first() else {
            return true;
        };
        let is_barred = all
            .iter()
            .any(|other| other.name != event.name && rules(other).taken_alone);
        let general = if is_barred {
            0
        } else {
            rules(event).general.unwrap_or(0xf)
        };
        let free = (general | rules(event).fixed.map_or(0, |fixed| 16 << fixed)) & !used;
        (0..8).any(|counter| free >> counter & 1 == 1 && assign(rest, all, used | 1 << counter))
    }
    let has_registers = events.iter().all(|event| {
        let registers = &rules(event).extra_registers;
        let rivals = events
            .iter()
            .filter(|other| rules(other).extra_registers == *registers);
        let values: std::collections::HashSet<_> = rivals.map(|e| e.encodings[0].config1).collect();
        registers.is_empty() || values.len() <= registers.len()
    });
    has_registers && assign(events, events, 0)
}

/// The fewest runs, over every partition of the events. `None` if there is none.
fn brute_force(events: &[Event]) -> Option<usize> {
    let members = |set: usize| {
        (0..events.len())
            .filter(move |i| set >> i & 1 == 1)
            .map(|i| &events[i])
    };
    let everything = (1 << events.len()) - 1;
    let is_run = |set: usize| {
        let parts_a_group = members(set)
            .any(|a| a.group.is_some() && members(everything ^ set).any(|b| a.group == b.group));
        !parts_a_group && can_count(&members(set).collect::<Vec<_>>())
    };
    let runs: Vec<usize> = (1..=everything).filter(|&set| is_run(set)).collect();
    let mut fewest = vec![Some(0)];
    for set in 1..=everything {
        let within = runs.iter().filter(|&run| run & !set == 0);
        fewest.push(within.filter_map(|run| Some(fewest[set ^ run]? + 1)).min());
    }
    fewest[everything]
}

fn assert_valid(plan: &Plan, events: &[Event]) {
    let mut seen = Vec::new();
    for run in &plan.runs {
        let members = run.groups.concat();
        assert!(can_count(
            &members.iter().map(|&e| &events[e]).collect::<Vec<_>>()
        ));
        for (index, event) in events.iter().enumerate().filter(|(_, e)| e.group.is_some()) {
            let has_fellow = members.iter().any(|&e| events[e].group == event.group);
            assert_eq!(has_fellow, members.contains(&index));
        }
        seen.extend(members);
    }
    seen.sort_unstable();
    assert_eq!(seen, (0..events.len()).collect::<Vec<_>>());
}

fn any_rules() -> impl Strategy<Value = (Constraints, u64, Option<usize>)> {
    use proptest::option::weighted;
    let general = prop_oneof![Just(0xf), 1..16u64];
    let parts = (
        general,
        weighted(0.2, 0..3u8),
        weighted(0.3, 1..5u64),
        0..10,
        weighted(0.3, 0..4usize),
    );
    parts.prop_map(|(general, fixed, offcore, alone, group)| {
        let constraints = Constraints {
            general: Some(general),
            fixed,
            extra_registers: offcore.map_or(Vec::new(), |_| vec![0x1a6, 0x1a7]),
            taken_alone: alone == 0,
            ..Constraints::default()
        };
        (constraints, offcore.unwrap_or(0), group)
    })
}

#[test]
fn plans_are_as_short_as_brute_force_finds() {
    let cpu = bare("Westmere");
    let plain = events(&cpu, &plain_events(10));
    proptest!(seeded(600), |(all in prop::collection::vec(any_rules(), 1..=10))| {
        let mut events = plain[..all.len()].to_vec();
        for (event, (constraints, value, group)) in events.iter_mut().zip(all) {
            let encoding = &mut event.encodings[0];
            (encoding.constraints, encoding.config1, event.group) = (constraints, value, group);
        }
        let plan = cpu.plan(&events, MULTI_RUN, None).ok();
        prop_assert_eq!(plan.as_ref().map(|plan| plan.runs.len()), brute_force(&events));
        if let Some(plan) = plan {
            assert_valid(&plan, &events);
            prop_assert!(plan.is_optimal);
        }
    });
}

/// No plan can put more events on some counters than there are counters times runs.
fn pigeonhole_bound(events: &[Event]) -> usize {
    let counters = |event: &Event| {
        rules(event).general.unwrap_or(0xf) | rules(event).fixed.map_or(0, |fixed| 16 << fixed)
    };
    let bound = |set: u64| {
        let confined = events.iter().filter(|event| counters(event) & !set == 0);
        confined.count().div_ceil(set.count_ones() as usize)
    };
    (1..128).map(bound).max().unwrap()
}

#[test]
#[cfg_attr(not(builtin_tables), ignore = "needs an x86-64 build host")]
fn fifty_nehalem_events_get_the_fewest_runs_possible() {
    let cpu = bare("Nehalem-EP");
    let listed = cpu.search("").unwrap().into_iter();
    let names: Vec<_> = listed
        .filter(|l| l.source.contains("Intel"))
        .map(|l| l.name)
        .collect();
    let all = cpu.resolve(&names).unwrap();
    assert_eq!(all.len(), 558);
    // Half of the table is offcore events, which take a run each and so make packing easy.
    let mut without_offcore = all.clone();
    without_offcore.retain(|event| !event.name.starts_with("OFFCORE_RESPONSE"));
    for pool in [all, without_offcore] {
        let picks =
            prop::sample::subsequence((0..pool.len()).collect::<Vec<_>>(), 50).prop_shuffle();
        proptest!(seeded(200), |(picks in picks)| {
            let events: Vec<Event> = picks.iter().map(|&pick| pool[pick].clone()).collect();
            let plan = cpu.plan(&events, MULTI_RUN, None).unwrap();
            assert_valid(&plan, &events);
            prop_assert_eq!(plan.runs.len(), pigeonhole_bound(&events));
        });
    }
}
