//! The unwinder's tests, in one binary so that they share their helpers.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod aarch64;
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod live;
mod lost_link;
mod modules;
mod random;
mod runtime;
