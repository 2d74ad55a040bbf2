//! Who ran, and where: the side of a sample that is not its stack.

use std::sync::Arc;

use pitot_result::{Manifest, Tables, Thread};

use super::value::Value;

#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Task {
    pub id: u32,
    pub name: Arc<str>,
}

/// What a sample's further columns hold, by their names. A stack also has its leaf in the tree.
#[derive(Debug, Default)]
pub struct Details(pub(crate) Vec<(String, Value<'static>, Option<u32>)>);

static NO_DETAILS: Details = Details(Vec::new());

#[derive(Clone, Copy)]
pub struct Origin<'a> {
    pub manifest: &'a Manifest,
    /// The run's id. It is 0 where only a thread is meant.
    pub run: u32,
    pub pid: u32,
    pub process: &'a str,
    pub command: Option<&'a str>,
    pub thread: &'a Thread,
    /// `u32::MAX` for imported samples that do not say.
    pub cpu: u32,
    pub data_address: Option<u64>,
    pub(crate) details: &'a Details,
}

impl<'a> Origin<'a> {
    pub(crate) fn new(manifest: &'a Manifest, tables: &'a Tables, thread: u32, cpu: u32) -> Self {
        let thread = &tables.threads[thread as usize];
        let process = &tables.processes[thread.process as usize];
        Self {
            manifest,
            run: 0,
            pid: process.pid,
            process: &process.name,
            command: process.command.as_deref(),
            thread,
            cpu,
            data_address: None,
            details: &NO_DETAILS,
        }
    }

    pub fn detail(&self, column: &str) -> Value<'a> {
        let found = self.details.0.iter().find(|(name, ..)| name == column);
        found.map_or(Value::Null, |(_, value, _)| value.borrowed())
    }

    /// The leaf in the profile's tree, for a column of stacks.
    pub fn stack(&self, column: &str) -> Option<u32> {
        self.details.0.iter().find(|(name, ..)| name == column)?.2
    }

    /// Absent in a result that is not a parallel job's.
    pub fn rank(&self) -> Option<u32> {
        self.manifest.rank.map(|rank| rank.index)
    }

    /// Absent where the kernel did not tell the topology.
    pub fn socket(&self) -> Option<u32> {
        let cpus = &self.manifest.machine.cpus;
        let in_place = cpus.get(self.cpu as usize).filter(|cpu| cpu.id == self.cpu);
        (in_place.or_else(|| cpus.iter().find(|cpu| cpu.id == self.cpu)))?.socket
    }
}
