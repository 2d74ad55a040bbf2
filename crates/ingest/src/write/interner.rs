//! Gives each distinct module, frame and stack one id in the log.

use std::sync::Arc;

use pitot_process::Module;
use pitot_result::{Caller, FrameName, LogWriter, ModuleKind, SourceFrame, StackEnd};
use pitot_runtimes::Context;
use pitot_unwind::Frame;
use rustc_hash::FxHashMap;

use crate::order::address_space::AddressSpace;
use crate::order::module_table::KERNEL;
use crate::unwind::fingerprint::Fingerprint;

/// Threads share this many remembered stacks, so that dead threads cost nothing.
const RECENT_STACKS: usize = 256;
/// What a table of 2^17 buckets holds: about 3 MiB.
const MAX_FINGERPRINTS: usize = 114_688;

/// A frame that the log has just met, for the namer.
pub(crate) struct NewFrame {
    pub id: u32,
    pub stored: pitot_result::Frame,
    pub owner: Owner,
}

pub(crate) enum Owner {
    Kernel,
    Module(Arc<Module>),
    Nothing,
}

#[derive(Clone, Copy)]
struct Step {
    frame: Frame,
    ids: Ids,
}

#[derive(Clone, Copy)]
struct Ids {
    frame_id: u32,
    stack_id: u32,
}

/// A thread's last stack, root first. The next one mostly differs only near the leaf.
#[derive(Clone, Default)]
struct Recent {
    end: Option<StackEnd>,
    steps: Vec<Step>,
}

pub(crate) struct Interner {
    modules: FxHashMap<u32, u32>,
    frames: FxHashMap<Frame, u32>,
    stacks: FxHashMap<(Caller, u32), u32>,
    recent: Vec<Recent>,
    met: FxHashMap<Fingerprint, Ids>,
    placeholders: FxHashMap<&'static str, u32>,
    /// Where the kernel's text starts; `None` if that is hidden from this user.
    kernel_base: Option<u64>,
    runtimes: Arc<Context>,
    pub new_frames: Vec<NewFrame>,
    /// For each frame, the samples that have it as their leaf.
    pub leaf_samples: Vec<u64>,
    /// Likewise the recorded branches there. It ends with the last frame that has any.
    pub branches: Vec<u64>,
}

impl Interner {
    pub fn new(kernel_base: Option<u64>, runtimes: Arc<Context>) -> Self {
        Self {
            modules: FxHashMap::default(),
            frames: FxHashMap::default(),
            stacks: FxHashMap::default(),
            recent: vec![Recent::default(); RECENT_STACKS],
            met: FxHashMap::default(),
            placeholders: FxHashMap::default(),
            kernel_base,
            runtimes,
            new_frames: Vec::new(),
            leaf_samples: Vec::new(),
            branches: Vec::new(),
        }
    }

    /// `frames` is leaf first. `None` only if it is empty.
    pub fn stack(
        &mut self,
        log: &mut LogWriter,
        thread: u32,
        (frames, end): (&[Frame], StackEnd),
        fingerprint: Fingerprint,
        space: &AddressSpace,
    ) -> Option<u32> {
        let leaf = match self.met.get(&fingerprint) {
            Some(&leaf) => leaf,
            None => {
                let leaf = self.leaf(log, thread, frames, end, space)?;
                if self.met.len() >= MAX_FINGERPRINTS {
                    self.met.clear();
                }
                *self.met.entry(fingerprint).or_insert(leaf)
            }
        };
        self.leaf_samples[leaf.frame_id as usize] += 1;
        Some(leaf.stack_id)
    }

    fn leaf(
        &mut self,
        log: &mut LogWriter,
        thread: u32,
        frames: &[Frame],
        end: StackEnd,
        space: &AddressSpace,
    ) -> Option<Ids> {
        let slot = thread as usize % RECENT_STACKS;
        let Recent {
            end: last_end,
            mut steps,
        } = std::mem::take(&mut self.recent[slot]);
        let shared = steps
            .iter()
            .zip(frames.iter().rev())
            .take_while(|(step, frame)| step.frame == **frame)
            .count();
        steps.truncate(if last_end == Some(end) { shared } else { 0 });
        for &frame in frames.iter().rev().skip(steps.len()) {
            let caller = steps
                .last()
                .map_or(Caller::End(end), |step| Caller::Stack(step.ids.stack_id));
            steps.push(self.step(log, caller, frame, space));
        }
        let leaf = steps.last().map(|step| step.ids);
        self.recent[slot] = Recent {
            end: Some(end),
            steps,
        };
        leaf
    }

    /// The stack for `count` records of the branch at `frame`, whose callers are unknown.
    pub fn branch(
        &mut self,
        log: &mut LogWriter,
        frame: Frame,
        count: u64,
        space: &AddressSpace,
    ) -> u32 {
        let step = self.step(log, Caller::End(StackEnd::NotRequested), frame, space);
        let id = step.ids.frame_id as usize;
        self.branches.resize(self.branches.len().max(id + 1), 0);
        self.branches[id] += count;
        step.ids.stack_id
    }

    #[inline]
    fn step(
        &mut self,
        log: &mut LogWriter,
        caller: Caller,
        frame: Frame,
        space: &AddressSpace,
    ) -> Step {
        let frame_id = match self.frames.get(&frame) {
            Some(&id) => id,
            None => self.add_frame(log, frame, space),
        };
        let stack_id = *self
            .stacks
            .entry((caller, frame_id))
            .or_insert_with(|| log.add_stack(caller, frame_id));
        Step {
            frame,
            ids: Ids { frame_id, stack_id },
        }
    }

    /// For a sample that does not make its leaf hot code, as allocations far outnumber the others.
    pub fn cold_stack(
        &mut self,
        log: &mut LogWriter,
        thread: u32,
        frames: &[Frame],
        end: StackEnd,
        space: &AddressSpace,
    ) -> Option<u32> {
        let leaf = self.leaf(log, thread, frames, end, space)?;
        let count = &mut self.leaf_samples[leaf.frame_id as usize];
        *count = 1.max(*count);
        Some(leaf.stack_id)
    }

    /// A stack that stands for what has none.
    pub fn placeholder(&mut self, log: &mut LogWriter, name: &'static str) -> u32 {
        if let Some(&known) = self.placeholders.get(name) {
            return known;
        }
        let next_module = self.modules.len() as u32;
        let module = *self.modules.entry(Frame::UNMAPPED).or_insert_with(|| {
            log.define_module(next_module, unknown_module());
            next_module
        });
        // No code is mapped so low.
        let address = self.placeholders.len() as u64 + 1;
        let frame = log.add_frame(pitot_result::Frame { module, address });
        self.leaf_samples.push(0);
        let source = vec![SourceFrame {
            function: name.into(),
            file: None,
            line: None,
            local_to: None,
        }];
        let function_start = None;
        log.name_frame(
            frame,
            address,
            &FrameName {
                function_start,
                source,
            },
        );
        let stack = log.add_stack(Caller::End(StackEnd::Unseen), frame);
        *self.placeholders.entry(name).or_insert(stack)
    }

    /// Writes the names that a JIT announced only after their frames were written.
    pub fn write_late_names(&self, log: &mut LogWriter) {
        for frame in self.runtimes.generated.take_lately_named() {
            self.name_generated(log, frame);
        }
    }

    fn name_generated(&self, log: &mut LogWriter, frame: Frame) {
        if let Some((&id, name)) = self
            .frames
            .get(&frame)
            .zip(self.runtimes.generated.name(frame))
        {
            log.name_frame(id, frame.address, &name);
        }
    }

    fn add_frame(&mut self, log: &mut LogWriter, frame: Frame, space: &AddressSpace) -> u32 {
        let generated = self.runtimes.generated.module(frame);
        let is_generated = generated.is_some();
        let (owner, address) = match frame.module {
            KERNEL => (
                Owner::Kernel,
                self.kernel_base
                    .map_or(0, |base| frame.address.wrapping_sub(base)),
            ),
            id => (
                space
                    .module(id)
                    .cloned()
                    .map_or(Owner::Nothing, Owner::Module),
                frame.address,
            ),
        };
        let next_module = self.modules.len() as u32;
        let module = *self.modules.entry(frame.module).or_insert_with(|| {
            let stored = match &owner {
                Owner::Kernel => pitot_result::Module::pseudo(ModuleKind::Kernel, "[kernel]"),
                Owner::Module(module) => module.stored.clone(),
                Owner::Nothing => generated.unwrap_or_else(unknown_module),
            };
            log.define_module(next_module, stored);
            next_module
        });
        let stored = pitot_result::Frame { module, address };
        let id = log.add_frame(stored);
        self.frames.insert(frame, id);
        self.leaf_samples.push(0);
        match is_generated {
            // No file could give these names later, so they are written with their first sample.
            true => self.name_generated(log, frame),
            false => self.new_frames.push(NewFrame { id, stored, owner }),
        }
        id
    }
}

fn unknown_module() -> pitot_result::Module {
    pitot_result::Module::pseudo(ModuleKind::Anonymous, "[unknown]")
}
