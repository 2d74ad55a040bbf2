//! perf's `:D`, `:S`, `:W`, `:H` and `:G`, and its three times.

use pitot_events::{Event, EventKind, RunTime};

use crate::support::{Machine, assert_says, bare, events, one, refusal};

fn letters(event: &Event) -> String {
    let flags = [
        ('D', event.pinned),
        ('S', event.leader_samples),
        ('W', event.weak_group),
        ('H', event.exclude_guest),
        ('G', event.exclude_host),
    ];
    let set = flags.into_iter().filter(|(_, is_set)| *is_set);
    set.map(|(letter, _)| letter).collect()
}

#[test]
fn each_letter_sets_its_flag_and_a_groups_letters_reach_every_member() {
    let catalogue = bare("GenuineIntel-6-55-4");
    for (list, expected) in [
        ("cycles:D,instructions", &["D", ""][..]),
        ("cycles:H,instructions:G,branches:GH", &["H", "G", ""]),
        ("cycles:uDppH, cpu/event=0xc4/D", &["DH", "D"]),
        ("{cycles,instructions}:S,branches", &["S", "S", ""]),
        ("{cycles,instructions}:w", &["W", "W"]),
        ("{cycles:D,instructions},{r1,r2:S}", &["D", "D", "S", "S"]),
        ("{cycles:H,instructions}", &["H", ""]),
        ("cycles:S,instructions:W", &["", ""]),
    ] {
        let found: Vec<_> = events(&catalogue, list).iter().map(letters).collect();
        assert_eq!(found, expected, "{list}");
    }
    let event = one(&catalogue, "cycles:uDppH");
    assert_eq!((event.kernel, event.precise), (false, 2));
}

#[test]
fn letters_that_cannot_be_heeded_are_refused() {
    let catalogue = bare("GenuineIntel-6-55-4");
    for (list, cause) in [
        ("cycles:h", "`H` is the host"),
        ("cycles:DD", "not a modifier"),
        ("uncore_imc/event=4/H", "leave out `:H`"),
        ("user_time:c=1", "does not apply"),
        ("cpu/user_time/", "belongs to no PMU"),
    ] {
        assert_says(&refusal(&catalogue, list), &[cause]);
    }
}

#[test]
fn the_times_need_no_pmu() {
    let machine = Machine::without_pmu();
    for (name, time) in [
        ("duration_time", RunTime::Elapsed),
        ("Duration-Time:u", RunTime::Elapsed),
        ("USER_TIME", RunTime::User),
        ("tool/system_time/", RunTime::System),
    ] {
        let event = one(&machine.catalogue(), name);
        assert_eq!(event.kind, EventKind::Time(time), "{name}");
        assert!(event.count_only && event.encodings.is_empty(), "{name}");
    }
}
