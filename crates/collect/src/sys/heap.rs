//! pitot's own heap under a limit on address space, which batch systems often set.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicBool, Ordering};

use nix::sys::resource::{RLIM_INFINITY, Resource, getrlimit};

/// `ulimit -v` in bytes, if there is one.
pub(crate) fn address_space() -> Option<usize> {
    let (soft, _) = getrlimit(Resource::RLIMIT_AS).ok()?;
    (soft != RLIM_INFINITY).then_some(soft as usize)
}

/// The system's allocator, which says what to do before a refusal aborts the process.
pub struct Heap;

impl Heap {
    /// Call before any thread starts. glibc sets 64 MiB aside for each thread's arena, so a few
    /// idle threads would use up the limit.
    pub fn fit_address_space() {
        #[cfg(target_env = "gnu")]
        if let Some(limit) = address_space() {
            let arenas = (limit >> 30).clamp(1, 1024) as i32;
            // SAFETY: it takes only integers.
            unsafe { libc::mallopt(libc::M_ARENA_MAX, arenas) };
        }
    }
}

fn explained(memory: *mut u8) -> *mut u8 {
    const MESSAGE: &str = "error: the system refuses pitot more memory\n  \
        help: raise `ulimit -v` or the job's limit on memory; what was recorded so far can be read\n";
    static IS_SAID: AtomicBool = AtomicBool::new(false);
    if memory.is_null() && !IS_SAID.swap(true, Ordering::Relaxed) {
        let _ = nix::unistd::write(std::io::stderr(), MESSAGE.as_bytes());
    }
    memory
}

// SAFETY: each call passes its arguments to `System` and its answer back, and allocates nothing.
unsafe impl GlobalAlloc for Heap {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises are those that `System` needs.
        explained(unsafe { System.alloc(layout) })
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above.
        explained(unsafe { System.alloc_zeroed(layout) })
    }

    unsafe fn realloc(&self, memory: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: as above.
        explained(unsafe { System.realloc(memory, layout, size) })
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { System.dealloc(memory, layout) }
    }
}
