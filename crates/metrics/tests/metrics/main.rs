#![allow(clippy::unwrap_used, clippy::panic)]

mod formulas;
mod intervals;
mod standard;
