//! Finds the table behind a `switch` or a computed `goto`, by following registers backwards from
//! the jump. An entry is an address, or a distance from a base.

use std::cell::OnceCell;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Image, Pointer, pointer_at};
use crate::decode::{Effect, Expression, Register, Step};
use crate::graph::Graph;
use crate::{Arch, Exits, Flow, Part};

const MAX_ENTRIES: u64 = 4096;
/// These two are for a whole function.
const MAX_TARGETS: usize = 1 << 17;
const MAX_STEPS: usize = 1 << 22;
/// From the jump to the table's address.
const MAX_DEFINITIONS: u32 = 8;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Table {
    address: u64,
    entry_size: u8,
    is_signed: bool,
    shift: u8,
    base: u64,
    /// Absent if the code does not check its index.
    length: Option<u64>,
}

#[derive(Clone, Copy, PartialEq)]
enum Value {
    Constant(u64),
    Entry(Table),
}

struct Tracer<'a> {
    graph: &'a Graph,
    arch: Arch,
    parts: &'a [Part],
    /// By block, and then by instruction. Few blocks lead to a jump, so each is decoded on demand.
    effects: Vec<OnceCell<Vec<Effect>>>,
    steps_left: usize,
}

pub(super) fn add(
    graph: &Graph,
    (arch, parts): (Arch, &[Part]),
    image: &dyn Image,
    exits: &mut Exits,
) {
    if !graph.lacks_edges {
        return;
    }
    let mut tracer = Tracer {
        graph,
        arch,
        parts,
        effects: vec![OnceCell::new(); graph.blocks.len()],
        steps_left: MAX_STEPS,
    };
    let jumps =
        (graph.instructions.iter().enumerate()).filter(|(_, it)| it.flow == Flow::IndirectJump);
    let tables = Vec::from_iter(jumps.filter_map(|(at, it)| Some((it.address, tracer.table(at)?))));
    let starts = FxHashSet::from_iter(tables.iter().map(|(_, table)| table.address));
    let (mut read, mut count) = (
        FxHashMap::default(),
        exits.values().map(Vec::len).sum::<usize>(),
    );
    for (jump, table) in tables {
        if count > MAX_TARGETS || exits.contains_key(&jump) {
            continue;
        }
        let targets = read
            .entry(table)
            .or_insert_with(|| table.targets(image, graph, &starts));
        count += targets.len().max(MAX_TARGETS / 1024);
        exits.extend((!targets.is_empty()).then(|| (jump, targets.clone())));
    }
}

impl Table {
    /// Empty if it is not what it seemed. `starts` are those of the function's tables.
    fn targets(&self, image: &dyn Image, graph: &Graph, starts: &FxHashSet<u64>) -> Vec<u64> {
        let size = usize::from(self.entry_size);
        // Any byte would pass for an entry.
        let Some(most) = self.length.or((size >= 4).then_some(MAX_ENTRIES)) else {
            return Vec::new();
        };
        let (bytes, mut targets) = (image.read(self.address, most as usize * size), Vec::new());
        for (index, entry) in bytes.chunks_exact(size).enumerate() {
            let address = self.address.wrapping_add((index * size) as u64);
            let target = self.target(image, address, entry);
            let is_own = target.is_some_and(|target| graph.starting_at(target).is_some());
            match (target, self.length) {
                (_, None) if !is_own || (index > 0 && starts.contains(&address)) => break,
                (Some(target), _) if is_own || image.function_at(target).is_some() => {
                    targets.push(target)
                }
                // A case that cannot happen may point just past the function.
                _ => {}
            }
        }
        targets.sort_unstable();
        targets.dedup();
        targets
    }

    fn target(&self, image: &dyn Image, address: u64, entry: &[u8]) -> Option<u64> {
        let unused = 64 - 8 * entry.len();
        let raw =
            (entry.iter().rev()).fold(0u64, |all, &byte| all << 8 | u64::from(byte)) << unused;
        let value = match (entry.len(), self.is_signed) {
            (8, _) if raw == 0 => match pointer_at(image, address)? {
                Pointer::Address(address) => address,
                Pointer::Symbol(_) => return None,
            },
            (_, true) => (raw.cast_signed() >> unused).cast_unsigned(),
            (_, false) => raw >> unused,
        };
        Some(
            self.base
                .wrapping_add(value.checked_shl(self.shift.into())?),
        )
    }
}

impl Tracer<'_> {
    fn effects_in(&self, block: usize) -> &[Effect] {
        self.effects[block].get_or_init(|| {
            let instructions = self.graph.instructions_of(block);
            let start = instructions.first().map_or(0, |first| first.address);
            let length = instructions.iter().map(|it| usize::from(it.length)).sum();
            let bytes = self.parts.iter().find_map(|part| {
                let offset = usize::try_from(start.checked_sub(part.address)?).ok()?;
                part.bytes.get(offset..)?.get(..length)
            });
            let mut effects = self.arch.effects(start, bytes.unwrap_or_default());
            // A block may run from one part into the next.
            let unknown = Effect {
                writes: u32::MAX,
                ..Effect::default()
            };
            effects.resize(instructions.len(), unknown);
            effects
        })
    }

    fn step_at(&self, position: usize) -> Option<Step> {
        let block = self.graph.block_of(position);
        self.effects_in(block)[position - self.graph.blocks[block].instructions.start].step
    }

    fn table(&mut self, jump: usize) -> Option<Table> {
        let Some(Step::JumpTo(target)) = self.step_at(jump) else {
            return None;
        };
        match self.evaluate(target, jump, 0)? {
            Value::Entry(table) => Some(table),
            Value::Constant(_) => None,
        }
    }

    /// As the instruction at `position` does.
    fn evaluate(&mut self, expression: Expression, position: usize, depth: u32) -> Option<Value> {
        use Value::{Constant, Entry};
        let mut value = |register| self.value(register, position, depth + 1);
        Some(match expression {
            Expression::Constant(constant) => Constant(constant),
            Expression::Offset(register, offset) => match value(register)? {
                Constant(constant) => Constant(constant.wrapping_add(offset)),
                entry => (offset == 0).then_some(entry)?,
            },
            Expression::SignExtended(register) => match value(register)? {
                Entry(table) => Entry(Table {
                    is_signed: true,
                    ..table
                }),
                Constant(_) => return None,
            },
            Expression::Sum {
                base,
                addend,
                shift,
                extends_sign,
            } => match (value(base)?, value(addend)?, shift) {
                (Constant(base), Entry(table), _) | (Entry(table), Constant(base), 0)
                    if table.base == 0 =>
                {
                    Entry(Table {
                        base,
                        shift,
                        is_signed: table.is_signed || extends_sign,
                        ..table
                    })
                }
                _ => return None,
            },
            Expression::Load {
                base,
                index,
                displacement,
                size,
                is_signed,
            } => {
                let index = index.filter(|_| matches!(size, 1 | 2 | 4 | 8))?;
                let (start, index) = match base.map(|base| (base, value(base))) {
                    None => (0, index),
                    Some((_, Some(Constant(start)))) => (start, index),
                    Some((base, _)) => match value(index)? {
                        Constant(start) => (start, base),
                        Entry(_) => return None,
                    },
                };
                Entry(Table {
                    address: start.wrapping_add(displacement),
                    entry_size: size,
                    is_signed,
                    shift: 0,
                    base: 0,
                    length: self.length(index, position).filter(|&it| it <= MAX_ENTRIES),
                })
            }
            Expression::Scaled(_) | Expression::Masked(_) => return None,
        })
    }

    /// Just before `position`, if it is the same on every way there.
    fn value(&mut self, register: Register, position: usize, depth: u32) -> Option<Value> {
        let definitions =
            (depth <= MAX_DEFINITIONS).then(|| self.definitions(register, position))??;
        let mut values = definitions.into_iter().map(|at| match self.step_at(at)? {
            Step::Set(own, expression) if own == register => self.evaluate(expression, at, depth),
            _ => None,
        });
        let first = values.next()??;
        values.all(|other| other == Some(first)).then_some(first)
    }

    /// Ways that come from nowhere are left out: they are the cases of tables not yet read.
    fn definitions(&mut self, register: Register, position: usize) -> Option<Vec<usize>> {
        let (graph, mut found, mut seen) = (self.graph, Vec::new(), FxHashSet::default());
        let mut to_visit = vec![(graph.block_of(position), position)];
        while let Some((block, end)) = to_visit.pop() {
            let (own, start) = (&graph.blocks[block], graph.blocks[block].instructions.start);
            self.steps_left = self
                .steps_left
                .checked_sub(1 + end - start + own.predecessors.len())?;
            let writes = |effect: &Effect| effect.writes >> (register & 31) & 1 == 1;
            match self.effects_in(block)[..end - start]
                .iter()
                .rposition(writes)
            {
                Some(definition) => found.push(start + definition),
                None if graph.entry == Some(block) => return None,
                None => to_visit.extend(
                    (own.predecessors.iter().filter(|&&from| seen.insert(from)))
                        .map(|&from| (from, graph.blocks[from].instructions.end)),
                ),
            }
        }
        Some(found)
    }

    /// By the mask or the comparison that bounds the index, on each way to the load at `position`.
    fn length(&self, index: Register, position: usize) -> Option<u64> {
        let graph = self.graph;
        let effects = self.effects_in(graph.block_of(position));
        let block = &graph.blocks[graph.block_of(position)];
        // `None` once the index has been followed into memory.
        let mut index = Some(index);
        for effect in effects[..position - block.instructions.start].iter().rev() {
            if index.is_some_and(|own| effect.writes >> (own & 31) & 1 == 1) {
                index = match effect.step? {
                    Step::Set(_, Expression::Masked(mask)) if mask < 0xff => return Some(mask + 1),
                    Step::Set(_, Expression::Load { .. }) => None,
                    Step::Set(
                        _,
                        Expression::Offset(source, 0)
                        | Expression::SignExtended(source)
                        | Expression::Scaled(source),
                    ) => Some(source),
                    _ => return None,
                };
            }
        }
        let guarded = |&from: &usize| {
            let mut effects = self.effects_in(from).iter().rev();
            let Step::Guard { includes_limit } = effects.next()?.step? else {
                return None;
            };
            match effects
                .filter_map(|it| it.step)
                .find(|it| matches!(it, Step::Compare(..)))?
            {
                Step::Compare(own, limit) if own == index => {
                    limit.checked_add(includes_limit.into())
                }
                _ => None,
            }
        };
        let mut lengths = block.predecessors.iter().map(guarded);
        let first = lengths.next()??;
        lengths.try_fold(first, |most, own| Some(most.max(own?)))
    }
}
