//! The last stage: finishes deep stacks, gives each stack an id, and appends to the log.

pub(crate) mod allocations;
mod branches;
mod data;
pub(crate) mod heap;
pub(crate) mod inference;
pub(crate) mod interner;
mod peak;
pub(crate) mod thread_names;
pub(crate) mod waits;
pub(crate) mod writer;
