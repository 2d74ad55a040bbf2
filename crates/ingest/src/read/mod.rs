//! The first stage: copies what matters out of rings and files.

pub(crate) mod allocations;
pub(crate) mod backlog;
pub(crate) mod feed;
pub(crate) mod file_feed;
pub(crate) mod held_sample;
pub(crate) mod itt_ring;
mod repeats;
mod shared_ring;
pub(crate) mod span;
mod thinning;
