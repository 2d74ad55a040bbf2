use pitot_events::Catalogue;
use pitot_result::{CpuTime, Rate};

use super::*;
use crate::attr;
use crate::measure::counter_set::Counter;

fn prepared(list: &str) -> Vec<PreparedEvent> {
    let catalogue = Catalogue::for_cpu(Some("GenuineIntel-6-55-4".parse().unwrap()), None);
    let events = catalogue.resolve(&[list.into()]).unwrap().into_iter();
    let prepare = |event| PreparedEvent::new(event, Rate::Frequency(1000));
    events.map(prepare).collect()
}

fn ran_for(running_ns: u64) -> Reading {
    Reading {
        count: 7,
        enabled_ns: 0,
        running_ns,
        lost: 3,
    }
}

#[test]
fn a_share_is_of_the_work_on_the_cores_that_have_the_event() {
    let events = prepared("cycles");
    for (running_ns, by_cycles_ns, whole_ns, task_ns, expected) in [
        (500, 400, None, Some(1000), (Some(0.4), None)),
        (998, 1000, None, Some(1000), (Some(WHOLE_SHARE), None)),
        (999, 999, None, Some(1000), (None, None)),
        (0, 0, None, Some(1000), (Some(0.0), None)),
        (0, 0, None, Some(0), (None, None)),
        (125, 125, Some(250), Some(1000), (Some(0.5), Some(0.25))),
        (999, 999, Some(999), Some(1000), (None, None)),
        (500, 500, Some(2000), None, (Some(0.25), None)),
    ] {
        let sum = Sum {
            reading: ran_for(running_ns),
            whole_ns,
            by_cycles_ns,
        };
        let totals = sum.totals(&events[0].event, &events, task_ns);
        assert_eq!((totals.share, totals.reach), expected, "{running_ns}");
        assert_eq!((totals.counted, totals.loss.lost), (Some(7), 3));
    }
}

#[test]
fn a_software_event_takes_turns_only_beside_hardware() {
    let events = prepared("cycles,faults,{branches,minor-faults},{major-faults,cs}");
    let sum = Sum {
        reading: ran_for(100),
        whole_ns: Some(500),
        by_cycles_ns: 100,
    };
    let totals = (events.iter()).map(|own| sum.totals(&own.event, &events, Some(1000)));
    let found = totals.map(|totals| [totals.share, totals.reach].map(|it| it.is_some()));
    let (hardware, beside, alone) = ([true; 2], [true, false], [false; 2]);
    assert_eq!(
        Vec::from_iter(found),
        [hardware, alone, hardware, beside, alone, alone]
    );
}

#[test]
fn instructions_measure_the_work_only_if_they_were_always_counted() {
    let count = |second_ns| whole_count(vec![ran_for(500), ran_for(second_ns)], Some(1000));
    assert_eq!([499, 498].map(count), [Some(14), None]);
}

#[test]
fn an_events_places_add_up() {
    let clock = || {
        let mut attr = attr::task_clock();
        attr.set_disabled(0);
        PerfEvent::open(&attr, 0, None, None).unwrap()
    };
    let set = || {
        // Begun first and ended last, it is on for all the time.
        let instructions = clock();
        let (open, task_clock) = (clock(), clock());
        for event in [&task_clock, &open, &instructions] {
            event.set_enabled(false).unwrap();
        }
        let counts = [&open, &task_clock, &instructions].map(|it| it.read().unwrap().count);
        let counter = Counter {
            event: 1,
            open,
            is_leader: true,
            layout: None,
        };
        let set = CounterSet {
            counters: vec![counter],
            task_clock: Some(task_clock),
            instructions: Some(instructions),
            ..CounterSet::default()
        };
        (set, counts)
    };
    let ((first, one), (second, other)) = (set(), set());
    let outcome = read(&[first, second], &prepared("faults,task-clock"));
    let [counted, _, instructions] = [0, 1, 2].map(|which| Some(one[which] + other[which]));
    assert_eq!(
        (outcome.totals[1].counted, outcome.instructions),
        (counted, instructions)
    );
    assert!(outcome.task_ns > Some(0));
}

#[test]
fn chosen_cpus_narrow_the_reach_of_every_event() {
    for (task_ns, expected) in [(200, [Some(0.25), Some(0.125)]), (800, [None, Some(0.5)])] {
        let totals = |reach| Totals {
            reach,
            ..Totals::default()
        };
        let mut outcome = Outcome {
            totals: vec![totals(None), totals(Some(0.5))],
            task_ns: Some(task_ns),
            cpu_time: Some(CpuTime {
                user_ns: 700,
                system_ns: 300,
                privileged_ns: 200,
                ..CpuTime::default()
            }),
            ..Outcome::default()
        };
        narrow_reach(&mut outcome);
        assert_eq!([0, 1].map(|event| outcome.totals[event].reach), expected);
    }
}

#[test]
fn times_come_from_the_run_and_the_whole_system_has_only_one() {
    let events = prepared("duration_time,user_time,system_time");
    let cpu_time = CpuTime {
        user_ns: 5,
        system_ns: 2,
        ..CpuTime::default()
    };
    for (cpu_time, counts, notes) in [
        (Some(cpu_time), [Some(9), Some(5), Some(2)], 0),
        (None, [Some(9), None, None], 2),
    ] {
        let mut outcome = Outcome {
            totals: vec![Totals::default(); 3],
            cpu_time,
            ..Outcome::default()
        };
        assert_eq!(
            add_times(&mut outcome, &events, Duration::from_nanos(9)).len(),
            notes
        );
        assert_eq!([0, 1, 2].map(|event| outcome.totals[event].counted), counts);
    }
}

#[test]
fn a_carried_event_loses_what_its_own_carrier_lost() {
    let mut events = prepared("faults,{cycles,instructions}:S");
    let mut totals = [Totals::default(); 3];
    events[1].is_carried = true;
    (totals[0].loss.lost, totals[2].loss.lost) = (1, 4);
    share_losses(&mut totals, &events);
    assert_eq!(totals.map(|totals| totals.loss.lost), [1, 4, 4]);
}
