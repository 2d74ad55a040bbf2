#![allow(clippy::unwrap_used, clippy::panic)]

mod built_in;
mod files;
mod formulas;
mod intervals;
mod standard;
mod support;
mod vendors;
