//! A whole collection: its result, and its runs one after another.

mod calibrate;
mod consistency;
mod post_mortem;
mod provenance;
mod rank;
mod record;
mod retry;
mod session;

pub use provenance::RetryState;
pub use rank::JobRank;
pub use record::{Options, record, sees_whole_system};
pub use retry::Retry;
pub use session::{Progress, Recorded};
