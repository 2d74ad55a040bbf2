//! What sort of code a frame runs.

use pitot_result::{Module, ModuleKind};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Interpreted,
    C1,
    C2,
    C1Osr,
    C2Osr,
    Jvmci,
    /// A native method's own frame.
    Native,
    Stub,
    /// The code could not be identified, and the one scope says why.
    Unknown,
}

impl Kind {
    /// They all have one path, so that a method has one row.
    pub(super) fn module(self) -> Module {
        let kind = match self {
            Kind::Interpreted => ModuleKind::JavaInterpreted,
            Kind::C1 => ModuleKind::JavaC1,
            Kind::C2 => ModuleKind::JavaC2,
            Kind::C1Osr => ModuleKind::JavaC1Osr,
            Kind::C2Osr => ModuleKind::JavaC2Osr,
            Kind::Jvmci => ModuleKind::JavaJvmci,
            Kind::Native => ModuleKind::JavaNative,
            Kind::Stub => ModuleKind::JavaStub,
            Kind::Unknown => ModuleKind::Anonymous,
        };
        Module::pseudo(kind, "[java]")
    }
}
