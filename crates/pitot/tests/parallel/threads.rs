//! Plain threads, TBB and Rayon.

use std::time::{Duration, Instant};

use pitot_testing::{User, sandbox};
use serde_json::json;

use crate::{RECORD, build, measure, run};

#[test]
#[ignore = "needs a C++ compiler"]
fn threads_that_follow_each_other_are_one_worker() {
    let sandbox = sandbox!(User::Unprivileged);
    build(&sandbox, "teams.cc", "c++", &["-pthread"]);
    let (_, summary) = measure(&sandbox, &format!("{RECORD} ./sim"));
    assert!(summary["parallel"]["serial"].is_f64());
}

#[test]
#[ignore = "needs a C++ compiler and TBB"]
fn the_pool_of_tbb_is_idle_while_it_looks_for_work() {
    let sandbox = sandbox!(User::Unprivileged);
    build(&sandbox, "teams.cc", "c++", &["-DWITH_TBB", "-ltbb"]);
    measure(&sandbox, &format!("{RECORD} ./sim"));
}

#[test]
fn time_without_a_cpu_is_in_the_function_that_lost_it() {
    let sandbox = sandbox!(User::Unprivileged);
    let program = sandbox.build("preempted", &[]);
    run(&sandbox, &format!("{RECORD} {program}")).ok();
    let report = sandbox.report(&["--event", "queue-time"]);
    let [before, after] =
        ["before", "after"].map(|name| report.sum("function", name, "total_count"));
    assert!(before > 150_000_000 && before > after, "{before} {after}");
}

/// This test is its own program.
#[test]
fn so_is_that_of_rayon() {
    const IS_PROGRAM: &str = "PITOT_TEST_RAYON";
    if std::env::var_os(IS_PROGRAM).is_some() {
        return uneven_tasks();
    }
    let program = std::env::current_exe().unwrap();
    let program = shlex::try_quote(program.to_str().unwrap()).unwrap();
    let arguments = "--nocapture --exact threads::so_is_that_of_rayon";
    measure(
        &sandbox!(),
        &format!("{IS_PROGRAM}=1 {RECORD} {program} {arguments}"),
    );
}

fn uneven_tasks() {
    let start = Instant::now();
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(2)
        .build()
        .unwrap();
    let work = |worker: rayon::BroadcastContext| {
        let (start, units) = (Instant::now(), 1 + 3 * worker.index() as u32);
        while start.elapsed() < units * Duration::from_millis(90) {
            (0..500).for_each(|step| _ = std::hint::black_box(step));
        }
        start.elapsed().as_secs_f64()
    };
    let rounds = Vec::from_iter((0..5).map(|_| pool.broadcast(work)));
    let useful = [0, 1].map(|worker| [rounds.iter().map(|round| round[worker]).sum::<f64>()]);
    let elapsed = start.elapsed().as_secs_f64();
    println!(
        "{}",
        json!({"elapsed": elapsed, "serial": 0, "useful": useful})
    );
}
