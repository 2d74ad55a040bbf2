//! What the table and the x86-64 code say of Go's calls. Addresses are those at run time.

use std::cell::RefCell;
use std::ops::Range;
use std::rc::Rc;

use iced_x86::{Decoder, DecoderOptions};
use pitot_symbols::{Binary, GoFunction, GoTable};
use pitot_unwind::Frame;
use rustc_hash::FxHashMap;

const MAX_LEARNT: usize = 1 << 15;
const MAX_FUNCTION_BYTES: u64 = 1 << 20;
/// The runtime has about twenty.
const MAX_SWITCHES: usize = 1024;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Switch {
    /// `asmcgocall`
    IntoC,
    /// `cgocallback`
    OutOfC,
    /// `morestack`
    Growth,
    /// `gogo`
    Resumption,
    /// `systemstack`, and the calls of the vDSO.
    Other,
}

/// The functions that switch stacks, by their addresses in the file.
pub(super) struct Switches(Vec<(Range<u64>, Switch)>);

impl Switches {
    pub fn of(table: &GoTable) -> Self {
        let describe = |function: GoFunction| {
            let kind = match function.name() {
                b"runtime.asmcgocall" => Switch::IntoC,
                b"runtime.cgocallback" => Switch::OutOfC,
                b"runtime.morestack" => Switch::Growth,
                b"gogo" => Switch::Resumption,
                _ => Switch::Other,
            };
            (function.range(), kind)
        };
        let switches = (table.functions()).filter(|it| it.switches_stacks() && !it.is_root());
        Self(switches.take(MAX_SWITCHES).map(describe).collect())
    }
}

/// A return address in Go's code.
#[derive(Clone, Copy)]
pub(super) struct Call {
    pub pc: u64,
    /// The start of the function that holds it.
    pub function: u64,
    /// From that function's stack pointer up to its own return address.
    pub frame_size: u64,
    /// The function that it calls, unless the call is indirect.
    pub target: Option<u64>,
    pub is_root: bool,
}

impl Call {
    /// Where its function's frame record is, if its stack pointer is `sp`.
    pub fn record(&self, sp: u64) -> u64 {
        sp.wrapping_add(self.frame_size).wrapping_sub(8)
    }
}

/// One worker's answers so far.
#[derive(Default)]
pub(super) struct Learnt {
    calls: FxHashMap<u64, Option<Call>>,
    calls_between: FxHashMap<(u64, u64), Rc<[u64]>>,
    closure_makers: FxHashMap<u64, Option<u64>>,
}

pub(super) struct Code<'a> {
    pub binary: &'a Binary,
    pub table: &'a GoTable,
    pub module: u32,
    pub bias: u64,
    pub switches: &'a Switches,
    pub learnt: &'a RefCell<Learnt>,
}

impl<'a> Code<'a> {
    /// With the start of its function.
    pub fn switch_at(&self, address: u64) -> Option<(u64, Switch)> {
        let (switches, address) = (&self.switches.0, address.wrapping_sub(self.bias));
        let (range, kind) = switches.get(switches.partition_point(|it| it.0.end <= address))?;
        (range.start <= address).then_some((range.start.wrapping_add(self.bias), *kind))
    }

    pub fn function_at(&self, address: u64) -> Option<GoFunction<'a>> {
        self.table.function_at(address.wrapping_sub(self.bias))
    }

    pub fn name_at(&self, address: u64) -> &'a [u8] {
        self.function_at(address).map_or(b"", |it| it.name())
    }

    pub fn frame_size(&self, address: u64) -> Option<u64> {
        let size = (self.function_at(address)?).frame_size(address.wrapping_sub(self.bias));
        size.map(u64::from)
    }

    pub fn frame_at(&self, address: u64) -> Frame {
        Frame {
            module: self.module,
            address: address.wrapping_sub(self.bias),
        }
    }

    /// `None` for a frame of other code.
    pub fn address_of(&self, frame: Frame) -> Option<u64> {
        (frame.module == self.module).then(|| frame.address.wrapping_add(self.bias))
    }

    pub fn call(&self, pc: u64) -> Option<Call> {
        let read = || {
            let function = self.function_at(pc.checked_sub(1)?)?;
            let own = pc.wrapping_sub(self.bias);
            let target = match self.binary.read_code(own.wrapping_sub(5), 5)[..] {
                [0xe8, a, b, c, d] => {
                    Some(own.wrapping_add_signed(i32::from_le_bytes([a, b, c, d]).into()))
                }
                _ => None,
            };
            let is_start = |&at: &u64| self.table.function_at(at).is_some_and(|it| it.start == at);
            Some(Call {
                pc,
                function: function.start.wrapping_add(self.bias),
                frame_size: self.frame_size(pc - 1)?,
                target: target.filter(is_start).map(|at| at.wrapping_add(self.bias)),
                is_root: function.is_root(),
            })
        };
        remember(&mut self.learnt.borrow_mut().calls, pc, read)
    }

    /// False if the call is of another function. A wrapper between ABIs has its function's name.
    pub fn may_call(&self, call: &Call, function: u64) -> bool {
        (call.target).is_none_or(|it| it == function || self.name_at(it) == self.name_at(function))
    }

    /// The return addresses of one function's calls of another.
    pub fn calls_between(&self, caller: u64, callee: u64) -> Rc<[u64]> {
        let find = || {
            let range = self.function_at(caller).map_or(0..0, |it| it.range());
            let size = (range.end - range.start).min(MAX_FUNCTION_BYTES);
            let code = self.binary.read_code(range.start, size as usize);
            let start = range.start.wrapping_add(self.bias);
            let all = Decoder::with_ip(64, &code, start, DecoderOptions::NONE).into_iter();
            all.filter(|op| op.is_call_near() && op.near_branch_target() == callee)
                .map(|op| op.next_ip())
                .collect()
        };
        let known = &mut self.learnt.borrow_mut().calls_between;
        remember(known, (caller, callee), find)
    }

    /// The function in which the closure around `address` is written: `f` for `f.func1`.
    pub fn closure_maker(&self, address: u64) -> Option<u64> {
        let closure = self.function_at(address)?;
        let find = || {
            let name = closure.name();
            let (maker, last) = name.split_at(name.iter().rposition(|&byte| byte == b'.')?);
            let number = last.strip_prefix(b".func").unwrap_or(&last[1..]);
            number.first().filter(|first| first.is_ascii_digit())?;
            let function = self.table.functions().find(|it| it.name() == maker)?;
            Some(function.start.wrapping_add(self.bias))
        };
        let known = &mut self.learnt.borrow_mut().closure_makers;
        remember(known, closure.start, find)
    }
}

fn remember<K: std::hash::Hash + Eq, V: Clone>(
    known: &mut FxHashMap<K, V>,
    key: K,
    find: impl FnOnce() -> V,
) -> V {
    if known.len() >= MAX_LEARNT {
        known.clear();
    }
    known.entry(key).or_insert_with(find).clone()
}
