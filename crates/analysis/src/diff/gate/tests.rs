//! Each kind of total, its noise and its verdict, worked out by hand. Times are in milliseconds.

use pitot_result::{Event, Exit, Outcome, Queued, Rate, Run, Stacks, Totals};

use super::*;
use crate::{RunOverview, StackCounts, Status, Weight};

const MS: u64 = 1_000_000;

#[track_caller]
fn assert_close<const N: usize>(found: [f64; N], expected: [f64; N]) {
    let is_close =
        |(found, expected): (&f64, f64)| (found - expected).abs() <= 1e-4 * expected.abs();
    assert!(
        found.iter().zip(expected).all(is_close),
        "{found:?} for {expected:?}"
    );
}

fn in_ms(total: Total) -> [f64; 3] {
    [total.before, total.after, total.noise].map(|ns| ns / 1e6)
}

/// One launch that counted `count` and took no time.
fn counted(count: u64) -> Overview {
    let stored = |name: &str| Event {
        rate: Rate::Counted,
        ..pitot_synthetic::event(name)
    };
    let mut run = Run::pending(1, vec![stored("e"), stored("other")], Stacks::None);
    run.status = pitot_result::RunStatus::Complete;
    run.outcome = Some(Outcome {
        exit: Some(Exit::Code(0)),
        totals: vec![Totals::default(); 2],
        ..Outcome::default()
    });
    Overview {
        status: Status::Complete,
        events: vec![EventOverview {
            counted: Some(count),
            ..EventOverview::new("e".into())
        }],
        stacks: StackCounts::default(),
        runs: vec![RunOverview {
            workers: None,
            part: 0,
            rank: None,
            is_system_wide: false,
            run,
            duration_us: 0,
            sampled: vec![Weight { count, samples: 1 }; 2],
            losses: Vec::new(),
            series: Default::default(),
            data: Default::default(),
            log_size: 0,
        }],
        is_filtered: false,
        is_damaged: false,
        has_tasks: false,
        has_frames: false,
        is_imported: false,
        ranks: None,
        steady: None,
        warnings: Vec::new(),
        recording_warnings: Vec::new(),
    }
}

/// Under a filter, with a period of 1000, beside `unsampled` events.
fn sampled(samples: u64, unsampled: u64) -> Overview {
    let count = 1000 * samples;
    let mut side = counted(count);
    side.is_filtered = true;
    side.events[0].is_sampled = true;
    side.events[0].weight = Weight { count, samples };
    side.events[0].counted = Some(count + unsampled);
    side
}

fn outcome(side: &mut Overview) -> &mut Outcome {
    side.runs[0].run.outcome.as_mut().unwrap()
}

/// `queued` is the least and the most that a busy machine added.
fn timed([user, system, elapsed]: [u64; 3], queued: [u64; 2]) -> Overview {
    let mut side = counted(0);
    side.runs[0].duration_us = 1000 * elapsed;
    let (outcome, [min_ns, max_ns]) = (outcome(&mut side), queued.map(|ms| ms * MS));
    (outcome.user_ns, outcome.system_ns) = (user * MS, system * MS);
    (outcome.duration_ns, outcome.queued) = (elapsed * MS, Some(Queued { min_ns, max_ns }));
    side
}

/// After `change` has been made to both sides.
fn all_totals(mut sides: [Overview; 2], change: impl Fn(&mut Overview)) -> Vec<Total> {
    sides.iter_mut().for_each(change);
    totals(
        sides.each_ref(),
        sides.each_ref().map(|side| &side.events[0]),
        Default::default(),
    )
}

fn event_total(sides: [Overview; 2]) -> Total {
    all_totals(sides, |_| {})[0]
}

#[test]
fn students_quantiles_are_near_the_exact_ones() {
    for (freedom, exact) in [(2.0, 15.76), (4.0, 5.95), (8.0, 3.99), (1000.0, 2.885)] {
        let found = student(freedom);
        assert!((found / exact - 1.0).abs() < 0.03, "{found} for {exact}");
    }
}

#[test]
fn repeats_have_the_noise_of_their_spread_of_drift_or_of_jitter() {
    let total = |sides, jitter| Total::of_launches(Quantity::Event, sides, 0.08, jitter);
    // The variances of the means are 10 / 3 / 4 and 36 / 4 / 5.
    let spread_out = total(
        [&[10.0, 11.0, 13.0, 14.0], &[20.0, 20.0, 23.0, 26.0, 26.0]],
        0.0,
    );
    let Total {
        before,
        after,
        noise,
        sure_growth,
        suspected_growth,
        is_scant,
        ..
    } = spread_out;
    assert_eq!(
        [before, after, sure_growth, suspected_growth],
        [12.0, 23.0, 11.0, 11.0]
    );
    assert_close([noise], [student(6.0) * (10.0 / 12.0 + 1.8f64).sqrt()]);
    assert!(!is_scant);

    let steady: [&[f64]; 2] = [&[1000.0; 4], &[1000.0; 9]];
    assert_close(
        [total(steady, 30.0).noise, total(steady, 50.0).noise],
        [40.0, 50.0],
    );
    assert_eq!(spread([&[1000.0], &[900.0, 1100.0]]), None);

    let wild: [&[f64]; 2] = [&[10.0, 10.0], &[9.0, 11.0]];
    assert_eq!(total(wild, 0.0).noise, 15.8);
    assert!(total(wild, 15.0).is_scant && !total(wild, 15.8).is_scant);
}

#[test]
fn a_counter_has_the_noise_of_drift_or_of_chance() {
    let pair = || [counted(1_000_000), counted(1_100_000)];
    let Total {
        before,
        after,
        noise,
        ..
    } = event_total(pair());
    assert_close([before, after, noise], [1e6, 1.1e6, 80_000.0]);
    assert_close(
        [event_total([counted(100), counted(156)]).noise],
        [16.0 * Z],
    );

    let instructions = |share| {
        move |side: &mut Overview| {
            (side.events[0].measure, side.events[0].share) = (Measure::Instructions, share)
        }
    };
    let noises = [None, Some(0.5)].map(|share| all_totals(pair(), instructions(share))[0].noise);
    assert_close(noises, [5000.0, 80_000.0]);

    let repeated = all_totals(pair(), |side| side.events[0].repeats = vec![500_000; 4]);
    assert_close(
        [repeated[0].before, repeated[0].noise],
        [500_000.0, 20_000.0],
    );
}

#[test]
fn a_cpu_clock_goes_by_the_cpu_time_and_a_busy_machine_drifts_more() {
    use Quantity::*;
    let clock = |measure| {
        let sides = [
            timed([900, 100, 2000], [0, 0]),
            timed([900, 300, 2000], [0, 1000]),
        ];
        all_totals(sides, |side| {
            let event = &mut side.events[0];
            (event.unit, event.measure, event.counted) =
                (Unit::Nanoseconds, measure, Some(50 * MS));
        })
    };
    let all = clock(Measure::CpuTime);
    let quantities = Vec::from_iter(all.iter().map(|total| total.quantity));
    assert_eq!(quantities, [Event, CpuTime, KernelTime, ElapsedTime]);
    // Half way from 8 % to 25 %.
    assert_close(in_ms(all[0]), [1000.0, 1200.0, 165.0]);
    assert_close(in_ms(all[1]), [1000.0, 1200.0, 165.0]);
    assert_close(in_ms(all[2]), [100.0, 300.0, 16.5]);
    assert_close(in_ms(clock(Measure::Other)[0]), [50.0, 50.0, 10.0]);
}

#[test]
fn only_a_sampled_clock_of_the_whole_system_goes_by_its_samples() {
    for (measure, is_system_wide, is_sampled, before) in [
        (Measure::CpuTime, true, true, 400_000.0),
        (Measure::CpuTime, true, false, 900_000.0),
        (Measure::CpuTime, false, true, 900_000.0),
        (Measure::Cycles, true, true, 900_000.0),
    ] {
        let sides = [sampled(400, 500_000), sampled(400, 500_000)];
        let all = all_totals(sides, |side| {
            (side.is_filtered, side.runs[0].is_system_wide) = (false, is_system_wide);
            (side.events[0].measure, side.events[0].is_sampled) = (measure, is_sampled);
        });
        assert_eq!(all[0].before, before);
    }
}

#[test]
fn filtered_samples_have_the_noise_of_sampling_and_of_drift() {
    let mut uneven = sampled(600, 0);
    uneven.events[0].dispersion = 2.5;
    let Total {
        before,
        after,
        noise,
        ..
    } = event_total([sampled(400, 0), uneven]);
    // A million events in steps of 2500 have a deviation of 50,000.
    assert_close(
        [before, after, noise],
        [4e5, 6e5, (Z * 50_000.0).hypot(32_000.0)],
    );

    let is_scant = |samples| event_total([sampled(samples, 0), sampled(samples, 0)]).is_scant;
    assert_eq!([0, 16, 17].map(is_scant), [false, true, false]);
}

#[test]
fn a_change_in_what_has_no_sample_is_held_against_either_verdict() {
    // Chance and drift explain a change of about 156,000 in a million.
    for (old, new, growth) in [
        (1_000_000, 1_150_000, [100_000.0, 100_000.0]),
        (1_000_000, 1_160_000, [100_000.0, 260_000.0]),
        (1_160_000, 1_000_000, [100_000.0, 100_000.0]),
        (1_170_000, 1_000_000, [-70_000.0, 100_000.0]),
    ] {
        let total = event_total([sampled(400, old), sampled(500, new)]);
        assert_eq!(
            [total.sure_growth, total.suspected_growth],
            growth,
            "{old} {new}"
        );
    }
}

#[test]
fn what_has_no_sample_is_known_from_the_counter_or_else_from_the_losses() {
    let mut side = sampled(2, 8000);
    side.events[0].loss.lost = 3;
    for (share, missing) in [(None, 8000.0), (Some(0.25), 2000.0), (Some(0.0), 8000.0)] {
        outcome(&mut side).totals[0].share = share;
        assert_eq!(unsampled(&side, &side.events[0], false), missing);
    }
    assert_eq!(unsampled(&side, &side.events[0], true), 3000.0);
}

#[test]
fn elapsed_time_has_bounds_where_the_machine_was_busy() {
    let growth = |before, after| {
        let total = Total::of_elapsed_time([&before, &after]).unwrap();
        let figures = [
            total.before,
            total.after,
            total.sure_growth,
            total.suspected_growth,
        ];
        figures.map(|ns| ns / 1e6)
    };
    let busy = || timed([700, 0, 1000], [100, 400]);
    // At least 1750 now, where 700 of work on one CPU had been taken for 900.
    let slower = timed([700, 0, 2000], [200, 250]);
    assert_close(growth(busy(), slower), [900.0, 1800.0, 850.0, 1350.0]);
    let unclear = timed([700, 0, 2000], [0, 1500]);
    assert_close(growth(busy(), unclear), [900.0, 2000.0, -400.0, 1100.0]);
}

#[test]
fn ranks_add_their_cpu_time_and_share_their_elapsed_time() {
    let mut job = timed([100, 0, 400], [0, 0]);
    job.runs.extend(timed([200, 0, 300], [0, 0]).runs);
    let all = totals([&job; 2], [&job.events[0]; 2], Default::default());
    assert_eq!([all[1].before, all[3].before], [300e6, 400e6]);
}

#[test]
fn a_total_fails_beyond_limit_and_noise_and_passes_only_if_that_is_sure() {
    use Quantity::*;
    let total = |quantity, [before, after, sure, suspected]: [f64; 4]| Total {
        quantity,
        before: before * 1e6,
        after: after * 1e6,
        noise: 50e6,
        sure_growth: sure * 1e6,
        suspected_growth: suspected * 1e6,
        is_scant: false,
        is_elapsed_time: quantity == Quantity::ElapsedTime,
    };
    let grown = |quantity, by: f64| total(quantity, [1000.0, 1000.0 + by, by, by]);
    let scant = |total| Total {
        is_scant: true,
        ..total
    };
    for (total, limit, expected) in [
        (grown(CpuTime, 250.0), 25.0, "Passes"),
        (grown(CpuTime, 251.0), 25.0, "Fails"),
        (grown(Event, 50.0), 1.0, "Passes"),
        (grown(Event, 50.0), 0.0, "Passes"),
        (grown(Event, 51.0), 1.0, "Fails"),
        (grown(KernelTime, 900.0), 1.0, "Passes"),
        (grown(Event, -250.0), -25.0, "Passes"),
        (grown(Event, -249.0), -25.0, "Fails"),
        (grown(CpuTime, 50.0), -25.0, "Passes"),
        (scant(grown(Event, 0.0)), 25.0, "could have doubled"),
        (scant(grown(Event, 251.0)), 25.0, "Fails"),
        (
            total(Event, [1000.0, 1000.0, 0.0, 251.0]),
            25.0,
            "has no sample",
        ),
        (
            total(Event, [1000.0, 1251.0, 0.0, 0.0]),
            25.0,
            "has no sample",
        ),
        (
            total(ElapsedTime, [1000.0, 1450.0, 0.0, 450.0]),
            25.0,
            "Passes",
        ),
        (
            total(ElapsedTime, [1000.0, 1451.0, 0.0, 451.0]),
            25.0,
            "too busy",
        ),
        (total(ElapsedTime, [9.0, 9.0, 0.0, 0.0]), 25.0, "too soon"),
        (total(ElapsedTime, [9.0, 10.0, 1.0, 1.0]), 25.0, "Passes"),
        (
            total(ElapsedTime, [1000.0, 1000.0, 0.0, 1250.0]),
            25.0,
            "Passes",
        ),
        (
            total(ElapsedTime, [1000.0, 1000.0, 0.0, 1251.0]),
            25.0,
            "too busy",
        ),
        (
            total(ElapsedTime, [100.0, 100.0, 0.0, 250.0]),
            25.0,
            "Passes",
        ),
    ] {
        let verdict = format!("{:?}", total.judge(limit));
        assert!(
            verdict.contains(expected),
            "{verdict} for {total:?} at {limit}"
        );
    }
    let percents = [[200.0, 250.0], [0.0, 0.0], [0.0, 1.0]]
        .map(|[before, after]| total(Event, [before, after, 0.0, 0.0]).percent());
    assert_eq!(percents, [25.0, 0.0, f64::INFINITY]);
}
