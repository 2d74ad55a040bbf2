//! Shows the unwinder announced code, so that it can find callers from the instructions.

use std::cell::OnceCell;
use std::sync::Arc;

use pitot_unwind::{Frame, Region};

use super::Moment;
use super::table::{Code, Found, is_code, new_code_id};
use crate::address_space::AddressSpace;
use crate::module::Module;
use crate::module_table::ANONYMOUS;

/// The frames of larger functions are left by their frame pointers.
const MOST_CODE_BYTES: u64 = 1 << 20;

pub(crate) struct JitSpace<'a> {
    pub(super) moment: &'a Moment<'a>,
    pub(super) space: &'a AddressSpace,
    /// The first address in V8's unannounced code. Later ones are callers, and need no module.
    pub(super) v8_leaf: OnceCell<(u64, Option<Arc<Module>>)>,
}

impl pitot_unwind::AddressSpace for JitSpace<'_> {
    type Module = Module;

    /// V8's built-in functions have no unwind tables, and V8 itself walks them this way.
    fn callers_keep_frame_pointers(&self) -> bool {
        self.moment.state.table.has_v8_code || self.moment.state.v8.is_some()
    }

    fn leaf_has_frame_record(&self, leaf: Frame) -> bool {
        let ask = || (self.moment).ask_v8(|v8, look| v8.is_in_baseline_body(look, leaf.address));
        is_code(leaf.module) && ask() == Some(true)
    }

    fn interpreted(&self, frame: Frame, slot: &dyn Fn(u64) -> Option<u64>) -> Option<Frame> {
        let is_generated = frame.module == ANONYMOUS || is_code(frame.module);
        if is_generated && self.moment.state.source.is_some() {
            return None;
        }
        let generated = is_generated.then_some(frame.address);
        (self.moment).ask_v8(|v8, look| v8.unoptimised(look, generated, slot))
    }

    fn region(&self, address: u64) -> Option<Region<'_, Module>> {
        let region = self.space.region(address)?;
        if region.module.id != ANONYMOUS {
            return Some(region);
        }
        let Moment { state, time, .. } = self.moment;
        let module = match state.table.find(address, *time..=*time) {
            Found::Code(code) => code.module.get_or_init(|| self.module(code)),
            Found::Nothing if state.source.is_none() => {
                self.v8_module(address).unwrap_or(region.module)
            }
            Found::Several | Found::Nothing => region.module,
        };
        // Newer code may cover the very next byte.
        Some(Region {
            start: address,
            end: address + 1,
            bias: 0,
            module,
        })
    }
}

impl JitSpace<'_> {
    fn v8_module(&self, address: u64) -> Option<&Module> {
        let read = || self.moment.ask_v8(|v8, look| v8.module(look, address));
        let (leaf, module) = self.v8_leaf.get_or_init(|| (address, read()));
        module.as_deref().filter(|_| *leaf == address)
    }

    fn module(&self, code: &Code) -> Box<Module> {
        let Moment { jit, state, .. } = self.moment;
        let size = code.range.end - code.range.start;
        let mut bytes = vec![
            0;
            if size <= MOST_CODE_BYTES {
                size as usize
            } else {
                0
            }
        ];
        let is_read = match code.dump_offset.zip(state.source.as_ref()) {
            Some((offset, source)) if source.is_dump() => source.read_at(offset, &mut bytes),
            _ => jit.read_memory(code.range.start, &mut bytes),
        };
        bytes.truncate(if is_read { bytes.len() } else { 0 });
        Box::new(Module::generated(new_code_id(), code.range.start, bytes))
    }
}
