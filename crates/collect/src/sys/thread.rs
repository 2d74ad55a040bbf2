//! Things that pitot asks of the kernel about itself.

use std::fs;

/// Asks that the calling thread, and those that it starts, run soon after they wake. A higher
/// priority needs privilege; a short time slice does not, and Linux 6.12 honours it.
pub fn ask_for_prompt_wakeups() {
    // SAFETY: both calls take only integers.
    let (policy, nice) = unsafe {
        (
            libc::sched_getscheduler(0),
            libc::getpriority(libc::PRIO_PROCESS, 0),
        )
    };
    if policy == libc::SCHED_OTHER && !set_policy(policy, -20, 0) {
        set_policy(policy, nice, 0);
    }
}

/// Asks that the calling thread run at once when it wakes, which no nice value ensures among
/// hundreds of busy threads. It must never spin. Says whether that was granted.
pub fn ask_for_real_time() -> bool {
    set_policy(libc::SCHED_FIFO, 0, 1)
}

fn set_policy(policy: i32, sched_nice: i32, sched_priority: u32) -> bool {
    const SLICE_NS: u64 = 100_000;
    let attr = libc::sched_attr {
        size: size_of::<libc::sched_attr>() as u32,
        sched_policy: policy as u32,
        sched_flags: 0,
        sched_nice,
        sched_priority,
        sched_runtime: SLICE_NS,
        sched_deadline: 0,
        sched_period: 0,
    };
    // SAFETY: the kernel reads `size` bytes of a local value of that size.
    unsafe { libc::syscall(libc::SYS_sched_setattr, 0, &raw const attr, 0) == 0 }
}

/// The ELF image of the vDSO, which is the same in every 64-bit process.
pub fn vdso() -> Option<Vec<u8>> {
    let maps = fs::read("/proc/self/maps").ok()?;
    let line = maps
        .split(|&byte| byte == b'\n')
        .find(|line| line.ends_with(b" [vdso]") && !line.contains(&b'/'))?;
    let (start, end) = str::from_utf8(line)
        .ok()?
        .split(' ')
        .next()?
        .split_once('-')?;
    let (start, end) = (
        usize::from_str_radix(start, 16).ok()?,
        usize::from_str_radix(end, 16).ok()?,
    );
    let (first, length) = (
        std::ptr::with_exposed_provenance(start),
        end.checked_sub(start)?,
    );
    // SAFETY: the kernel maps this range readable and constant for the life of the process.
    Some(unsafe { std::slice::from_raw_parts(first, length) }.to_vec())
}

/// The address of any thread's list of robust futexes, if it has one and may be looked at.
pub fn robust_list(tid: u32) -> Option<u64> {
    let (mut head, mut length) = (0usize, 0usize);
    // SAFETY: it writes one word to each place.
    let outcome = unsafe {
        libc::syscall(
            libc::SYS_get_robust_list,
            tid as libc::pid_t,
            &raw mut head,
            &raw mut length,
        )
    };
    (outcome == 0 && head != 0).then_some(head as u64)
}
