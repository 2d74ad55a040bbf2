//! What is known of one machine's events.

use std::path::PathBuf;
use std::sync::OnceLock;

use crate::kernel::layouts;
use crate::machine::Machine;
use crate::offcore::Offcore;
use crate::tables::Tables;
use crate::{CpuModel, EventError, MetricFile, default_cache};

/// Makes no perf system calls, and reads nothing until a name needs it.
pub struct Catalogue {
    pub(crate) machine: Machine,
    pub(crate) tables: Tables,
    offcore: OnceLock<Vec<Offcore>>,
    pub(crate) may_use_libpfm: bool,
}

impl Catalogue {
    /// `tables` is a directory of the vendors' files, to be asked before the user's cache.
    pub fn for_this_machine(tables: Option<PathBuf>) -> Catalogue {
        Self::for_cpu(None, tables)
    }

    /// For `cpu` if it is given. Unless that is this machine's, no hardware event has a
    /// `perf_type`.
    pub fn for_cpu(cpu: Option<CpuModel>, tables: Option<PathBuf>) -> Catalogue {
        let program = std::env::current_exe().ok();
        let prefix = program.as_ref().and_then(|path| path.ancestors().nth(2));
        Catalogue {
            machine: Machine::new("/".into(), cpu),
            tables: Tables::new(tables, default_cache(), prefix),
            offcore: OnceLock::new(),
            may_use_libpfm: std::env::var_os("PITOT_NO_LIBPFM").is_none_or(|v| v.is_empty()),
        }
    }

    /// Reads `sys`, `proc`, `usr` and `cache` under `root`, in place of the machine's and the user's.
    pub fn under_root(self, root: impl Into<PathBuf>) -> Catalogue {
        let root = root.into();
        Catalogue {
            tables: Tables::new(
                self.tables.directory,
                Some(root.join("cache")),
                Some(&root.join("usr")),
            ),
            machine: Machine::new(root, self.machine.given_cpu),
            offcore: OnceLock::new(),
            ..self
        }
    }

    /// As on a machine where libpfm4 is not installed.
    pub fn without_libpfm(self) -> Catalogue {
        Catalogue {
            may_use_libpfm: false,
            ..self
        }
    }

    /// `None` where the system does not say, and none was given.
    pub fn cpu(&self) -> Option<&CpuModel> {
        self.machine.cpu()
    }

    pub fn is_for_this_machine(&self) -> bool {
        self.machine.is_host()
    }

    pub fn has_core_pmu(&self) -> bool {
        self.machine
            .core_pmus()
            .iter()
            .any(|pmu| pmu.perf_type.is_some())
    }

    pub(crate) fn is_core_pmu(&self, name: &str) -> bool {
        let mut pmus = self.machine.core_pmus().into_iter();
        layouts::is_core_pmu(name) || pmus.any(|pmu| pmu.name == name)
    }

    /// The vendor's files of metrics for this CPU, under `--event-tables` or else in the cache.
    pub fn metric_files(&self) -> Result<Vec<MetricFile>, EventError> {
        self.cpu()
            .map_or(Ok(Vec::new()), |cpu| self.tables.metric_files(cpu))
    }

    pub(crate) fn offcore(&self) -> Result<&[Offcore], EventError> {
        let tables = self.tables.core(&self.machine)?;
        Ok(self
            .offcore
            .get_or_init(|| Offcore::all(self.machine.known(), &tables)))
    }
}
