//! Reads what the library of `--allocations` reports, and tells it where to look more closely.
//!
//! ```text
//! ring ─▶ a batch of events ─▶ live ─┬─▶ thinning ─▶ feed
//!   ▲                                └─▶ steering ─┐
//!   └──────────────────────────────────────────────┘
//! ```
//!
//! The peak rests on the sampled blocks that are still held. Where a program keeps little of what
//! it allocates, that takes many more samples than the allocated bytes need. Most of those are
//! freed within their batch, and never reach the unwinder.

mod event;
mod live;
mod ring;
mod steering;
#[cfg(test)]
mod tests;
mod thinning;

pub use ring::AllocationRing;
