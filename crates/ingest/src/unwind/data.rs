//! Names the data that a sample touched, as far as its mappings, its module and its stack tell.

use std::ops::Range;
use std::sync::Arc;

use pitot_result::DataColumn;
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
    let address = located.address;
    let is_in_frames = (walked.start.saturating_sub(RED_ZONE_BYTES)..walked.end).contains(&address);
    let mut field = None;
    let (kind, name) = match (&located.module, &located.backing) {
        (Some((module, bias)), _) => {
            let start = address.wrapping_sub(*bias);
            let bytes = start..start.saturating_add(located.size.unwrap_or(1).into());
            let code =
                (placed.context.space.region(sample.ip)).filter(|it| it.module.id == module.id);
            match module.global(bytes, code.map(|it| sample.ip.wrapping_sub(it.bias))) {
                Some(global) => {
                    field = global.field;
                    (Some("global"), Some(global.name))
                }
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
    let physical = sample.memory.physical_address;
    Some(Box::new(Named {
        kind,
        name,
        field,
        node: find_node.and_then(|find| find(sample.task.pid, address, physical)),
    }))
}
