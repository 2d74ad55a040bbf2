//! Derives rules from machine code, for functions whose CFI is missing or wrong.

pub(crate) mod aarch64;
mod derived;
pub(crate) mod flow;
pub(crate) mod go;
mod machine;
pub(crate) mod prologue;
mod search;
mod surroundings;
mod x86_64;

use self::surroundings::Surroundings;
use crate::cursor::Cursor;
use crate::rule::GeneralRule;
use crate::stack::Stack;
use crate::{Arch, End, Module};

pub(crate) use self::derived::Derived;
pub use self::machine::number as dwarf_number;
pub(crate) use self::x86_64::ends_with_call;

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
