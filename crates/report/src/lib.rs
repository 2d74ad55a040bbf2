//! Everything that the user reads: tables, CSV and JSON on stdout, and messages on stderr.

pub mod annotation;
mod columns;
pub mod comparison;
pub mod cpu_time;
pub mod figures;
pub mod gate;
pub mod heading;
pub mod info;
pub mod inspection;
pub mod listing;
pub mod message;
pub mod numbers;
pub mod output;
pub mod overview;
pub mod problem;
pub mod reading;
mod replace;
pub mod shell;
pub mod summary;
pub mod table;
mod truncation;
