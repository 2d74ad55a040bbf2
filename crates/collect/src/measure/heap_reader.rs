//! The thread that empties the ring of allocations into the pipeline.

use std::io;
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use pitot_ingest::{AllocationRing, Feed, HeapRecord};

use super::waits::Edges;
use crate::host::RecordClock;

/// To wake a reader, the program would need a descriptor or a system call. So it polls.
const MIN_PAUSE: Duration = Duration::from_millis(2);
const MAX_PAUSE: Duration = Duration::from_millis(8);

pub(super) struct HeapReader {
    /// Dropping it ends the thread.
    stop: Sender<()>,
    thread: JoinHandle<()>,
}

impl HeapReader {
    pub fn start(
        mut ring: AllocationRing,
        edges: Arc<Edges>,
        mut feed: Feed,
        clock: RecordClock,
    ) -> io::Result<Self> {
        let (stop, stopped) = mpsc::channel();
        let work = move || {
            let mut pause = MIN_PAUSE;
            loop {
                let must_stop = stopped.recv_timeout(pause) != Err(RecvTimeoutError::Timeout);
                // An earlier event that is not in the ring yet is of a call that has not returned,
                // so nothing depends on it.
                let horizon = clock.now_ns();
                for (time, is_on) in edges.take() {
                    feed.push_heap(time, HeapRecord::Window { is_on });
                }
                pause = match ring.read(&mut feed, || clock.now_ns()) {
                    _ if must_stop => return,
                    true => MIN_PAUSE,
                    false => (2 * pause).min(MAX_PAUSE),
                };
                feed.advance(horizon);
                feed.send_if_due();
            }
        };
        let thread = thread::Builder::new().name("pitot-heap".into());
        Ok(Self {
            stop,
            thread: thread.spawn(work)?,
        })
    }

    /// False if it died of a bug.
    pub fn finish(self) -> bool {
        drop(self.stop);
        self.thread.join().is_ok()
    }
}
