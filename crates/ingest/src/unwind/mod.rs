//! The third stage: turns each sample into frames.

pub(crate) mod data;
pub(crate) mod fingerprint;
pub(crate) mod kernel_chain;
mod recorded_chain;
pub(crate) mod worker;
