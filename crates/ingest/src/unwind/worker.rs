//! Turns each sample's call chain, registers and stack bytes into frames.

use std::iter;
use std::sync::mpsc::{Receiver, Sender};
use std::sync::{Arc, Mutex};

use pitot_process::Module;
use pitot_result::{StackEnd, Stacks};
use pitot_runtimes::{ThreadInfo, Views, Wait};
use pitot_unwind::{
    AddressSpace, Arch, Cut, End, Frame, Method, Precise, Registers, Snapshot, Unwinder,
};

use super::data::{self, FindNode};
use super::fingerprint::Fingerprint;
use super::kernel_chain::{self, SharedSymbols};
use super::recorded_chain::RecordedChain;
use crate::decode::driver::Quirks;
use crate::decode::record::{Sample, StackCopy};
use crate::decode::scheduling::{OfWait, WaitKind, WaitObject};
use crate::message::{Message, Stack, Unwound};
use crate::order::module_table::KERNEL;
use crate::order::sequencer::{Job, PlacedSample};
use crate::read::span::{Joiner, Span};
use crate::write::inference::Check;

/// A call chain's entries from here up are markers, which say whose addresses follow.
const FIRST_MARKER: u64 = -4095i64 as u64;
const USER_MARKER: u64 = -512i64 as u64;

pub(crate) struct Worker {
    arch: Arch,
    /// `None` where stacks were not asked for.
    unwinder: Option<Unwinder>,
    keeps_cuts: bool,
    checked_bytes: Option<usize>,
    /// Of the sample in hand.
    cut: Option<Cut>,
    max_chain_entries: usize,
    quirks: Arc<[Quirks]>,
    kernel: Option<SharedSymbols>,
    kernel_chain: Vec<u64>,
    user_chain: Vec<u64>,
    pub find_node: Option<FindNode>,
}

impl Worker {
    pub fn new(
        arch: Arch,
        stacks: Stacks,
        max_chain_entries: usize,
        keeps_cuts: bool,
        quirks: Arc<[Quirks]>,
        kernel: Option<SharedSymbols>,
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
            keeps_cuts,
            checked_bytes: Check::copy_bytes().filter(|_| keeps_cuts),
            cut: None,
            max_chain_entries,
            quirks,
            kernel,
            kernel_chain: Vec::new(),
            user_chain: Vec::new(),
            find_node: None,
        }
    }

    pub fn run(mut self, jobs: &Mutex<Receiver<Job>>, writer: &Sender<Message>) {
        let (mut usual_depth, mut views, mut joined) = (0, Views::default(), Vec::new());
        for job in iter::from_fn(|| jobs.lock().ok()?.recv().ok()) {
            let mut frames = Vec::with_capacity(usual_depth * job.samples.len());
            let mut threads = Vec::new();
            let mut joiner = Joiner::new(&mut joined);
            let unwound = job.samples.iter().map(|placed| {
                let stack = joiner.stack(&placed.sample, placed.sample.bytes());
                let first = frames.len();
                let end =
                    self.unwind_with_runtimes(placed, stack, &mut views, &mut threads, &mut frames);
                let end = leave_library(placed, end, &mut frames, first);
                let first = first + scheduler_frames(placed, &frames[first..]);
                describe_wait(placed, stack, &frames[first..], &mut views);
                let walked = self.unwinder.as_mut().map_or(0..0, Unwinder::take_walked);
                let named = data::name(placed, walked, self.find_node.as_ref());
                let stack = Stack {
                    range: first..frames.len(),
                    end,
                    cut: self.cut.take().map(Box::new),
                    fingerprint: Fingerprint::of(&frames[first..], end),
                };
                (stack, named)
            });
            let (stacks, data) = unwound.unzip();
            usual_depth = (frames.len() * 5 / 4)
                .checked_div(job.samples.len())
                .unwrap_or(usual_depth);
            views.forget_ended();
            if writer
                .send(Message::Unwound(Box::new(Unwound {
                    job,
                    frames,
                    stacks,
                    data,
                    threads,
                })))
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
        views: &mut Views,
        threads: &mut Vec<(u32, ThreadInfo)>,
        frames: &mut Vec<Frame>,
    ) -> StackEnd {
        let (space, thread) = (&*placed.context.space, placed.context.thread);
        if space.hosted.is_empty() {
            return self.unwind(placed, stack, space, frames);
        }
        let mut sample = pitot_runtimes::Sample::new(placed.sample.task, placed.time, stack);
        sample.is_blocked = matches!(placed.sample.of_wait.as_deref(), Some(OfWait::Look(_)));
        if let Some(info) = views.thread(&space.hosted, &sample)
            && (info.name.is_some() || threads.last().is_none_or(|(last, _)| *last != thread))
        {
            threads.push((thread, info));
        }
        let (space, first) = (views.space(&space.hosted, &sample, space), frames.len());
        let end = self.unwind(placed, stack, &space, frames);
        let walked = frames.len();
        space.finish(frames, first);
        if let Some(cut) = &mut self.cut {
            let count = (cut.frame_count + frames.len()).saturating_sub(walked);
            cut.frame_count = count.max(first + 1);
        }
        end
    }

    /// Appends at least one frame.
    fn unwind(
        &mut self,
        placed: &PlacedSample,
        stack: &[u8],
        space: &impl AddressSpace<Module = Module>,
        frames: &mut Vec<Frame>,
    ) -> StackEnd {
        let (sample, bytes) = (&placed.sample, placed.sample.bytes());
        let quirks = (self.quirks.get(sample.event as usize).copied()).unwrap_or_default();
        let precise = (quirks.precise).map(|registers| Precise {
            is_exact: sample.is_exact,
            registers,
        });
        self.split_chain(sample.chain.of(bytes));
        let registers = sample.registers.of(bytes);
        // If IBS interrupts the kernel for a sample in user mode, the registers are the kernel's.
        let registers = Registers::from_perf(self.arch, sample.register_mask, registers)
            .filter(|registers| precise.is_none() || registers.sp() >> 63 == 0);
        let user_pc = match sample.in_user_mode {
            true => Some(sample.ip),
            false => (registers.as_ref().map(Registers::pc)).or(self.user_chain.first().copied()),
        };
        let leaf = frames.len();
        // A user-mode event whose interrupt came late belongs to the code that left user mode.
        let is_users = sample.in_user_mode || quirks.is_user_only;
        let is_unsure = !is_users && self.push_kernel_frames(sample, precise.is_some(), frames);
        if self.unwinder.is_none() {
            frames.extend(is_users.then(|| leaf_at(space, user_pc.unwrap_or(0), None)));
            return StackEnd::NotRequested;
        }
        frames.extend(sample.in_user_mode.then(|| user_frame(space, sample.ip)));
        let precise = precise.filter(|_| sample.in_user_mode);
        let end = self.unwind_user(placed, (registers, stack), precise, space, frames);
        if frames.len() == leaf {
            frames.push(user_frame(space, user_pc.unwrap_or(0)));
            return match end {
                StackEnd::Root => StackEnd::StackUnreadable,
                end => end,
            };
        }
        match end {
            StackEnd::Root if is_unsure => StackEnd::RootByTiming,
            end => end,
        }
    }

    fn split_chain(&mut self, bytes: &[u8]) {
        self.kernel_chain.clear();
        self.user_chain.clear();
        let mut is_users = false;
        for &entry in bytes.as_chunks().0 {
            match u64::from_le_bytes(entry) {
                marker @ FIRST_MARKER.. => is_users |= marker == USER_MARKER,
                address if is_users => self.user_chain.push(address),
                address => self.kernel_chain.push(address),
            }
        }
    }

    /// Says whether the sampled function's caller is in doubt.
    fn push_kernel_frames(
        &self,
        sample: &Sample<Span>,
        is_precise: bool,
        frames: &mut Vec<Frame>,
    ) -> bool {
        let function_of = |address| {
            let mut symbols = self.kernel.as_ref()?.lock().ok()?;
            symbols.lookup(address).map(|symbol| symbol.start)
        };
        let chain = &self.kernel_chain;
        let precise = is_precise.then(|| kernel_chain::of_precise(sample.ip, chain, function_of));
        let callers = (precise.as_ref()).map_or(chain.get(1..).unwrap_or_default(), |callers| {
            callers.addresses
        });
        let addresses = callers.iter().map(|address| address.wrapping_sub(1));
        frames.extend(iter::once(sample.ip).chain(addresses).map(|address| Frame {
            module: KERNEL,
            address,
        }));
        precise.is_some_and(|callers| callers.is_unsure)
    }

    /// `frames` ends with the kernel's, or with the leaf of a sample in user mode.
    fn unwind_user(
        &mut self,
        placed: &PlacedSample,
        (registers, stack): (Option<Registers>, &[u8]),
        precise: Option<Precise>,
        space: &impl AddressSpace<Module = Module>,
        frames: &mut Vec<Frame>,
    ) -> StackEnd {
        let sample = &placed.sample;
        let Some(unwinder) = &mut self.unwinder else {
            return StackEnd::NotRequested;
        };
        let chain_was_full =
            self.kernel_chain.len() + self.user_chain.len() >= self.max_chain_entries;
        let Some(mut registers) = registers else {
            let chain = RecordedChain {
                addresses: &self.user_chain,
                was_full: chain_was_full,
                precise,
            };
            return chain.walk(sample, unwinder, space, frames);
        };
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
        let is_guess = matches!(sample.of_wait.as_deref(), Some(OfWait::Look(_)))
            && unwinder.recover_frame_pointer(&mut registers, stack, space);
        let snapshot = Snapshot {
            registers: &registers,
            stack,
            copy_was_full: sample.copy == StackCopy::Full,
            chain: &self.user_chain,
            chain_was_full,
            precise,
        };
        let sampled = frames.pop_if(|_| sample.in_user_mode);
        let first = frames.len();
        let trial = self.checked_bytes.and_then(|bytes| {
            let short = Snapshot {
                stack: stack.get(..bytes)?,
                chain: &[],
                ..snapshot
            };
            unwinder.walk(&short, space, frames);
            frames.truncate(first);
            unwinder.take_cut()
        });
        let end = match stack_end(unwinder.walk(&snapshot, space, frames), sample.copy) {
            StackEnd::Root if is_guess => StackEnd::RootByGuess,
            end => end,
        };
        self.cut = match end {
            StackEnd::Root => trial,
            _ if self.keeps_cuts && lacks_only_stack(end) => unwinder.take_cut(),
            _ => None,
        };
        // The walk may have named the leaf by a later pc.
        if let (Some(sampled), Some(leaf)) = (sampled, frames.get_mut(first))
            && (precise.is_some() || sample.ip != registers.pc())
        {
            *leaf = leaf_at(
                space,
                sample.ip,
                Some(*leaf).filter(|&leaf| leaf != sampled),
            );
        }
        end
    }
}

/// Every wait that a tracepoint shows ends in the scheduler, so it goes to the call that waits.
fn scheduler_frames(placed: &PlacedSample, frames: &[Frame]) -> usize {
    match placed.sample.of_wait.as_deref() {
        Some(OfWait::Look(_)) => frames
            .iter()
            .position(|frame| frame.module != KERNEL)
            .unwrap_or(0),
        _ => 0,
    }
}

/// The stack of an allocation begins in pitot's library. Without a copy, it has only the caller.
fn leave_library(
    placed: &PlacedSample,
    end: StackEnd,
    frames: &mut Vec<Frame>,
    first: usize,
) -> StackEnd {
    let Some(allocation) = &placed.sample.allocation else {
        return end;
    };
    let own = (frames[first..].iter()).take_while(|frame| frame.module == frames[first].module);
    frames.drain(first..first + own.count());
    if frames.len() > first {
        return end;
    }
    frames.push(user_frame(
        &*placed.context.space,
        allocation.caller.wrapping_sub(1),
    ));
    match end {
        StackEnd::NotRequested => end,
        _ if placed.sample.copy == StackCopy::Shed => StackEnd::Overloaded,
        _ if end.is_truncated() => end,
        _ => StackEnd::NoUnwindInfo,
    }
}

/// Names the object of a look, and lets the process's runtime correct its kind.
fn describe_wait(placed: &PlacedSample, stack: &[u8], frames: &[Frame], views: &mut Views) {
    let (Some(site), Some(OfWait::Look(look))) = (&placed.site, placed.sample.of_wait.as_deref())
    else {
        return;
    };
    let space = &placed.context.space;
    let name = match &look.object {
        Some(WaitObject::Name(name)) => Some(name.clone()),
        Some(WaitObject::Child { name, .. }) => name.clone(),
        &Some(WaitObject::Address(address)) => {
            let sample = pitot_runtimes::Sample::new(placed.sample.task, placed.time, stack);
            let (kind, name) = match views.describe_wait(&space.hosted, &sample, address, frames) {
                Some(Wait::Lock(name)) => (WaitKind::Lock, name),
                Some(Wait::Sleep) => (WaitKind::Sleep, None),
                Some(Wait::Child(name)) => (WaitKind::Child, name),
                Some(Wait::Stopped(reason)) => (WaitKind::Other, Some(reason.into())),
                Some(Wait::Internal) => (look.kind, space.variable_at(address)),
                None => (
                    look.kind,
                    space
                        .variable_at(address)
                        .or_else(|| Some(format!("{address:#x}"))),
                ),
            };
            site.kind.get_or_init(|| kind);
            name
        }
        None => None,
    };
    if let Some(name) = name {
        site.object.get_or_init(|| name.into());
    }
}

fn leaf_at(space: &impl AddressSpace<Module = Module>, pc: u64, walked: Option<Frame>) -> Frame {
    let owned = space.owner(pc).and_then(|owner| owner.leaf(pc, walked));
    owned.unwrap_or_else(|| user_frame(space, pc))
}

pub(crate) fn user_frame(space: &impl AddressSpace<Module = Module>, address: u64) -> Frame {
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
        End::RootByTiming => StackEnd::RootByTiming,
        End::RootByInference => StackEnd::RootByInference,
        _ if copy == StackCopy::Shed => StackEnd::Overloaded,
        End::CopyExhausted => StackEnd::CopyExhausted,
        End::StackUnreadable => StackEnd::StackUnreadable,
        End::NoUnwindInfo => StackEnd::NoUnwindInfo,
        End::BadFrame => StackEnd::BadFrame,
        End::ChainLimit => StackEnd::ChainLimit,
        End::NoFramePointer => StackEnd::NoFramePointer,
        End::Overtaken => StackEnd::Overtaken,
    }
}

fn lacks_only_stack(end: StackEnd) -> bool {
    use StackEnd::{ChainLimit, CopyExhausted, NoFramePointer, StackUnreadable};
    matches!(
        end,
        CopyExhausted | StackUnreadable | ChainLimit | NoFramePointer
    )
}
