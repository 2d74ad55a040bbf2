//! A function, and a place in it.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use pitot_result::ModuleKind;

#[derive(Debug, Clone)]
pub struct Function {
    /// As it is shown: with a label if it has namesakes, as in `scan [lexer.c]`.
    pub name: Arc<str>,
    /// For code without a name, its module and start, or `[unknown]`.
    pub(crate) source_name: Arc<str>,
    pub(crate) local_to: Option<Arc<str>>,
    pub module: u32,
    pub has_name: bool,
}

/// One function's part in one address. An address in inlined code has several.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Site {
    pub function: u32,
    pub address: u64,
    /// A file's id and a line.
    pub line: Option<(u32, u32)>,
    /// True if the caller is the same address's next site, and no call was made.
    pub is_inlined: bool,
    pub module_kind: ModuleKind,
    /// For `CallTree::tier`. A function's sites differ in this as its runtime compiles it.
    pub(crate) tier: u32,
}

impl Site {
    /// The same function at another address.
    pub fn at(self, address: u64) -> Self {
        Self { address, ..self }
    }

    /// False for a JIT's code, which moves, so that its frames have serial numbers instead.
    pub fn has_address(self) -> bool {
        use ModuleKind::{Anonymous, Binary, Kernel, Unreadable};
        matches!(self.module_kind, Binary | Unreadable | Kernel | Anonymous)
    }
}

impl Hash for Site {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.function, self.address, self.line).hash(state);
    }
}
