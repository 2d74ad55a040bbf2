//! Tells a recorder that is still at work from one that has died.

use std::fs;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

pub const HEARTBEAT_INTERVAL: Duration = Duration::from_secs(5);

/// Generous, because NFS caches attributes for up to a minute and nodes' clocks differ.
const HEARTBEAT_TIMEOUT_MS: u64 = 90_000;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Recorder {
    pub pid: u32,
    /// Tells the process from a later one with the same id.
    pub start_ticks: Option<u64>,
    /// The boot and the namespace in which `pid` has its meaning.
    pub pid_space: Option<String>,
    pub heartbeat_unix_ms: u64,
}

impl Recorder {
    pub(crate) fn this_process() -> Self {
        let pid = std::process::id();
        Self {
            pid,
            start_ticks: start_ticks(pid),
            pid_space: pid_space(),
            heartbeat_unix_ms: unix_now_ms(),
        }
    }

    pub fn is_alive(&self) -> bool {
        if self.start_ticks.is_some() && self.pid_space.is_some() && self.pid_space == pid_space() {
            return start_ticks(self.pid) == self.start_ticks;
        }
        unix_now_ms().abs_diff(self.heartbeat_unix_ms) < HEARTBEAT_TIMEOUT_MS
    }
}

pub fn unix_now_ms() -> u64 {
    SystemTime::UNIX_EPOCH
        .elapsed()
        .map_or(0, |since| since.as_millis() as u64)
}

fn pid_space() -> Option<String> {
    let boot = fs::read_to_string("/proc/sys/kernel/random/boot_id").ok()?;
    let namespace = fs::read_link("/proc/self/ns/pid").ok()?;
    Some(format!("{} {}", boot.trim(), namespace.display()))
}

/// `None` for a process that is gone or a zombie.
fn start_ticks(pid: u32) -> Option<u64> {
    let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
    let stat = String::from_utf8_lossy(&stat);
    let mut after_name = stat.rsplit_once(')')?.1.split_whitespace();
    after_name
        .next()
        .filter(|state| !matches!(*state, "Z" | "X"))?;
    after_name.nth(18)?.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_recorder_on_another_node_is_judged_by_its_heartbeat() {
        let mut recorder = Recorder {
            pid_space: Some("elsewhere".into()),
            ..Recorder::this_process()
        };
        assert!(recorder.is_alive());
        recorder.heartbeat_unix_ms -= 2 * HEARTBEAT_TIMEOUT_MS;
        assert!(!recorder.is_alive());
    }

    #[test]
    #[cfg(target_os = "linux")]
    fn a_reused_process_id_is_not_the_recorder() {
        let mut recorder = Recorder {
            heartbeat_unix_ms: 0,
            ..Recorder::this_process()
        };
        assert!(recorder.is_alive());
        recorder.start_ticks = recorder.start_ticks.map(|ticks| ticks + 1);
        assert!(!recorder.is_alive());
    }
}
