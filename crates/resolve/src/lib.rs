//! Names a finished result from debug files that arrive later: `pitot resolve`.
//!
//! ```text
//! survey ─▶ search, debuginfod ─▶ resolver ─▶ names/ in the result, or in its copy ─▶ print
//! ```

mod copy;
mod debuginfod;
mod outcome;
pub mod print;
mod resolver;
mod search;
mod survey;

pub use copy::resolve_into;
pub use outcome::Resolved;
pub use resolver::{Resolver, check_debug_dirs};

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
