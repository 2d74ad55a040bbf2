//! Runs the real binary on real programs, as a user would.
#![cfg(target_os = "linux")]
#![expect(
    clippy::unwrap_used,
    clippy::panic,
    reason = "a test fails by panicking"
)]

mod bed;
mod heap;
mod itt;
mod ran;
mod report;
mod running;
mod sandbox;

pub use bed::{Bed, TESTBED, assert_all_near, assert_near};
pub use itt::ittnotify;
pub use ran::Ran;
pub use report::Report;
pub use running::{Running, is_alive, wait_until};
pub use sandbox::{Sandbox, User, shared_data};

/// A [`Sandbox`] for the binary and the `tests/programs` of the crate that is being tested.
#[macro_export]
macro_rules! sandbox {
    () => {
        $crate::sandbox!($crate::User::Current)
    };
    ($user:expr) => {
        $crate::Sandbox::new(
            env!("CARGO_BIN_EXE_pitot"),
            concat!(env!("CARGO_MANIFEST_DIR"), "/tests/programs"),
            $user,
        )
    };
}

/// How many random cases a slow test tries, unless `$PITOT_TEST_CASES` asks for more.
pub fn cases(usual: u32) -> u32 {
    std::env::var("PITOT_TEST_CASES").map_or(usual, |cases| cases.parse().unwrap())
}
