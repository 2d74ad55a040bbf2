//! Turns what the probes found into findings and advice.

use pitot_collect::Failure;
use pitot_collect::probe::{self, Access, Facts};
use pitot_events::{Catalogue, Event, PlanOptions};
use pitot_report::numbers::grouped;

use super::check::Check;

const OLDEST_KERNEL: [u32; 2] = [4, 18];
/// A ring of this size holds some tens of milliseconds of samples with their stacks.
const ROOMY_RING_KIB: u64 = 2048;
/// The kernel lowers its own limit when interrupts are slow. Below this the default rate suffers.
const MIN_SAMPLE_RATE: u64 = 2000;

pub fn examine(catalogue: &Catalogue) -> Vec<Check> {
    let facts = probe::facts();
    let mut checks = vec![cpu(catalogue, &facts), kernel(&facts), seccomp(&facts)];
    if let Some(refusal) = &facts.refusal {
        // Every other probe would fail for this one reason.
        checks.push(refused("recording", refusal.clone()));
        return checks;
    }
    let watchpoint = event(catalogue, "mem:0x10000/4:w:u");
    checks.extend([
        opens(
            catalogue,
            "recording",
            "cpu-clock",
            "time (cpu-clock), page faults and the other software events",
        ),
        counters(catalogue),
        uncore(catalogue, &facts),
        match watchpoint.as_ref().map_or(0, probe::watchpoint_slots) {
            0 => Check::no(
                "watchpoints",
                "none opens",
                "detach any debugger; some hypervisors have none",
            ),
            slots => Check::ok(
                "watchpoints",
                format!("{slots} at a time; --multi-run takes more"),
            ),
        },
        opens(
            catalogue,
            "tracepoints",
            "sched:sched_switch:k",
            "`pitot events sched:` lists some",
        ),
        privilege(&facts),
        kernel_symbols(&facts),
        locked_memory(&facts),
    ]);
    checks.extend(facts.max_sample_rate.map(sample_rate));
    checks.push(watchdog(catalogue, &facts));
    checks
}

fn event(catalogue: &Catalogue, name: &str) -> Result<Event, Failure> {
    let (mut events, mut errors) = catalogue.resolve_all(&[name.to_owned()], &[]);
    events.pop().ok_or_else(|| match errors.pop() {
        Some(error) => Failure {
            notes: error.notes,
            help: error.help,
            ..Failure::new(error.message)
        },
        None => Failure::new(format!("{name} is unknown")),
    })
}

fn access(catalogue: &Catalogue, name: &str) -> Result<Access, Failure> {
    probe::access(&event(catalogue, name)?)
}

fn refused(name: &'static str, failure: Failure) -> Check {
    let cause = match failure.notes.is_empty() {
        true => failure.message,
        false => failure.notes.join("; "),
    };
    Check::no(name, cause, failure.help.join("; "))
}

fn opens(catalogue: &Catalogue, name: &'static str, event: &str, finding: &str) -> Check {
    access(catalogue, event).map_or_else(
        |failure| refused(name, failure),
        |_| Check::ok(name, finding),
    )
}

fn cpu(catalogue: &Catalogue, facts: &Facts) -> Check {
    let title = catalogue
        .cpu()
        .map_or_else(|| facts.machine.arch.clone(), |cpu| cpu.title());
    Check::ok(
        "CPU",
        format!("{title}; {} online", facts.machine.cpus.len()),
    )
}

fn kernel(facts: &Facts) -> Check {
    let release = &facts.machine.kernel;
    let version: Vec<u32> = release
        .split(['.', '-'])
        .map_while(|part| part.parse().ok())
        .collect();
    match version.len() >= 2 && version[..2] < OLDEST_KERNEL[..] {
        true => Check::limited(
            "kernel",
            format!("Linux {release}"),
            "pitot is made for 4.18 and later",
        ),
        false => Check::ok("kernel", format!("Linux {release}")),
    }
}

fn seccomp(facts: &Facts) -> Check {
    let finding = match (facts.has_seccomp_filter, &facts.refusal) {
        (false, _) => "no filter",
        (true, None) => "a filter, which allows perf_event_open",
        (true, Some(_)) => {
            let help = "in a container, add `--cap-add PERFMON`";
            return Check::limited(
                "seccomp",
                "a filter, which may be what forbids perf_event_open",
                help,
            );
        }
    };
    Check::ok("seccomp", finding)
}

fn counters(catalogue: &Catalogue) -> Check {
    const NAME: &str = "hardware counters";
    let can_sample = match access(catalogue, "cycles") {
        Ok(access) => access.can_sample,
        Err(failure) if catalogue.has_core_pmu() => return refused(NAME, failure),
        Err(failure) => {
            let finding = format!("this machine has no PMU: {}", failure.notes.join("; "));
            let help = "use bare metal, or a virtual machine with a PMU (QEMU: `-cpu host`); no permission changes this";
            return Check::no(NAME, finding, help);
        }
    };
    let cycles = Vec::from_iter(event(catalogue, "cycles"));
    let plan = catalogue.plan(&cycles, PlanOptions::default(), None);
    let counters = plan
        .map(|plan| plan.counters.join("; "))
        .unwrap_or_default();
    // On Arm it opens, with the caveat that it is not precise.
    let is_precise = event(catalogue, "cycles:p").is_ok_and(|own| own.caveats.is_empty());
    match (
        can_sample,
        is_precise && access(catalogue, "cycles:p").is_ok(),
    ) {
        (false, _) => Check::limited(
            NAME,
            format!("{counters}, but cannot interrupt"),
            "count with `pitot stat`, and sample cpu-clock",
        ),
        (true, false) => Check::ok(NAME, format!("{counters}; no precise sampling")),
        (true, true) => Check::ok(NAME, format!("{counters}; `:p` samples precisely")),
    }
}

fn uncore(catalogue: &Catalogue, facts: &Facts) -> Check {
    const NAME: &str = "uncore PMUs";
    let pmus = Vec::from_iter(catalogue.uncore_pmus()).join(", ");
    match (pmus.is_empty(), facts.sees_every_process) {
        (true, _) => Check::no(
            NAME,
            "the kernel lists none",
            "they need bare metal, and the kernel's driver for this CPU",
        ),
        (false, false) => Check::no(
            NAME,
            format!("{pmus}, but not for this user"),
            unlock(facts, 0),
        ),
        (false, true) => Check::ok(NAME, pmus),
    }
}

fn unlock(facts: &Facts, level: i32) -> String {
    match facts.is_root {
        true => "this root lacks CAP_PERFMON, as in a container: add `--cap-add PERFMON`".into(),
        false => format!("run as root, or ask for `sysctl kernel.perf_event_paranoid={level}`"),
    }
}

fn privilege(facts: &Facts) -> Check {
    const NAME: &str = "privilege";
    let level = facts
        .paranoid
        .map_or("unknown".into(), |level| level.to_string());
    let finding = |what| format!("{what}; kernel.perf_event_paranoid is {level}");
    match (facts.sees_kernel, facts.sees_every_process) {
        (true, true) => Check::ok(NAME, finding("user and kernel mode, of every process")),
        (true, false) => Check::limited(
            NAME,
            finding("user and kernel mode, of your own processes"),
            format!("for -a, {}", unlock(facts, 0)),
        ),
        (false, _) => Check::limited(
            NAME,
            finding("user mode, of your own processes"),
            format!("for kernel mode, {}", unlock(facts, 1)),
        ),
    }
}

fn kernel_symbols(facts: &Facts) -> Check {
    const NAME: &str = "kernel symbols";
    match facts.has_kernel_symbols {
        true => Check::ok(NAME, "/proc/kallsyms gives their addresses"),
        false => Check::no(
            NAME,
            "/proc/kallsyms gives this user no addresses",
            "they take CAP_SYSLOG with kernel.kptr_restrict below 2, or that at 0 with kernel.perf_event_paranoid at 1",
        ),
    }
}

fn locked_memory(facts: &Facts) -> Check {
    const NAME: &str = "locked memory";
    let Some(locked) = facts.locked_kib else {
        return Check::ok(NAME, "no limit on the rings that hold samples");
    };
    let each = facts.ring_kib + locked / facts.machine.cpus.len().max(1) as u64;
    let finding = format!(
        "{} KiB of ring for each CPU (`ulimit -l` is {}, kernel.perf_event_mlock_kb {})",
        grouped(each),
        locked,
        facts.ring_kib
    );
    match each >= ROOMY_RING_KIB {
        true => Check::ok(NAME, finding),
        false => Check::limited(
            NAME,
            finding,
            "small rings cut deep stacks; raise either limit",
        ),
    }
}

fn sample_rate(most: u64) -> Check {
    let finding = format!("up to {} a second on each CPU", grouped(most));
    match most >= MIN_SAMPLE_RATE {
        true => Check::ok("sample rate", finding),
        false => Check::limited(
            "sample rate",
            finding,
            "root can raise kernel.perf_event_max_sample_rate",
        ),
    }
}

fn watchdog(catalogue: &Catalogue, facts: &Facts) -> Check {
    const NAME: &str = "NMI watchdog";
    match (facts.has_watchdog, catalogue.has_core_pmu()) {
        (true, true) => Check::limited(
            NAME,
            "on, so it holds a counter",
            "`sysctl kernel.nmi_watchdog=0` frees it",
        ),
        (true, false) => Check::ok(NAME, "on, with no counter to take"),
        (false, _) => Check::ok(NAME, "off"),
    }
}
