//! One build of CPython, as its file shows it.

use std::ops::Range;

use pitot_process::Module;
use pitot_symbols::Binary;
use pitot_unwind::{Arch, Module as _};

use super::anchor::Anchors;
use super::diagnostics::Obstacle;
use super::flow::{Function, Part};
use super::layout::{BASIC_SIZE, Layout, MINOR_VERSIONS, word};

const MAX_FUNCTION_BYTES: u64 = 1 << 20;
/// In a smaller function, the opcodes are functions of their own.
const MIN_FUNCTION_BYTES: u64 = 8 << 10;
/// Another function gets a tail call or two. The function's own cold part gets hundreds of jumps.
const MIN_JUMPS_TO_PART: usize = 4;
const MAX_PARTS: usize = 4;
const RELEASE_CANDIDATE: u64 = 0xc;

/// All addresses are the file's own.
pub(super) struct Interpreter {
    pub name: String,
    /// The function that runs bytecode, with its cold part.
    pub function: Vec<Range<u64>>,
    pub readable: Result<Readable, Obstacle>,
}

pub(super) struct Readable {
    pub layout: Layout,
    pub anchors: Anchors,
    pub runtime: u64,
    pub code_type: u64,
    pub string_type: u64,
}

impl Interpreter {
    /// `None` unless the module holds a CPython.
    pub fn of(module: &Module, arch: Arch, is_live: bool) -> Option<Self> {
        let binary = module.binary.as_ref()?;
        let [new, old] = binary.exported(["_PyEval_EvalFrameDefault", "PyEval_EvalFrameEx"]);
        let main = new.or(old)?;
        let mut function = vec![main.clone()];
        let readable = match (is_live, arch) {
            (false, _) => Err(Obstacle::Imported),
            (_, Arch::Aarch64) => Err(Obstacle::Architecture),
            _ => Readable::of(module, binary, main, &mut function),
        };
        Some(Self {
            name: module.stored.name().into_owned(),
            function,
            readable,
        })
    }
}

impl Readable {
    fn of(
        module: &Module,
        binary: &Binary,
        main: Range<u64>,
        ranges: &mut Vec<Range<u64>>,
    ) -> Result<Self, Obstacle> {
        let minor = minor_version(binary)?;
        let symbols = binary.exported(["_PyRuntime", "PyCode_Type", "PyUnicode_Type"]);
        let [Some(runtime), Some(code_type), Some(string_type)] = symbols.map(|it| Some(it?.start))
        else {
            return Err(Obstacle::Unfamiliar);
        };
        let size = word(&binary.read_code(code_type, 64), BASIC_SIZE);
        let layout = Layout::of(minor, &binary.read_code(runtime, 256))
            .filter(|layout| size == Some(layout.code.basic_size))
            .ok_or(Obstacle::Unfamiliar)?;
        if main.end - main.start < MIN_FUNCTION_BYTES {
            return Err(Obstacle::TailCalls);
        }
        let function = with_cold_parts(module, main);
        *ranges = function.parts.iter().map(Part::range).collect();
        Ok(Self {
            anchors: Anchors::of(function, &layout).ok_or(Obstacle::Unfamiliar)?,
            layout,
            runtime,
            code_type,
            string_type,
        })
    }
}

fn minor_version(binary: &Binary) -> Result<u8, Obstacle> {
    let [version, free_threaded, since_10, since_9] = binary.exported([
        "Py_Version",
        "_Py_DecRefShared",
        "PyAIter_Check",
        "PyCMethod_New",
    ]);
    if free_threaded.is_some() {
        return Err(Obstacle::FreeThreaded);
    }
    let Some(version) = version.and_then(|at| word(&binary.read_code(at.start, 8), 0)) else {
        return (since_10.map(|_| 10).or(since_9.map(|_| 9))).ok_or(Obstacle::Version);
    };
    let is_final = version >> 24 == 3 && version >> 4 & 0xf >= RELEASE_CANDIDATE;
    Some((version >> 16) as u8)
        .filter(|minor| is_final && MINOR_VERSIONS.contains(minor))
        .ok_or(Obstacle::Version)
}

/// A stripped file has no symbol for a cold part, but its unwind entry remains.
fn with_cold_parts(module: &Module, main: Range<u64>) -> Function {
    let part = |range: Range<u64>| Part {
        start: range.start,
        bytes: module.read_code(
            range.start,
            (range.end.saturating_sub(range.start)).min(MAX_FUNCTION_BYTES) as usize,
        ),
    };
    let mut parts = vec![part(main)];
    let mut targets = parts[0].jumps_out();
    targets.sort_unstable();
    let mut rest = &targets[..];
    while let Some(&target) = rest.first().filter(|_| parts.len() < MAX_PARTS) {
        let range = module.eh_frame().and_then(|tables| tables.function(target));
        let range = range.unwrap_or(target..target);
        let count = rest.partition_point(|&other| other < range.end);
        if count >= MIN_JUMPS_TO_PART {
            parts.push(part(range));
        }
        rest = &rest[count.max(1)..];
    }
    Function::new(parts)
}
