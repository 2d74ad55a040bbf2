//! `--allocations`: the library that the program loads, and the events that it adds to a run.

pub(crate) mod events;
mod install;
mod preload;

pub(crate) use preload::Preload;
