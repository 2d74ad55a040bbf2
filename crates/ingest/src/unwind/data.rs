//! Names the data that a sample touched, as far as its mappings, its module and its stack tell.

use std::ops::Range;
use std::sync::Arc;

use pitot_access::Pointer;
use pitot_process::Module;
use pitot_result::DataColumn;
use pitot_symbols::{Global, ThroughPointer};
use pitot_unwind::AddressSpace as _;

use crate::order::data::Backing;
use crate::order::sequencer::PlacedSample;

const STACK: &str = "stack";
/// Below the stack pointer, what x86-64 lets a leaf function use.
const RED_ZONE_BYTES: u64 = 128;

/// Gives the NUMA node of a process's virtual address, or of a physical one if that is not 0.
pub type FindNode = Arc<dyn Fn(u32, u64, u64) -> Option<u32> + Send + Sync>;

#[derive(Default)]
pub(crate) struct Named {
    pub kind: Option<&'static str>,
    pub name: Option<Arc<str>>,
    pub field: Option<String>,
    pub node: Option<u32>,
}

/// `walked` is the part of its thread's stack that unwinding went through.
pub(crate) fn name(
    placed: &PlacedSample,
    walked: Range<u64>,
    find_node: Option<&FindNode>,
) -> Option<Box<Named>> {
    let (located, sample) = (placed.data.as_ref()?, &placed.sample);
    let (space, size) = (&placed.context.space, located.size.unwrap_or(1).into());
    let code = space.region(sample.ip);
    let user_in = |module: &Module| {
        let own = code.as_ref().filter(|it| it.module.id == module.id);
        own.map(|it| sample.ip.wrapping_sub(it.bias))
    };
    let frames = walked.start.saturating_sub(RED_ZONE_BYTES)..walked.end;
    let is_in_frames = located.address.is_some_and(|it| frames.contains(&it));
    let mut field = None;
    let mut variable = |global: Global| {
        field = global.field;
        global.name
    };
    let (kind, name) = match (&located.module, &located.backing) {
        _ if located.in_thread.is_some() => {
            let found = space.thread_locals().and_then(|(program, bytes)| {
                let start =
                    Some(located.in_thread?.wrapping_add(bytes)).filter(|&start| start < bytes)?;
                let (bytes, user) = (start..start.saturating_add(size), user_in(&program.module));
                (program.module).with_globals(|all| all.find_thread_local(bytes, user))
            });
            (Some("thread-local"), found.map(variable))
        }
        (Some((module, bias)), _) => {
            let start = located.address?.wrapping_sub(*bias);
            let bytes = start..start.saturating_add(size);
            match module.with_globals(|all| all.find(bytes, user_in(module))) {
                Some(global) => (Some("global"), Some(variable(global))),
                None => (Some("file"), Some(module.stored.path_text().into())),
            }
        }
        (_, Some(Backing::Stack)) => (Some(STACK), Some(STACK.into())),
        _ if is_in_frames => (Some(STACK), Some(STACK.into())),
        (_, Some(Backing::File(path))) => (Some("file"), Some(path.clone())),
        (_, Some(Backing::Heap)) => (Some(DataColumn::HEAP), None),
        (_, Some(Backing::Anonymous)) => (Some(DataColumn::ANONYMOUS), None),
        (_, Some(Backing::Kernel)) => (Some("kernel"), None),
        (_, None) => (None, None),
    };
    // A variable's own type tells more.
    if kind != Some("global")
        && located.in_thread.is_none()
        && let Some(code) = &code
    {
        field =
            (located.pointers.iter()).find_map(|own| field_through(code.module, code.bias, own));
    }
    let physical = sample.memory.physical_address;
    Some(Box::new(Named {
        kind,
        name,
        field,
        node: find_node.and_then(|find| find(sample.task.pid, located.address?, physical)),
    }))
}

fn field_through(module: &Module, bias: u64, pointer: &Pointer) -> Option<String> {
    let access = ThroughPointer {
        instruction: pointer.instruction.wrapping_sub(bias),
        register: pointer.register.into(),
        displacement: pointer.displacement,
        offset: pointer.offset,
        size: pointer.size.into(),
    };
    module.with_globals(|all| all.field_through(&access))
}
