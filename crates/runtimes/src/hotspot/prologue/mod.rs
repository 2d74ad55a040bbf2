//! Tells how much of a frame of a fixed size exists at a pc.

pub(super) mod aarch64;
mod x86_64;

use pitot_unwind::Arch;

use super::vm::Vm;

/// Where a frame keeps its caller.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Shape {
    /// From sp to the return address or, if that is in a register, to the caller's sp.
    pub depth: u64,
    /// The caller's frame pointer lies below the return address, rather than still in the register.
    pub has_saved_fp: bool,
    /// The return address is in the link register.
    pub is_linked: bool,
}

impl Shape {
    pub fn on_stack(depth: u64, has_saved_fp: bool) -> Shape {
        Shape {
            depth,
            has_saved_fp,
            is_linked: false,
        }
    }

    pub fn linked(depth: u64) -> Shape {
        Shape {
            is_linked: true,
            ..Shape::on_stack(depth, false)
        }
    }

    /// Just after a call.
    pub fn frameless(arch: Arch) -> Shape {
        match arch {
            Arch::X86_64 => Shape::on_stack(0, false),
            Arch::Aarch64 => Shape::linked(0),
        }
    }

    pub fn whole(frame_bytes: u64) -> Shape {
        Shape::on_stack(frame_bytes.saturating_sub(8), frame_bytes >= 16)
    }

    /// Whether the frame is whole, perhaps with more pushed.
    pub fn is_in_body(self, frame_bytes: u64) -> bool {
        self == Shape::whole(frame_bytes) || (self.has_saved_fp && self.depth >= frame_bytes)
    }
}

/// Where a compiled method was interrupted. `entry` is where its prologue starts. What comes just
/// before that checks the receiver's class.
pub(super) fn at_leaf(vm: &Vm, entry: u64, frame_bytes: u64, pc: u64) -> Shape {
    match vm.layout.arch {
        Arch::X86_64 => x86_64::shape(&vm.memory, entry, frame_bytes, pc),
        Arch::Aarch64 => aarch64::at_leaf(&vm.memory, entry, frame_bytes, pc),
    }
}

pub(super) fn at_return(vm: &Vm, frame_bytes: u64, pc: u64) -> Shape {
    match vm.layout.arch {
        Arch::Aarch64 if frame_bytes > 0 => aarch64::at_return(&vm.memory, frame_bytes, pc),
        _ => Shape::whole(frame_bytes),
    }
}
