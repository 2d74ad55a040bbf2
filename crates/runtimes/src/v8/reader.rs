//! Finds the function of a frame.
//!
//! The memory is read a little after the sample, and the collector moves objects. So a function
//! counts only if it owns the very code or bytecode that the sample shows, and what was learnt
//! before a sample is checked again after it.

use std::sync::Arc;

use pitot_process::Module;
use pitot_unwind::Frame;
use rustc_hash::FxHashMap;

use super::code::{self, Origin};
use super::functions::{Functions, make_room};
use super::heap::{self, Heap};
use crate::context::Context;

const MAX_MODULES: usize = 2048;
/// How far past an address the unwinder is shown code. The header does not give its length.
const CODE_AHEAD: u64 = 16 << 10;
/// Code without a header, such as WebAssembly, is dear to search.
const RETRY_NS: u64 = 1_000_000_000;

/// Where a frame has these, in bytes below its frame pointer.
const MARKER_SLOT: u64 = 8;
const FUNCTION_SLOT: u64 = 16;
const BYTECODE_SLOT: u64 = 32;
const FEEDBACK_SLOTS: [u64; 2] = [40, 48];

#[derive(Default)]
pub(super) struct Reader {
    functions: Functions,
    /// By the address of an instruction.
    code: FxHashMap<u64, Checked<Option<Code>>>,
    bytecodes: FxHashMap<u64, Checked<(u64, Frame)>>,
    /// When a page was last searched in vain.
    headless: FxHashMap<u64, u64>,
    /// By header, with the end of the bytes that each has.
    modules: FxHashMap<u64, (Code, u64, Arc<Module>)>,
}

struct Checked<T> {
    at: u64,
    value: T,
}

#[derive(Clone, Copy, PartialEq)]
struct Code {
    header: u64,
    /// The start of the header, which tells it from later code in the same place.
    identity: [u64; 3],
    origin: Option<Origin>,
    frame: Option<Frame>,
    baseline_body: Option<u64>,
}

/// The means to look at the process for one sample.
#[derive(Clone, Copy)]
pub(super) struct Look<'a> {
    pub heap: Heap<'a>,
    pub context: &'a Context,
    pub time: u64,
}

impl Reader {
    /// The function whose compiled code holds `address`.
    pub fn compiled(&mut self, look: Look, address: u64) -> Option<Frame> {
        let code = self.code_at(look, address)?;
        match code.origin? {
            Origin::Function(_) => code.frame,
            Origin::Bytecode(bytecode) => self.bytecode(look, bytecode, &|_| None),
        }
    }

    /// The function of a frame that runs bytecode, in the interpreter or as baseline code at
    /// `generated`. `slot` reads the stack below the frame pointer.
    pub fn unoptimised(
        &mut self,
        look: Look,
        generated: Option<u64>,
        slot: &dyn Fn(u64) -> Option<u64>,
    ) -> Option<Frame> {
        // V8's other frames have a small integer there.
        slot(MARKER_SLOT).filter(|&context| heap::is_object(context))?;
        let bytecode = match generated.map(|address| self.code_at(look, address)?.origin) {
            None => slot(BYTECODE_SLOT)?,
            Some(Some(Origin::Bytecode(bytecode))) => bytecode,
            Some(_) => return None,
        };
        self.bytecode(look, bytecode, slot)
    }

    /// Baseline code has others build and leave its frame, so its instructions show neither.
    pub fn is_in_baseline_body(&mut self, look: Look, address: u64) -> Option<bool> {
        Some(address >= self.code_at(look, address)?.baseline_body?)
    }

    /// The instructions around `address`, from which the unwinder finds a leaf's caller.
    pub fn module(&mut self, look: Look, address: u64) -> Option<Arc<Module>> {
        let code = self.code_at(look, address)?;
        if let Some((known, end, module)) = self.modules.get(&code.header)
            && *known == code
            && address < *end
        {
            return Some(module.clone());
        }
        let start = code.header - 1;
        let read_to = |end: u64| {
            let mut bytes = vec![0; (end - start) as usize];
            look.heap.memory.read(start, &mut bytes).then_some(bytes)
        };
        let ends = [CODE_AHEAD, 4096, 0].map(|ahead| (address + ahead + 1).next_multiple_of(4096));
        let module = Module::generated(start, ends.into_iter().find_map(read_to)?);
        if self.modules.len() >= MAX_MODULES {
            self.modules.clear();
        }
        let entry = (code, address + CODE_AHEAD / 2, Arc::new(module));
        let entry = self.modules.entry(code.header).insert_entry(entry);
        Some(entry.get().2.clone())
    }

    fn code_at(&mut self, look: Look, address: u64) -> Option<Code> {
        let heap = look.heap;
        if let Some(known) = self.code.get_mut(&address) {
            let now = look.context.now();
            // What cannot be read any more has ended with the process.
            let is_as_before = |code: &Code| {
                (heap.fields(code.header, 0)).is_none_or(|identity| identity == code.identity)
            };
            if known.at >= look.time {
                return known.value;
            } else if known.value.as_ref().is_some_and(is_as_before) {
                known.at = now;
                return known.value;
            }
        }
        let (at, page) = (look.context.now(), address >> 12);
        if (self.headless.get(&page)).is_some_and(|&last| at < last.saturating_add(RETRY_NS)) {
            return None;
        }
        let value = code::header_before(heap, address).and_then(|header| {
            let origin = code::origin(heap, header);
            let frame = match origin {
                Some(Origin::Function(shared)) => {
                    (self.functions).frame(heap, shared, &look.context.generated)
                }
                _ => None,
            };
            Some(Code {
                header,
                identity: heap.fields(header, 0)?,
                origin,
                frame,
                baseline_body: match origin {
                    Some(Origin::Bytecode(bytecode)) => code::baseline_body(heap, header, bytecode),
                    _ => None,
                },
            })
        });
        if value.is_none() {
            make_room(&mut self.headless).insert(page, at);
        }
        make_room(&mut self.code).insert(address, Checked { at, value });
        value
    }

    /// Bytecode does not say whose it is, but a frame that runs it does.
    fn bytecode(
        &mut self,
        look: Look,
        bytecode: u64,
        slot: &dyn Fn(u64) -> Option<u64>,
    ) -> Option<Frame> {
        let heap = look.heap;
        if let Some(Checked {
            at,
            value: (shared, frame),
        }) = self.bytecodes.get_mut(&bytecode)
        {
            if *at >= look.time {
                return Some(*frame);
            }
            let now = look.context.now();
            if owns(heap, *shared, bytecode) != Some(false) {
                *at = now;
                return Some(*frame);
            }
        }
        let at = look.context.now();
        heap.is(bytecode, heap.layout.bytecode).then_some(())?;
        let owner_in = |holder: u64| {
            let is_owner = |&field: &u64| {
                heap.is(field, heap.layout.shared_function)
                    && owns(heap, field, bytecode) == Some(true)
            };
            heap.fields::<4>(holder, 2)?.into_iter().find(is_owner)
        };
        // A young closure may be gone by now. What it has learnt of its code lives longer.
        let by_feedback = |offset| {
            let mut feedback = slot(offset)?;
            if heap.is(feedback, heap.layout.feedback_cell) {
                [feedback] = heap.fields(feedback, 1)?;
            }
            owner_in(Some(feedback).filter(|&vector| heap.is(vector, heap.layout.feedback_vector))?)
        };
        let shared = (slot(FUNCTION_SLOT).and_then(owner_in))
            .or_else(|| FEEDBACK_SLOTS.into_iter().find_map(by_feedback))?;
        let frame = self
            .functions
            .frame(heap, shared, &look.context.generated)?;
        let value = (shared, frame);
        make_room(&mut self.bytecodes).insert(bytecode, Checked { at, value });
        Some(frame)
    }
}

/// Whether a function's first field is this bytecode, or baseline code that was made from it.
/// `None` if the function cannot be read.
fn owns(heap: Heap, shared: u64, bytecode: u64) -> Option<bool> {
    let [data] = heap.fields(shared, 1)?;
    let holds = |code| {
        heap.fields::<2>(code, 1)
            .is_some_and(|fields| fields.contains(&bytecode))
    };
    Some(data == bytecode || holds(data))
}
