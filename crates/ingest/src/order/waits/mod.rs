//! Accounts for each thread's time off the CPU, and for the run's elapsed time.
//!
//! Switch records give the exact times and no stacks. Looks at blocked threads give stacks.
//!
//! ```text
//! thread A   ████████░░░░░░░░░░░░░░░░░░████        █ running   ░ blocked
//! thread B   ░░░░████████░░░░░░░░░░░░░░░░░░
//! elapsed    AAAA½½½½BBBB└─ A's wait ─┘AAAA        the wait that ends an idle stretch gets it
//! ```

mod charge;
mod estimate;
mod ledger;
mod siblings;
#[cfg(test)]
mod tests;
mod thread;
mod tracker;
mod unlocks;

pub(crate) use charge::{Place, TimeCharge, UnwoundSite};
pub(crate) use tracker::WaitTracker;

pub use charge::WaitEvents;
