//! What `record`, `stat`, `top`, `retry` and `control` do around a collection: choose its events, tell
//! of its progress, and print its summary.
#![cfg(target_os = "linux")]

mod breakdown;
pub mod control;
mod counts;
mod dry_run;
mod events;
mod failure;
mod finish;
mod launch;
pub mod retry;
pub mod top;

pub use breakdown::Split;
pub use events::EventChoice;
pub use launch::{Request, collect};
