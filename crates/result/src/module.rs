//! Where code comes from. The types are stored field by field, in order.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Module {
    pub kind: ModuleKind,
    /// A file's path, or a name in brackets.
    pub path: Vec<u8>,
    /// Empty if it has none.
    pub build_id: Vec<u8>,
    pub version: Option<FileVersion>,
    /// A runtime's tiers are modules with one path, so that a function has one row.
    pub tier: Option<Tier>,
}

impl Module {
    pub fn pseudo(kind: ModuleKind, name: &str) -> Self {
        Self {
            kind,
            path: name.into(),
            build_id: Vec::new(),
            version: None,
            tier: None,
        }
    }

    pub fn generated(name: &str, tier: Tier) -> Self {
        Self {
            tier: Some(tier),
            ..Self::pseudo(ModuleKind::Jit, name)
        }
    }

    pub fn path_text(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.path)
    }

    /// True for one of the distribution's libraries.
    pub fn is_system(&self) -> bool {
        let place = self.path.strip_prefix(b"/usr").unwrap_or(&self.path);
        (["/lib/", "/lib32/", "/lib64/"].iter()).any(|own| place.starts_with(own.as_bytes()))
    }

    /// The last component of the path.
    pub fn name(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(
            self.path
                .rsplit(|&byte| byte == b'/')
                .next()
                .unwrap_or_default(),
        )
    }
}

/// What a frame's address in the module means.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum ModuleKind {
    /// An ELF file or the vDSO: the address that `objdump` shows.
    Binary,
    /// A file that could not be read while recording: an offset in the file.
    Unreadable,
    /// An offset from the start of the kernel's text, which hides where it was loaded.
    Kernel,
    /// Code that no file backs: the address at run time.
    Anonymous,
    /// A runtime's code: a serial number, since such code moves and its memory is reused.
    Jit,
    /// A later release's. Its frames are known by their names alone.
    #[serde(other)]
    Other,
}

impl ModuleKind {
    /// The kind of a frame as users see it, unless its module has a [`Tier`].
    pub fn frame_kind(self) -> &'static str {
        match self {
            Self::Binary | Self::Unreadable => "native",
            Self::Kernel => "kernel",
            Self::Anonymous | Self::Other => "unknown",
            Self::Jit => "jit",
        }
    }
}

/// One of the ways in which a language's runtime runs code.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Tier {
    /// As users call it, such as `Java`.
    pub runtime: Cow<'static, str>,
    /// The runtime's own, such as `c2`. Reports show it as a frame's kind.
    pub name: Cow<'static, str>,
    pub level: TierLevel,
}

impl Tier {
    pub const fn new(runtime: &'static str, name: &'static str, level: TierLevel) -> Self {
        Self {
            runtime: Cow::Borrowed(runtime),
            name: Cow::Borrowed(name),
            level,
        }
    }
}

/// What a tier means to a reader that does not know its runtime.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum TierLevel {
    Interpreted,
    /// Compiled quickly, to be replaced once it is hot.
    Baseline,
    Optimized,
    /// The runtime's own glue, which has no source.
    Stub,
    /// A later release's.
    #[serde(other)]
    Other,
}

/// Identifies a file that has no build id.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileVersion {
    pub size: u64,
    pub modified_ns: i64,
}
