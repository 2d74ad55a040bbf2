//! The options that say whose events a command means.

use std::path::PathBuf;

use pitot_events::{Catalogue, CpuModel};

#[derive(Debug, Clone, Default, clap::Args)]
pub struct CatalogueArgs {
    /// Another CPU than this machine's: GenuineIntel-6-2D, AuthenticAMD-25-1, 0x410fd0c0 or 'Zen 4'
    #[arg(long, value_name = "ID")]
    pub cpu_model: Option<CpuModel>,
    #[command(flatten)]
    pub tables: TablesArg,
}

#[derive(Debug, Clone, Default, clap::Args)]
pub struct TablesArg {
    /// A copy of intel/perfmon or of the kernel's pmu-events [env: PITOT_EVENT_TABLES]
    #[arg(long, value_name = "DIR")]
    event_tables: Option<PathBuf>,
}

impl CatalogueArgs {
    /// Takes from `other` what was not given here.
    pub fn or(self, other: Self) -> Self {
        Self {
            cpu_model: self.cpu_model.or(other.cpu_model),
            tables: TablesArg {
                event_tables: self.tables.event_tables.or(other.tables.event_tables),
            },
        }
    }

    /// Reads nothing until a name needs it.
    pub fn open(&self) -> Catalogue {
        Catalogue::for_cpu(self.cpu_model.clone(), self.tables.directory())
    }
}

impl TablesArg {
    /// An empty variable is an unset one, which clap's own `env` would refuse.
    pub fn directory(&self) -> Option<PathBuf> {
        let variable = std::env::var_os("PITOT_EVENT_TABLES").filter(|value| !value.is_empty());
        self.event_tables.clone().or(variable.map(PathBuf::from))
    }
}
