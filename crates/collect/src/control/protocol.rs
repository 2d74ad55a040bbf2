//! What both ends of the control socket agree on.

use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::SocketAddr;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

/// Tells a launched program the name of its collection's socket.
pub(super) const SOCKET_VARIABLE: &str = "PITOT_CONTROL";

const SOCKET_PREFIX: &str = "pitot/control/";

pub(super) const NOT_THE_OWNER: &str = "only the collection's owner and root can control it";

pub(super) const MAX_LINE_BYTES: u64 = 16 << 10;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Pause,
    Resume,
    Stop,
    Cancel,
    Status,
    Mark,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Origin {
    User,
    /// The program, through `pitot control`. It does the same in every run, and so speaks only
    /// for the present one.
    Program,
    /// The program, perhaps from an inner loop.
    Itt,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Request {
    pub action: Action,
    pub origin: Origin,
    pub label: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Waiting,
    Sampling,
    Paused,
    Stopped,
    Cancelled,
}

impl State {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Waiting => "waiting",
            Self::Sampling => "sampling",
            Self::Paused => "paused",
            Self::Stopped => "stopped",
            Self::Cancelled => "cancelled",
        }
    }
}

/// A collection as it stands after a request.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Status {
    pub state: State,
    /// 0 while calibrating.
    pub run: u32,
    pub runs: usize,
    /// From the start of the run, and of that the time with the events on.
    pub seconds: f64,
    pub sampled_seconds: f64,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Reply {
    /// Where the result is, unless none is kept.
    pub result: Option<PathBuf>,
    pub outcome: Result<Status, String>,
}

pub(super) fn socket_name(pid: u32) -> String {
    // The namespace keeps apart containers that share the host's network.
    let namespace = std::fs::read_link("/proc/self/ns/pid").unwrap_or_default();
    format!("{SOCKET_PREFIX}{}/{pid}", namespace.display())
}

pub(super) fn address(name: &str) -> std::io::Result<SocketAddr> {
    SocketAddr::from_abstract_name(name)
}
