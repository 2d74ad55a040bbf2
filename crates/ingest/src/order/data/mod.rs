//! Gives a sample its data address, and what was mapped there just then.

mod regions;
mod stale_files;

use std::sync::Arc;

use pitot_access::{Access, Finder, Kind};
use pitot_process::{Mapping, Module};
use pitot_unwind::{AddressSpace as _, Arch, Registers};

pub(crate) use self::regions::{Backing, Regions};
use self::stale_files::StaleFiles;
use super::address_space::AddressSpace;
use crate::decode::memory::AddressSource;
use crate::decode::record::Sample;
use crate::read::feed::Span;

/// No page is mapped so low.
const MIN_ADDRESS: u64 = 4096;

pub(crate) struct Located {
    pub source: AddressSource,
    pub address: u64,
    pub size: Option<u32>,
    pub kind: Option<Kind>,
    /// Absent if nothing is known to be mapped there.
    pub backing: Option<Backing>,
    /// The module whose own memory it is, with its bias.
    pub module: Option<(Arc<Module>, u64)>,
}

pub(crate) struct Locator {
    arch: Arch,
    finder: Finder,
    /// Only for live processes.
    stale_files: Option<StaleFiles>,
}

impl Locator {
    pub fn new(arch: Arch, is_live: bool) -> Self {
        Self {
            arch,
            finder: Finder::new(arch),
            stale_files: is_live.then(StaleFiles::default),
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
        let address = located.address;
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
        }
        Some(located)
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
        let mut decode = || {
            let registers = &bytes[sample.registers.clone()];
            let registers = Registers::from_perf(self.arch, sample.register_mask, registers)?;
            (registers.pc() == sample.ip).then_some(())?;
            self.finder.interrupted(code.as_ref()?, &registers)
        };
        let decoded = match source {
            AddressSource::Decoded => Some(decode()?),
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
            let code = code.filter(|_| is_at_instruction)?;
            self.finder.shape_at(&code, sample.ip)
        });
        let told_kind = match source {
            AddressSource::Watchpoint { is_of_writes, .. } => is_of_writes.then_some(Kind::Write),
            _ => sample.memory.kind(),
        };
        // Any other address need not be that of the access's first byte.
        let has_size = decoded.is_some() || source.is_hardware();
        let address = decoded.map_or(told, |access| access.address);
        (address >= MIN_ADDRESS).then(|| Located {
            source,
            address,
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
