//! Who ran, and where: the side of a sample that is not its stack.

use std::sync::Arc;

use pitot_result::{Manifest, Tables};

use crate::Key;

/// Has only the fields that the query's keys ask for, so that all else is summed.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Context {
    /// Also absent in a result that is not a parallel job's.
    pub rank: Option<u32>,
    pub process: Option<Task>,
    pub thread: Option<Task>,
    /// Also absent for imported samples that do not say.
    pub cpu: Option<u32>,
    /// Also absent where the kernel did not tell the topology.
    pub socket: Option<u32>,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Task {
    pub id: u32,
    pub name: Arc<str>,
}

impl Context {
    pub(crate) fn new(
        keys: &[Key],
        manifest: &Manifest,
        tables: &Tables,
        thread: u32,
        cpu: u32,
    ) -> Self {
        let thread = &tables.threads[thread as usize];
        let process = &tables.processes[thread.process as usize];
        let socket = || {
            manifest
                .machine
                .cpus
                .iter()
                .find(|known| known.id == cpu)?
                .socket
        };
        Self {
            rank: (manifest.rank)
                .filter(|_| keys.contains(&Key::Rank))
                .map(|rank| rank.index),
            process: keys.contains(&Key::Process).then(|| Task {
                id: process.pid,
                name: process.name.as_str().into(),
            }),
            thread: keys.contains(&Key::Thread).then(|| Task {
                id: thread.tid,
                name: thread.name.as_str().into(),
            }),
            cpu: (keys.contains(&Key::Cpu) && cpu != u32::MAX).then_some(cpu),
            socket: keys.contains(&Key::Socket).then(socket).flatten(),
        }
    }
}
