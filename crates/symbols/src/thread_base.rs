//! Recognises the C library's code at the bottom of every stack.

use std::ops::Range;

use object::elf;

use crate::Error;
use crate::elf::{Elf, RawSymbol, SymbolSection};
use crate::plt::{self, Target};

/// Names that only a C library may define.
const RESERVED_NAMES: [&[u8]; 12] = [
    b"_start",
    b"_start_c",
    b"__libc_start_main",
    b"__libc_start_main_impl",
    b"__libc_start_call_main",
    b"generic_start_main",
    b"libc_start_main_stage2",
    b"__clone",
    b"__clone3",
    b"__clone2",
    b"__thread_start",
    b"_dl_start_user",
];
/// glibc's `start_thread` is about 1 KiB long.
const MAX_FUNCTION_BYTES: u64 = 16 << 10;

#[derive(Default)]
pub(crate) struct ThreadBase {
    functions: Vec<Range<u64>>,
    /// Where a call to `_setjmp` goes, in a shared glibc. There, only the two functions that call
    /// `main` and a thread's start routine make that call, and stripping takes their names.
    setjmp: Vec<u64>,
    /// `exit` and `pthread_exit`, in a shared musl. There, only the same two kinds of function
    /// hand them the result of an indirect call.
    exits: Vec<u64>,
}

impl ThreadBase {
    pub fn find(elf: &Elf) -> Result<ThreadBase, Error> {
        let linkage = elf.linkage()?;
        let mut base = ThreadBase::default();
        // Before 2.34, glibc started threads in a library of their own.
        let is_glibc = [&b"libc.so."[..], b"libpthread.so."]
            .iter()
            .any(|name| linkage.soname.starts_with(name));
        // Older linkers give a shared library an entry point too, at its first function.
        if elf.entry != 0
            && !is_glibc
            && (elf.segment(elf::PT_INTERP).is_some() || linkage.needed.is_empty())
        {
            base.functions.push(elf.entry..elf.entry.saturating_add(1));
        }
        if !is_glibc && !linkage.needed.is_empty() {
            return Ok(base);
        }
        let symbols = match elf.full_symbols()? {
            Some(symbols) => Some(symbols),
            None => elf.dynamic_symbols()?,
        };
        if let Some(symbols) = symbols {
            base.add_named(&symbols);
            if is_glibc {
                base.setjmp = setjmp_addresses(elf, &symbols)?;
            }
            let named = |wanted: &[u8]| defined(&symbols).find(|(name, _)| *name == wanted);
            // musl's library is also its loader, and need not have a name of its own.
            if !is_glibc && named(b"_dlstart").or_else(|| named(b"__dls3")).is_some() {
                let exits = [named(b"exit"), named(b"pthread_exit")]
                    .into_iter()
                    .flatten();
                base.exits = exits.map(|(_, symbol)| symbol.address).collect();
            }
        }
        Ok(base)
    }

    fn add_named(&mut self, symbols: &SymbolSection) {
        let range =
            |symbol: &RawSymbol| symbol.address..symbol.address.saturating_add(symbol.size.max(1));
        let (mut pthread_create, mut is_musl, mut starters) = (None, false, Vec::new());
        for (name, symbol) in defined(symbols) {
            match name {
                _ if RESERVED_NAMES.contains(&name) => self.functions.push(range(&symbol)),
                b"pthread_create" => pthread_create = Some(symbol.address),
                b"__init_libc" => is_musl = true,
                b"start_thread" | b"start" | b"start_c11" => starters.push((name, range(&symbol))),
                _ => {}
            }
        }
        // A statically linked program may use these names too. The library's own function is
        // the one beside `pthread_create`.
        let Some(pthread_create) = pthread_create else {
            return;
        };
        let names: &[&[u8]] = if is_musl {
            &[b"start", b"start_c11"]
        } else {
            &[b"start_thread"]
        };
        for wanted in names {
            let ranges = starters
                .iter()
                .filter(|(name, _)| name == wanted)
                .map(|(_, range)| range);
            self.functions.extend(
                ranges
                    .min_by_key(|range| range.start.abs_diff(pthread_create))
                    .cloned(),
            );
        }
    }

    pub fn holds(&self, elf: &Elf, function: Range<u64>) -> bool {
        self.functions
            .iter()
            .any(|base| base.start < function.end && function.start < base.end)
            || self.exits_after(elf, function.end)
            || self.calls_setjmp(elf, function)
    }

    /// Whether the call that returns to `pc` is indirect, and the thread ends with its result.
    fn exits_after(&self, elf: &Elf, pc: u64) -> bool {
        let call_bytes = if elf.machine == elf::EM_X86_64 { 5 } else { 4 };
        let target = |address: u64| {
            let code = elf.read_address(address, call_bytes).ok()?;
            direct_call(elf.machine, &code, address)
        };
        // At most one move comes between the two calls.
        let mut next = (0..=4).filter_map(|offset| target(pc.wrapping_add(offset)));
        !self.exits.is_empty()
            && next.any(|target| self.exits.contains(&target))
            && target(pc.wrapping_sub(call_bytes)).is_none()
    }

    fn calls_setjmp(&self, elf: &Elf, function: Range<u64>) -> bool {
        let len = function.end.saturating_sub(function.start);
        if self.setjmp.is_empty() || len > MAX_FUNCTION_BYTES {
            return false;
        }
        let code = elf.read_address(function.start, len).unwrap_or_default();
        (0..code.len()).zip(function).any(|(offset, address)| {
            direct_call(elf.machine, &code[offset..], address)
                .is_some_and(|target| self.setjmp.contains(&target))
        })
    }
}

/// Defined symbols, by their names without a version.
fn defined(symbols: &SymbolSection) -> impl Iterator<Item = (&[u8], RawSymbol)> {
    let is_code = |symbol: &RawSymbol| {
        symbol.section != 0 && matches!(symbol.kind, elf::STT_FUNC | elf::STT_NOTYPE)
    };
    symbols.iter().filter(is_code).map(|symbol| {
        (
            symbols
                .name(&symbol)
                .split(|&byte| byte == b'@')
                .next()
                .unwrap_or_default(),
            symbol,
        )
    })
}

fn setjmp_addresses(elf: &Elf, symbols: &SymbolSection) -> Result<Vec<u64>, Error> {
    if let Some((_, symbol)) = defined(symbols).find(|(name, _)| name == b"_setjmp") {
        return Ok(vec![symbol.address]);
    }
    let stubs = plt::stubs(elf)?;
    let is_setjmp =
        |target: &Target| matches!(target, Target::Symbol(name) if **name == *b"_setjmp");
    Ok(stubs
        .entries()
        .iter()
        .filter(|(_, target)| is_setjmp(target))
        .map(|(range, _)| range.start)
        .collect())
}

/// Where the code would go if it started with a direct call.
fn direct_call(machine: elf::Machine, code: &[u8], address: u64) -> Option<u64> {
    let distance = match (machine, code) {
        (elf::EM_X86_64, [0xe8, operand @ ..]) => {
            i64::from(i32::from_le_bytes(*operand.first_chunk()?)) + 5
        }
        (elf::EM_AARCH64, [_, _, _, 0x94..=0x97, ..]) if address.is_multiple_of(4) => {
            i64::from(i32::from_le_bytes(*code.first_chunk()?) << 6 >> 4)
        }
        _ => return None,
    };
    Some(address.wrapping_add_signed(distance))
}
