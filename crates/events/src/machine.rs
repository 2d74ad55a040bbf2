//! The CPU and the PMUs that names are resolved for: this machine's, or another CPU's.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use crate::cpu::Vendor;
use crate::cpu::known::KnownCpu;
use crate::kernel::layouts;
use crate::kernel::pmu::{Pmu, Role};
use crate::{CpuModel, data};

pub(crate) struct Machine {
    pub root: PathBuf,
    pub given_cpu: Option<CpuModel>,
    host_cpu: OnceLock<Option<CpuModel>>,
    known: OnceLock<Option<&'static KnownCpu>>,
    pmus: OnceLock<Vec<Arc<Pmu>>>,
}

impl Machine {
    pub fn new(root: PathBuf, given_cpu: Option<CpuModel>) -> Self {
        let (host_cpu, known, pmus) = Default::default();
        Self {
            root,
            given_cpu,
            host_cpu,
            known,
            pmus,
        }
    }

    fn host_cpu(&self) -> Option<&CpuModel> {
        self.host_cpu
            .get_or_init(|| CpuModel::of_machine(&self.root))
            .as_ref()
    }

    pub fn cpu(&self) -> Option<&CpuModel> {
        self.given_cpu.as_ref().or_else(|| self.host_cpu())
    }

    pub fn known(&self) -> Option<&'static KnownCpu> {
        *self.known.get_or_init(|| self.cpu()?.known())
    }

    pub fn vendor(&self) -> Vendor {
        let by_build = if cfg!(target_arch = "aarch64") {
            Vendor::Arm
        } else {
            Vendor::Intel
        };
        self.cpu().map_or(by_build, CpuModel::vendor)
    }

    /// The rows of the sections of a data file that name this CPU, its generation or its vendor.
    pub fn rows_in(&self, text: &'static str) -> Vec<data::Row> {
        let vendor = match self.vendor() {
            Vendor::Intel => "Intel",
            Vendor::Amd => "AMD",
            Vendor::Arm => "Arm",
        };
        let is_meant = |key: &str| {
            key == vendor
                || (self.known()).is_some_and(|cpu| key == cpu.name || key == cpu.generation)
        };
        let sections = data::sections(text).filter(|(keys, _)| keys.split(", ").any(is_meant));
        sections.flat_map(|(_, rows)| rows).collect()
    }

    pub fn is_host(&self) -> bool {
        let describes_host = |given: &CpuModel| self.host_cpu().is_some_and(|h| given.describes(h));
        self.given_cpu.as_ref().is_none_or(describes_host)
    }

    /// `this CPU (Sandy Bridge-EP, GenuineIntel-6-2D)`, for messages.
    pub fn title(&self) -> String {
        self.cpu().map_or("this machine".into(), |cpu| {
            format!("this CPU ({})", cpu.title())
        })
    }

    /// The PMUs in sysfs; and if none is a core PMU, those that the CPU would have.
    pub fn pmus(&self) -> &[Arc<Pmu>] {
        self.pmus.get_or_init(|| {
            let mut pmus = if self.is_host() {
                Pmu::all_under(&self.root)
            } else {
                Vec::new()
            };
            if !pmus.iter().any(|pmu| pmu.role == Role::Core) {
                match self.known() {
                    Some(cpu) => pmus.extend(cpu.cores.iter().map(|(name, _)| self.absent(name))),
                    None => pmus.push(self.absent("cpu")),
                }
            }
            pmus.sort_by_key(|pmu| pmu.name != "cpu_core");
            pmus.into_iter().map(Arc::new).collect()
        })
    }

    pub fn core_pmus(&self) -> Vec<Arc<Pmu>> {
        self.pmus()
            .iter()
            .filter(|pmu| pmu.role == Role::Core)
            .cloned()
            .collect()
    }

    /// The PMUs that a user or a table means by `name`: `cpu` is every core type.
    pub fn pmus_named(&self, name: &str) -> Vec<Arc<Pmu>> {
        let name = name.to_ascii_lowercase();
        let answering = |name: &str| -> Vec<_> {
            self.pmus()
                .iter()
                .filter(|pmu| pmu.answers_to(name))
                .cloned()
                .collect()
        };
        let found = match name.as_str() {
            "cpu" => self.core_pmus(),
            // The client parts' clock has moved from box to box.
            "uncore_ncu" => ["uncore_clock", "uncore_cncu", "uncore_cbox_0"]
                .into_iter()
                .map(answering)
                .find(|pmus| !pmus.is_empty())
                .unwrap_or_default(),
            _ => answering(&name),
        };
        if found.is_empty() && layouts::INTEL_BOXES.contains(&name.as_str()) {
            return self.pmus_named(&format!("uncore_{name}"));
        }
        if !found.is_empty() || !layouts::is_vendor_pmu(&name) {
            return found;
        }
        // With its small cores switched off, a hybrid CPU has a plain `cpu`.
        let live = self
            .core_pmus()
            .into_iter()
            .filter(|pmu| pmu.perf_type.is_some());
        match (name.as_str(), live.collect::<Vec<_>>()) {
            ("cpu_core", live) if !live.is_empty() => live,
            _ => vec![Arc::new(self.absent(&name))],
        }
    }

    fn absent(&self, name: &str) -> Pmu {
        layouts::pmu(name, self.vendor(), self.known())
    }
}
