//! Controls, signals and the program's exit, in any order and in every state.

use std::fs;
use std::time::Duration;

use nix::sys::signal::{Signal, kill, killpg};
use nix::unistd::Pid;
use pitot_testing::{Running, sandbox, wait_until};
use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use proptest::test_runner::{Config, RngSeed};

use super::let_it_end;

#[derive(Debug, Clone)]
enum Step {
    Control(&'static str),
    Signal(Signal),
    SignalGroup(Signal),
    EndProgram,
    Sleep(u64),
}

fn step() -> impl Strategy<Value = Step> {
    let signal = || {
        select(
            &[
                Signal::SIGINT,
                Signal::SIGTERM,
                Signal::SIGHUP,
                Signal::SIGUSR1,
            ][..],
        )
    };
    prop_oneof![
        6 => select(&["pause", "resume", "mark", "status"][..]).prop_map(Step::Control),
        2 => select(&["stop", "stop", "cancel"][..]).prop_map(Step::Control),
        1 => signal().prop_map(Step::Signal),
        1 => signal().prop_map(Step::SignalGroup),
        1 => Just(Step::EndProgram),
        3 => (0..80u64).prop_map(Step::Sleep),
    ]
}

/// The `stat` lines of the living processes in a process group.
fn members(group: i32) -> Vec<String> {
    let stats = fs::read_dir("/proc")
        .unwrap()
        .flatten()
        .filter_map(|entry| fs::read_to_string(entry.path().join("stat")).ok());
    stats
        .filter(|stat| field(stat, 5) == group.to_string() && field(stat, 3) != "Z")
        .collect()
}

/// Numbered as in proc(5).
fn field(stat: &str, number: usize) -> &str {
    stat.rsplit(") ")
        .next()
        .unwrap()
        .split(' ')
        .nth(number - 3)
        .unwrap_or("")
}

fn assert_no_spin(running: &Running) {
    let ticks = || {
        let stat = fs::read_to_string(format!("/proc/{}/stat", running.pid())).unwrap_or_default();
        [14, 15]
            .map(|number| field(&stat, number).parse::<u64>().unwrap_or(0))
            .iter()
            .sum::<u64>()
    };
    wait_until("pitot to rest", || {
        let before = ticks();
        std::thread::sleep(Duration::from_millis(60));
        ticks() == before
    });
}

const OPTIONS: [&str; 6] = [
    "--paused",
    "--delay=60ms",
    "--duration=120ms",
    "--calibrate",
    "--multi-run",
    "--kill",
];
const EVENTS: &str =
    "cpu-clock,mem:0x10/8:w:u,mem:0x18/8:w:u,mem:0x20/8:w:u,mem:0x28/8:w:u,mem:0x30/8:w:u";

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(5), max_shrink_iters: 0, failure_persistence: None, ..Config::with_cases(pitot_testing::cases(30)) })]

    #[test]
    fn nothing_hangs_spins_or_stays_behind(options in subsequence(&OPTIONS[..], 0..=4), steps in prop::collection::vec(step(), 0..9)) {
        let sandbox = sandbox!();
        let program = sandbox.build("stubborn", &[]);
        let events = if options.contains(&"--multi-run") { EVENTS } else { "cpu-clock" };
        let mut running = sandbox.spawn(&[&["record", "-o", "r", "-e", events], &options[..], &[&program]].concat());
        let pid = Pid::from_raw(running.pid());
        for step in &steps {
            match *step {
                Step::Control(action) => prop_assert!(sandbox.spawn(&["control", action]).wait().status <= 1),
                Step::Signal(signal) => drop(kill(pid, signal)),
                Step::SignalGroup(signal) => drop(killpg(pid, signal)),
                Step::EndProgram => let_it_end(&sandbox),
                Step::Sleep(ms) => std::thread::sleep(Duration::from_millis(ms)),
            }
        }
        assert_no_spin(&running);
        let_it_end(&sandbox);
        let ran = running.wait();
        prop_assert!(ran.status != 125 || ran.stderr.contains("cannot calibrate"), "{}", ran.stderr);
        wait_until("every process to end", || members(running.pid()).is_empty());
        let sockets = fs::read_to_string("/proc/net/unix").unwrap();
        let socket_end = format!("]/{pid}");
        prop_assert!(!sockets.lines().any(|line| line.ends_with(&socket_end)));
        if sandbox.path("r").exists() {
            prop_assert_ne!(sandbox.report(&["r"]).0["status"].clone(), "recording");
        } else {
            let may_leave_none = |step: &Step| matches!(step, Step::Control("cancel" | "stop") | Step::Signal(_) | Step::SignalGroup(_));
            prop_assert!(steps.iter().any(may_leave_none) || ran.status == 125, "{}", ran.stderr);
        }
    }
}
