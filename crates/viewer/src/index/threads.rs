//! Takes a thread of one launch and its like in every other launch as one, so that choosing it
//! leaves something of every event.

use std::sync::Arc;

use indexmap::IndexMap;
use pitot_analysis::Samples;
use rustc_hash::FxHashMap;
use serde_json::{Value, json};

#[derive(Clone, PartialEq, Eq, Hash)]
struct Names {
    rank: Option<u32>,
    process: Arc<str>,
    thread: Arc<str>,
}

pub(super) struct Threads {
    /// By names and by place among a run's threads of those names. The ids of the process and the
    /// thread are absent where launches differ in them.
    merged: IndexMap<(Names, u32), Option<(u32, u32)>>,
    /// By position in [`Samples::threads`].
    ids: Vec<u32>,
}

impl Threads {
    pub fn new(samples: &Samples, sampled: impl Iterator<Item = u32>) -> Self {
        let mut is_sampled = vec![false; samples.threads.len()];
        sampled.for_each(|thread| is_sampled[thread as usize] = true);
        let mut in_order = Vec::from_iter(samples.threads.iter().enumerate());
        in_order.sort_by_key(|(_, own)| (own.run, own.thread.id));
        let (mut merged, mut ids) = (IndexMap::new(), vec![0; is_sampled.len()]);
        let mut namesakes = FxHashMap::<(u32, Names), u32>::default();
        for (position, own) in in_order {
            let names = Names {
                rank: samples.profile.overview.runs[own.run as usize].rank,
                process: own.process.name.clone(),
                thread: own.thread.name.clone(),
            };
            let place = namesakes.entry((own.run, names.clone())).or_default();
            *place += 1;
            if is_sampled[position] {
                let (entry, own_ids) = (
                    merged.entry((names, *place)),
                    (own.process.id, own.thread.id),
                );
                ids[position] = entry.index() as u32;
                entry
                    .and_modify(|known: &mut Option<_>| {
                        *known = known.filter(|known| *known == own_ids)
                    })
                    .or_insert(Some(own_ids));
            }
        }
        Self { merged, ids }
    }

    pub fn id(&self, position: u32) -> u32 {
        self.ids[position as usize]
    }

    pub fn name(&self, id: usize) -> Option<&str> {
        Some(&self.merged.get_index(id)?.0.0.thread)
    }

    pub fn describe(&self) -> Value {
        let describe = |((names, place), ids): (&(Names, u32), &Option<(u32, u32)>)| {
            json!({
                "name": *names.thread, "process": *names.process, "rank": names.rank, "place": place,
                "pid": ids.map(|ids| ids.0), "tid": ids.map(|ids| ids.1),
            })
        };
        self.merged.iter().map(describe).collect()
    }
}
