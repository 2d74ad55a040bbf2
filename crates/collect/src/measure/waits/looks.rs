//! Looks at one thread through `/proc`. Nothing here stops or wakes it.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::unix::fs::FileExt;

use nix::errno::Errno;
use pitot_ingest::record::Task;
use pitot_ingest::{Feed, Look, Scheduling};

use super::calls::Blocked;
use super::descriptors::Descriptors;
use super::holders::Holders;
use super::stack;
use crate::host::RecordClock;

const MAX_STACK_BYTES: usize = 256 << 10;
/// Keeping a thread's files open halves the cost of a look.
const MAX_OPEN_THREADS: usize = 64;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Seen {
    Blocked,
    AwaitsChild,
    Awake,
    Refused,
    Ended,
}

struct Files {
    /// Absent if this user may not read it.
    syscall: Option<File>,
    /// Absent from a kernel that keeps no such sums.
    schedstat: Option<File>,
    pagemap: Option<File>,
}

pub(super) struct Looker {
    clock: RecordClock,
    files: HashMap<u32, Files>,
    descriptors: Descriptors,
    /// Empty if stacks were not asked for.
    stack: Vec<u8>,
    /// Absent if the scheduler's tracepoint tells of wakers, or there are no stacks.
    pub holders: Option<Holders>,
    pub was_refused: bool,
}

impl Looker {
    pub fn new(clock: RecordClock, wants_stacks: bool, has_wakers: bool) -> Self {
        Self {
            clock,
            files: HashMap::new(),
            descriptors: Descriptors::default(),
            stack: vec![0; MAX_STACK_BYTES * usize::from(wants_stacks)],
            holders: (wants_stacks && !has_wakers).then(|| Holders::new(clock)),
            was_refused: false,
        }
    }

    pub fn look(&mut self, task: Task, gap_ns: u64, feed: &mut Feed) -> Seen {
        if self.files.len() >= MAX_OPEN_THREADS && !self.files.contains_key(&task.tid) {
            self.files.clear();
        }
        let files = self.files.remove(&task.tid);
        let Ok(mut files) = files.map_or_else(|| Files::open(task), Ok) else {
            return Seen::Ended;
        };
        let seen = match &files.syscall {
            Some(syscall) => self.look_through(syscall, &mut files.pagemap, task, gap_ns, feed),
            None => Seen::Refused,
        };
        let mut line = [0; 80];
        let line = (files.schedstat.as_ref()).and_then(|file| read_line(file, &mut line).ok());
        if let Some(total_ns) = line.and_then(|line| line.split(' ').nth(1)?.parse().ok()) {
            let tid = task.tid;
            feed.push_scheduling(self.clock.now_ns(), Scheduling::RunDelay { tid, total_ns });
        }
        // A refusal may last only while a process starts or ends.
        if matches!(seen, Seen::Blocked | Seen::AwaitsChild | Seen::Awake) {
            self.files.insert(task.tid, files);
        }
        self.was_refused |= seen == Seen::Refused && crate::host::has_memory(task.tid);
        seen
    }

    fn look_through(
        &mut self,
        syscall: &File,
        pagemap: &mut Option<File>,
        task: Task,
        gap_ns: u64,
        feed: &mut Feed,
    ) -> Seen {
        let (started, mut line) = (self.clock.now_ns(), [0; 256]);
        let blocked = match read_line(syscall, &mut line).map(Blocked::parse) {
            Ok(Some(blocked)) => blocked,
            Ok(None) => return Seen::Awake,
            Err(error) if error.kind() == ErrorKind::PermissionDenied => return Seen::Refused,
            Err(_) => return Seen::Ended,
        };
        let stack = stack::copy(task, blocked.sp, pagemap, &mut self.stack);
        self.was_refused |= matches!(stack, Err(Errno::EPERM | Errno::ENOSYS));
        let (stack, is_cut) = stack.unwrap_or_default();
        let (kind, object) = blocked.wait(task, &mut self.descriptors);
        let lock = self.holders.as_mut().zip(blocked.lock_word());
        let look = Look {
            has_holder: lock.is_some_and(|(holders, address)| holders.add(task, address)),
            started,
            gap_ns,
            kind,
            object,
        };
        let copy = pitot_ingest::BlockedStack {
            sp: blocked.sp,
            pc: blocked.pc,
            first_argument: blocked.call.map(|(_, [first, ..])| first),
            bytes: stack,
            is_cut,
            is_32_bit: blocked.is_32_bit(),
        };
        let seen = match look.is_for_a_child() {
            true => Seen::AwaitsChild,
            false => Seen::Blocked,
        };
        feed.push_look(self.clock.now_ns(), task, look, &copy);
        seen
    }
}

impl Files {
    fn open(Task { pid, tid }: Task) -> io::Result<Self> {
        let open = |name| File::open(format!("/proc/{pid}/task/{tid}/{name}"));
        let syscall = match open("syscall") {
            Err(error) if error.kind() == ErrorKind::PermissionDenied => None,
            other => Some(other?),
        };
        Ok(Self {
            syscall,
            schedstat: open("schedstat").ok(),
            pagemap: None,
        })
    }
}

fn read_line<'a>(file: &File, buffer: &'a mut [u8]) -> io::Result<&'a str> {
    let length = file.read_at(buffer, 0)?;
    str::from_utf8(&buffer[..length]).map_err(io::Error::other)
}
