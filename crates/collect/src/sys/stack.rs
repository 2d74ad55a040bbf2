//! Memory for a stack, with a guard below it.

use std::ffi::c_void;
use std::num::NonZeroUsize;
use std::ptr::NonNull;

use nix::errno::Errno;
use nix::sys::mman::{MapFlags, ProtFlags, mmap_anonymous, mprotect, munmap};

/// A whole number of pages of any size.
const GUARD_BYTES: usize = 64 << 10;

pub struct Mapping {
    start: NonNull<c_void>,
    length: usize,
}

impl Mapping {
    pub fn stack(bytes: usize) -> nix::Result<Self> {
        let length = NonZeroUsize::new(GUARD_BYTES + bytes).ok_or(Errno::EINVAL)?;
        let access = ProtFlags::PROT_READ | ProtFlags::PROT_WRITE;
        let flags = MapFlags::MAP_PRIVATE | MapFlags::MAP_STACK;
        let mapping = Self {
            // SAFETY: the kernel chooses the address, so nothing is replaced.
            start: unsafe { mmap_anonymous(None, length, access, flags) }?,
            length: length.get(),
        };
        // SAFETY: the range is the start of the new mapping, to which nothing refers.
        unsafe { mprotect(mapping.start, GUARD_BYTES, ProtFlags::PROT_NONE) }?;
        Ok(mapping)
    }

    pub fn top(&self) -> *mut c_void {
        self.start.as_ptr().wrapping_byte_add(self.length)
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: the mapping is this value's own, and whatever ran on it has ended.
        let _ = unsafe { munmap(self.start, self.length) };
    }
}
