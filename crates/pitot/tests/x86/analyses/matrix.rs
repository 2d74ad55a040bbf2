//! Every built-in analysis in every setting, on work whose counts are known.

use std::collections::BTreeMap;

use pitot_events::{Catalogue, Encoding};
use pitot_metrics::{Chooser, built_in_analyses};
use pitot_testing::Report;
use serde_json::Value;

use crate::guest::{CPUS, Guest};

/// In phase 0.
pub const CPI: f64 = 1.0;
const PERIOD: u64 = 500_009;
/// How long a group keeps the counters.
const USUAL_TURN_MS: u32 = 4;
const SET_TURN: &str =
    "turn() { for f in /sys/devices/cpu*/perf_event_mux_interval_ms; do echo $1 >$f; done; }";

/// An event's `config` and `config1`, as `GUEST_RATES` has them.
pub type Code = (u64, u64);

#[derive(Clone, Copy, Debug)]
struct Case {
    analysis: &'static str,
    is_sampled: bool,
    is_root: bool,
    has_watchdog: bool,
    is_multi_run: bool,
}

impl Case {
    /// The kernel's work at the start falls to one group and one core type, and must be little of it.
    fn millions(self, cpu: &str) -> u64 {
        let may_take_turns = matches!(self.analysis, "topdown" | "memory" | "snoop");
        match (may_take_turns && !self.is_multi_run, self.is_sampled) {
            (true, true) => 400,
            (true, false) if self.is_root => 200,
            (true, false) => 300,
            (false, _) if self.is_root && cpu == "adl" => 150,
            (false, true) => 120,
            (false, false) if self.is_root => 80,
            (false, false) => 40,
        }
    }

    fn command(self, cpu: &str, result: usize) -> String {
        let or_nothing = |is_so, word| if is_so { word } else { "" };
        let (command, turn_ms) = match self.is_sampled {
            // A function must last many turns for its share to be right.
            true => (format!("record -c {PERIOD}"), 1),
            false => ("stat -e task-clock".into(), USUAL_TURN_MS),
        };
        format!(
            "turn {turn_ms}; watchdog {}\n{} pitot {command} {} --analysis {} -o r{result} -- ./sim {} steady\n",
            u8::from(self.has_watchdog),
            or_nothing(!self.is_root, "unprivileged"),
            or_nothing(self.is_multi_run, "--multi-run"),
            self.analysis,
            self.millions(cpu),
        )
    }
}

pub struct Matrix {
    pub cpu: &'static str,
    catalogue: Catalogue,
    cases: Vec<Case>,
    /// For each instruction. No two are within 2 % of each other.
    pub rates: BTreeMap<Code, f64>,
}

impl Matrix {
    /// Each analysis once, in settings that differ from CPU to CPU. `PITOT_TEST_MATRIX=all` takes
    /// all eight settings of each, and samples half of them; an analysis's name, those of that one.
    pub fn new(cpu: &'static str, model: &str) -> Self {
        let analyses = ["hotspots", "cpi", "topdown", "memory", "branches", "snoop"];
        let offered = built_in_analyses().into_iter().map(|own| own.name);
        assert!(offered.filter(|name| name != "parallel").eq(analyses));
        let wanted = std::env::var("PITOT_TEST_MATRIX").unwrap_or_default();
        let place = CPUS.iter().position(|own| *own == cpu).unwrap();
        let mut matrix = Self {
            cpu,
            catalogue: Catalogue::for_cpu(Some(model.parse().unwrap()), None),
            cases: Vec::new(),
            rates: BTreeMap::new(),
        };
        for (number, analysis) in analyses.into_iter().enumerate() {
            let takes_all = wanted == "all" || wanted == analysis;
            // `record` starts slowly in the guest, and three other CPUs run it for the manual.
            let sampled = [("nhm-ep", "snoop"), ("snb-ep", "cpi"), ("zen3", "memory")];
            let case = |bits: usize| Case {
                analysis,
                is_root: bits & 1 != 0,
                has_watchdog: bits & 2 != 0,
                is_multi_run: bits & 4 != 0,
                is_sampled: match takes_all {
                    // On Zen 3 the kernel's part grows with each sample, so root has no known answer.
                    true if cpu == "zen3" && bits & 1 != 0 => false,
                    true => (bits.count_ones() as usize + place + number).is_multiple_of(2),
                    false => sampled.contains(&(cpu, analysis)),
                },
            };
            let settings = (0..8).filter(|&bits| takes_all || bits == (place + 3 * number) % 8);
            matrix.cases.extend(settings.map(case));
            matrix.add_rates(analysis);
        }
        matrix
    }

    fn add_rates(&mut self, analysis: &str) {
        for is_sampling in [false, true] {
            let chooser = Chooser::new(&self.catalogue).offline(true);
            for name in chooser
                .sampling(is_sampling)
                .choose(analysis)
                .unwrap()
                .events
            {
                let (code, next) = (
                    self.code_of(&name),
                    0.6 * 1.025f64.powi(self.rates.len() as i32),
                );
                self.rates.entry(code).or_insert(match code.0 {
                    0xc0 => 1.0,
                    0x3c => CPI,
                    0x400 => 6.0 * CPI,
                    // The register holds 255ths of the slots.
                    0x8000..=0x8700 => 6.0 * CPI * (50 + (code.0 >> 8 & 7)) as f64 / 255.0,
                    // The reference clock has a period of its own, a fifth of the others'.
                    _ if name.contains(":sa=") => next / 5.0,
                    _ => next,
                });
            }
        }
    }

    fn code_of(&self, name: &str) -> Code {
        let event = self.catalogue.find(name).unwrap().unwrap();
        let Encoding {
            is_generic,
            config,
            config1,
            ..
        } = event.encodings[0];
        if !is_generic {
            return (config, config1);
        }
        // What the kernel's drivers make of its own names.
        let name = name.split('/').nth(1).unwrap_or(name);
        let config = match (name, &self.cpu[..3]) {
            ("cycles", _) => 0x3c,
            ("instructions", _) => 0xc0,
            ("branches", "zen") => 0xc2,
            ("branches", _) => 0xc4,
            ("branch-misses", "zen") => 0xc3,
            ("branch-misses", "nhm") => 0x7f89,
            ("branch-misses", _) => 0xc5,
            ("L1-dcache-loads", "zen") => 0x40,
            ("L1-dcache-load-misses", "zen") => 0xc860,
            ("L1-dcache-load-misses", "nhm" | "snb") => 0x151,
            ("dTLB-load-misses", "zen") => 0xf045,
            _ => panic!("the code of {name} on {} is not known here", self.cpu),
        };
        (config, 0)
    }

    /// It leaves the settings as it found them.
    pub fn script(&self) -> String {
        let commands = self.cases.iter().enumerate();
        let commands = commands.map(|(result, case)| case.command(self.cpu, result));
        let commands: String = commands.collect();
        format!("{SET_TURN}\n{commands}turn {USUAL_TURN_MS}; watchdog 1\n")
    }

    /// The program does its work on each of `cpus`, of which there are `core_types` kinds.
    pub fn check(&self, guest: &Guest, cpus: u64, core_types: u64) {
        let mut faults = Vec::new();
        for (result, case) in self.cases.iter().enumerate() {
            let report = guest.report(&format!("r{result}"));
            let what = format!("{} {case:?}", self.cpu);
            let has_metrics = !report.0["metrics"].as_object().unwrap().is_empty();
            assert_eq!(has_metrics, case.analysis != "hotspots", "{what}");
            let events = report.0["events"].as_array().unwrap();
            let count = |event: &Value| event["count"].as_f64().unwrap();
            let in_user_mode = (case.millions(self.cpu) * cpus) as f64 * 1e6;
            // Root counts the kernel's instructions too. Each takes a nanosecond, but the clock
            // runs on while a sample stops the counters, so there the cycles must tell.
            let instructions = match (case.is_root, case.is_sampled) {
                (false, _) => in_user_mode,
                (true, false) => count(&events[0]),
                (true, true) => {
                    let is_cycles = |own: &&Value| own["name"].as_str().unwrap().contains("cycles");
                    events.iter().filter(is_cycles).map(count).sum::<f64>() / CPI
                }
            };
            assert!(
                (0.99..1.04).contains(&(instructions / in_user_mode)),
                "{what}: {instructions}"
            );

            let (mut percent, mut points) = (0f64, 0f64);
            for event in events.iter().filter(|own| own["name"] != "task-clock") {
                let name = event["name"].as_str().unwrap();
                let types = if name.contains('/') { core_types } else { 1 };
                let truth = instructions / types as f64 * self.rates[&self.code_of(name)];
                assert!(
                    !case.is_multi_run || event["share"] == 1.0,
                    "{what}: {name}"
                );
                percent = percent.max((100.0 * count(event) / truth - 100.0).abs());
                if case.is_sampled {
                    points = points.max((share_of_stream(&report, name) - 75.0).abs());
                }
            }
            let line =
                format!("{what}: counts are off by {percent:.2} %, shares by {points:.2} points");
            println!("{line}");
            faults.extend((percent > 1.0 || points > 2.0).then_some(line));
        }
        assert!(faults.is_empty(), "{}", faults.join("\n"));
    }
}

/// In percent of the two functions.
fn share_of_stream(report: &Report, event: &str) -> f64 {
    let [stream, decide] = ["stream", "decide"].map(|function| {
        let row = report.rows().iter().find(|row| row["function"] == function);
        row.unwrap()["events"][event]["count"].as_f64().unwrap()
    });
    assert!(stream > 0.0, "{event} has no samples");
    100.0 * stream / (stream + decide)
}
