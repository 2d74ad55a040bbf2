//! Gives a sample its data address, and what was mapped there just then.

mod regions;
mod stale_files;
mod thread_pointers;

use std::sync::Arc;

use pitot_access::{Access, Finder, Kind, Pointer};
use pitot_process::{Mapping, Module};
use pitot_unwind::{AddressSpace as _, Arch, Registers};

pub(crate) use self::regions::{Backing, Regions};
use self::stale_files::StaleFiles;
pub use self::thread_pointers::FindRobustList;
use self::thread_pointers::ThreadPointers;
use super::address_space::AddressSpace;
use crate::decode::memory::AddressSource;
use crate::decode::record::{Sample, Task};
use crate::read::span::Span;

/// No page is mapped so low.
const MIN_ADDRESS: u64 = 4096;

#[derive(Default)]
pub(crate) struct Located {
    /// Absent if only `pointers` tell anything.
    pub source: Option<AddressSource>,
    pub address: Option<u64>,
    pub size: Option<u32>,
    pub kind: Option<Kind>,
    /// Absent if nothing is known to be mapped there.
    pub backing: Option<Backing>,
    /// The module whose own memory it is, with its bias.
    pub module: Option<(Arc<Module>, u64)>,
    /// Its offset from the thread pointer, if it is thread-local.
    pub in_thread: Option<u64>,
    pub pointers: Vec<Pointer>,
}

pub(crate) struct Locator {
    arch: Arch,
    finder: Finder,
    /// Only for live processes.
    stale_files: Option<StaleFiles>,
    thread_pointers: Option<ThreadPointers>,
}

impl Locator {
    pub fn new(arch: Arch, is_live: bool, find_robust_list: Option<FindRobustList>) -> Self {
        Self {
            arch,
            finder: Finder::new(arch),
            stale_files: is_live.then(StaleFiles::default),
            thread_pointers: find_robust_list.map(ThreadPointers::new),
        }
    }

    pub fn locate(
        &mut self,
        source: AddressSource,
        (time, sample, bytes): (u64, &Sample<Span>, &[u8]),
        space: &AddressSpace,
        regions: &mut Arc<Regions>,
    ) -> Option<Located> {
        let mut located = self.access(source, sample, bytes, space)?;
        let Some(address) = located.address else {
            return Some(located);
        };
        if address >> 63 == 1 {
            located.backing = Some(Backing::Kernel);
        } else if let Some(owner) = space
            .binary_around(address)
            .filter(|it| is_loaded(it, regions))
        {
            located.module = Some((owner.module.clone(), owner.bias));
        } else if located.backing.is_none() {
            if let (Some(Backing::File(_)), Some(stale)) =
                (regions.at(address), &mut self.stale_files)
            {
                stale.drop_from(regions, sample.task.pid, time);
            }
            located.backing = regions.at(address).cloned();
            if let Some(Backing::Anonymous | Backing::Heap) = located.backing {
                located.in_thread = self.offset_in_thread(address, sample.task, time, space);
            }
        }
        Some(located)
    }

    /// Only within the program's own thread-local storage.
    fn offset_in_thread(
        &mut self,
        address: u64,
        task: Task,
        time: u64,
        space: &AddressSpace,
    ) -> Option<u64> {
        let (pointers, (program, bytes)) = (self.thread_pointers.as_mut()?, space.thread_locals()?);
        let end = pointers.of(task, program.module.id, time)?;
        (end.saturating_sub(bytes)..end)
            .contains(&address)
            .then(|| address.wrapping_sub(end))
    }

    fn access(
        &mut self,
        source: AddressSource,
        sample: &Sample<Span>,
        bytes: &[u8],
        space: &AddressSpace,
    ) -> Option<Located> {
        let code = (space.region(sample.ip)).filter(|_| sample.in_user_mode && !sample.is_32_bit);
        let told = self.arch.untagged(sample.memory.address);
        let mut pointers = Vec::new();
        let mut decode = || {
            let registers = sample.registers.of(bytes);
            let registers = Registers::from_perf(self.arch, sample.register_mask, registers)?;
            (registers.pc() == sample.ip).then_some(())?;
            pointers = self.finder.pointers_before(code.as_ref()?, &registers);
            self.finder.interrupted(code.as_ref()?, &registers)
        };
        let decoded = match source {
            AddressSource::Decoded => match decode() {
                None if pointers.is_empty() => return None,
                None => {
                    return Some(Located {
                        pointers,
                        ..Located::default()
                    });
                }
                found => found,
            },
            // x86 traps after the access, and Arm before it.
            AddressSource::Watchpoint { length, .. } if self.arch == Arch::X86_64 => decode()
                .filter(|Access { address, shape, .. }| {
                    *address < told.saturating_add(length)
                        && told < address.saturating_add(shape.size.into())
                }),
            _ => None,
        };
        let is_at_instruction = match source {
            AddressSource::Decoded => false,
            // A fault may be that of fetching the instruction.
            AddressSource::Fault => told.wrapping_sub(sample.ip) >= 16,
            AddressSource::Watchpoint { .. } => self.arch != Arch::X86_64,
            _ => sample.is_exact,
        };
        let shape = decoded.map(|access| access.shape).or_else(|| {
            pointers.clear();
            let code = code.filter(|_| is_at_instruction)?;
            pointers = self.finder.pointers_at(&code, sample.ip);
            self.finder.shape_at(&code, sample.ip)
        });
        let told_kind = match source {
            AddressSource::Watchpoint { is_of_writes, .. } => is_of_writes.then_some(Kind::Write),
            _ => sample.memory.kind(),
        };
        // Any other address need not be that of the access's first byte.
        let has_size = decoded.is_some() || source.is_hardware();
        let address = decoded.map_or(told, |access| access.address);
        let is_of_thread = decoded.is_some_and(|access| access.is_of_thread);
        (address >= MIN_ADDRESS || is_of_thread).then(|| Located {
            source: Some(source),
            address: (!is_of_thread).then_some(address),
            in_thread: is_of_thread.then_some(address),
            pointers,
            size: shape.filter(|_| has_size).map(|shape| shape.size),
            kind: shape.map(|shape| shape.kind).or(told_kind),
            backing: (decoded.filter(|access| access.is_on_stack)).map(|_| Backing::Stack),
            module: None,
        })
    }
}

/// False if other memory has taken the place of its data, as after `dlclose`.
fn is_loaded(mapping: &Mapping, regions: &Regions) -> bool {
    let segments = (mapping.module.binary.iter()).flat_map(|binary| binary.segments());
    let ends = segments.filter_map(|(address, size, _)| address.checked_add(size.checked_sub(1)?));
    match ends
        .max()
        .and_then(|last| regions.at(last.wrapping_add(mapping.bias)))
    {
        // A library inside an archive has a longer path than its mapping.
        Some(Backing::File(path)) => mapping.module.stored.path_text().starts_with(&**path),
        Some(_) => false,
        None => true,
    }
}
