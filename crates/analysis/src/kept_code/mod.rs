//! The hot functions' machine code that a result keeps, as control flow. A function is decoded
//! when it is first asked for.

mod branches;
mod executed;
mod loops;

use std::collections::BTreeMap;
use std::sync::OnceLock;

use pitot_code::{Arch, Executions, Exits, Nesting, Part};
use pitot_result::{Code, CodeLine, CodeScope, StoredResult};

pub(crate) use self::branches::Branches;
pub use self::executed::{Executed, ExecutedFunction};
pub use self::loops::{Loop, LoopRef};
use crate::call_tree::Set;
use crate::{CallTree, Site};

/// A recorder keeps far less for a run. Code beyond this is not searched for loops.
const MAX_BYTES: usize = 32 << 20;

/// A module and an address in it.
type Place = (u32, u64);

#[derive(Default)]
pub(crate) struct KeptCode {
    arch: Option<Arch>,
    /// Of the widest vectors, if all the machines agree.
    pub cpu_vector_bits: Option<u32>,
    pub parts: BTreeMap<Place, Code>,
    /// By entry.
    functions: BTreeMap<Place, Slot>,
    bytes: usize,
    /// Those whose path has had several builds, so that an address may mean any of them.
    pub rebuilt_modules: Set<u32>,
    pub branches: Branches,
}

#[derive(Default)]
struct Slot {
    /// Their addresses.
    parts: Vec<u64>,
    decoded: OnceLock<KeptFunction>,
}

pub(crate) struct KeptFunction {
    entry: Place,
    flow: pitot_code::Function,
    /// In the order of `flow`'s.
    loops: Vec<Loop>,
    executions: OnceLock<Executions>,
}

fn entry_of(code: &Code) -> Place {
    let offset = code.flow.as_ref().map_or(0, |flow| flow.entry);
    (code.module, code.address.wrapping_add_signed(offset))
}

impl KeptCode {
    pub fn for_result(result: &StoredResult) -> Self {
        let machines = || result.parts.iter().map(|part| &part.manifest.machine);
        let first = &result.parts[0].manifest.machine;
        Self {
            arch: Arch::named(&first.arch).filter(|_| machines().all(|it| it.arch == first.arch)),
            cpu_vector_bits: (first.vector_bits)
                .filter(|&bits| machines().all(|it| it.vector_bits == Some(bits))),
            ..Self::default()
        }
    }

    /// Of two copies, the first stays.
    pub fn add(&mut self, module: u32, code: &Code) {
        if self.parts.contains_key(&(module, code.address)) {
            return;
        }
        let code = Code {
            module,
            ..code.clone()
        };
        self.bytes = self.bytes.saturating_add(code.bytes.len());
        if self.bytes <= MAX_BYTES {
            let slot = self.functions.entry(entry_of(&code)).or_default();
            slot.parts.push(code.address);
            slot.decoded.take();
        }
        self.parts.insert((module, code.address), code);
    }

    pub fn part_at(&self, module: u32, address: u64) -> Option<&Code> {
        let (_, code) = self
            .parts
            .range((module, 0)..=(module, address))
            .next_back()?;
        (address - code.address < code.bytes.len() as u64).then_some(code)
    }

    fn line_at(&self, module: u32, address: u64) -> Option<&CodeLine> {
        self.part_at(module, address)?.line_at(address)
    }

    fn scopes(&self, entry: Place) -> &[CodeScope] {
        self.parts.get(&entry).map_or(&[], |code| &code.scopes)
    }

    fn function_at(&self, module: u32, address: u64) -> Option<&KeptFunction> {
        let entry = entry_of(self.part_at(module, address)?);
        let (arch, slot) = (self.arch?, self.functions.get(&entry)?);
        let is_sound = slot.parts.contains(&entry.1) && !self.rebuilt_modules.contains(&module);
        is_sound.then(|| slot.decoded.get_or_init(|| self.decode(arch, entry, slot)))
    }

    fn decode(&self, arch: Arch, entry: Place, slot: &Slot) -> KeptFunction {
        let mut stored = Vec::from_iter(slot.parts.iter().map(|&at| &self.parts[&(entry.0, at)]));
        stored.sort_by_key(|code| code.address != entry.1);
        let part = |code: &&Code| Part {
            address: code.address,
            bytes: code.bytes.clone(),
        };
        let exits = stored.iter().try_fold(Exits::new(), |mut all, code| {
            let at = |offset: i64| code.address.wrapping_add_signed(offset);
            let exits = code.flow.as_ref()?.exits.iter();
            all.extend(
                exits.map(|(from, to)| (at((*from).into()), to.iter().copied().map(at).collect())),
            );
            Some(all)
        });
        let flow = pitot_code::Function::new(
            arch,
            &Vec::from_iter(stored.iter().map(part)),
            exits.as_ref(),
        );
        KeptFunction {
            entry,
            loops: loops::describe(self, entry, &flow),
            flow,
            executions: OnceLock::new(),
        }
    }
}

impl CallTree {
    pub fn loop_at(&self, site: Site) -> Nesting<LoopRef<'_>> {
        match site.has_address() {
            true => self.loop_at_address(self.module_of(site), site.address),
            false => Nesting::Unknown,
        }
    }

    pub(crate) fn loop_at_address(&self, module: u32, address: u64) -> Nesting<LoopRef<'_>> {
        let Some(function) = self.code.function_at(module, address) else {
            return Nesting::Unknown;
        };
        match function.flow.nesting(address) {
            Nesting::In(id) => Nesting::In(LoopRef::new(self, function, id)),
            Nesting::Outside => Nesting::Outside,
            Nesting::Unknown => Nesting::Unknown,
        }
    }

    /// Whether the result keeps any code.
    pub fn has_code(&self) -> bool {
        !self.code.parts.is_empty()
    }

    pub fn has_branch_stacks(&self) -> bool {
        !self.code.branches.is_empty()
    }
}
