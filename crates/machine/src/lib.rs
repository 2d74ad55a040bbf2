//! What this machine, or another CPU, can measure.

pub mod analyses;
pub mod doctor;
pub mod events;
#[cfg(target_os = "linux")]
pub mod selftest;
