//! Shows the unwinder announced code, so that it can find callers from the instructions.

use pitot_unwind::Region;

use super::Moment;
use super::table::{Code, Found, new_code_id};
use crate::address_space::AddressSpace;
use crate::module::Module;
use crate::module_table::ANONYMOUS;

/// The frames of larger functions are left by their frame pointers.
const MOST_CODE_BYTES: u64 = 1 << 20;

pub(crate) struct JitSpace<'a> {
    pub(super) moment: &'a Moment<'a>,
    pub(super) space: &'a AddressSpace,
}

impl pitot_unwind::AddressSpace for JitSpace<'_> {
    type Module = Module;

    /// V8's built-in functions have no unwind tables, and V8 itself walks them this way.
    fn callers_keep_frame_pointers(&self) -> bool {
        self.moment.state.table.has_v8_code
    }

    fn region(&self, address: u64) -> Option<Region<'_, Module>> {
        let region = self.space.region(address)?;
        if region.module.id != ANONYMOUS {
            return Some(region);
        }
        let Moment { state, time, .. } = self.moment;
        let module = match state.table.find(address, *time..=*time) {
            Found::Code(code) => code.module.get_or_init(|| self.module(code)),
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
