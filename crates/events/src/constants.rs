//! What metrics' formulas ask about the machine.

use std::collections::HashSet;

use crate::Catalogue;
use crate::cpu::Vendor;
use crate::kernel::format::numbers_in;
use crate::kernel::read_trimmed;
use crate::syntax::number;

const CPUS: &str = "sys/devices/system/cpu";
/// A MIDR's variant and revision.
const REVISION: u64 = 0x00f0_000f;

impl Catalogue {
    /// The names that [`Catalogue::constant`] knows, which are perf's in lower case.
    pub const CONSTANTS: [&str; 11] = [
        "smt_on",
        "threads_per_core",
        "num_cpus",
        "num_cpus_online",
        "num_cores",
        "num_dies",
        "num_packages",
        "slots",
        "system_tsc_freq",
        "core_wide",
        "has_pmem",
    ];

    /// `None` if it cannot be known. As in a plan, another machine is taken to have SMT on.
    pub fn constant(&self, name: &str) -> Option<f64> {
        let is_host = self.machine.is_host();
        let read = |path: &str| read_trimmed(&self.machine.root.join(path)).filter(|_| is_host);
        let online = || numbers_in(&read(&format!("{CPUS}/online"))?);
        let distinct = |files: &[&str]| {
            let place = |cpu: &u32| {
                let id = |file| read(&format!("{CPUS}/cpu{cpu}/topology/{file}"));
                Vec::from_iter(files.iter().map(id))
            };
            Some(HashSet::<_>::from_iter(online()?.iter().map(place)).len() as f64)
        };
        let has_smt = || read(&format!("{CPUS}/smt/active")).is_none_or(|on| on != "0");
        match name {
            "smt_on" => Some(has_smt().into()),
            "threads_per_core" => Some(if has_smt() { 2.0 } else { 1.0 }),
            "num_cpus" | "num_cpus_online" => Some(online()?.len() as f64),
            "num_cores" => distinct(&["physical_package_id", "die_id", "core_id"]),
            "num_dies" => distinct(&["physical_package_id", "die_id"]),
            "num_packages" => distinct(&["physical_package_id"]),
            "slots" => {
                let pmu = self.core_types().into_iter().next()?;
                let slots = read(&format!("sys/bus/event_source/devices/{pmu}/caps/slots"))?;
                number(&slots).filter(|&n| n > 0).map(|n| n as f64)
            }
            // On x86 the kernel gives twice the time-stamp counter's MHz as its BogoMIPS.
            "system_tsc_freq" if self.machine.vendor() != Vendor::Arm => {
                let info = read("proc/cpuinfo")?;
                let line = info.lines().find(|line| line.starts_with("bogomips"))?;
                Some(line.split_once(':')?.1.trim().parse::<f64>().ok()? * 5e5)
            }
            // A program's counters do not see the core's other thread.
            "core_wide" => Some(0.0),
            "has_pmem" => {
                let table = self.machine.root.join("sys/firmware/acpi/tables/NFIT");
                Some((is_host && table.exists()).into())
            }
            _ => None,
        }
    }

    /// The core PMUs' names; a hybrid CPU has several.
    pub fn core_types(&self) -> Vec<String> {
        let pmus = self.machine.core_pmus();
        pmus.iter().map(|pmu| pmu.name.clone()).collect()
    }

    /// Whether `pattern` means this CPU: by its name, its generation, or its id as a mapfile has
    /// it. A MIDR means its own revision and later ones.
    pub fn is_cpu(&self, pattern: &str) -> bool {
        let names = self.machine.known().map(|cpu| [cpu.name, cpu.generation]);
        let is_named = |name: &&str| !name.is_empty() && name.eq_ignore_ascii_case(pattern);
        let midr = format!("{CPUS}/cpu0/regs/identification/midr_el1");
        let is_late_enough = || {
            let own = read_trimmed(&self.machine.root.join(midr));
            let own = own.filter(|_| self.machine.is_host());
            let revisions = own.and_then(|own| number(&own)).zip(number(pattern));
            revisions.is_none_or(|(own, least)| own & REVISION >= least & REVISION)
        };
        names.iter().flatten().any(is_named)
            || self
                .cpu()
                .is_some_and(|cpu| cpu.matches(pattern) == Ok(true))
                && is_late_enough()
    }
}
