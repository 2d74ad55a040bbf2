//! An open perf event.

use std::os::fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd, OwnedFd};

use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use perf_event_open_sys::bindings::{
    PERF_FLAG_FD_CLOEXEC, PERF_FORMAT_GROUP, PERF_FORMAT_ID, PERF_FORMAT_LOST, perf_event_attr,
};
use perf_event_open_sys::{ioctls, perf_event_open};

/// The `pid` that means the calling thread.
pub const THIS_THREAD: i32 = 0;
/// The `pid` that means whatever runs on a CPU.
pub const ANY_TASK: i32 = -1;

#[derive(Debug)]
pub struct PerfEvent {
    fd: OwnedFd,
    read_format: u32,
}

/// What `read` gives, with the time and losses that `read_format` asked for.
#[derive(Debug, Default, Clone, Copy)]
pub struct Reading {
    pub count: u64,
    pub enabled_ns: u64,
    pub running_ns: u64,
    pub lost: u64,
}

impl PerfEvent {
    pub fn open(
        attr: &perf_event_attr,
        pid: i32,
        cpu: Option<u32>,
        leader: Option<&Self>,
    ) -> nix::Result<Self> {
        let mut attr = *attr;
        let (cpu, leader) = (
            cpu.map_or(-1, |cpu| cpu as i32),
            leader.map_or(-1, |leader| leader.fd.as_raw_fd()),
        );
        attr.size = size_of::<perf_event_attr>() as u32;
        // SAFETY: the kernel reads, and may write, `attr.size` bytes of a local value of that size.
        let fd =
            unsafe { perf_event_open(&mut attr, pid, cpu, leader, PERF_FLAG_FD_CLOEXEC.into()) };
        // SAFETY: the descriptor is new, and nothing else owns it.
        let fd = Errno::result(fd).map(|fd| unsafe { OwnedFd::from_raw_fd(fd) })?;
        let read_format = attr.read_format as u32;
        Ok(Self { fd, read_format })
    }

    /// The identifier in this event's records, and in those of its inherited copies.
    pub fn id(&self) -> nix::Result<u64> {
        let mut id = 0;
        // SAFETY: the ioctl writes one u64 through the pointer.
        Errno::result(unsafe { ioctls::ID(self.fd.as_raw_fd(), &mut id) }).map(|_| id)
    }

    pub fn write_to(&self, ring_owner: &Self) -> nix::Result<()> {
        // SAFETY: the argument is a descriptor, not a pointer.
        let status = unsafe { ioctls::SET_OUTPUT(self.fd.as_raw_fd(), ring_owner.fd.as_raw_fd()) };
        Errno::result(status).map(drop)
    }

    /// Reaches the inherited copies too.
    pub fn set_enabled(&self, enabled: bool) -> nix::Result<()> {
        let ioctl = if enabled {
            ioctls::ENABLE
        } else {
            ioctls::DISABLE
        };
        // SAFETY: both ioctls take flags, not a pointer.
        Errno::result(unsafe { ioctl(self.fd.as_raw_fd(), 0) }).map(drop)
    }

    /// Turns it on until its next sample. Not for an inherited event.
    pub fn enable_once(&self) -> nix::Result<()> {
        // SAFETY: the argument is a count, not a pointer.
        Errno::result(unsafe { ioctls::REFRESH(self.fd.as_raw_fd(), 1) }).map(drop)
    }

    /// For this event and the copies that are made from now on, but not for those that there are.
    pub fn set_period(&self, period: u64) -> nix::Result<()> {
        let request = perf_event_open_sys::bindings::PERIOD;
        // SAFETY: the ioctl reads one u64 through the pointer.
        let status = unsafe { libc::ioctl(self.fd.as_raw_fd(), request as _, &raw const period) };
        Errno::result(status).map(drop)
    }

    /// Whether its task and all that inherited it have ended. Only for an event with a ring.
    pub fn has_no_tasks(&self) -> bool {
        let mut waits = [PollFd::new(self.as_fd(), PollFlags::empty())];
        poll(&mut waits, PollTimeout::ZERO).is_ok()
            && waits[0]
                .revents()
                .is_some_and(|flags| flags.contains(PollFlags::POLLHUP))
    }

    pub fn read(&self) -> nix::Result<Reading> {
        let has = |field: u32| self.read_format & field != 0;
        // The kernel refuses a group whose counts take more than 16 KiB.
        let mut bytes = vec![[0; 8]; if has(PERF_FORMAT_GROUP) { 2048 } else { 5 }];
        nix::unistd::read(&self.fd, bytes.as_flattened_mut())?;
        let words = Vec::from_iter(bytes.into_iter().map(u64::from_ne_bytes));
        let (count, lost) = if has(PERF_FORMAT_GROUP) {
            // After the times come each member's count, id and losses.
            let (id, size) = (self.id()?, 2 + usize::from(has(PERF_FORMAT_LOST)));
            let own = words[3..].chunks_exact(size).find(|member| member[1] == id);
            own.map_or((0, 0), |own| (own[0], own.get(2).copied().unwrap_or(0)))
        } else {
            (words[0], words[3 + usize::from(has(PERF_FORMAT_ID))])
        };
        Ok(Reading {
            count,
            enabled_ns: words[1],
            running_ns: words[2],
            lost,
        })
    }
}

impl AsFd for PerfEvent {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.fd.as_fd()
    }
}

impl std::ops::Add for Reading {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            count: self.count.saturating_add(other.count),
            enabled_ns: self.enabled_ns.saturating_add(other.enabled_ns),
            running_ns: self.running_ns.saturating_add(other.running_ns),
            lost: self.lost.saturating_add(other.lost),
        }
    }
}
