//! An event's totals: scaled where it took turns, averaged over repeats, and summed over ranks.

use std::path::Path;

use pitot_result::{Event, Measure, Rank, Rate, Scale};
use pitot_synthetic::{NewPart, NewRun, event};

use super::profile_of;
use crate::{Cause, EventOverview, Key};

fn event_of(write: impl FnOnce(&Path)) -> EventOverview {
    profile_of(write).overview.events.remove(0)
}

fn sampled(samples: u64, period: u64, share: Option<f64>) -> impl FnOnce(&mut NewRun) {
    move |run| {
        run.period = period;
        run.add("main", samples).totals(0).share = share;
    }
}

fn rank(result: &Path, index: u32) -> NewPart {
    NewPart::create(result, Some(Rank { index, of: Some(2) }))
}

fn repeats(part: NewPart, name: &str, counts: &[u64]) {
    let add = |part: NewPart, &count: &u64| part.counts(&[(name, count)]);
    counts.iter().fold(part, add).finish();
}

#[test]
fn a_count_is_scaled_by_its_share_and_rounding_does_not_add_up() {
    for (share, count) in [
        (None, 30),
        (Some(0.75), 40),
        (Some(0.3), 100),
        (Some(0.0), 30),
    ] {
        let profile =
            profile_of(|result| NewPart::only_run(result, &["cycles"], sampled(30, 1, share)));
        let event = &profile.overview.events[0];
        assert_eq!((event.counted, event.share), (Some(count), share));
        assert_eq!((event.weight.count, event.weight.samples), (count, 30));
        assert_eq!(
            profile.rows(&[Key::FUNCTION])[0].figures[0].own.count,
            count
        );
    }
}

#[test]
fn each_rank_is_scaled_by_its_own_share() {
    let profile = profile_of(|result| {
        for (index, share) in [(0, 0.5), (1, 0.25)] {
            let fill = sampled(10, 100, Some(share));
            rank(result, index).run(&["cycles"], fill).finish();
        }
    });
    assert_eq!(
        (profile.cells.len(), profile.cells[0].weight.count),
        (1, 6000)
    );
    let event = &profile.overview.events[0];
    assert_eq!((event.weight.count, event.counted), (6000, Some(6000)));
    assert_eq!(event.share, Some(0.25));
    assert!(event.is_whole && event.is_sampled && event.repeats.is_empty());
}

#[test]
fn repeats_give_their_rounded_mean() {
    for (counts, mean) in [
        (&[10, 10, 11][..], 10),
        (&[10, 11, 11], 11),
        (&[20, 20, 20, 22], 21),
    ] {
        let event = event_of(|result| repeats(NewPart::create(result, None), "cycles", counts));
        assert_eq!((event.counted, event.weight.count), (Some(mean), mean));
        assert_eq!((&event.repeats[..], event.is_sampled), (counts, false));
        assert_eq!(event.dispersion, 1.0);
    }
    let once = event_of(|result| repeats(NewPart::create(result, None), "cycles", &[7]));
    assert_eq!((once.counted, once.repeats), (Some(7), vec![]));
}

#[test]
fn one_runs_counters_of_one_name_are_no_repeats() {
    let event = event_of(|result| {
        let part = NewPart::create(result, None);
        part.counts(&[("cycles", 3), ("cycles", 4)]).finish()
    });
    assert_eq!((event.counted, event.repeats), (Some(7), vec![]));
}

#[test]
fn ranks_add_up_but_for_the_time_that_they_share() {
    for (name, all) in [("cycles", 45), ("duration_time", 30)] {
        let event = event_of(|result| {
            repeats(rank(result, 0), name, &[20, 40]);
            repeats(rank(result, 1), name, &[10, 20]);
        });
        assert_eq!((event.counted, event.repeats), (Some(all), vec![]));
    }
}

#[test]
fn an_event_in_several_runs_has_the_figures_of_the_best_one() {
    let event = event_of(|result| {
        let failed = |run: &mut NewRun| run.add("main", 1).fail("");
        (NewPart::create(result, None).counts(&[("cycles", 5)]))
            .run(&["cycles"], failed)
            .run(&["cycles"], sampled(3, 10, None))
            .run(&["cycles", "instructions"], sampled(4, 10, None))
            .finish()
    });
    assert_eq!((event.weight.count, event.counted), (30, Some(30)));
    assert!(event.is_whole);
}

#[test]
fn an_event_whose_run_failed_or_never_began_is_not_whole() {
    let profile = profile_of(|result| {
        let part = NewPart::create(result, None).run(&["cycles"], |run| run.fail(""));
        part.with(|manifest| manifest.events.push("branches".into()))
            .finish()
    });
    let events = profile.overview.events.iter();
    let found = Vec::from_iter(events.map(|event| (event.is_whole, event.counted)));
    assert_eq!(found, [(false, Some(0)), (false, None)]);
}

#[test]
fn unequal_periods_are_worth_fewer_samples() {
    let event = event_of(|result| {
        NewPart::only_run(result, &["cycles"], |run| {
            sampled(3, 10, None)(run);
            sampled(1, 70, None)(run);
        })
    });
    // The mean square is 1300, and the mean 25.
    assert_eq!(event.dispersion, 1300.0 / 625.0);
}

#[test]
fn a_physical_unit_belongs_to_its_own_event() {
    let scale = |event: &str| Scale {
        event: event.into(),
        factor: 0.5,
        unit: "Joules".into(),
    };
    let event = event_of(|result| {
        let part = NewPart::create(result, None).counts(&[("energy", 1)]);
        part.with(|manifest| manifest.scales = vec![scale("other"), scale("energy")])
            .finish()
    });
    assert_eq!(event.scale, Some(scale("energy")));
}

#[test]
fn cycles_by_any_name_account_for_the_time_in_other_modes_and_on_other_cores() {
    let profile = profile_of(|result| {
        let of_one_kind = Event {
            measures: Measure::Cycles,
            ..event("cpu_core/cycles/")
        };
        let fill = |run: &mut NewRun| {
            run.add("main", 100).totals(0).reach = Some(0.75);
            let outcome = run.run.outcome.as_mut().unwrap();
            (outcome.user_ns, outcome.system_ns) = (3_000_000_000, 1_000_000_000);
        };
        let part = NewPart::create(result, None);
        part.run_of(vec![of_one_kind], fill).finish()
    });
    let unsampled = profile.overview.time_account().unwrap().unsampled;
    assert_eq!(
        unsampled.unwrap(),
        [(Cause::Kernel, 0.75), (Cause::OtherCpus, 1.0)]
    );
}

#[test]
fn a_few_samples_get_a_warning_unless_they_are_every_event() {
    for (samples, period, is_doubtful) in [(19, 2, true), (20, 2, false), (19, 1, false)] {
        let profile = profile_of(|result| {
            let faults = Event {
                rate: Rate::Period(period),
                ..event("page-faults")
            };
            let part = NewPart::create(result, None);
            (part.run_of(vec![faults], sampled(samples, period, None))).finish()
        });
        let warnings = format!("{:?}", profile.overview.warnings);
        let warns = warnings.contains("page-faults has fewer than 20 samples");
        assert_eq!(warns, is_doubtful, "{warnings}");
    }
}
