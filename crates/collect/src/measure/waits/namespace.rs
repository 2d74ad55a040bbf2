//! Relates the ids that a program in a container has for its threads to those that pitot sees.

use std::fs;

use crate::host;

const MAX_SEARCHED_THREADS: usize = 64;

/// The thread of `pid` that its process knows as `own_id`.
pub(super) fn thread_known_as(pid: u32, own_id: u32) -> Option<u32> {
    let is_it = |&tid: &u32| innermost_id(pid, tid) == Some(own_id);
    Some(own_id).filter(is_it).or_else(|| {
        innermost_id(pid, pid).filter(|&own_pid| own_pid != pid)?;
        let latest = host::threads(pid).into_iter().rev();
        latest.take(MAX_SEARCHED_THREADS).find(is_it)
    })
}

fn innermost_id(pid: u32, tid: u32) -> Option<u32> {
    let ids = host::field(&format!("/proc/{pid}/task/{tid}/status"), "NSpid")?;
    ids.split_whitespace().last()?.parse().ok()
}

/// If not, the ids in the kernel's records are those of other processes there.
pub(super) fn proc_is_own() -> bool {
    fs::read_link("/proc/self").is_ok_and(|id| id == *std::process::id().to_string())
}
