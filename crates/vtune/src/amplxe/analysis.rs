//! Turns an analysis and its knobs into events.

use pitot_report::problem::Problem;

use super::knobs;
use super::options::{Options, truth};
use crate::call::Call;
use crate::console::Console;
use crate::machine;
use crate::values::{interval_ms, number, one_of};

#[derive(Clone, Copy, PartialEq)]
enum Plan {
    /// By the clock, unless the sampling mode says otherwise.
    Time,
    /// Time, with cycles and instructions where there are counters.
    TimeAndCpi,
    /// What `event-config` names.
    Events,
    Waits,
    /// Waits, with CPI where there are counters.
    Parallel,
    /// Data addresses, with the analysis of caches where there are counters.
    Memory,
    Allocations,
    Analysis(&'static str),
}

/// Each with the suffix of its results.
const ANALYSES: [(&str, (Plan, &str)); 11] = [
    ("hotspots", (Plan::Time, "hs")),
    ("advanced-hotspots", (Plan::TimeAndCpi, "ah")),
    ("general-exploration", (Plan::Analysis("topdown"), "ge")),
    ("uarch-exploration", (Plan::Analysis("topdown"), "ue")),
    ("memory-access", (Plan::Memory, "macc")),
    ("memory-consumption", (Plan::Allocations, "mc")),
    ("hpc-performance", (Plan::Parallel, "hpc")),
    ("threading", (Plan::Waits, "tr")),
    ("locksandwaits", (Plan::Waits, "lw")),
    ("concurrency", (Plan::Waits, "cc")),
    ("io", (Plan::Waits, "io")),
];
const COLLECTORS: [(&str, (Plan, &str)); 2] = [
    ("runsa", (Plan::Events, "runsa")),
    ("runss", (Plan::Time, "runss")),
];

/// The most that the kernel copies.
const MAX_STACK_BYTES: u64 = 65_528;

/// Takes any unique prefix, and the CPU's name that earlier VTunes put first.
fn named(given: &str) -> Result<(Plan, &'static str), Problem> {
    let name = given.trim().to_lowercase();
    let name = match &*name {
        "lightweight-hotspots" => "advanced-hotspots",
        name => (["general-exploration", "memory-access"].into_iter())
            .find(|own| name.strip_suffix(own).is_some_and(|cpu| cpu.ends_with('-')))
            .unwrap_or(name),
    };
    let fitting = Vec::from_iter(ANALYSES.iter().filter(|(own, _)| own.starts_with(name)));
    match &fitting[..] {
        [(_, analysis)] => Ok(*analysis),
        _ => Err(Problem::new(
            format!("pitot has no analysis `{given}`"),
            format!("it has {}", ANALYSES.map(|(name, _)| name).join(", ")),
        )),
    }
}

pub struct Analysis {
    plan: Plan,
    pub suffix: &'static str,
    pub event_config: Vec<String>,
    interval_ms: Option<f64>,
    has_stacks: bool,
    stack_bytes: Option<u64>,
    takes_turns: bool,
    /// Absent unless a knob says.
    names_heap: Option<bool>,
}

impl Analysis {
    pub fn new(options: &Options, console: &mut Console) -> Result<Self, Problem> {
        let (plan, suffix) = match options.text("collect") {
            Some(name) => named(&name)?,
            None => one_of(
                "-collect-with",
                &options.text("collect-with").unwrap_or_default(),
                &COLLECTORS,
            )?,
        };
        let mut analysis = Self {
            plan,
            suffix,
            event_config: Vec::new(),
            interval_ms: None,
            has_stacks: true,
            stack_bytes: None,
            takes_turns: !options.is_on("allow-multiple-runs"),
            names_heap: None,
        };
        for knob in options.texts("knob") {
            let (name, value) = knob.split_once('=').unwrap_or((&knob, "true"));
            let (name, value) = (name.trim().to_lowercase(), value.trim().trim_matches('"'));
            let what = format!("the knob {name}");
            match &*name {
                "event-config" => analysis.event_config.push(value.into()),
                "sampling-interval" => {
                    analysis.interval_ms = interval_ms(&what, value, console)?;
                }
                "stack-size" => {
                    let bytes = number(&what, value)? as u64;
                    if bytes > MAX_STACK_BYTES {
                        console.warn(format!(
                            "{what} is cut to {MAX_STACK_BYTES}, the most that the kernel copies"
                        ));
                    }
                    // For VTune, 0 is no limit.
                    analysis.stack_bytes = (bytes > 0).then(|| bytes.clamp(8, MAX_STACK_BYTES));
                }
                "enable-stack-collection" => analysis.has_stacks = truth(&what, value)?,
                "event-mux" => match truth(&what, value)? {
                    true if !analysis.takes_turns => {
                        console.ignore(&what, "has no effect with -allow-multiple-runs");
                    }
                    takes_turns => analysis.takes_turns = takes_turns,
                },
                "sampling-mode" => {
                    match (plan, one_of(&what, value, &[("sw", false), ("hw", true)])?) {
                        (Plan::Time, true) => analysis.plan = Plan::TimeAndCpi,
                        (Plan::Time, false) => analysis.plan = Plan::Time,
                        (Plan::Waits | Plan::Allocations, false) => {}
                        (
                            Plan::TimeAndCpi
                            | Plan::Events
                            | Plan::Parallel
                            | Plan::Memory
                            | Plan::Analysis(_),
                            true,
                        ) => {}
                        _ => console.ignore(&what, "has no effect on this analysis"),
                    }
                }
                "event-mode" if !value.eq_ignore_ascii_case("all") => {
                    return Err(Problem::new(
                        format!(
                            "pitot cannot do {what}={value}, and the figures would mean something else without it"
                        ),
                        "add :usr=yes:os=no, or the reverse, to each event",
                    ));
                }
                "analyze-mem-objects" if plan == Plan::Memory => {
                    analysis.names_heap = Some(truth(&what, value)?);
                }
                "mem-object-size-min-thres" if matches!(plan, Plan::Allocations | Plan::Memory) => {
                    console.ignore(&what, "has no effect, as blocks of every size are sampled");
                }
                // Both modes are sampled wherever that is allowed.
                "event-mode" => {}
                _ => knobs::pass_over(&name, value, console),
            }
        }
        Ok(analysis)
    }

    pub fn add_to(&self, call: &mut Call, is_for_another_cpu: bool, console: &mut Console) {
        const ONLY_TIME: &str = "this machine has no hardware counters, so only time is sampled";
        let has_counters = || is_for_another_cpu || machine::has_counters();
        let events = match self.plan {
            Plan::Events if !self.event_config.is_empty() => None,
            Plan::Events if has_counters() => Some("Clockticks,Instructions Retired"),
            Plan::TimeAndCpi if has_counters() => Some("cpu-clock,cycles,instructions"),
            Plan::Events | Plan::TimeAndCpi => {
                console.warn(ONLY_TIME);
                Some("cpu-clock")
            }
            Plan::Time => Some("cpu-clock"),
            Plan::Allocations => {
                call.arg("--allocations");
                Some("cpu-clock")
            }
            Plan::Waits => {
                if self.suffix == "io" {
                    console.warn("io gives the waits for each file, socket and pipe; pitot does not measure devices, their queues or PCIe traffic");
                }
                Some("cpu-clock")
            }
            Plan::Parallel => {
                console.warn("hpc-performance gives the efficiency of OpenMP and MPI; pitot does not measure vectorisation or memory bandwidth");
                if has_counters() {
                    call.option("--analysis", "cpi");
                } else {
                    console.warn(ONLY_TIME);
                }
                Some("cpu-clock")
            }
            Plan::Memory if has_counters() => {
                call.option("--analysis", "memory").arg("--data");
                Some("cpu-clock")
            }
            Plan::Memory => {
                console.warn("this machine has no hardware counters, so memory objects have times, and no latencies or misses");
                call.arg("--data");
                Some("cpu-clock,page-faults")
            }
            Plan::Analysis(name) => {
                call.option("--analysis", name);
                Some("cpu-clock")
            }
        };
        let configured = self.event_config.iter().map(|list| self.translate(list));
        configured
            .chain(events.map(Into::into))
            .fold(&mut *call, |call, events| call.option("-e", events));
        match self.interval_ms {
            Some(ms) if events == Some("cpu-clock") && self.plan == Plan::Time => {
                call.option("-c", ((ms * 1e6).ceil() as u64).to_string())
            }
            Some(ms) => call.interval_ms(ms),
            None => call,
        };
        if let Some(bytes) = self.stack_bytes {
            call.option("--stack-size", bytes.to_string());
        }
        call.args((!self.has_stacks).then_some("--stacks=none"))
            .args((!self.takes_turns).then_some("--multi-run"));
    }

    pub fn add_heap_names(&self, call: &mut Call, is_launched: bool, console: &mut Console) {
        if self.plan == Plan::Memory && self.names_heap != Some(false) {
            match is_launched {
                true => _ = call.arg("--allocations"),
                false => console.warn(
                    "heap blocks get names only in a program that is launched, on all its CPUs",
                ),
            }
        }
    }

    pub fn add_waits(&self, call: &mut Call, is_by_cpu: bool, console: &mut Console) {
        match self.plan {
            Plan::Waits | Plan::Parallel if is_by_cpu => {
                console.warn("waits are recorded only for a program or a process on all its CPUs, so this gives CPU time and context switches");
                call.option("-e", "context-switches")
            }
            Plan::Waits | Plan::Parallel => call.arg("--waits"),
            _ => call,
        };
    }

    /// Drops `:sample`, which would stay in the event's name, and multiplies each `:sa=`.
    fn translate(&self, list: &str) -> String {
        let modifier = |text: &str| {
            let lower = text.trim().to_lowercase();
            match lower
                .strip_prefix("sa=")
                .and_then(|period| period.parse::<u64>().ok())
                .zip(self.interval_ms)
            {
                Some((period, ms)) => Some(format!("sa={}", (period as f64 * ms).ceil() as u64)),
                None => (lower != "sample").then(|| text.into()),
            }
        };
        let event = |event: &str| Vec::from_iter(event.split(':').filter_map(modifier)).join(":");
        Vec::from_iter(list.split(',').map(event)).join(",")
    }
}
