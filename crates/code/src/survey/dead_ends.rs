//! Which functions never return. Compilers put other code right after a call of one, and an edge
//! from the call to that code would close cycles that do not exist.

use super::{Image, Pointer, Surveyor, pointer_at};
use crate::{Callee, Flow};

/// A longer function is taken to return.
const MAX_BYTES: u64 = 4096;
const MAX_TAIL_CALLS: u32 = 3;

/// Those of other modules, whose code is not at hand.
const NAMES: &str = "abort exit _exit _Exit quick_exit pthread_exit thrd_exit err errx verr verrx \
    longjmp _longjmp siglongjmp __longjmp_chk __assert __assert_fail __assert_perror_fail \
    __stack_chk_fail __stack_chk_fail_local __chk_fail __fortify_fail _Unwind_Resume __cxa_throw \
    __cxa_rethrow __cxa_bad_cast __cxa_bad_typeid __cxa_call_unexpected __cxa_call_terminate \
    __cxa_throw_bad_array_new_length std::terminate std::rethrow_exception std::__glibcxx_assert_fail \
    core::option::unwrap_failed core::option::expect_failed core::result::unwrap_failed \
    core::str::slice_error_fail alloc::alloc::handle_alloc_error alloc::raw_vec::handle_error \
    alloc::raw_vec::capacity_overflow";
/// Go's `morestack` does return, to start its caller again, which is no loop either.
const BEGINNINGS: &str = "std::__throw_ core::panicking:: core::slice::index::slice_ core::cell::panic_ \
    _gfortran_runtime_error _gfortran_os_error _gfortran_stop_ _gfortran_error_stop_ runtime.morestack";

fn is_listed(name: &str) -> bool {
    let name = name.split(['(', '@']).next().unwrap_or(name);
    NAMES.split(' ').any(|own| own == name)
        || BEGINNINGS.split(' ').any(|own| name.starts_with(own))
}

impl Surveyor {
    pub(super) fn never_returns(&mut self, image: &dyn Image, callee: Callee, depth: u32) -> bool {
        if let Some(&known) = self.never_returns.get(&callee) {
            return known;
        }
        let found = match callee {
            Callee::At(address) => {
                image.name_at(address).is_some_and(|name| is_listed(&name))
                    || self.has_no_way_out(image, address, depth)
            }
            Callee::Through(slot) => match pointer_at(image, slot) {
                Some(Pointer::Symbol(name)) => is_listed(&name),
                Some(Pointer::Address(address)) => {
                    self.never_returns(image, Callee::At(address), depth)
                }
                None => false,
            },
            Callee::Unknown => false,
        };
        *self.never_returns.entry(callee).or_insert(found)
    }

    fn has_no_way_out(&mut self, image: &dyn Image, address: u64, depth: u32) -> bool {
        let Some(range) = (image.function_at(address))
            .filter(|range| range.start == address && range.end.wrapping_sub(address) <= MAX_BYTES)
        else {
            return false;
        };
        let bytes = image.read(address, (range.end.wrapping_sub(address)) as usize);
        let mut runs_off_the_end = true;
        for it in self
            .arch
            .decode(address, &bytes)
            .filter(|it| !it.is_filler())
        {
            let leaves = it
                .target()
                .filter(|target| !range.contains(target))
                .is_some_and(|target| {
                    depth >= MAX_TAIL_CALLS
                        || !self.never_returns(image, Callee::At(target), depth + 1)
                });
            if leaves || matches!(it.flow, Flow::Leave | Flow::IndirectJump) {
                return false;
            }
            runs_off_the_end = matches!(it.flow, Flow::Next | Flow::Branch(_));
        }
        !runs_off_the_end
    }
}
