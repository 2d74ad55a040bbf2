//! Lets one of a machine's ranks at a time count what belongs to the whole machine.
//!
//! Reports add the ranks up. When the rank that counts ends or pauses, another takes over.

use std::os::linux::net::SocketAddrExt;
use std::os::unix::fs::MetadataExt;
use std::os::unix::net::{SocketAddr, UnixDatagram};
use std::path::Path;
use std::time::Duration;
use std::{fs, io};

/// At most this much goes uncounted between one rank and the next.
pub(super) const POLL_INTERVAL: Duration = Duration::from_millis(20);

pub(super) struct Turn {
    /// Whoever has bound it has the turn, and loses it even if killed.
    address: SocketAddr,
    held: Option<UnixDatagram>,
}

impl Turn {
    /// Among those that record into `result` and give the same `subject`.
    pub fn new(result: &Path, subject: &str) -> io::Result<Self> {
        let directory = fs::metadata(result)?;
        let name = format!(
            "pitot-turn-{}-{}-{:08x}",
            directory.dev(),
            directory.ino(),
            crc32fast::hash(subject.as_bytes())
        );
        let address = SocketAddr::from_abstract_name(name)?;
        Ok(Self {
            address,
            held: None,
        })
    }

    pub fn is_held(&self) -> bool {
        self.held.is_some()
    }

    /// Whether this rank has the turn now.
    pub fn take(&mut self) -> bool {
        if self.held.is_none() {
            self.held = UnixDatagram::bind_addr(&self.address).ok();
        }
        self.is_held()
    }

    pub fn give_up(&mut self) {
        self.held = None;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_rank_of_a_result_has_the_turn_until_it_gives_it_up() {
        let results = [(); 2].map(|()| tempfile::tempdir().unwrap());
        let turn = |result: usize, subject| Turn::new(results[result].path(), subject).unwrap();
        let (mut first, mut second) = (turn(0, "uncore"), turn(0, "uncore"));
        assert!(first.take() && first.take() && !second.take());
        assert!(turn(1, "uncore").take() && turn(0, "CPU 3").take());
        first.give_up();
        assert!(second.take() && !first.take());
    }
}
