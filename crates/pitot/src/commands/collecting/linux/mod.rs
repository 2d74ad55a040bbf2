//! Turns the arguments into calls to the collector, and its answers into text.

mod collect;
mod control;
mod counts;
mod dry_run;
mod events;
mod finish;
mod ranks;
mod retry;
mod selftest;

pub use collect::{record, stat};
pub use control::control;
pub use retry::retry;
pub use selftest::selftest;
