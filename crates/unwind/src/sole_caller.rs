//! Proves that a function has one caller: nothing else in its module's file refers to it.
//!
//! The search goes through plain bytes, so it also finds what only looks like a reference. That
//! costs a proof, and makes no wrong one. Exported symbols, relocations and tables of pointers all
//! lie in loaded segments, and hold the function's address as it is.

use rustc_hash::FxHashMap;

use crate::cache::Cache;
use crate::calls::MAX_TAIL_CALLS;
use crate::code::flow::{Flow, Step};
use crate::space::Site;
use crate::{Arch, Frame, Module};

/// A search takes about a millisecond for each MiB, and samples wait for it.
const MAX_MODULE_BYTES: u64 = 8 << 20;
const MAX_SEARCHED_BYTES: u64 = 256 << 20;
/// How far a two-byte jump of x86-64 can go.
const SHORT_REACH: u64 = 130;

pub(crate) struct SoleCallers {
    arch: Arch,
    /// By a function's first address: the end of the one instruction that refers to it.
    references: FxHashMap<Frame, Option<u64>>,
    bytes_left: u64,
}

impl SoleCallers {
    pub fn new(arch: Arch) -> Self {
        Self {
            arch,
            references: FxHashMap::default(),
            bytes_left: MAX_SEARCHED_BYTES,
        }
    }

    /// Whether only the call that returns to `caller` leads to the function of `callee`.
    pub fn is_sole<M: Module>(
        &mut self,
        cache: &mut Cache,
        caller: Site<M>,
        callee: Site<M>,
    ) -> bool {
        (self.sole_call(cache, callee)).is_some_and(|call| call.frame == caller.frame)
    }

    fn sole_call<'a, M: Module>(
        &mut self,
        cache: &mut Cache,
        mut site: Site<'a, M>,
    ) -> Option<Site<'a, M>> {
        for _ in 0..MAX_TAIL_CALLS {
            let entry = site.at(cache.function(site)?.range.start);
            site = site.returning_to(self.sole_reference(cache, entry)?);
            match cache.function(site)?.transfer_before(site.pc())?.flow {
                Flow::Call(Some(_)) => return Some(site),
                Flow::Jump(Some(_)) | Flow::Branch(_) => {}
                _ => return None,
            }
        }
        None
    }

    fn sole_reference(&mut self, cache: &mut Cache, entry: Site<impl Module>) -> Option<u64> {
        if let Some(&known) = self.references.get(&entry.frame) {
            return known;
        }
        let sizes = entry.module.segments().into_iter().map(|each| each.size);
        let size = sizes.fold(0, u64::saturating_add);
        self.bytes_left =
            (self.bytes_left.checked_sub(size)).filter(|_| size <= MAX_MODULE_BYTES)?;
        let sole = match self.search(cache, entry).as_deref() {
            Some(&[sole]) => Some(sole),
            _ => None,
        };
        self.references.insert(entry.frame, sole);
        sole
    }

    /// Where each reference ends. `None` if a part of the module cannot be read.
    fn search(&self, cache: &mut Cache, entry: Site<impl Module>) -> Option<Vec<u64>> {
        let (target, mut found) = (entry.frame.address, Vec::new());
        for segment in entry.module.segments() {
            let (start, size) = (segment.address, segment.size as usize);
            let bytes =
                Some(entry.module.read_code(start, size)).filter(|all| all.len() == size)?;
            start.checked_add(segment.size)?;
            match (segment.is_code, self.arch) {
                (true, Arch::X86_64) => {
                    found.extend(x86_64_operands(&bytes, start, target, entry.bias == 0));
                    // Two bytes match by chance too often, so these are decoded.
                    found.extend(short_jumps(&bytes, start, target).filter(|&end| {
                        (cache.function(entry.returning_to(end)))
                            .is_none_or(|function| function.transfer_before(end).is_some())
                    }));
                }
                (true, Arch::Aarch64) => {
                    found.extend(aarch64_operands(&bytes, start, target));
                    found.extend(pointers(&bytes, start, target));
                }
                (false, _) => found.extend(pointers(&bytes, start, target)),
            }
        }
        Some(found)
    }
}

fn pointers(bytes: &[u8], start: u64, target: u64) -> impl Iterator<Item = u64> {
    let words = bytes.array_windows::<8>().zip(start..);
    words.filter_map(move |(word, at)| (u64::from_le_bytes(*word) == target).then_some(at + 8))
}

/// Four bytes that hold the distance from a call, a jump or a `lea`, or else the address itself,
/// if the module lies where it was linked to.
fn x86_64_operands(
    code: &[u8],
    start: u64,
    target: u64,
    is_fixed: bool,
) -> impl Iterator<Item = u64> {
    let operands = code.array_windows::<5>().zip(start..);
    operands.filter_map(move |(&[before, operand @ ..], at)| {
        let (value, end) = (i32::from_le_bytes(operand), at + 5);
        // Padding ends in four zeros too, just before a function.
        let is_relative = end.wrapping_add_signed(value.into()) == target
            && match before {
                0xe8 | 0xe9 => true,
                0x80..=0x8f => code[..(at - start) as usize].ends_with(&[0x0f]),
                _ => before & 0xc7 == 0x05,
            };
        (is_relative || (is_fixed && value == target as i32)).then_some(end)
    })
}

fn short_jumps(code: &[u8], start: u64, target: u64) -> impl Iterator<Item = u64> {
    let near = target.saturating_sub(SHORT_REACH)..target.saturating_add(SHORT_REACH);
    near.filter_map(move |at| {
        let offset = usize::try_from(at.checked_sub(start)?).ok()?;
        let &[opcode, distance] = code.get(offset..)?.first_chunk()?;
        let leads_there = (at + 2).wrapping_add_signed((distance as i8).into()) == target;
        (leads_there && matches!(opcode, 0x70..=0x7f | 0xeb)).then_some(at + 2)
    })
}

fn aarch64_operands(code: &[u8], start: u64, target: u64) -> Vec<u64> {
    const PAGE: u64 = 4096;
    let (mut found, mut page, mut offset) = (Vec::new(), None, None);
    for (word, at) in code.as_chunks().0.iter().zip((start..).step_by(4)) {
        let word = u32::from_le_bytes(*word);
        let step = Step::of_aarch64(word, at);
        let distance = i64::from((((word >> 5) << 2 | word >> 29 & 3) << 11) as i32 >> 11);
        let is_adr = word & 0x9f00_0000 == 0x1000_0000;
        let is_adrp = word & 0x9f00_0000 == 0x9000_0000;
        let is_add = word & 0xffc0_0000 == 0x9100_0000;
        if step.target() == Some(target) || (is_adr && at.wrapping_add_signed(distance) == target) {
            found.push(step.next);
        } else if is_adrp && (at / PAGE).wrapping_add_signed(distance) == target / PAGE {
            page = Some(step.next);
        } else if is_add && u64::from(word >> 10) % PAGE == target % PAGE {
            offset = Some(step.next);
        }
    }
    // The two halves of an address need not be near each other.
    found.extend(page.and(offset));
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_way_to_name_a_function_on_x86_64_is_found() {
        let ways: [&[u8]; 5] = [
            b"\xe8\xfb\x0f\x00\x00",         // call
            b"\xe9\xfb\x0f\x00\x00",         // jmp
            b"\x0f\x85\xfa\x0f\x00\x00",     // jne
            b"\x48\x8d\x3d\xf9\x0f\x00\x00", // lea
            b"\xbf\x00\x20\x00\x00",         // mov
        ];
        for code in ways {
            let found = |target| Vec::from_iter(x86_64_operands(code, 0x1000, target, true));
            assert_eq!(found(0x2000), [0x1000 + code.len() as u64], "{code:x?}");
            assert_eq!(found(0x2010), []);
        }
        let padding = b"\x90\x0f\x1f\x80\x00\x00\x00\x00";
        assert_eq!(x86_64_operands(padding, 0x1ff8, 0x2000, true).count(), 0);
        assert!(short_jumps(b"\x90\xeb\xed", 0x1010, 0x1000).eq([0x1013]));
    }

    #[test]
    fn each_way_to_name_a_function_on_aarch64_is_found() {
        let ways: [&[u32]; 7] = [
            &[0x97ff_fc04],              // bl
            &[0x17ff_fc04],              // b
            &[0x54ff_8081],              // b.ne
            &[0xb4ff_8080],              // cbz
            &[0x3607_8080],              // tbz
            &[0x10ff_8080],              // adr
            &[0xf0ff_ffe0, 0x9100_4000], // adrp and add
        ];
        for words in ways {
            let code = Vec::from_iter(words.iter().flat_map(|word| word.to_le_bytes()));
            let end = 0x2000 + code.len() as u64;
            assert_eq!(aarch64_operands(&code, 0x2000, 0x1010), [end], "{words:x?}");
            assert_eq!(aarch64_operands(&code, 0x2000, 0x1020), []);
        }
    }
}
