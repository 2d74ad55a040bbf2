//! Tells from a blocked thread's system call what it waits for.

use std::collections::BTreeSet;
use std::fs;

use libc::c_long;
use pitot_ingest::record::Task;
use pitot_ingest::{WaitKind, WaitObject};

use super::descriptors::{Descriptors, Wait};
use super::{holders, memory, namespace};

/// The same on every architecture, and newer than the `libc` crate's lists.
const SYS_EPOLL_PWAIT2: c_long = 441;
const SYS_FUTEX_WAITV: c_long = 449;
const SYS_FUTEX_WAIT: c_long = 455;

#[cfg(target_arch = "x86_64")]
const SYS_SENDFILE: c_long = libc::SYS_sendfile;
#[cfg(target_arch = "aarch64")]
const SYS_SENDFILE: c_long = 71;

const MAX_POLLED: u64 = 64;
const MAX_SELECTED: u64 = 1024;
const MAX_PATH_BYTES: usize = 4096;
const MAX_CHILDREN: usize = 16;

/// A line of `/proc/TID/syscall`.
#[derive(Debug, PartialEq)]
pub(super) struct Blocked {
    /// With its arguments. Absent if the thread is blocked outside any.
    pub call: Option<(c_long, [u64; 6])>,
    pub sp: u64,
    pub pc: u64,
}

impl Blocked {
    /// `None` for a thread that is running or queued.
    pub fn parse(line: &str) -> Option<Self> {
        let mut fields = line.split_ascii_whitespace();
        let number: c_long = fields.next()?.parse().ok()?;
        let hex = |field: &str| u64::from_str_radix(field.strip_prefix("0x")?, 16).ok();
        let words: Vec<u64> = fields.map(hex).collect::<Option<_>>()?;
        let (arguments, &[sp, pc]) = words.split_last_chunk()?;
        let call = arguments.try_into().ok().map(|all| (number, all));
        // A thread that is ending has neither.
        (pc != 0).then_some(Self { call, sp, pc })
    }

    /// Such a program numbers its calls in another way.
    pub fn is_32_bit(&self) -> bool {
        (self.sp | self.pc) >> 32 == 0
    }

    /// The address of the futex, if the thread waits on one as it would for a mutex.
    pub fn lock_word(&self) -> Option<u64> {
        let (number, [address, _, expected, ..]) = self.call.filter(|_| !self.is_32_bit())?;
        (number == libc::SYS_futex && expected as u32 == holders::CONTENDED).then_some(address)
    }

    pub fn wait(&self, task: Task, descriptors: &mut Descriptors) -> Wait {
        let Some((number, arguments)) = self.call else {
            return (outside_a_call(task), None);
        };
        if self.is_32_bit() {
            return (WaitKind::Other, None);
        }
        let [first, second, third, ..] = arguments;
        match in_newer_form(number, arguments) {
            (libc::SYS_futex, _) => futex(task, first, second, third),
            (SYS_FUTEX_WAIT, _) => (WaitKind::Lock, Some(WaitObject::Address(first))),
            (SYS_FUTEX_WAITV | libc::SYS_semop | libc::SYS_semtimedop, _) => (WaitKind::Lock, None),
            (libc::SYS_flock | libc::SYS_fcntl, _) => {
                (WaitKind::Lock, descriptors.wait_on(task, first).1)
            }
            (libc::SYS_nanosleep | libc::SYS_clock_nanosleep, _) => (WaitKind::Sleep, None),
            (libc::SYS_wait4, _) => child(task, first as i32),
            (libc::SYS_waitid, _) if first as libc::idtype_t == libc::P_PID => {
                child(task, second as i32)
            }
            (libc::SYS_waitid, _) => child(task, -1),
            // The parent of a `vfork` waits until the child has a program of its own.
            (libc::SYS_clone | libc::SYS_clone3, _) => {
                let (pid, name) = (None, None);
                (WaitKind::Child, Some(WaitObject::Child { pid, name }))
            }
            (libc::SYS_ppoll, [list, count, ..]) => {
                descriptors.wait_on_any(task, &polled(task, list, count))
            }
            (libc::SYS_pselect6, [count, read, write, ..]) => {
                descriptors.wait_on_any(task, &selected(task, count, [read, write]))
            }
            (libc::SYS_splice, _) => descriptors.wait_on_any(task, &[first, third]),
            (libc::SYS_epoll_pwait | SYS_EPOLL_PWAIT2, _) => descriptors.wait_on_set(task, first),
            (number, _) if ON_A_DESCRIPTOR.contains(&number) => descriptors.wait_on(task, first),
            (number, [_, path, ..]) if ON_A_PATH.contains(&number) => {
                let path = memory::text(task, path, MAX_PATH_BYTES);
                (WaitKind::File, path.map(WaitObject::Name))
            }
            (number, _) if ON_SOME_FILE.contains(&number) => (WaitKind::File, None),
            (number, _) if ON_MEMORY.contains(&number) => (WaitKind::Page, None),
            _ => (WaitKind::Other, None),
        }
    }
}

const ON_A_DESCRIPTOR: &[c_long] = &[
    libc::SYS_read,
    libc::SYS_readv,
    libc::SYS_pread64,
    libc::SYS_preadv,
    libc::SYS_preadv2,
    libc::SYS_write,
    libc::SYS_writev,
    libc::SYS_pwrite64,
    libc::SYS_pwritev,
    libc::SYS_pwritev2,
    libc::SYS_fsync,
    libc::SYS_fdatasync,
    libc::SYS_syncfs,
    libc::SYS_fallocate,
    libc::SYS_ftruncate,
    libc::SYS_fstat,
    libc::SYS_getdents64,
    libc::SYS_ioctl,
    libc::SYS_accept,
    libc::SYS_accept4,
    libc::SYS_connect,
    libc::SYS_recvfrom,
    libc::SYS_recvmsg,
    libc::SYS_recvmmsg,
    libc::SYS_sendto,
    SYS_SENDFILE,
    libc::SYS_sendmsg,
    libc::SYS_sendmmsg,
];

/// The path is their second argument.
const ON_A_PATH: &[c_long] = &[
    libc::SYS_openat,
    libc::SYS_openat2,
    libc::SYS_newfstatat,
    libc::SYS_statx,
    libc::SYS_faccessat,
    libc::SYS_faccessat2,
    libc::SYS_readlinkat,
    libc::SYS_mkdirat,
    libc::SYS_unlinkat,
    libc::SYS_renameat2,
];

const ON_SOME_FILE: &[c_long] = &[
    libc::SYS_sync,
    libc::SYS_msync,
    libc::SYS_copy_file_range,
    libc::SYS_io_getevents,
    libc::SYS_execve,
];

const ON_MEMORY: &[c_long] = &[
    libc::SYS_mmap,
    libc::SYS_munmap,
    libc::SYS_mremap,
    libc::SYS_mprotect,
    libc::SYS_madvise,
    libc::SYS_mlock,
    libc::SYS_brk,
];

/// x86-64 keeps older calls, which newer architectures have only in a later form.
fn in_newer_form(number: c_long, arguments: [u64; 6]) -> (c_long, [u64; 6]) {
    #[cfg(target_arch = "x86_64")]
    {
        let with_path = [0, arguments[0], 0, 0, 0, 0];
        match number {
            libc::SYS_poll => return (libc::SYS_ppoll, arguments),
            libc::SYS_select => return (libc::SYS_pselect6, arguments),
            libc::SYS_epoll_wait => return (libc::SYS_epoll_pwait, arguments),
            libc::SYS_pause => return (libc::SYS_nanosleep, arguments),
            libc::SYS_vfork => return (libc::SYS_clone, arguments),
            libc::SYS_sync_file_range => return (libc::SYS_fsync, arguments),
            libc::SYS_open
            | libc::SYS_creat
            | libc::SYS_stat
            | libc::SYS_lstat
            | libc::SYS_access
            | libc::SYS_readlink
            | libc::SYS_mkdir
            | libc::SYS_rmdir
            | libc::SYS_unlink
            | libc::SYS_rename => return (libc::SYS_openat, with_path),
            _ => {}
        }
    }
    (number, arguments)
}

/// Only a page fault or a signal that stops it blocks a thread there.
fn outside_a_call(task: Task) -> WaitKind {
    match crate::host::task_state(task.tid) {
        Some('T' | 't') => WaitKind::Other,
        _ => WaitKind::Page,
    }
}

/// A thread that joins another waits on a shared futex that holds the other's id.
fn futex(task: Task, address: u64, operation: u64, expected: u64) -> Wait {
    let is_shared = operation as i32 & libc::FUTEX_PRIVATE_FLAG == 0;
    // In a container a thread's id may be 2, which a shared mutex waits on too, but with no clock.
    let has_clock = operation as i32 & libc::FUTEX_CLOCK_REALTIME != 0;
    let may_be_id =
        is_shared && (expected as u32).saturating_add(has_clock.into()) > holders::CONTENDED;
    let sibling = || namespace::thread_known_as(task.pid, expected as u32);
    match may_be_id
        .then(sibling)
        .flatten()
        .filter(|&tid| tid != task.tid)
    {
        pid @ Some(tid) => {
            let name = name_at(&format!("/proc/{}/task/{tid}", task.pid));
            (WaitKind::Child, Some(WaitObject::Child { pid, name }))
        }
        None => (WaitKind::Lock, Some(WaitObject::Address(address))),
    }
}

/// A wait for any child has a name only if they all have the same.
fn child(task: Task, wanted: i32) -> Wait {
    let pid = u32::try_from(wanted).ok().filter(|&pid| pid > 0);
    let ids = match pid {
        Some(pid) => pid.to_string(),
        None => fs::read_to_string(format!("/proc/{}/task/{}/children", task.pid, task.tid))
            .unwrap_or_default(),
    };
    let ids = Vec::from_iter(ids.split_ascii_whitespace());
    let few = ids.iter().filter(|_| ids.len() <= MAX_CHILDREN);
    let mut names = BTreeSet::from_iter(few.filter_map(|id| name_at(&format!("/proc/{id}"))));
    let name = names.pop_first().filter(|_| names.is_empty());
    (WaitKind::Child, Some(WaitObject::Child { pid, name }))
}

fn name_at(directory: &str) -> Option<String> {
    let name = fs::read(format!("{directory}/comm")).ok()?;
    Some(String::from_utf8_lossy(name.strip_suffix(b"\n")?).into_owned())
}

fn polled(task: Task, list: u64, count: u64) -> Vec<u64> {
    let mut entries = vec![0; 8 * (count as u32 as u64).min(MAX_POLLED) as usize];
    let entries = memory::read(task, list, &mut entries).unwrap_or_default();
    let descriptor =
        |entry: &[u8; 8]| u64::try_from(i32::from_ne_bytes(*entry.first_chunk()?)).ok();
    entries
        .as_chunks()
        .0
        .iter()
        .filter_map(descriptor)
        .collect()
}

fn selected(task: Task, count: u64, sets: [u64; 2]) -> Vec<u64> {
    let count = (count as u32 as u64).min(MAX_SELECTED);
    let mut found = BTreeSet::new();
    for set in sets.into_iter().filter(|&set| set != 0) {
        let mut bits = vec![0; count.div_ceil(8) as usize];
        let bits = memory::read(task, set, &mut bits).unwrap_or_default();
        let is_set =
            |fd: &u64| (bits.get(*fd as usize / 8)).is_some_and(|it| it >> (fd % 8) & 1 == 1);
        found.extend((0..count).filter(is_set));
    }
    found.into_iter().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_blocked_thread_with_a_stack_has_a_place() {
        let blocked = |call| Blocked {
            call,
            sp: 0x7f00,
            pc: 0x40,
        };
        for (line, expected) in [
            (
                "202 0x1 0x2 0x3 0x4 0x5 0x6 0x7f00 0x40\n",
                Some(blocked(Some((202, [1, 2, 3, 4, 5, 6])))),
            ),
            ("-1 0x7f00 0x40\n", Some(blocked(None))),
            ("-1 0x0 0x0\n", None),
            ("running\n", None),
            ("", None),
        ] {
            assert_eq!(Blocked::parse(line), expected, "{line}");
        }
    }
}
