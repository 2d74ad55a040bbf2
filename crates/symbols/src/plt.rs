//! The stubs through which a module calls other modules. They have no symbols, so each is
//! decoded to find the table slot that it jumps through, and the slot's relocation names it.

use std::ops::Range;

use object::elf;
use rustc_hash::FxHashMap;

use crate::Error;
use crate::elf::{Elf, Relocation, SectionHeader};
use crate::range_map::RangeMap;

const STUB_ALIGNMENT: usize = 8;

pub(crate) enum Target {
    Symbol(Box<[u8]>),
    /// An indirect function of this module, by the address of its resolver.
    Resolver(u64),
}

/// How a stub says which relocation is its own.
enum Reference {
    Slot(u64),
    /// The lazy half of a stub that is split between `.plt` and `.plt.sec`.
    Index(u32),
}

pub(crate) fn sections(elf: &Elf) -> impl Iterator<Item = &SectionHeader> {
    [".plt", ".plt.sec", ".plt.got", ".iplt"]
        .into_iter()
        .filter_map(|name| elf.section(name))
}

pub(crate) fn stubs(elf: &Elf) -> Result<RangeMap<Target>, Error> {
    type Decode = fn(&[u8], u64) -> Option<Reference>;
    let (decode, longest): (Decode, u64) = match elf.machine {
        elf::EM_X86_64 => (decode_x86_64, 16),
        elf::EM_AARCH64 => (decode_aarch64, 24),
        _ => return Ok(RangeMap::default()),
    };
    let read = |name| {
        elf.section(name)
            .map_or(Ok(Vec::new()), |section| elf.relocations(section))
    };
    let lazy = read(".rela.plt")?;
    // This table can be large, and few stubs need it.
    let needs_eager = elf.section(".plt.got").or(elf.section(".iplt")).is_some();
    let eager = if needs_eager {
        read(".rela.dyn")?
    } else {
        Vec::new()
    };
    let symbols = elf.dynamic_symbols()?;
    let target = |relocation: &Relocation| match relocation.symbol {
        0 => Some(Target::Resolver(relocation.addend as u64)),
        index => {
            let symbols = symbols.as_ref()?;
            Some(Target::Symbol(
                symbols.name(&symbols.get(index as usize)?).into(),
            ))
        }
    };

    let mut decoded: Vec<(Range<u64>, Reference)> = Vec::new();
    for section in sections(elf) {
        let (code, addresses) = (elf.read_section(section)?, section.addresses());
        for (offset, start) in (0..code.len())
            .zip(addresses.clone())
            .step_by(STUB_ALIGNMENT)
        {
            let Some(reference) = decode(&code[offset..], start) else {
                continue;
            };
            if let Some((previous, _)) = decoded
                .last_mut()
                .filter(|(range, _)| range.contains(&start))
            {
                previous.end = start;
            }
            decoded.push((
                start..start.saturating_add(longest).min(addresses.end),
                reference,
            ));
        }
    }
    let by_slot: FxHashMap<u64, &Relocation> = eager
        .iter()
        .chain(&lazy)
        .map(|relocation| (relocation.address, relocation))
        .collect();
    let stubs = decoded.into_iter().filter_map(|(range, reference)| {
        let relocation = match reference {
            Reference::Slot(slot) => by_slot.get(&slot).copied(),
            Reference::Index(index) => lazy.get(index as usize),
        };
        Some((range, target(relocation?)?))
    });
    Ok(RangeMap::new(stubs.collect()))
}

fn decode_x86_64(stub: &[u8], address: u64) -> Option<Reference> {
    const ENDBR64: &[u8] = &[0xf3, 0x0f, 0x1e, 0xfa];
    let mut code = stub.strip_prefix(ENDBR64).unwrap_or(stub);
    // push $index
    if let [0x68, index @ ..] = code
        && stub.starts_with(ENDBR64)
    {
        return Some(Reference::Index(u32::from_le_bytes(*index.first_chunk()?)));
    }
    // mov $index, %r11d (mold)
    if let [0x41, 0xbb, _, _, _, _, rest @ ..] = code {
        code = rest;
    }
    // [bnd] jmp *slot(%rip)
    let ([0xff, 0x25, operand @ ..] | [0xf2, 0xff, 0x25, operand @ ..]) = code else {
        return None;
    };
    let (distance, rest) = operand.split_first_chunk()?;
    let next = address.wrapping_add((stub.len() - rest.len()) as u64);
    Some(Reference::Slot(
        next.wrapping_add_signed(i32::from_le_bytes(*distance).into()),
    ))
}

fn decode_aarch64(stub: &[u8], address: u64) -> Option<Reference> {
    const BTI_C: u32 = 0xd503_245f;
    let word = |index: usize| {
        stub.as_chunks()
            .0
            .get(index)
            .copied()
            .map(u32::from_le_bytes)
    };
    let first = usize::from(word(0)? == BTI_C);
    // adrp x16, page; ldr x17, [x16, offset]
    let (adrp, load) = (word(first)?, word(first + 1)?);
    if adrp & 0x9f00_001f != 0x9000_0010 || load & 0xffc0_03ff != 0xf940_0211 {
        return None;
    }
    let pages = ((adrp >> 5 & 0x7_ffff) << 2 | adrp >> 29 & 3) as i32;
    let distance = i64::from(pages << 11 >> 11) << 12;
    let page = (address.wrapping_add(first as u64 * 4) & !0xfff).wrapping_add_signed(distance);
    Some(Reference::Slot(
        page.wrapping_add(u64::from(load >> 10 & 0xfff) * 8),
    ))
}
