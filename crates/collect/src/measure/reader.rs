//! Threads that do nothing but empty the rings into the pipeline.
//!
//! A ring fills in milliseconds, and among hundreds of busy threads an ordinary one waits far
//! longer for a CPU. So readers are real-time where that is allowed, and else leave the
//! program's session where the kernel schedules by session.

use std::io;
use std::os::fd::AsFd;
use std::sync::{Arc, mpsc};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use nix::poll::{PollFd, PollFlags, poll};
use nix::sys::eventfd::{EfdFlags, EventFd};
use pitot_ingest::{CPUS_PER_FEED, Feed};

use super::rings::CpuRings;
use crate::host::{self, RecordClock};
use crate::sys::own_session;
use crate::sys::thread::ask_for_real_time;

/// The longest that a record waits in a ring.
const IDLE_WAKE_MS: u16 = 40;
/// A starting program maps many files in a row; they are fetched together.
const BURST_WAIT_MS: u16 = 2;

/// With less room than this, a mapping's record with a long path may not have fitted.
const MAX_TRACKING_RECORD_BYTES: usize = 4096 + 256;
/// With the record that tells of earlier losses.
const MAX_SAMPLE_BYTES: usize = (64 << 10) + 256;

/// Dropping them makes them empty the rings once more, and waits for that.
pub(crate) struct Readers {
    stop: Arc<EventFd>,
    threads: Vec<JoinHandle<Overflow>>,
}

/// What one reader saw of losses.
pub(crate) struct Overflow {
    /// By event, the samples that the pipeline had no room for.
    pub dropped: Vec<u64>,
    /// One of its rings may have had no room for a sample.
    pub was_full: bool,
}

impl Readers {
    /// There must be a feed for every [`CPUS_PER_FEED`] CPUs.
    pub fn start(rings: Vec<CpuRings>, feeds: Vec<Feed>, clock: RecordClock) -> io::Result<Self> {
        let mut readers = Self {
            stop: Arc::new(EventFd::from_flags(EfdFlags::EFD_CLOEXEC)?),
            threads: Vec::new(),
        };
        let mut rings = rings.into_iter();
        let has_session_groups = host::sysctl("sched_autogroup_enabled") == Some(1);
        let (unready, all_ready) = mpsc::channel::<()>();
        for feed in feeds {
            let (rings, stop) = (
                rings.by_ref().take(CPUS_PER_FEED).collect(),
                readers.stop.clone(),
            );
            let unready = unready.clone();
            let work = move || {
                drop(unready);
                read(rings, feed, &stop, clock)
            };
            let favoured = move || match !ask_for_real_time() && has_session_groups {
                true => own_session::run(work),
                false => work(),
            };
            let thread = thread::Builder::new().name("pitot-read".into());
            readers.threads.push(thread.spawn(favoured)?);
        }
        // Once the program has started, a reader might not get the time to ask.
        drop(unready);
        let _ = all_ready.recv();
        Ok(readers)
    }

    pub fn finish(&mut self) -> Vec<Overflow> {
        let _ = self.stop.write(1);
        self.threads
            .drain(..)
            .filter_map(|thread| thread.join().ok())
            .collect()
    }
}

impl Drop for Readers {
    fn drop(&mut self) {
        self.finish();
    }
}

fn read(mut rings: Vec<CpuRings>, mut feed: Feed, stop: &EventFd, clock: RecordClock) -> Overflow {
    let (mut in_burst, mut was_full) = (false, false);
    loop {
        let must_stop = wait(&rings, stop, in_burst);
        // A record from before now is in its ring already, or its task is still inside the
        // kernel writing it, and so has done nothing since that depends on it.
        let horizon = clock.now_ns();
        in_burst = false;
        for cpu in &mut rings {
            let room = cpu.tracking.drain(|record| {
                in_burst = true;
                feed.push(record);
            });
            if room < MAX_TRACKING_RECORD_BYTES {
                feed.tracking_overflowed();
            }
            was_full |= cpu.samples.drain(|record| feed.push(record)) <= MAX_SAMPLE_BYTES;
        }
        if must_stop {
            let dropped = feed.dropped().to_vec();
            return Overflow { dropped, was_full };
        }
        feed.advance(horizon);
        feed.send_if_due();
    }
}

/// Says whether it is time to stop.
fn wait(rings: &[CpuRings], stop: &EventFd, in_burst: bool) -> bool {
    let samples = rings.iter().map(|cpu| cpu.samples.owner.as_fd());
    let tracking = rings
        .iter()
        .filter(|_| !in_burst)
        .map(|cpu| cpu.tracking.owner.as_fd());
    let all = [stop.as_fd()].into_iter().chain(samples).chain(tracking);
    let mut waits: Vec<_> = all.map(|fd| PollFd::new(fd, PollFlags::POLLIN)).collect();
    let timeout_ms = if in_burst {
        BURST_WAIT_MS
    } else {
        IDLE_WAKE_MS
    };
    if poll(&mut waits, timeout_ms).is_err() {
        thread::sleep(Duration::from_millis(1));
    }
    waits[0].any() == Some(true)
}
