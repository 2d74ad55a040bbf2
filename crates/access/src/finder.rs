//! The entry points, and what they remember of each function and each sampled address.

use std::ops::Range;

use pitot_unwind::{Arch, Module, Region, Registers};
use rustc_hash::FxHashMap;

use crate::function::Function;
use crate::replay;
use crate::step::{Flow, Formula, Kind, Part, Shape, Step, Values};

/// How many instructions are read on each side of an access.
const WINDOW: usize = 8;
const MAX_FUNCTION_BYTES: u64 = 1 << 20;
/// At either of these, all is forgotten.
const MAX_KEPT_BYTES: usize = 16 << 20;
const MAX_SITES: usize = 1 << 16;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Access {
    pub address: u64,
    pub shape: Shape,
    /// It is addressed by the stack pointer.
    pub is_on_stack: bool,
    /// The address is only an offset from the thread pointer.
    pub is_of_thread: bool,
}

/// A register that an access's address counts from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Pointer {
    /// An address at run time, within the instruction.
    pub instruction: u64,
    pub register: u8,
    /// The instruction's constant; and that with its index.
    pub displacement: u64,
    pub offset: u64,
    pub size: u32,
}

pub struct Finder {
    arch: Arch,
    /// By module and address.
    functions: FxHashMap<(u32, u64), Function>,
    sites: FxHashMap<(u32, u64), Site>,
    kept_bytes: usize,
}

/// What the code tells of a sample at one address.
#[derive(Default)]
struct Site {
    /// The instruction there.
    own: Option<Step>,
    /// The access of the one before.
    previous: Option<(Shape, Formula)>,
    /// Ends with that one.
    steps: Vec<Step>,
}

impl Finder {
    pub fn new(arch: Arch) -> Self {
        Self {
            arch,
            functions: FxHashMap::default(),
            sites: FxHashMap::default(),
            kept_bytes: 0,
        }
    }

    /// That of the instruction which an interrupt waited for, or broke into. `region` has the pc.
    pub fn interrupted(
        &mut self,
        region: &Region<impl Module>,
        registers: &Registers,
    ) -> Option<Access> {
        let (arch, bias) = (self.arch, region.bias);
        let site = self.site(region.module, registers.pc().wrapping_sub(bias));
        let values = values(registers);
        let (shape, formula, address) = match site.under_way(registers) {
            Some(step) => {
                let (shape, formula) = step.operand?;
                (shape, formula?, formula?.value(&values, bias)?)
            }
            None => {
                let (shape, formula) = site.previous?;
                let address = replay::evaluate(&formula, &site.steps, values, bias)?;
                (shape, formula, address)
            }
        };
        Some(Access {
            address: arch.untagged(address),
            shape,
            is_on_stack: formula.sole_register() == Some(arch.sp()),
            is_of_thread: formula.is_of_thread,
        })
    }

    /// Those of the instruction which an interrupt waited for. Their own values need not be known.
    pub fn pointers_before(
        &mut self,
        region: &Region<impl Module>,
        registers: &Registers,
    ) -> Vec<Pointer> {
        let (pc, bias) = (registers.pc(), region.bias);
        let site = self.site(region.module, pc.wrapping_sub(bias));
        let previous = site
            .previous
            .filter(|_| site.under_way(registers).is_none());
        previous.map_or(Vec::new(), |operand| {
            let value =
                |rest: &Formula| replay::evaluate(rest, &site.steps, values(registers), bias);
            pointers(pc.wrapping_sub(1), operand, value)
        })
    }

    /// Those of the instruction at `pc`, if it has no index.
    pub fn pointers_at(&mut self, region: &Region<impl Module>, pc: u64) -> Vec<Pointer> {
        let step = self.site(region.module, pc.wrapping_sub(region.bias)).own;
        match step
            .filter(|it| it.repeats_by.is_none())
            .and_then(|it| it.operand)
        {
            Some((shape, Some(formula))) => {
                pointers(pc, (shape, formula), |rest| rest.value(&[None; 32], 0))
            }
            _ => Vec::new(),
        }
    }

    /// That of the instruction at `pc`, for a sample that has the address already.
    pub fn shape_at(&mut self, region: &Region<impl Module>, pc: u64) -> Option<Shape> {
        let step = self.site(region.module, pc.wrapping_sub(region.bias)).own?;
        // Such an instruction may have two operands.
        Some(step.operand.filter(|_| step.repeats_by.is_none())?.0)
    }

    fn site(&mut self, module: &impl Module, pc: u64) -> &Site {
        if self.kept_bytes > MAX_KEPT_BYTES || self.sites.len() > MAX_SITES {
            *self = Self::new(self.arch);
        }
        self.sites.entry((module.id(), pc)).or_insert_with(|| {
            let Some(Range { start, end }) = function_around(module, pc) else {
                return Site::default();
            };
            let function = (self.functions.entry((module.id(), start))).or_insert_with(|| {
                let code = module.read_code(start, (end - start) as usize);
                self.kept_bytes += code.len();
                Function::new(self.arch, module, start, code)
            });
            (function.index_of(pc)).map_or_else(Site::default, |index| Site::new(function, index))
        })
    }
}

fn values(registers: &Registers) -> Values {
    std::array::from_fn(|register| registers.get(register as u8))
}

/// Either term may be the pointer. `value` works out the rest of the address.
fn pointers(
    instruction: u64,
    (shape, formula): (Shape, Formula),
    value: impl Fn(&Formula) -> Option<u64>,
) -> Vec<Pointer> {
    let pointer = |[own, other]: [usize; 2]| {
        let term = formula.terms[own].filter(|it| it.scale == 1 && it.part == Part::Whole)?;
        (formula == Formula::sum(formula.terms, formula.constant)).then_some(Pointer {
            instruction,
            register: term.register,
            displacement: formula.constant,
            offset: value(&Formula::sum(
                [formula.terms[other], None],
                formula.constant,
            ))?,
            size: shape.size,
        })
    };
    [[0, 1], [1, 0]].into_iter().filter_map(pointer).collect()
}

fn function_around(module: &impl Module, pc: u64) -> Option<Range<u64>> {
    (module.go_frame(pc).map(|frame| frame.function))
        .or_else(|| module.eh_frame()?.function(pc))
        .or_else(|| module.debug_frame()?.function(pc))
        .filter(|range| range.contains(&pc) && range.end - range.start <= MAX_FUNCTION_BYTES)
}

impl Site {
    /// The instruction there, if it repeats and has not finished.
    fn under_way(&self, registers: &Registers) -> Option<Step> {
        let left = registers.get(self.own?.repeats_by?)?;
        self.own.filter(|_| left > 0)
    }

    fn new(function: &Function, index: usize) -> Self {
        let leads = (0..index).rev().take(WINDOW);
        let mut steps = (leads.take_while(|&before| function.only_follows(before + 1)))
            .map_while(|before| function.step(before));
        let own = function.step(index);
        let Some((last, Some((mut shape, Some(formula))))) =
            steps.next().map(|last| (last, last.operand))
        else {
            return Self {
                own,
                ..Self::default()
            };
        };
        let later = (index..index + WINDOW).map_while(|after| function.step(after));
        if shape.kind == Kind::Read && is_stored_again(&formula, [last].into_iter().chain(later)) {
            shape.kind = Kind::Update;
        }
        let mut steps = Vec::from_iter([last].into_iter().chain(steps));
        steps.reverse();
        Self {
            own,
            previous: Some((shape, formula)),
            steps,
        }
    }
}

/// In `x += 1` the load stalls and the store does not, so samples alone would show no writer.
fn is_stored_again(address: &Formula, steps: impl Iterator<Item = Step>) -> bool {
    for step in steps {
        match step.operand {
            Some((shape, Some(own))) if shape.kind != Kind::Read && own == *address => return true,
            _ if step.flow != Flow::Next || step.written & address.registers() != 0 => break,
            _ => {}
        }
    }
    false
}
