//! What the commands that collect share.

mod counts;
mod dry_run;
mod events;
pub mod failure;
pub mod finish;
pub mod launch;
