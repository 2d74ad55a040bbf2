//! Asks where another process's pages are.

use std::ptr;

/// `None` if the page is not in memory, or the kernel will not tell.
pub fn node_of(pid: u32, address: u64) -> Option<u32> {
    let (page, mut status) = (address as usize, -1 as libc::c_int);
    // SAFETY: it reads one address and writes one status. Without target nodes it moves nothing.
    let outcome = unsafe {
        libc::syscall(
            libc::SYS_move_pages,
            pid as libc::pid_t,
            1usize,
            &raw const page,
            ptr::null::<libc::c_int>(),
            &raw mut status,
            0 as libc::c_int,
        )
    };
    status.try_into().ok().filter(|_| outcome == 0)
}
