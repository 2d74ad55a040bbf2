//! A feed for records that can wait: it holds the reader back, and never sheds or drops.

use std::sync::Weak;
use std::time::{Duration, Instant};

use super::backlog::Buffer;
use super::feed::Feed;
use crate::decode::record::RawRecord;

/// Enough to keep every worker busy.
const MAX_BATCHES_IN_FLIGHT: usize = 16;
/// A pipeline that takes longer over one batch has lost a thread, which finishing it reports.
const TIMEOUT: Duration = Duration::from_secs(120);

pub struct FileFeed {
    feed: Feed,
    /// Of the batch that is being filled.
    latest_time: u64,
    bytes: usize,
    sent: Vec<Sent>,
    is_stuck: bool,
}

struct Sent {
    latest_time: u64,
    bytes: usize,
    buffer: Weak<Buffer>,
}

impl FileFeed {
    pub fn new(feed: Feed) -> Self {
        Self {
            feed,
            latest_time: 0,
            bytes: 0,
            sent: Vec::new(),
            is_stuck: false,
        }
    }

    pub fn push(&mut self, time: u64, record: RawRecord) {
        self.latest_time = self.latest_time.max(time);
        self.bytes = self.feed.keep(time, record);
    }

    /// Promises that no later record is from before `horizon`, and waits until the pipeline has
    /// room. Gives the bytes that it holds until earlier records have come.
    pub fn send(&mut self, horizon: u64) -> u64 {
        self.feed.advance(horizon);
        self.sent.push(Sent {
            latest_time: std::mem::take(&mut self.latest_time),
            bytes: std::mem::take(&mut self.bytes),
            buffer: self.feed.send_watched(),
        });
        let is_due = |sent: &&Sent| sent.latest_time < horizon;
        let start = Instant::now();
        loop {
            self.sent.retain(|sent| sent.buffer.strong_count() > 0);
            if self.is_stuck || self.sent.iter().filter(is_due).count() <= MAX_BATCHES_IN_FLIGHT {
                let held = self.sent.iter().filter(|sent| !is_due(sent));
                return held.map(|sent| sent.bytes as u64).sum();
            }
            self.is_stuck = start.elapsed() > TIMEOUT;
            std::thread::sleep(Duration::from_millis(1));
        }
    }
}
