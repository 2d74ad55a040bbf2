//! Plans with pinned events, weak groups, sampling leaders and times.

use pitot_events::{Catalogue, Event, Plan, PlanOptions};
use proptest::prelude::*;

use crate::properties::runner;
use crate::support::*;

/// `a b | c` for each run.
fn layout(plan: &Plan, events: &[Event]) -> Vec<String> {
    let names =
        |group: &Vec<usize>| Vec::from_iter(group.iter().map(|&e| &*events[e].name)).join(" ");
    let runs = plan.runs.iter();
    runs.map(|run| Vec::from_iter(run.groups.iter().map(names)).join(" | "))
        .collect()
}

fn planned(cpu: &Catalogue, list: &str, options: PlanOptions) -> Result<Vec<String>, String> {
    let mut events = events(cpu, list);
    cpu.split_weak_groups(&mut events, None);
    let plan = cpu.plan(&events, options, None).map_err(|e| all_text(&e))?;
    Ok(layout(&plan, &events))
}

#[test]
fn a_pinned_event_keeps_a_counter_in_every_group_and_run() {
    let (cpu, list) = (bare("Zen 4"), "r1:D,r2,r4,r5,r6,r7,r8,r9");
    assert_eq!(
        planned(&cpu, list, PlanOptions::default()).unwrap(),
        ["r1:D | r2 r4 r5 r6 r7 | r8 r9"]
    );
    let runs = planned(&cpu, list, MULTI_RUN).unwrap();
    assert!(runs.len() == 2 && runs.iter().all(|run| run.starts_with("r1:D | ")));
    assert_eq!(
        planned(&cpu, "r1:D,faults:D", MULTI_RUN).unwrap(),
        ["r1:D | faults:D"]
    );
}

#[test]
fn a_metric_is_not_split_by_a_pinned_input_and_slots_is_pinned_with_its_shares() {
    let cpu = bare("Sapphire Rapids");
    let events = events(
        &cpu,
        "cycles:D,instructions,slots,topdown-retiring:D,topdown-bad-spec",
    );
    let options = PlanOptions {
        multi_run: false,
        together: &[vec![0, 1]],
    };
    let plan = cpu.plan(&events, options, None).unwrap();
    assert_eq!(plan.pinned, [0, 2, 3, 4]);
    assert_eq!(plan.runs[0].groups, [vec![2, 0, 3, 4], vec![1]]);
    assert!(plan.split.is_empty() && !plan.is_multiplexed);
}

#[test]
fn too_many_pins_are_refused_with_their_names() {
    let refused = |list: &str| planned(&bare("Zen 4"), list, MULTI_RUN).unwrap_err();
    assert_says(
        &refused(&format!("{{{}}}:D", plain_events(7))),
        &[
            "the pinned events cannot be counted at once: r1fe:D",
            "6 general counters",
        ],
    );
    assert_says(
        &refused(&format!("{{{}}}:D,branches", plain_events(6))),
        &["no counter is left for branches", "r6fe:D", "pin fewer"],
    );
}

#[test]
fn the_machine_proves_each_group_beside_the_pinned_events() {
    let cpu = bare("Zen 4");
    let events = events(&cpu, &format!("r1:D,duration_time,{}", plain_events(5)));
    let proof = |group: &[&Event]| {
        assert!(group.iter().all(|event| event.name != "duration_time"));
        (group.len() <= 4)
            .then_some(())
            .ok_or("never ran".to_owned())
    };
    let plan = cpu.plan(&events, PlanOptions::default(), Some(&proof));
    assert_eq!(
        layout(&plan.unwrap(), &events),
        ["r1:D | duration_time | r1fe r2fe r3fe | r4fe r5fe"]
    );
}

#[test]
fn a_weak_group_is_split_only_if_it_does_not_fit() {
    let cpu = bare("Zen 4");
    let groups = |list: &str| planned(&cpu, list, PlanOptions::default());
    assert_eq!(
        groups("r1,r2,r4,{r5,r6,r7,r8}:W").unwrap(),
        ["r1 r2 r4 | r5:W r6:W r7:W r8:W"]
    );
    assert_eq!(
        groups("{r1:W,r2,r4,r5,r6,r7,r8}").unwrap(),
        ["r1:W r2 r4 r5 r6 r7 | r8"]
    );
    assert_eq!(
        groups("r9:D,{r1:W,r2,r4,r5,r6,r7}").unwrap(),
        ["r9:D | r1:W r2 r4 r5 r6 | r7"]
    );
    assert_eq!(
        groups("{r1:W,amd_l3/event=4/}").unwrap(),
        ["r1:W | amd_l3/event=4/"]
    );
    assert_says(
        &groups("{r1,r2,r4,r5,r6,r7,r8}").unwrap_err(),
        &["add `:W`"],
    );
}

#[test]
fn a_sampling_leader_leads_its_own_members_and_a_time_joins_no_group() {
    let groups = |list: &str| planned(&bare("Zen 4"), list, PlanOptions::default()).unwrap();
    assert_eq!(groups("r1,{r2:S,r4},r5"), ["r1 r5 | r2:S r4"]);
    assert_eq!(groups("{user_time,r1,r2}"), ["user_time | r1 r2"]);
}

/// Zen has six counters and no rules, so the fewest turns can be worked out.
#[test]
fn any_mix_of_pins_is_planned_whole_within_the_counters_and_in_the_fewest_turns() {
    let cpu = bare("Zen 3");
    let pins = prop::collection::vec(prop::bool::weighted(0.2), 1..25);
    let outcome = runner(200).run(&(pins, any::<bool>()), |(pins, multi_run)| {
        let name = |(n, pin): (usize, &bool)| format!("r{n:x}fe{}", if *pin { ":D" } else { "" });
        let list = Vec::from_iter(pins.iter().enumerate().map(name)).join(",");
        let (events, pinned) = (events(&cpu, &list), pins.iter().filter(|pin| **pin).count());
        let others = pins.len() - pinned;
        let options = PlanOptions {
            multi_run,
            together: &[],
        };
        let plan = cpu.plan(&events, options, None);
        prop_assert_eq!(plan.is_ok(), pinned + others.min(1) <= 6);
        let Ok(plan) = plan else { return Ok(()) };
        let mut turns = Vec::new();
        for run in &plan.runs {
            let (held, free): (Vec<_>, Vec<_>) = run.groups.iter().partition(|g| pins[g[0]]);
            prop_assert_eq!(
                held.into_iter().flatten().filter(|&&e| pins[e]).count(),
                pinned
            );
            turns.extend(free);
        }
        prop_assert!(turns.iter().all(|turn| turn.len() + pinned <= 6));
        prop_assert_eq!(turns.len(), others.div_ceil((6 - pinned).max(1)));
        let mut placed: Vec<usize> = turns.into_iter().flatten().copied().collect();
        placed.sort_unstable();
        prop_assert!(placed.into_iter().eq((0..pins.len()).filter(|&e| !pins[e])));
        Ok(())
    });
    outcome.unwrap();
}
