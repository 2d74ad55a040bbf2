//! libFuzzer's `-malloc_limit_mb` needs a sanitizer's hooks, and `-rss_limit_mb` misses memory that
//! is asked for and never touched. Refusing the request aborts, which libFuzzer reports.

use std::alloc::{GlobalAlloc, Layout, System};
use std::ptr::null_mut;

const LARGEST_REQUEST: usize = 512 << 20;

#[global_allocator]
static LIMITED: Limited = Limited;

struct Limited;

// SAFETY: each call either fails or is the system's.
unsafe impl GlobalAlloc for Limited {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        match layout.size() <= LARGEST_REQUEST {
            // SAFETY: the caller's promises are the system's too.
            true => unsafe { System.alloc(layout) },
            false => null_mut(),
        }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: it came from `System.alloc`.
        unsafe { System.dealloc(pointer, layout) }
    }
}
