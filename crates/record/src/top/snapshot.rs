//! A window's samples by name. It owes nothing to the log, which may be replaced.

use std::sync::Arc;
use std::time::Duration;

use indexmap::IndexSet;
use pitot_analysis::{TRUNCATED, Weight, is_function, is_module, is_task};
use pitot_result::{Event, Loss, ModuleKind, StackEnd, Tables};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::recorder::Recording;
use super::window::Window;

/// The filters of the command line. An empty one keeps all.
#[derive(Default, PartialEq)]
pub struct Wanted {
    pub functions: Vec<String>,
    pub modules: Vec<String>,
    pub threads: Vec<String>,
    pub processes: Vec<String>,
}

/// What a row stands for.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Name {
    pub text: Arc<str>,
    /// A function's module, or a task's id.
    pub place: Arc<str>,
}

#[derive(Clone, Copy)]
pub struct Node {
    /// These two are positions in the names.
    pub function: usize,
    pub module: usize,
    pub caller: Option<usize>,
}

pub struct Entry {
    pub event: usize,
    pub node: usize,
    /// These two are positions in the names.
    pub thread: usize,
    pub process: usize,
    pub is_in_kernel: bool,
    pub weight: Weight,
}

#[derive(Default)]
pub struct Snapshot {
    pub title: String,
    pub span: Duration,
    pub events: Vec<(Event, Loss)>,
    pub names: IndexSet<Name, FxBuildHasher>,
    /// A function that calls itself is one node.
    pub nodes: Vec<Node>,
    pub entries: Vec<Entry>,
}

/// What is known of the log's ids.
#[derive(Default)]
struct Known {
    /// The functions, outermost first, and the module.
    frames: FxHashMap<u32, (Vec<usize>, usize)>,
    stacks: FxHashMap<u32, usize>,
    threads: FxHashMap<u32, Option<[usize; 2]>>,
}

fn keeps(wanted: &[String], fits: impl Fn(&str) -> bool) -> bool {
    wanted.is_empty() || wanted.iter().any(|own| fits(own))
}

impl Snapshot {
    pub fn new(recording: &Recording, window: &Window, wanted: &Wanted) -> Self {
        let (tables, mut known) = (recording.log.tables(), Known::default());
        let losses = recording.log.losses().iter().copied();
        let mut snapshot = Self {
            title: recording.title.clone(),
            span: window.span(),
            events: recording.events.iter().cloned().zip(losses).collect(),
            ..Self::default()
        };
        for (place, weight) in window.sums() {
            let tasks = (known.threads.entry(place.thread))
                .or_insert_with(|| snapshot.add_thread(tables, place.thread, wanted));
            let Some([thread, process]) = *tasks else {
                continue;
            };
            let node = snapshot.add_stack(tables, place.stack, &mut known);
            let frame = tables.frames[tables.stacks[place.stack as usize].frame as usize];
            let module = &tables.modules[frame.module as usize];
            let function = &snapshot.names[snapshot.nodes[node].function].text;
            if keeps(&wanted.modules, |own| is_module(module, own))
                && keeps(&wanted.functions, |own| is_function(function, own))
            {
                snapshot.entries.push(Entry {
                    event: place.event as usize,
                    node,
                    thread,
                    process,
                    is_in_kernel: module.kind == ModuleKind::Kernel,
                    weight,
                });
            }
        }
        snapshot
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    pub fn clear(&mut self) {
        (self.entries, self.span) = Default::default();
    }

    /// From a leaf to its root.
    pub fn walk(&self, leaf: usize) -> impl Iterator<Item = Node> {
        std::iter::successors(Some(self.nodes[leaf]), |node| {
            Some(self.nodes[node.caller?])
        })
    }

    pub fn name(&mut self, text: impl Into<Arc<str>>, place: impl Into<Arc<str>>) -> usize {
        let (text, place) = (text.into(), place.into());
        self.names.insert_full(Name { text, place }).0
    }

    pub fn call(&mut self, caller: Option<usize>, function: usize, module: usize) -> usize {
        (caller.filter(|&caller| self.nodes[caller].function == function)).unwrap_or_else(|| {
            self.nodes.push(Node {
                function,
                module,
                caller,
            });
            self.nodes.len() - 1
        })
    }

    /// Gives its name and its process's, unless the filters drop it.
    fn add_thread(&mut self, tables: &Tables, thread: u32, wanted: &Wanted) -> Option<[usize; 2]> {
        let thread = &tables.threads[thread as usize];
        let process = &tables.processes[thread.process as usize];
        let (tid, pid) = (thread.tid.to_string(), process.pid.to_string());
        let is_kept = keeps(&wanted.threads, |own| {
            own == tid || is_task(&thread.name, own)
        }) && keeps(&wanted.processes, |own| {
            own == pid || is_task(&process.name, own)
        });
        is_kept.then(|| {
            [
                self.name(thread.label(), tid),
                self.name(&*process.name, pid),
            ]
        })
    }

    fn add_frame(&mut self, tables: &Tables, id: u32) -> (Vec<usize>, usize) {
        let module = &tables.modules[tables.frames[id as usize].module as usize];
        let module: Arc<str> = module.name().into();
        let names = match &tables.names[id as usize] {
            None => vec!["[not yet named]".into()],
            Some(name) if name.source.is_empty() => vec![match name.function_start {
                Some(start) => format!("{module}+{start:#x}").into(),
                None => "[unknown]".into(),
            }],
            Some(name) => Vec::from_iter(name.source.iter().rev().map(|it| it.function.clone())),
        };
        let functions = Vec::from_iter(names.into_iter().map(|it| self.name(it, module.clone())));
        (functions, self.name(module, ""))
    }

    /// Gives its leaf.
    fn add_stack(&mut self, tables: &Tables, stack: u32, known: &mut Known) -> usize {
        let (mut unseen, mut next) = (Vec::new(), Some(stack));
        while let Some(id) = next.filter(|id| !known.stacks.contains_key(id)) {
            unseen.push(id);
            next = tables.stacks[id as usize].caller;
        }
        let (mut node, end) = (
            next.map(|id| known.stacks[&id]),
            tables.stacks[stack as usize].end,
        );
        if node.is_none() && end.is_truncated() && end != StackEnd::NotRequested {
            let name = self.name(TRUNCATED, "");
            node = Some(self.call(None, name, name));
        }
        for id in unseen.into_iter().rev() {
            let frame = tables.stacks[id as usize].frame;
            let (functions, module) =
                (known.frames.entry(frame)).or_insert_with(|| self.add_frame(tables, frame));
            for &function in &*functions {
                node = Some(self.call(node, function, *module));
            }
            known.stacks.extend(node.map(|node| (id, node)));
        }
        known.stacks[&stack]
    }
}
