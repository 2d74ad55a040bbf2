#![allow(clippy::unwrap_used, clippy::panic)]

mod agreement;
mod built_in;
mod files;
mod formulas;
mod intervals;
mod standard;
mod support;
mod topdown;
mod vendors;
