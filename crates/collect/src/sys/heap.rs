//! pitot's own heap under a limit on address space, which batch systems often set.

use std::alloc::{GlobalAlloc, Layout, System};
use std::fs::File;
use std::io::Read;
use std::panic;

use nix::errno::Errno;
use nix::sys::resource::{RLIM_INFINITY, Resource, getrlimit};
use nix::sys::signal::{SaFlags, SigAction, SigHandler, SigSet, Signal, raise, sigaction};

use super::process;
use super::stack::Mapping;
use crate::fatal;

/// `ulimit -v` in bytes, if there is one.
pub(crate) fn address_space() -> Option<usize> {
    let (soft, _) = getrlimit(Resource::RLIMIT_AS).ok()?;
    (soft != RLIM_INFINITY).then_some(soft as usize)
}

/// The system's allocator, whose refusal ends pitot with a message and not an abort.
pub struct Heap;

impl Heap {
    /// Call before any thread starts. glibc sets 64 MiB aside for each thread's arena, so a few
    /// idle threads would use up the limit.
    pub fn fit_address_space() {
        // Rust's runtime and zstd panic when memory that they get for themselves is refused.
        let report = panic::take_hook();
        panic::set_hook(Box::new(move |panic| match is_exhausted() {
            true => out_of_memory(),
            false => report(panic),
        }));
        // glibc aborts, as when it cannot note a new thread's destructors.
        if !process::is_ignored(Signal::SIGABRT) {
            let handler = SigHandler::Handler(explain_abort);
            let action = SigAction::new(handler, SaFlags::SA_RESETHAND, SigSet::empty());
            // SAFETY: the handler makes only plain system calls.
            let _ = unsafe { sigaction(Signal::SIGABRT, &action) };
        }
        #[cfg(target_env = "gnu")]
        if let Some(limit) = address_space() {
            let arenas = (limit >> 30).clamp(1, 1024) as i32;
            // SAFETY: it takes only integers.
            unsafe { libc::mallopt(libc::M_ARENA_MAX, arenas) };
        }
    }
}

extern "C" fn explain_abort(_: libc::c_int) {
    if is_exhausted() {
        out_of_memory();
    }
    let _ = raise(Signal::SIGABRT);
}

/// Whether a few more threads' stacks would be refused, now or at pitot's largest: a step that
/// fails gives its memory back. It does not allocate.
pub(crate) fn is_exhausted() -> bool {
    const STACKS_BYTES: usize = 8 << 20;
    let was_near = |limit: usize| peak_bytes().is_some_and(|peak| peak + STACKS_BYTES > limit);
    Mapping::stack(STACKS_BYTES).is_err_and(|errno| errno == Errno::ENOMEM)
        || address_space().is_some_and(was_near)
}

fn peak_bytes() -> Option<usize> {
    let mut status = [0; 4096];
    let length = File::open("/proc/self/status")
        .ok()?
        .read(&mut status)
        .ok()?;
    let mut lines = status[..length].split(|&byte| byte == b'\n');
    let line = lines.find_map(|line| line.strip_prefix(b"VmPeak:"))?;
    let kib = str::from_utf8(line).ok()?.split_whitespace().next()?;
    Some(kib.parse::<usize>().ok()? << 10)
}

fn out_of_memory() -> ! {
    let help = match address_space() {
        Some(_) => "raise `ulimit -v`",
        None => "raise `ulimit -d` or the job's limit on memory, or free some",
    };
    fatal::exit(&[
        "error: the system refuses pitot more memory\n  help: ",
        help,
        "; what was recorded so far can be read\n",
    ])
}

fn granted(memory: *mut u8) -> *mut u8 {
    if memory.is_null() {
        out_of_memory();
    }
    memory
}

// SAFETY: each call passes its arguments to `System` and its answer back, and allocates nothing.
unsafe impl GlobalAlloc for Heap {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises are those that `System` needs.
        granted(unsafe { System.alloc(layout) })
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above.
        granted(unsafe { System.alloc_zeroed(layout) })
    }

    unsafe fn realloc(&self, memory: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: as above.
        granted(unsafe { System.realloc(memory, layout, size) })
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { System.dealloc(memory, layout) }
    }
}
