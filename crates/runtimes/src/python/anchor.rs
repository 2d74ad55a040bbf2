//! Finds what a C frame of the interpreter was running, from the sample alone.
//!
//! The frame's registers and slots hold the bytecode pointer, and stale ones of other functions
//! too. The machine code tells them apart. Each variable has one *home* at every dispatch to the
//! next opcode, so its place at any pc is the one whose value gets home on the way there.

use std::ops::ControlFlow::{Break, Continue};
use std::sync::{Arc, Mutex};

use iced_x86::{Instruction, MemorySize, Mnemonic, OpKind};
use pitot_unwind::NativeFrame;
use rustc_hash::FxHashMap;

use super::flow::{Function, Location, Path, RDI, RSI, RSP, Value, is_dispatch};
use super::layout::{Layout, UNIT};
use crate::state::lock;

/// How far into an opcode's code its homes are looked for.
const MAX_OPENING_STEPS: usize = 24;
const MIN_VOTES: usize = 30;
/// This near to a dispatch, the time is the next instruction's.
const MAX_DISPATCH_STEPS: usize = 7;

pub(super) struct Anchors {
    function: Function,
    layout: Layout,
    instruction_home: Location,
    holder_home: Location,
    /// How far below a C frame's end it has the structure that its Python frames are linked to.
    entry_depth: u64,
    /// Up to the first dispatch, the homes still hold the values of an outer C frame. Each pc
    /// says whether the Python frame has yet to be linked.
    prologue: FxHashMap<u64, bool>,
    /// By pc, and whether execution stopped there.
    plans: Mutex<FxHashMap<(u64, bool), Plan>>,
}

type Plan = Arc<[Way<Source>]>;

/// A location, and what to add to its value.
type Source = (Location, i64);

/// One way to tell what runs, as sources or as their values.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Way<T> {
    /// From 3.11 the Python frame, and before that the code object.
    pub holder: Option<T>,
    /// The unit of bytecode.
    pub instruction: Option<T>,
    /// Else the values are those that were left at home, and count only if they are plausible.
    pub is_sure: bool,
}

pub(super) struct Anchor {
    /// The best first. There are none if the C frame has finished with Python code.
    pub ways: Vec<Way<u64>>,
    /// Tells this C frame from others in the snapshots.
    pub entry: u64,
    pub is_starting: bool,
}

impl Anchors {
    /// `None` if the function is not built as expected.
    pub fn of(function: Function, layout: &Layout) -> Option<Self> {
        let (instruction_home, frame_home) = homes(&function, layout);
        // The entry links the frame to its C frame, or the thread to a `_PyCFrame`.
        let link = match layout.minor {
            11 => Value::Copy(Location::Register(RDI), Some(layout.current as i64)),
            _ => Value::Copy(Location::Register(RSI), Some(layout.frame.previous as i64)),
        };
        let code = Value::Field(Location::Register(RSI), layout.frame.code as i64);
        let (mut prologue, mut entry_depth, mut code_home) = (FxHashMap::default(), None, None);
        function.explore(function.parts.first()?.start, |instruction, path| {
            prologue.insert(instruction.ip(), entry_depth.is_none());
            if layout.inlines_calls()
                && stores_register(instruction)
                && path.address(instruction) == link
                && let Value::Copy(Location::Register(RSP), Some(offset)) =
                    path.register(instruction.op1_register())
            {
                entry_depth = Some(8u64.wrapping_sub(offset as u64));
            }
            if !is_dispatch(instruction) {
                return Continue(());
            }
            code_home = path.slot_with(code);
            Break(())
        });
        let (holder_home, entry_depth) = match layout.inlines_calls() {
            true => (frame_home?, entry_depth?),
            false => (code_home?, 0),
        };
        Some(Self {
            function,
            layout: layout.clone(),
            instruction_home: instruction_home?,
            holder_home,
            entry_depth,
            prologue,
            plans: Mutex::default(),
        })
    }

    /// `pc` is the frame's, as the file's own address.
    pub fn read(&self, pc: u64, frame: &NativeFrame) -> Anchor {
        let plan = (lock(&self.plans).entry((pc, frame.is_exact)))
            .or_insert_with(|| self.plan(pc, frame.is_exact).into())
            .clone();
        let read = |(location, addend): Source| {
            let register = |number| frame.cursor.get(number, frame.stack).ok();
            let value = match location {
                Location::Register(number) => register(number)?,
                Location::Slot(base, offset) => {
                    let address = register(base)?.wrapping_add_signed(offset);
                    frame.stack.read(address).ok()?
                }
            };
            Some(value.wrapping_add_signed(addend))
        };
        let values = plan.iter().map(|way| Way {
            holder: way.holder.and_then(read),
            instruction: way.instruction.and_then(read),
            is_sure: way.is_sure,
        });
        // The frame through which Python code returns to C is on the C stack.
        let is_own = |holder| (frame.cursor.sp..frame.end).contains(&holder);
        Anchor {
            ways: (values.take_while(|way| !way.holder.is_some_and(is_own))).collect(),
            entry: frame.end.wrapping_sub(self.entry_depth),
            is_starting: self.prologue.get(&pc) == Some(&true),
        }
    }

    fn plan(&self, pc: u64, is_exact: bool) -> Vec<Way<Source>> {
        let unit = UNIT as i64;
        let sure = |holder, instruction| Way {
            holder,
            instruction,
            is_sure: true,
        };
        let (mut dispatches, mut has_switched) = (false, false);
        let (mut exact, mut jumping, mut holder_alone) = (None, None, None);
        let is_prologue = self.prologue.contains_key(&pc);
        self.function.explore(pc, |instruction, path| {
            // The prologue's other paths run on past calls that never return.
            if is_prologue && dispatches {
                return Break(());
            }
            if !is_dispatch(instruction) {
                return Continue(());
            }
            dispatches = true;
            let Value::Copy(origin, Some(addend)) = path.value(self.holder_home) else {
                return Continue(());
            };
            let holder = Some((origin, addend));
            holder_alone = holder_alone.or(holder);
            match path.value(self.instruction_home) {
                Value::Copy(from, Some(addend)) => {
                    let addend = addend.wrapping_sub(self.distance_back(path, is_exact));
                    exact = Some(sure(holder, Some((from, addend))));
                    return Break(());
                }
                // Any other slot has the start of the bytecode.
                Value::Copy(from, None)
                    if from == self.instruction_home || matches!(from, Location::Register(_)) =>
                {
                    jumping = jumping.or(Some(sure(holder, Some((from, -unit)))));
                }
                Value::Field(from, _) => has_switched |= from == origin && from == self.holder_home,
                _ => {}
            }
            Continue(())
        });
        if let Some(exact) = exact {
            return vec![exact];
        }
        // On the way into a call or out of one, the homes still have the function that it leaves.
        let left = Way {
            holder: Some((self.holder_home, 0)),
            instruction: Some((self.instruction_home, -unit)),
            is_sure: false,
        };
        let is_left = !has_switched && !is_prologue;
        let ways = [
            jumping,
            is_left.then_some(left),
            Some(sure(holder_alone, None)),
        ];
        ways.into_iter().flatten().filter(|_| dispatches).collect()
    }

    /// From the bytecode pointer at the dispatch to the unit that was running.
    fn distance_back(&self, path: &Path, is_exact: bool) -> i64 {
        let is_past_next = !self.layout.inlines_calls();
        let is_next_running = is_exact && !path.has_call && path.steps <= MAX_DISPATCH_STEPS;
        UNIT as i64 * (i64::from(is_past_next) + i64::from(!is_next_running))
    }
}

fn stores_register(instruction: &Instruction) -> bool {
    instruction.mnemonic() == Mnemonic::Mov
        && instruction.op0_kind() == OpKind::Memory
        && instruction.op1_register().is_gpr64()
}

/// Of the bytecode pointer and the frame. From 3.11 most opcodes start by storing the one in the
/// other. Before that, they soon read the next unit.
fn homes(function: &Function, layout: &Layout) -> (Option<Location>, Option<Location>) {
    let (mut instruction_votes, mut frame_votes) = (Vec::new(), Vec::new());
    let code = function.parts.iter().flat_map(|part| part.instructions());
    for dispatch in code.filter(is_dispatch) {
        let mut steps = 0;
        function.explore(dispatch.next_ip(), |instruction, path| {
            match (
                path.address(instruction),
                path.register(instruction.op1_register()),
            ) {
                (Value::Copy(pointer, _), _) if !layout.inlines_calls() => {
                    let reads_unit = instruction.mnemonic() == Mnemonic::Movzx
                        && instruction.memory_size() == MemorySize::UInt16;
                    instruction_votes.extend(reads_unit.then_some(pointer));
                }
                (Value::Copy(frame, Some(offset)), Value::Copy(pointer, _))
                    if stores_register(instruction)
                        && offset == layout.frame.instruction as i64
                        && frame != Location::Register(RSP) =>
                {
                    instruction_votes.push(pointer);
                    frame_votes.push(frame);
                }
                _ => {}
            }
            steps += 1;
            match steps < MAX_OPENING_STEPS {
                true => Continue(()),
                false => Break(()),
            }
        });
    }
    (majority(instruction_votes), majority(frame_votes))
}

fn majority(mut votes: Vec<Location>) -> Option<Location> {
    votes.sort_unstable();
    let most = votes.chunk_by(PartialEq::eq).max_by_key(|it| it.len())?;
    (most.len() >= MIN_VOTES && 2 * most.len() > votes.len()).then_some(most[0])
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::python::flow::Part;

    const RBX: Location = Location::Register(3);
    const R12: Location = Location::Register(12);
    const JMP_RAX: [u8; 2] = [0xff, 0xe0];

    /// Of 3.12, with the bytecode pointer at home in rbx and the frame in r12.
    fn anchors(bytes: Vec<u8>) -> Anchors {
        Anchors {
            function: Function::new(vec![Part { start: 0, bytes }]),
            layout: Layout::of(12, &[]).unwrap(),
            instruction_home: RBX,
            holder_home: R12,
            entry_depth: 0,
            prologue: FxHashMap::default(),
            plans: Mutex::default(),
        }
    }

    #[test]
    fn a_spilled_pointer_is_found_past_the_arguments_of_a_call() {
        let code = [
            &[0x48, 0x83, 0xc4, 0x10][..],   // add rsp, 16
            &[0x48, 0x8b, 0x44, 0x24, 0x08], // mov rax, [rsp+8]
            &[0x48, 0x8d, 0x58, 0x08],       // lea rbx, [rax+8]
            &JMP_RAX,
        ];
        let way = Way {
            holder: Some((R12, 0)),
            instruction: Some((Location::Slot(RSP, 24), 6)),
            is_sure: true,
        };
        assert_eq!(anchors(code.concat()).plan(0, false), [way]);
    }

    #[test]
    fn the_old_pointer_is_not_taken_with_a_new_frame() {
        let code = [&[0x49, 0x8b, 0x5c, 0x24, 0x38][..], &JMP_RAX]; // mov rbx, [r12+56]
        let plan = anchors(code.concat()).plan(0, true);
        assert!(matches!(
            plan[..],
            [Way {
                holder: Some((R12, 0)),
                instruction: None,
                ..
            }]
        ));
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn any_code_is_followed_and_none_passes_for_an_interpreter(bytes: Vec<u8>, pc in 0..8u64) {
            let anchors = anchors([&bytes[..], &JMP_RAX].concat());
            anchors.plan(pc, true);
            prop_assert!(Anchors::of(anchors.function, &anchors.layout).is_none());
        }
    }
}
