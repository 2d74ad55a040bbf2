//! Derives rules from machine code, for functions whose CFI is missing or wrong.

pub(crate) mod aarch64;
pub(crate) mod go;
mod machine;
pub(crate) mod prologue;
mod search;
mod x86_64;

use crate::cursor::Cursor;
use crate::rule::GeneralRule;
use crate::stack::Stack;
use crate::{Arch, End, Module};

pub use self::machine::number as dwarf_number;
pub(crate) use self::x86_64::ends_with_call;

/// What the code at a pc shows about its frame.
pub(crate) enum Derived {
    /// The first code of a process or thread.
    Root,
    /// Where the first function of a fiber returns to, though no call precedes it.
    FiberRoot,
    /// A signal trampoline.
    Signal(GeneralRule),
    /// Just after the system call of `clone`: a root in the child, with these rules in the parent.
    AfterClone(Vec<GeneralRule>),
    /// Rules to try, the likeliest first; none if the code is unreadable or never returns.
    Returns(Vec<GeneralRule>),
}

/// Analyses the code that runs from `pc`, which is a return address unless `exact`.
pub(crate) fn derive(arch: Arch, module: &dyn Module, pc: u64, exact: bool) -> Derived {
    match arch {
        _ if !exact && is_fiber_root(arch, module, pc) => Derived::FiberRoot,
        Arch::X86_64 => x86_64::derive(module, pc, exact),
        Arch::Aarch64 => aarch64::derive(module, pc, exact),
    }
}

/// The ways out of a frame that its machine code suggests, for a runtime's own walk.
pub struct CodeRules(Vec<GeneralRule>);

impl CodeRules {
    /// `pc` is a return address unless `exact`.
    pub fn derive(arch: Arch, module: &dyn Module, pc: u64, exact: bool) -> Self {
        match derive(arch, module, pc, exact) {
            Derived::Returns(rules) => Self(rules),
            _ => Self(Vec::new()),
        }
    }

    /// The likeliest first.
    pub fn callers(&self, from: &Cursor, stack: &Stack) -> Vec<Result<Cursor, End>> {
        (self.0.iter().map(|rule| from.follow(rule, stack))).collect()
    }
}

/// False if the code shows that `pc` follows no call, and that nothing else returns there.
pub fn is_return_site(arch: Arch, module: &dyn Module, pc: u64) -> bool {
    let is_ordinary = match arch {
        Arch::X86_64 => x86_64::is_return_site(module, pc),
        Arch::Aarch64 => aarch64::is_return_site(module, pc),
    };
    is_ordinary || is_fiber_root(arch, module, pc)
}

/// Whether `pc` is the return address that `makecontext`, or Go, puts on a new stack.
pub(crate) fn is_fiber_root(arch: Arch, module: &dyn Module, pc: u64) -> bool {
    Surroundings::read(module, pc).is_some_and(|near| match arch {
        Arch::X86_64 => x86_64::is_fiber_root(&near),
        Arch::Aarch64 => aarch64::is_fiber_root(&near),
    })
}

/// The bytes on both sides of a pc.
struct Surroundings {
    bytes: Vec<u8>,
    /// Where the pc is in `bytes`.
    middle: usize,
}

impl Surroundings {
    const REACH: usize = 16;

    /// `None` if no file backs the code.
    fn read(module: &dyn Module, pc: u64) -> Option<Surroundings> {
        // The pc may be too near the start of its segment to reach all the way back.
        [Self::REACH, 8, 5, 4, 2, 0].into_iter().find_map(|middle| {
            let bytes = module.read_code(pc.checked_sub(middle as u64)?, middle + Self::REACH);
            (bytes.len() >= middle.max(1)).then_some(Surroundings { bytes, middle })
        })
    }

    fn before(&self) -> &[u8] {
        &self.bytes[..self.middle]
    }

    fn after(&self) -> &[u8] {
        &self.bytes[self.middle..]
    }

    /// Whether `code` starts at any of these distances before the pc.
    fn has(&self, code: &[u8], distances: impl IntoIterator<Item = usize>) -> bool {
        let mut starts = distances
            .into_iter()
            .filter_map(|distance| self.middle.checked_sub(distance));
        starts.any(|start| self.bytes[start..].starts_with(code))
    }
}
