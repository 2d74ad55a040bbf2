//! The commands that collect, on the real kernel.
#![cfg(target_os = "linux")]

mod cluster;
mod record;
mod runs;
mod selftest;
mod windows;
