//! What `/proc` knows of a live process.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Task {
    pub pid: u32,
    pub tid: u32,
}

#[cfg(unix)]
pub fn path_from_bytes(bytes: &[u8]) -> PathBuf {
    <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(bytes).into()
}

#[cfg(not(unix))]
pub fn path_from_bytes(bytes: &[u8]) -> PathBuf {
    String::from_utf8_lossy(bytes).into_owned().into()
}

pub fn task_name(task: Task) -> Option<String> {
    let name = fs::read(format!("/proc/{}/task/{}/comm", task.pid, task.tid)).ok()?;
    Some(String::from_utf8_lossy(name.strip_suffix(b"\n")?).into_owned())
}

pub struct Status {
    /// The task's id in its own namespace.
    pub own_id: u32,
    /// The owner of the files that it makes.
    pub user: u32,
}

pub fn status(task: Task) -> Option<Status> {
    let text = fs::read(format!("/proc/{}/task/{}/status", task.pid, task.tid)).ok()?;
    let text = String::from_utf8_lossy(&text);
    let last_of = |name| {
        let values = text.lines().find_map(|line| line.strip_prefix(name))?;
        values.split_whitespace().last()?.parse().ok()
    };
    Some(Status {
        own_id: last_of("NSpid:").unwrap_or(task.tid),
        user: last_of("Uid:")?,
    })
}

/// When the process started, or a little before.
pub fn start_time(pid: u32) -> Option<SystemTime> {
    const TICK_MS: u64 = 10;
    let text = |name: &str| {
        let bytes = fs::read(Path::new("/proc").join(name)).ok()?;
        Some(String::from_utf8_lossy(&bytes).into_owned())
    };
    let (own, all) = (text(&format!("{pid}/stat"))?, text("stat")?);
    let ticks: u64 = own.rsplit_once(") ")?.1.split(' ').nth(19)?.parse().ok()?;
    let boot_second = all.lines().find_map(|line| line.strip_prefix("btime "))?;
    let boot_second = Duration::from_secs(boot_second.parse().ok()?);
    let earliest = SystemTime::UNIX_EPOCH.checked_add(boot_second)?;
    // The uptime is finer, but a container may be shown its own.
    let by_uptime = || {
        let now = SystemTime::now();
        let uptime = text("uptime")?.split(' ').next()?.parse().ok()?;
        let boot = now.checked_sub(Duration::try_from_secs_f64(uptime).ok()?)?;
        (boot.duration_since(earliest).ok()?.as_secs() == 0).then_some(boot)
    };
    let since_boot = Duration::from_millis(ticks.saturating_sub(1).saturating_mul(TICK_MS));
    by_uptime().unwrap_or(earliest).checked_add(since_boot)
}

/// A main thread that has exited shows no memory and no files, but the other threads do.
pub fn directory(pid: u32) -> PathBuf {
    let own = PathBuf::from(format!("/proc/{pid}"));
    let is_live = |task: &PathBuf| task.join("exe").read_link().is_ok();
    if is_live(&own) {
        return own;
    }
    let tasks = fs::read_dir(own.join("task"))
        .into_iter()
        .flatten()
        .flatten();
    let mut others = tasks
        .take(4)
        .map(|task| Path::new("/proc").join(task.file_name()));
    others.find(is_live).unwrap_or(own)
}

pub fn memory(pid: u32) -> io::Result<File> {
    File::open(directory(pid).join("mem"))
}

pub fn writable_memory(pid: u32) -> io::Result<File> {
    File::options()
        .read(true)
        .write(true)
        .open(directory(pid).join("mem"))
}
