//! Tells what a process's file descriptors are for.

use std::fs::{self, File};
use std::io::Read;

use pitot_ingest::record::Task;
use pitot_ingest::{WaitKind, WaitObject};
use rustix::fs::{AtFlags, CWD, FileType, StatxFlags, statx};

use super::sockets::Sockets;

/// The kernel lists a whole epoll set whatever is read, and this holds more than are looked up.
const MAX_SET_BYTES: u64 = 4096;
/// Of a wait on more descriptors, only so many are looked up.
const MAX_LOOKED_UP: usize = 24;

pub(super) type Wait = (WaitKind, Option<WaitObject>);

#[derive(Default)]
pub(super) struct Descriptors {
    sockets: Sockets,
}

impl Descriptors {
    pub fn wait_on(&mut self, task: Task, descriptor: u64) -> Wait {
        let link = format!("/proc/{}/fd/{}", task.tid, descriptor as u32);
        let Ok(target) = fs::read_link(&link) else {
            return (WaitKind::Other, None);
        };
        let target = target.to_string_lossy();
        let socket = (target.strip_prefix("socket:["))
            .and_then(|inode| inode.strip_suffix(']')?.parse().ok());
        if let Some(inode) = socket {
            let peer = self.sockets.describe(task.tid, inode);
            return (WaitKind::Network, peer.map(WaitObject::Name));
        }
        let kind = match target.starts_with('/') {
            true => kind_of_file(&link),
            false if target.starts_with("pipe:") => WaitKind::Pipe,
            false if target.ends_with("[timerfd]") => return (WaitKind::Sleep, None),
            false if target.contains("pidfd") => return (WaitKind::Child, None),
            false => WaitKind::Other,
        };
        (kind, Some(WaitObject::Name(target.into_owned())))
    }

    /// An event loop's own pipes and timers say less than its sockets. Several have no one object.
    pub fn wait_on_any(&mut self, task: Task, descriptors: &[u64]) -> Wait {
        let few = descriptors.iter().take(MAX_LOOKED_UP);
        let all = Vec::from_iter(few.map(|&one| self.wait_on(task, one)));
        let has_sockets = all.iter().any(|wait| wait.0 == WaitKind::Network);
        if descriptors.len() > MAX_LOOKED_UP {
            let kind = if has_sockets {
                WaitKind::Network
            } else {
                WaitKind::Other
            };
            return (kind, None);
        }
        let mut telling = (all.iter()).filter(|wait| wait.0 == WaitKind::Network || !has_sockets);
        let Some(first) = telling.next().cloned() else {
            return (WaitKind::Sleep, None);
        };
        telling.fold(first, |(kind, object), (other_kind, other)| {
            let kind = if kind == *other_kind {
                kind
            } else {
                WaitKind::Other
            };
            (kind, object.filter(|object| Some(object) == other.as_ref()))
        })
    }

    pub fn wait_on_set(&mut self, task: Task, set: u64) -> Wait {
        let mut text = String::new();
        let path = format!("/proc/{}/fdinfo/{}", task.tid, set as u32);
        let read = File::open(path).and_then(|it| it.take(MAX_SET_BYTES).read_to_string(&mut text));
        if read.is_err() {
            return (WaitKind::Other, None);
        }
        let member = |line: &str| {
            let (descriptor, _) = line.strip_prefix("tfd:")?.trim_start().split_once(' ')?;
            descriptor.parse().ok()
        };
        let members = Vec::from_iter(text.lines().filter_map(member));
        self.wait_on_any(task, &members)
    }
}

fn kind_of_file(link: &str) -> WaitKind {
    // The program may be waiting for a file server that does not answer.
    let status = statx(CWD, link, AtFlags::STATX_DONT_SYNC, StatxFlags::TYPE);
    match status.map(|status| FileType::from_raw_mode(status.stx_mode.into())) {
        Ok(FileType::Fifo) => WaitKind::Pipe,
        Ok(FileType::CharacterDevice) => WaitKind::Other,
        _ => WaitKind::File,
    }
}
