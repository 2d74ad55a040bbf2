//! The Firefox Profiler's own loader, through its command line.

use pitot_testing::{Ran, Sandbox, wait_until};
use serde_json::Value;

use crate::{Figures, WAIT_EVENTS, add, beside_reported, export, recorded, varied, with_waits};

/// The loader keeps a profile in a server of its own, which ends with this.
struct Loaded<'a>(&'a Sandbox);

impl<'a> Loaded<'a> {
    fn new(sandbox: &'a Sandbox) -> Self {
        export(sandbox, "firefox", "p.json");
        let loaded = Self(sandbox);
        let load = loaded.run(&["load", "p.json"]);
        // It waits only half a second for its server, which goes on starting.
        assert!(
            load.status == 0 || load.stderr.contains("did not become ready"),
            "{load:?}"
        );
        wait_until("the profile to load", || {
            loaded.run(&["thread", "list"]).status == 0
        });
        loaded
    }

    fn run(&self, arguments: &[&str]) -> Ran {
        let mut command = self.0.command("profiler-cli");
        command.env("PROFILER_CLI_SESSION_DIR", self.0.path("sessions"));
        Ran::of(command.args(arguments).args(["--session", "test"]))
    }

    fn list(&self, arguments: &[&str], field: &str) -> Vec<Value> {
        let json = self.run(&[arguments, &["--json"]].concat()).ok().json();
        json[field].as_array().unwrap().clone()
    }

    /// The tracks whose names end so must add up to the event's counts in the report.
    fn expect_counts(&self, ending: &str, event: &str) {
        let report = self.0.report(&["r", "--event", event]);
        let unit = match WAIT_EVENTS.contains(&event) {
            true => 1e6,
            false => report.0["events"][0]["count"].as_f64().unwrap() / report.samples() as f64,
        };
        let mut figures = Figures::new();
        for track in self.list(&["thread", "list"], "threads") {
            if track["name"].as_str().unwrap().ends_with(ending) {
                let handle = track["threadHandle"].as_str().unwrap();
                for row in self.list(&["thread", "functions", "--thread", handle], "functions") {
                    let count = |field| (row[field].as_f64().unwrap() * unit).round() as u64;
                    add(
                        &mut figures,
                        row["name"].as_str().unwrap(),
                        ["selfSamples", "totalSamples"].map(count),
                    );
                }
            }
        }
        let [found, wanted] = beside_reported(figures, self.0, event, "count");
        // The profiler sums in single precision.
        let is_near = |found: u64, wanted: u64| found.abs_diff(wanted) <= wanted / 10_000;
        let mut pairs = found.values().zip(wanted.values());
        assert!(
            found.keys().eq(wanted.keys())
                && pairs.all(|(found, wanted)| is_near(found.0, wanted.0) && is_near(found.1, wanted.1)),
            "{found:?} for {wanted:?}"
        );
    }
}

impl Drop for Loaded<'_> {
    fn drop(&mut self) {
        self.run(&["stop"]);
    }
}

#[test]
#[ignore = "needs @firefox-devtools/profiler-cli"]
fn the_profiler_has_a_track_for_each_thread_and_event() {
    let sandbox = varied();
    let loaded = Loaded::new(&sandbox);
    for event in ["cycles", "instructions"] {
        loaded.expect_counts(&format!("({event})"), event);
    }
    let tracks = loaded.list(&["thread", "list"], "threads");
    assert_eq!(tracks.len(), 6);
    assert!(
        tracks
            .iter()
            .any(|track| track["processName"] == "sim (rank 1)")
    );
    loaded
        .run(&["thread", "markers", "--thread", "t-0"])
        .ok()
        .prints("halfway");
}

#[test]
#[ignore = "needs @firefox-devtools/profiler-cli"]
fn the_profiler_reads_a_recording() {
    let sandbox = recorded();
    Loaded::new(&sandbox).expect_counts("", "cpu-clock");
}

#[test]
#[ignore = "needs @firefox-devtools/profiler-cli"]
fn the_profiler_has_waits_in_milliseconds() {
    let sandbox = with_waits();
    let loaded = Loaded::new(&sandbox);
    for event in &WAIT_EVENTS[..2] {
        loaded.expect_counts(&format!("({event})"), event);
    }
}

#[test]
fn a_runtime_with_tiers_is_a_category() {
    let sandbox = pitot_testing::sandbox!();
    pitot_synthetic::NewPart::only_run(&sandbox.path("r"), &["cycles"], |run| {
        run.add("main;[c2]!parse;[kernel]!fault", 1);
    });
    let profile = sandbox
        .pitot(&["export", "r", "--to", "firefox"])
        .ok()
        .json();
    let frames = profile["threads"][0]["frameTable"]["category"]
        .as_array()
        .unwrap();
    let name = |at: &Value| &profile["meta"]["categories"][at.as_u64().unwrap() as usize]["name"];
    assert_eq!(
        Vec::from_iter(frames.iter().map(name)),
        ["Native", "Java", "Kernel"]
    );
}
