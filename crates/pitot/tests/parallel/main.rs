//! Parallel programs that measure their own efficiency, against `pitot summary`.
//! They need two free CPUs, so `.ci/checks/parallel` runs them when nothing else does.
#![cfg(target_os = "linux")]
#![expect(clippy::unwrap_used, reason = "a test fails by panicking")]
#![expect(clippy::print_stdout, reason = "--nocapture shows the margins")]

mod mpi;
mod openmp;
mod threads;

use std::fs;
use std::sync::{Mutex, PoisonError};

use pitot_testing::{Ran, Running, Sandbox};
use serde_json::Value;

const RECORD: &str = "$PITOT record -q --analysis parallel -o r --";
/// A unit dwarfs a wake-up and a period, and the run dwarfs its own start and pitot's.
const REGIONS: &str = "./sim 4 75000";
const MAX_CROWDED_RUNS: usize = 3;
const MAX_STOLEN_TICKS: u64 = 4;
const MAX_POINTS_OFF: f64 = 3.0;

/// What a program printed of itself, a line for each rank.
struct Truth(Vec<Value>);

/// Runs a script that records into `r`. One at a time, since each needs two CPUs.
fn run(sandbox: &Sandbox, script: &str) -> Ran {
    static CPUS: Mutex<()> = Mutex::new(());
    let _cpus = CPUS.lock().unwrap_or_else(PoisonError::into_inner);
    let mut shell = sandbox.command("bash");
    Running::start(shell.args(["-c", &format!("rm -rf r; {script}")])).wait()
}

/// The hundredths of a second that a hypervisor has taken from the CPUs.
fn stolen_ticks() -> u64 {
    let stat = fs::read_to_string("/proc/stat").unwrap();
    stat.split_whitespace().nth(8).unwrap().parse().unwrap()
}

/// And gives the summary, once its measures have proved right.
fn measure(sandbox: &Sandbox, script: &str) -> (Truth, Value) {
    // The scheduler sometimes puts both workers on one CPU, and pitot then promises less.
    let is_crowded = |summary: &Value| {
        summary["parallel"]["workers"] == 2
            && summary["warnings"].to_string().contains("had no CPU")
    };
    let record = || {
        let before = stolen_ticks();
        let printed = run(sandbox, script).ok().stdout;
        // pitot cannot tell in which phase a hypervisor took its time.
        let was_stalled = stolen_ticks() - before > MAX_STOLEN_TICKS;
        (printed, sandbox.json(&["summary", "r"]), was_stalled)
    };
    let mut earlier = std::iter::repeat_with(record).take(MAX_CROWDED_RUNS);
    let is_fair = |it: &(_, Value, bool)| !is_crowded(&it.1) && !it.2;
    let (printed, summary, _) = earlier.find(is_fair).unwrap_or_else(record);
    let ranks = printed
        .lines()
        .filter_map(|line| line.get(line.find("{\"")?..));
    let truth = Truth(ranks.map(|it| serde_json::from_str(it).unwrap()).collect());
    truth.check(&summary);
    (truth, summary)
}

impl Truth {
    fn mean(&self, field: &str) -> f64 {
        self.0.iter().map(|rank| number(&rank[field])).sum::<f64>() / self.0.len() as f64
    }

    /// Of each worker: with 0 all its useful time, and with 1 that in the uneven region.
    fn useful(&self, part: usize) -> Vec<f64> {
        let workers = (self.0.iter()).flat_map(|rank| rank["useful"].as_array().unwrap());
        workers.map(|worker| number(&worker[part])).collect()
    }

    #[track_caller]
    fn check(&self, summary: &Value) {
        let (parallel, useful) = (&summary["parallel"], self.useful(0));
        assert_eq!(parallel["workers"], useful.len(), "{parallel}");
        let elapsed = self.mean("elapsed");
        let (mean, greatest) = mean_and_greatest(&useful);
        let mut shares = vec![
            ("efficiency", mean / elapsed),
            ("load_balance", mean / greatest),
            ("communication", greatest / elapsed),
        ];
        if useful.len() > self.0.len() && !parallel["serial"].is_null() {
            let in_mpi = self.0[0].get("mpi").map_or(0.0, |_| self.mean("mpi"));
            shares.push(("serial", (self.mean("serial") + in_mpi) / elapsed));
        }
        for (name, truth) in shares {
            assert_share(name, number(&parallel[name]), truth, summary);
        }
    }

    /// As shares of the elapsed time.
    #[track_caller]
    fn assert_seconds(&self, found: &Value, truth: f64, summary: &Value) {
        let elapsed = self.mean("elapsed");
        assert_share("a time", number(found) / elapsed, truth / elapsed, summary);
    }
}

fn mean_and_greatest(values: &[f64]) -> (f64, f64) {
    let mean = values.iter().sum::<f64>() / values.len() as f64;
    (mean, values.iter().copied().fold(0.0, f64::max))
}

#[track_caller]
fn assert_share(name: &str, found: f64, truth: f64, summary: &Value) {
    println!("{name}: {:+.1} points off", 100.0 * (found - truth));
    assert!(
        100.0 * (found - truth).abs() <= MAX_POINTS_OFF,
        "{name} is {found:.3}, not {truth:.3}: {}",
        summary["parallel"]
    );
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

/// Builds `./sim`, as the user who can read the checkout.
fn build(sandbox: &Sandbox, source: &str, compiler: &str, flags: &[&str]) {
    let mut command = std::process::Command::new(compiler);
    command.current_dir(sandbox.path("."));
    command.args(["-O2", "-g", "-o", "sim"]);
    Ran::of(command.arg(sandbox.source(source)).args(flags)).ok();
}

/// As `file:line`, for the line that ends with `comment`.
fn line_of(sandbox: &Sandbox, source: &str, comment: &str) -> String {
    let text = fs::read_to_string(sandbox.source(source)).unwrap();
    let line = text.lines().position(|line| line.ends_with(comment));
    format!("{source}:{}", line.unwrap() + 1)
}
