//! A mapped file while it is being recorded: held open, with its unwind tables read on demand.

use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};

use pitot_result::{Diagnostic, FileVersion, ModuleKind};
use pitot_symbols::{Binary, Globals};
use pitot_unwind::{GoFrame, Section, Segment, Tables};

/// Each piece of generated code has an id of its own, so the unwinder's cache survives reuse.
const GENERATED_IDS: Range<u32> = 1 << 30..3 << 30;
static GENERATED_COUNT: AtomicU32 = AtomicU32::new(0);

/// An executable mapping.
#[derive(Clone)]
pub struct Mapping {
    pub start: u64,
    pub end: u64,
    /// An address at run time, less the same place's address in the module.
    pub bias: u64,
    pub module: Arc<Module>,
}

/// Gives up to so many bytes at an address.
type ReadCode = Box<dyn Fn(u64, usize) -> Vec<u8> + Send + Sync>;

pub struct Module {
    /// The pipeline's own; a log numbers only the modules that samples reach.
    pub id: u32,
    pub stored: pitot_result::Module,
    pub binary: Option<Arc<Binary>>,
    /// Why there is no binary, for the user to see if any sample needed it.
    pub problem: Option<Diagnostic>,
    /// For a JIT's code.
    generated: Option<ReadCode>,
    eh_frame: OnceLock<Option<Tables>>,
    debug_frame: OnceLock<Option<Tables>>,
    globals: OnceLock<Mutex<Globals>>,
}

impl Module {
    /// The id of all code that no file backs.
    pub const ANONYMOUS: u32 = 1;

    /// Whether the id is that one, or was given by [`Module::generated`].
    pub fn is_generated(id: u32) -> bool {
        id == Self::ANONYMOUS || GENERATED_IDS.contains(&id)
    }

    pub fn without_binary(
        id: u32,
        stored: pitot_result::Module,
        problem: Option<Diagnostic>,
    ) -> Self {
        Self {
            id,
            stored,
            binary: None,
            problem,
            generated: None,
            eh_frame: OnceLock::new(),
            debug_frame: OnceLock::new(),
            globals: OnceLock::new(),
        }
    }

    pub fn generated(start: u64, code: Vec<u8>) -> Self {
        Self::read_by(move |address, len| {
            let rest = (code.get(address.wrapping_sub(start) as usize..)).unwrap_or_default();
            rest[..len.min(rest.len())].to_vec()
        })
    }

    /// Generated code whose bytes are read when they are needed.
    pub fn read_by(read: impl Fn(u64, usize) -> Vec<u8> + Send + Sync + 'static) -> Self {
        let count = GENERATED_COUNT.fetch_add(1, Relaxed);
        let id = GENERATED_IDS.start + count % (GENERATED_IDS.end - GENERATED_IDS.start);
        let stored = pitot_result::Module::pseudo(ModuleKind::Anonymous, "");
        Self {
            generated: Some(Box::new(read)),
            ..Self::without_binary(id, stored, None)
        }
    }

    pub fn with_binary(id: u32, path: &[u8], binary: Binary) -> Self {
        let stored = pitot_result::Module {
            kind: ModuleKind::Binary,
            tier: None,
            path: path.to_vec(),
            build_id: binary.build_id().unwrap_or_default().to_vec(),
            version: file_version(&binary),
        };
        Self {
            binary: Some(Arc::new(binary)),
            ..Self::without_binary(id, stored, None)
        }
    }

    /// Asks about its variables.
    pub fn with_globals<T>(&self, ask: impl FnOnce(&mut Globals) -> Option<T>) -> Option<T> {
        let binary = self.binary.as_ref()?;
        let globals = (self.globals).get_or_init(|| Globals::new(binary.clone()).into());
        ask(&mut *globals.lock().ok()?)
    }
}

pub fn file_version(binary: &Binary) -> Option<FileVersion> {
    binary.stamp().map(|stamp| FileVersion {
        size: stamp.size,
        modified_ns: stamp.modified_ns,
    })
}

fn section(section: pitot_symbols::Section) -> Section {
    Section {
        address: section.address,
        bytes: Arc::new(section.bytes),
    }
}

impl pitot_unwind::Module for Module {
    fn id(&self) -> u32 {
        self.id
    }

    fn eh_frame(&self) -> Option<&Tables> {
        let load = || {
            let binary = self.binary.as_ref()?;
            Some(Tables::from_eh_frame(
                section(binary.eh_frame()?),
                binary.eh_frame_hdr().map(section),
            ))
        };
        self.eh_frame.get_or_init(load).as_ref()
    }

    fn debug_frame(&self) -> Option<&Tables> {
        let load = || {
            Some(Tables::from_debug_frame(section(
                self.binary.as_ref()?.debug_frame()?,
            )))
        };
        self.debug_frame.get_or_init(load).as_ref()
    }

    fn go_frame(&self, address: u64) -> Option<GoFrame> {
        let function = self.binary.as_ref()?.go_table()?.function_at(address)?;
        Some(GoFrame {
            function: function.range(),
            size: function.frame_size(address)?,
            is_root: function.is_root(),
        })
    }

    fn read_code(&self, address: u64, len: usize) -> Vec<u8> {
        if let Some(binary) = &self.binary {
            return binary.read_code(address, len);
        }
        (self.generated.as_ref()).map_or_else(Vec::new, |read| read(address, len))
    }

    fn entry_point(&self) -> Option<u64> {
        self.binary.as_ref()?.entry_point()
    }

    fn segments(&self) -> Vec<Segment> {
        let segments = self.binary.iter().flat_map(|binary| binary.segments());
        let segment = |(address, size, is_code)| Segment {
            address,
            size,
            is_code,
        };
        segments.map(segment).collect()
    }

    fn is_thread_base(&self, function: Range<u64>) -> bool {
        self.binary
            .as_ref()
            .is_some_and(|binary| binary.is_thread_base(function))
    }
}
