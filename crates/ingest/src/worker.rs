//! Turns each sample's call chain, registers and stack bytes into frames.

use std::iter;
use std::ops::Range;
use std::sync::Mutex;
use std::sync::mpsc::{Receiver, Sender};

use pitot_result::{StackEnd, Stacks};
use pitot_unwind::hotspot::Jvm;
use pitot_unwind::{
    AddressSpace, Arch, Beyond, End, Frame, Java, Method, Registers, Snapshot, Unwinder,
};

use crate::inference::{Inference, Moment};
use crate::module::Module;
use crate::module_table::KERNEL;
use crate::record::StackCopy;
use crate::recorded_chain::RecordedChain;
use crate::runtime::Jvms;
use crate::sequencer::{Job, PlacedSample};
use crate::writer::Message;

/// A call chain's entries from here up are markers, which say whose addresses follow.
const FIRST_MARKER: u64 = -4095i64 as u64;
const USER_MARKER: u64 = -512i64 as u64;

pub(crate) struct Unwound {
    pub job: Job,
    /// Every sample's frames, each leaf first.
    pub frames: Vec<Frame>,
    /// One for each of the job's samples.
    pub stacks: Vec<(Range<usize>, StackEnd)>,
    /// Threads that were sampled in a JVM, each with its Java name if that is new.
    pub java_threads: Vec<(u32, Option<String>)>,
}

pub(crate) struct Worker {
    arch: Arch,
    /// `None` where stacks were not asked for.
    unwinder: Option<Unwinder>,
    inference: Option<Inference>,
    most_chain_entries: usize,
    user_chain: Vec<u64>,
}

impl Worker {
    pub fn new(
        arch: Arch,
        stacks: Stacks,
        most_chain_entries: usize,
        inference: Option<Inference>,
    ) -> Self {
        let method = match stacks {
            Stacks::Auto => Some(Method::Auto),
            Stacks::Fp => Some(Method::FramePointers),
            Stacks::Dwarf => Some(Method::Dwarf),
            Stacks::None => None,
        };
        Self {
            arch,
            unwinder: method.map(|method| Unwinder::new(arch, method)),
            inference,
            most_chain_entries,
            user_chain: Vec::new(),
        }
    }

    pub fn run(mut self, jobs: &Mutex<Receiver<Job>>, writer: &Sender<Message>) {
        let (mut usual_frame_count, mut jvms, mut joined) = (0, Jvms::default(), Vec::new());
        for job in iter::from_fn(|| jobs.lock().ok()?.recv().ok()) {
            let mut frames = Vec::with_capacity(usual_frame_count);
            let mut java_threads = Vec::new();
            let unwind = |placed: &PlacedSample| {
                let stack = placed.sample.whole_stack(&placed.buffer.bytes, &mut joined);
                note_thread(placed, stack, &mut jvms, &mut java_threads);
                let first = frames.len();
                let end = self.unwind_with_runtimes(placed, stack, &mut jvms, &mut frames);
                (first..frames.len(), end)
            };
            let stacks = job.samples.iter().map(unwind).collect();
            usual_frame_count = frames.len();
            jvms.forget_ended();
            if let Some((inference, last)) = self.inference.as_mut().zip(job.samples.last()) {
                inference.end_batch(last.time);
            }
            if writer
                .send(Message::Unwound(Unwound {
                    job,
                    frames,
                    stacks,
                    java_threads,
                }))
                .is_err()
            {
                return;
            }
        }
    }

    fn unwind_with_runtimes(
        &mut self,
        placed: &PlacedSample,
        stack: &[u8],
        jvms: &mut Jvms,
        frames: &mut Vec<Frame>,
    ) -> StackEnd {
        let (space, first) = (&*placed.context.space, frames.len());
        let mut view = (space.hosted.jvm.as_ref()).map(|jvm| jvms.view(jvm, placed.time));
        let (None, Some(jit)) = (view.as_mut().and_then(|view| view.jvm()), &space.hosted.jit)
        else {
            return self.unwind(
                placed,
                stack,
                space,
                view.and_then(|view| view.jvm()),
                frames,
            );
        };
        let mut moment = jit.at(placed.time);
        let end = self.unwind(placed, stack, &moment.space(space), None, frames);
        if moment.name(&mut frames[first..], view.is_some())
            && let Some(view) = view
        {
            view.note_missed_code();
        }
        end
    }

    /// Appends at least one frame.
    fn unwind(
        &mut self,
        placed: &PlacedSample,
        stack: &[u8],
        space: &impl AddressSpace<Module = Module>,
        mut jvm: Option<&mut Jvm>,
        frames: &mut Vec<Frame>,
    ) -> StackEnd {
        let (sample, bytes, time) = (&placed.sample, &placed.buffer.bytes, placed.time);
        let leaf_at = |jvm: Option<&mut Jvm>, address| match jvm {
            Some(jvm) if jvm.owns(address) => jvm.frame_at(address, time),
            _ => user_frame(space, address),
        };
        let leaf = frames.len();
        frames.push(match sample.in_user_mode {
            true if self.unwinder.is_none() => leaf_at(jvm.as_deref_mut(), sample.ip),
            true => user_frame(space, sample.ip),
            false => Frame {
                module: KERNEL,
                address: sample.ip,
            },
        });
        let Some(unwinder) = &mut self.unwinder else {
            return StackEnd::NotRequested;
        };

        let entries = bytes[sample.chain.clone()]
            .as_chunks()
            .0
            .iter()
            .map(|entry| u64::from_le_bytes(*entry));
        let is_address = |entry: &u64| *entry < FIRST_MARKER;
        let kernel_chain = entries
            .clone()
            .take_while(|&entry| entry != USER_MARKER)
            .filter(is_address);
        let hides_kernel = kernel_chain.clone().next().is_none();
        if !sample.in_user_mode {
            frames.extend(kernel_chain.skip(1).map(|address| Frame {
                module: KERNEL,
                address: address.wrapping_sub(1),
            }));
        }
        self.user_chain.clear();
        self.user_chain.extend(
            entries
                .clone()
                .skip_while(|&entry| entry != USER_MARKER)
                .filter(is_address),
        );

        let Some(registers) = Registers::from_perf(
            self.arch,
            sample.register_mask,
            &bytes[sample.registers.clone()],
        ) else {
            let chain = RecordedChain {
                addresses: &self.user_chain,
                was_full: entries.filter(is_address).count() >= self.most_chain_entries,
            };
            return chain.walk(sample, unwinder, space, frames);
        };
        if !sample.in_user_mode && hides_kernel && space.region(registers.pc()).is_some() {
            // A user-mode event whose interrupt came late belongs to the code that left user mode.
            frames.truncate(leaf);
        }
        if !sample.in_user_mode
            && placed.context.may_be_in_exec
            && space.region(registers.pc()).is_none()
        {
            return StackEnd::Root;
        }
        if sample.is_32_bit {
            frames.extend((!sample.in_user_mode).then(|| user_frame(space, registers.pc())));
            return StackEnd::ThirtyTwoBit;
        }
        let snapshot = Snapshot {
            registers: &registers,
            stack,
            copy_was_full: sample.copy == StackCopy::Full,
            chain: &self.user_chain,
            chain_was_full: entries.filter(is_address).count() >= self.most_chain_entries,
        };
        frames.truncate(if sample.in_user_mode {
            leaf
        } else {
            frames.len()
        });
        let java = jvm.as_deref_mut().map(|jvm| Java { jvm, time });
        let first = frames.len();
        let mut end = stack_end(
            unwinder.walk_mixed(&snapshot, space, java, frames),
            sample.copy,
        );
        if let Some(inference) = &mut self.inference {
            let moment = Moment {
                thread: placed.context.thread,
                tid: sample.task.tid,
                time,
                sp: registers.sp(),
                copy: snapshot.stack,
            };
            let cut = frames.len();
            let walk = |beyond: Beyond| {
                frames.truncate(cut);
                let java = jvm.as_deref_mut().map(|jvm| Java { jvm, time });
                matches!(
                    unwinder.walk_beyond(&snapshot, beyond, space, java, frames),
                    End::Root | End::RootByGuess
                )
            };
            if !lacks_only_stack(end) {
                inference.learn(&moment);
            } else if inference.finish(&moment, walk) {
                frames.drain(first..cut);
                end = StackEnd::RootByInference;
            } else {
                frames.truncate(cut);
            }
        }
        // A precise event's address is the one to charge; the registers are from just after it.
        // In the interpreter, only the registers tell the method.
        if sample.in_user_mode
            && sample.ip != registers.pc()
            && !jvm.as_ref().is_some_and(|jvm| jvm.interprets_at(sample.ip))
        {
            frames[leaf] = leaf_at(jvm, sample.ip);
        }
        end
    }
}

fn note_thread(
    placed: &PlacedSample,
    stack: &[u8],
    jvms: &mut Jvms,
    found: &mut Vec<(u32, Option<String>)>,
) {
    let PlacedSample {
        time,
        sample,
        context,
        ..
    } = placed;
    if let Some(jvm) = &context.space.hosted.jvm {
        let name = jvms.view(jvm, *time).thread_name(sample.task, *time, stack);
        if name.is_some() || found.last().is_none_or(|(last, _)| *last != context.thread) {
            found.push((context.thread, name));
        }
    }
}

fn user_frame(space: &impl AddressSpace<Module = Module>, address: u64) -> Frame {
    match space.region(address) {
        Some(region) => Frame {
            module: region.module.id,
            address: address.wrapping_sub(region.bias),
        },
        None => Frame {
            module: Frame::UNMAPPED,
            address,
        },
    }
}

fn stack_end(end: End, copy: StackCopy) -> StackEnd {
    match end {
        End::Root => StackEnd::Root,
        End::RootByGuess => StackEnd::RootByGuess,
        _ if copy == StackCopy::Shed => StackEnd::Overloaded,
        End::CopyExhausted => StackEnd::CopyExhausted,
        End::StackUnreadable => StackEnd::StackUnreadable,
        End::NoUnwindInfo => StackEnd::NoUnwindInfo,
        End::BadFrame => StackEnd::BadFrame,
        End::ChainLimit => StackEnd::ChainLimit,
        End::NoFramePointer => StackEnd::NoFramePointer,
    }
}

fn lacks_only_stack(end: StackEnd) -> bool {
    use StackEnd::{ChainLimit, CopyExhausted, NoFramePointer, StackUnreadable};
    matches!(
        end,
        CopyExhausted | StackUnreadable | ChainLimit | NoFramePointer
    )
}
