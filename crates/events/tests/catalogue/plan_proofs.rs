//! Plans on machines that are not as their tables say.

use std::cell::Cell;

use pitot_events::{Event, EventError, Plan, PlanOptions};

use crate::support::*;

/// Also gives the number of proofs that it took.
fn plan(
    list: &str,
    options: PlanOptions,
    runs: impl Fn(&[&str]) -> bool,
) -> (Result<Plan, Vec<EventError>>, usize) {
    let cpu = bare("Neoverse N1");
    let (events, proofs) = (events(&cpu, list), Cell::new(0));
    let proof = |group: &[&Event]| {
        proofs.update(|count| count + 1);
        let names: Vec<&str> = group.iter().map(|event| event.name.as_str()).collect();
        runs(&names)
            .then_some(())
            .ok_or("it opened and never ran".to_owned())
    };
    let plan = cpu.plan(&events, options, Some(&proof));
    for group in plan
        .iter()
        .flat_map(|plan| &plan.runs)
        .flat_map(|run| &run.groups)
    {
        assert!(runs(
            &group
                .iter()
                .map(|&e| events[e].name.as_str())
                .collect::<Vec<_>>()
        ));
    }
    (plan, proofs.get())
}

#[test]
fn a_true_model_costs_one_proof_a_group() {
    let (plan, proofs) = plan(&plain_events(60), PlanOptions::default(), |_| true);
    assert_eq!((plan.unwrap().runs[0].groups.len(), proofs), (10, 10));
}

#[test]
fn a_missing_counter_makes_the_groups_smaller() {
    let (plan, proofs) = plan(&plain_events(200), MULTI_RUN, |group| group.len() <= 4);
    let plan = plan.unwrap();
    assert_eq!(
        (plan.runs.len(), plan.has_room_for_instructions),
        (50, false)
    );
    assert!(proofs <= 6 * 200, "{proofs} is not linear");
}

#[test]
fn two_events_that_clash_cost_the_others_nothing() {
    let clash = |group: &[&str]| group.contains(&"r1fe") && group.contains(&"r2fe");
    let options = PlanOptions {
        multi_run: false,
        together: &[vec![0, 1]],
    };
    let plan = plan(&plain_events(12), options, |group| !clash(group))
        .0
        .unwrap();
    assert_eq!((plan.runs[0].groups.len(), plan.split), (2, vec![0]));
}

#[test]
fn what_never_runs_is_reported() {
    let runs = |group: &[&str]| group.len() < 3 && !group.contains(&"r2") && !group.contains(&"r7");
    let errors = plan("r1,r2,{r3,r4,r5},{r6,r7}", MULTI_RUN, runs)
        .0
        .unwrap_err();
    assert_eq!(errors.len(), 3);
    let expected = [
        "r2 cannot be counted, even",
        "{r3,r4,r5}",
        "r7 cannot",
        "never ran",
    ];
    assert_says(&all_text(&errors), &expected);
}

#[test]
fn a_debugger_may_hold_a_watchpoint() {
    let three = |group: &[&str]| group.len() <= 3;
    assert_eq!(
        plan(&watchpoints(12), MULTI_RUN, three)
            .0
            .unwrap()
            .runs
            .len(),
        4
    );
    let errors = plan(&watchpoints(4), PlanOptions::default(), three)
        .0
        .unwrap_err();
    assert_says(&all_text(&errors), &["registers for 3", "--multi-run"]);
}
