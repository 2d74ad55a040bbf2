//! Lets one of a machine's ranks at a time count what belongs to the whole machine.
//!
//! Reports add the ranks up. When the rank that counts ends or pauses, another takes over.

use std::fs::{self, File, TryLockError};
use std::io;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::fs::MetadataExt;
use std::os::unix::net::{SocketAddr, UnixDatagram};
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::host;

/// At most this much goes uncounted between one rank and the next.
pub(super) const POLL_INTERVAL: Duration = Duration::from_millis(20);

/// A rank that is killed loses both of its claims.
pub(super) struct MachineLock {
    /// It costs a cluster's file system nothing, but holds only within a network namespace.
    address: SocketAddr,
    socket: Option<UnixDatagram>,
    /// For ranks in containers of their own, where the file system has locks.
    lock_path: PathBuf,
    lock: Option<File>,
    is_held: bool,
}

impl MachineLock {
    /// Among those on this machine that record into `result` and give the same `subject`.
    pub fn new(result: &Path, subject: &str) -> io::Result<Self> {
        let boot: String = host::sysctl("random/boot_id").unwrap_or_default();
        let name = format!("turn-{boot}-{:08x}", crc32fast::hash(subject.as_bytes()));
        let directory = fs::metadata(result)?;
        let address = format!("pitot-{}-{}-{name}", directory.dev(), directory.ino());
        Ok(Self {
            address: SocketAddr::from_abstract_name(address)?,
            socket: None,
            lock_path: result.join(format!(".{name}")),
            lock: None,
            is_held: false,
        })
    }

    pub fn is_held(&self) -> bool {
        self.is_held
    }

    /// Whether this rank has the turn now. A claim that cannot be made at all stands in nobody's way.
    pub fn take(&mut self) -> bool {
        self.is_held = self.is_held || (self.take_socket() && self.take_lock());
        self.is_held
    }

    fn take_socket(&mut self) -> bool {
        if self.socket.is_some() {
            return true;
        }
        let bound = UnixDatagram::bind_addr(&self.address);
        let is_anothers = matches!(&bound, Err(error) if error.kind() == io::ErrorKind::AddrInUse);
        self.socket = bound.ok();
        !is_anothers
    }

    fn take_lock(&mut self) -> bool {
        let Ok(file) = File::create(&self.lock_path) else {
            return true;
        };
        let is_anothers = matches!(file.try_lock(), Err(TryLockError::WouldBlock));
        // Its last holder may have removed it meanwhile.
        let inodes = [file.metadata(), fs::metadata(&self.lock_path)];
        let is_current = matches!(inodes, [Ok(own), Ok(named)] if own.ino() == named.ino());
        self.lock = (!is_anothers && is_current).then_some(file);
        self.lock.is_some()
    }

    pub fn give_up(&mut self) {
        if self.lock.is_some() {
            // If it stays, the next rank uses it again.
            let _ = fs::remove_file(&self.lock_path);
        }
        (self.lock, self.socket, self.is_held) = (None, None, false);
    }
}

impl Drop for MachineLock {
    fn drop(&mut self) {
        self.give_up();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_rank_of_a_result_has_the_turn_until_it_gives_it_up() {
        let results = [(); 2].map(|()| tempfile::tempdir().unwrap());
        let lock =
            |result: usize, subject| MachineLock::new(results[result].path(), subject).unwrap();
        let (mut first, mut second) = (lock(0, "uncore"), lock(0, "uncore"));
        assert!(first.take() && first.take() && !second.take());
        assert!(lock(1, "uncore").take() && lock(0, "CPU 3").take());
        first.give_up();
        assert!(second.take() && !first.take());
    }
}
