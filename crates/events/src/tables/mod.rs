//! A CPU's tables, in the order in which they are asked: on disk, the project's own, Intel's
//! built in. Each is read when a name first needs it.

pub(crate) mod builtin;
pub(crate) mod definition;
mod encoder;
pub(crate) mod fetch;
pub(crate) mod files;
mod json;
pub(crate) mod mapfile;
pub(crate) mod own;
pub(crate) mod rows;
pub(crate) mod server;
pub(crate) mod store;
mod table;

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use crate::kernel::{layouts, names_in};
use crate::machine::Machine;
use crate::syntax::strip_prefix_ignoring_case;
use crate::{CpuModel, EventError};
use definition::Definition;
use files::Files;
use mapfile::{Contents, Mapfile};
use pitot_diagnostic::{Diagnostic, diagnostic};
use store::{TableDirectory, TableStore};
pub(crate) use table::Table;

/// A JSON file that holds metrics: Intel's `{"Metrics": […]}`, or the kernel's rows with a
/// `MetricExpr`, which may lie among events.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MetricFile {
    pub path: PathBuf,
    /// `cpu`, or the core type that it is for.
    pub pmu: &'static str,
}

#[derive(Default)]
pub(crate) struct Tables {
    /// From `--event-tables`.
    pub directory: Option<PathBuf>,
    pub cache: Option<PathBuf>,
    /// What was installed with pitot.
    shipped: Option<PathBuf>,
    disk: OnceLock<Result<Disk, EventError>>,
    own: OnceLock<Option<Table>>,
    builtin_core: OnceLock<Option<Table>>,
    builtin_uncore: OnceLock<Option<Table>>,
}

#[derive(Default)]
pub(crate) struct Disk {
    pub table: Option<Table>,
    /// It came with pitot, so the vendor may have a newer one.
    pub is_shipped: bool,
    /// Why the tables on disk gave less than the user may expect.
    pub remarks: Vec<Diagnostic>,
}

impl Tables {
    pub fn new(directory: Option<PathBuf>, cache: Option<PathBuf>, prefix: Option<&Path>) -> Self {
        Self {
            directory,
            cache,
            shipped: prefix.map(|prefix| prefix.join("share/pitot/events")),
            ..Self::default()
        }
    }

    /// The tables that may hold core events.
    pub fn core(&self, machine: &Machine) -> Result<Vec<&Table>, EventError> {
        let own = self.own.get_or_init(|| machine.known().map(own::table));
        let builtin = self
            .builtin_core
            .get_or_init(|| builtin::core(machine.known()?));
        Ok([&self.disk(machine)?.table, own, builtin]
            .into_iter()
            .flatten()
            .collect())
    }

    pub fn all(&self, machine: &Machine) -> Result<Vec<&Table>, EventError> {
        let mut tables = self.core(machine)?;
        tables.extend(
            self.builtin_uncore
                .get_or_init(|| builtin::uncore(machine.known()?)),
        );
        Ok(tables)
    }

    /// The tables in which `name` could be.
    pub fn for_name(&self, machine: &Machine, name: &str) -> Result<Vec<&Table>, EventError> {
        match strip_prefix_ignoring_case(name, "UNC") {
            Some(_) => self.all(machine),
            None => self.core(machine),
        }
    }

    /// Whether the vendor's whole list is at hand, so that a name outside it is wrong.
    pub fn are_complete(&self, machine: &Machine) -> Result<bool, EventError> {
        let is_built_in = machine
            .known()
            .is_some_and(|cpu| builtin::exists_for(cpu) && !cpu.builtin_is_borrowed);
        Ok(is_built_in || self.disk(machine)?.table.is_some())
    }

    /// Whether `name` looks like an uncore event, and no table has any of those.
    pub fn lack_the_kind_of(&self, machine: &Machine, name: &str) -> bool {
        let is_uncore = |own: &Definition| !layouts::is_core_pmu(&own.encoding.pmu);
        let has_uncore = |table: &&Table| table.definitions.iter().any(is_uncore);
        strip_prefix_ignoring_case(name, "UNC_").is_some()
            && self
                .all(machine)
                .is_ok_and(|all| !all.iter().any(has_uncore))
    }

    pub fn disk(&self, machine: &Machine) -> Result<&Disk, EventError> {
        let read = || {
            machine
                .cpu()
                .map_or(Ok(Disk::default()), |cpu| self.read_disk(cpu))
        };
        self.disk.get_or_init(read).as_ref().map_err(Clone::clone)
    }

    /// Whether `error` is why the tables on disk could not be read.
    pub fn failed_with(&self, error: &EventError) -> bool {
        matches!(self.disk.get(), Some(Err(own)) if own == error)
    }

    /// `--event-tables`, then each CPU's directory in the cache, then what came with pitot.
    pub fn stores(&self) -> Vec<TableDirectory> {
        let cached = self.cache.iter().flat_map(|cache| {
            names_in(cache)
                .into_iter()
                .filter(|n| !n.starts_with('.'))
                .map(|n| cache.join(n))
        });
        self.directory
            .iter()
            .cloned()
            .chain(cached)
            .chain(self.shipped.clone())
            .map(TableDirectory)
            .collect()
    }

    pub fn metric_files(&self, cpu: &CpuModel) -> Result<Vec<MetricFile>, EventError> {
        for store in self.stores() {
            let files = match Files::find(&store, cpu, &[Contents::Core, Contents::Metrics]) {
                Err(_) if self.is_of_no_known_cpu(&store, cpu) => continue,
                found => found?,
            };
            let has_metrics = |file: &files::File| {
                ["\"MetricExpr\"", "\"Metrics\""]
                    .iter()
                    .any(|key| file.text.contains(key))
            };
            let present = files.into_iter().flat_map(|files| files.present);
            let found = present.filter(has_metrics).map(|file| MetricFile {
                path: file.location.into(),
                pmu: file.core_pmu,
            });
            let found: Vec<_> = found.collect();
            if !found.is_empty() {
                return Ok(found);
            }
        }
        Ok(Vec::new())
    }

    /// A folder of the cache whose mapfile is spoilt may be any CPU's, and must not stop the others.
    fn is_of_no_known_cpu(&self, store: &TableDirectory, cpu: &CpuModel) -> bool {
        Some(&store.0) != self.directory.as_ref()
            && Mapfile::all_in(store, cpu.vendor())
                .any(|mapfile| mapfile.and_then(|own| own.entries_for(cpu)).is_err())
    }

    fn read_disk(&self, cpu: &CpuModel) -> Result<Disk, EventError> {
        let mut disk = Disk::default();
        for store in self.stores() {
            let files = match Files::find(&store, cpu, &[Contents::Core, Contents::BeyondCore]) {
                Err(error) if self.is_of_no_known_cpu(&store, cpu) => {
                    disk.remarks.push(diagnostic!(
                        TablesIncomplete,
                        "{cause}, so that folder is passed over; remove it, and fetch its CPU again",
                        cause = error.message
                    ));
                    continue;
                }
                found => found?,
            };
            if Some(&store.0) == self.directory.as_ref() {
                let files = files.as_ref().ok_or_else(|| no_mapfile(&store))?;
                if files.entries.is_empty() {
                    disk.remarks.push(diagnostic!(
                        TablesIncomplete,
                        "{folder} has no table for {cpu}",
                        folder = store.locate(""),
                        cpu
                    ));
                }
                let absent = files.absent.iter().filter(|(_, c)| *c == Contents::Core);
                disk.remarks.extend(absent.map(|(file, _)| {
                    diagnostic!(TablesIncomplete, "the table {file} is missing", file)
                }));
            }
            if let Some(files) = files.filter(|files| !files.present.is_empty()) {
                let mut table = files.to_table(cpu, store.locate(""))?;
                if let Some(known) = cpu.known() {
                    own::lend_precision(known, &mut table);
                }
                disk.table = Some(table);
                disk.is_shipped = Some(&store.0) == self.shipped.as_ref();
                break;
            }
        }
        Ok(disk)
    }
}

fn no_mapfile(store: &dyn TableStore) -> EventError {
    EventError::new(format!(
        "there are no event tables for this CPU at {}",
        store.locate("")
    ))
    .note("no mapfile.csv is there, nor under arch/ for the CPU's architecture")
    .help("give the top of a copy of intel/perfmon, or the kernel's tools/perf/pmu-events")
}
