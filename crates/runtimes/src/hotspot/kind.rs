//! What sort of code a frame runs.

use pitot_result::{Module, ModuleKind, Tier, TierLevel};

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
        let (name, level) = match self {
            Kind::Interpreted => ("interpreted", TierLevel::Interpreted),
            Kind::C1 => ("c1", TierLevel::Baseline),
            Kind::C2 => ("c2", TierLevel::Optimized),
            Kind::C1Osr => ("c1-osr", TierLevel::Baseline),
            Kind::C2Osr => ("c2-osr", TierLevel::Optimized),
            Kind::Jvmci => ("jvmci", TierLevel::Optimized),
            Kind::Native => ("jni", TierLevel::Stub),
            Kind::Stub => ("stub", TierLevel::Stub),
            Kind::Unknown => return Module::pseudo(ModuleKind::Anonymous, "[java]"),
        };
        Module::generated("[java]", Tier::new("Java", name, level))
    }
}
