//! Each launch gives a program's processes and threads new ids. Here they get back those of the
//! first launch, so that a thread's events from several runs stand in one row.

use std::hash::Hash;

use pitot_result::Tables;
use rustc_hash::FxHashMap;

/// Tasks of one name pair up in the order of their ids, if two launches have equally many.
#[derive(Default)]
pub(super) struct TaskIds {
    pids: FxHashMap<(String, usize), Vec<u32>>,
    /// Within the process of that id.
    tids: FxHashMap<((u32, String), usize), Vec<u32>>,
}

impl TaskIds {
    pub fn renumber(
        &mut self,
        Tables {
            processes, threads, ..
        }: &mut Tables,
    ) {
        pair_up(
            &mut self.pids,
            processes
                .iter_mut()
                .map(|process| (process.name.clone(), &mut process.pid)),
        );
        let tids = threads.iter_mut().map(|thread| {
            (
                (processes[thread.process as usize].pid, thread.name.clone()),
                &mut thread.tid,
            )
        });
        pair_up(&mut self.tids, tids);
    }
}

fn pair_up<'a, Name: Hash + Eq>(
    first: &mut FxHashMap<(Name, usize), Vec<u32>>,
    tasks: impl Iterator<Item = (Name, &'a mut u32)>,
) {
    let mut by_name = FxHashMap::<Name, Vec<&mut u32>>::default();
    for (name, id) in tasks {
        by_name.entry(name).or_default().push(id);
    }
    for (name, ids) in by_name {
        let mut own: Vec<u32> = ids.iter().map(|id| **id).collect();
        own.sort_unstable();
        own.dedup();
        let first = first
            .entry((name, own.len()))
            .or_insert_with(|| own.clone());
        for id in ids {
            *id = first[own.partition_point(|other| other < id)];
        }
    }
}
