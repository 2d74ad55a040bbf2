//! How many threads a pipeline gets, and how far they may fall behind.

pub const CPUS_PER_FEED: usize = 8;
const CPUS_PER_WORKER: usize = 8;
const BACKLOG_BYTES: usize = 32 << 20;
const BACKLOG_BYTES_PER_CPU: usize = 4 << 20;

#[derive(Debug, Clone, Copy)]
pub struct Concurrency {
    pub feed_count: usize,
    pub worker_count: usize,
    /// How many bytes may wait before stacks are cut short.
    pub backlog_limit: usize,
}

impl Concurrency {
    /// For the live rings of this many CPUs.
    pub fn for_cpus(count: usize) -> Self {
        Self {
            feed_count: count.div_ceil(CPUS_PER_FEED),
            worker_count: count.div_ceil(CPUS_PER_WORKER),
            backlog_limit: BACKLOG_BYTES + BACKLOG_BYTES_PER_CPU * count,
        }
    }
}
