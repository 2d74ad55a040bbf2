//! Everything that the user reads: tables, CSV and JSON on stdout, and messages on stderr.

pub mod annotation;
mod columns;
pub mod comparison;
mod cpu_time;
mod figures;
mod findings;
pub mod gate;
pub mod heading;
pub mod info;
pub mod inspection;
mod listing;
pub mod message;
pub mod numbers;
pub mod output;
pub mod overview;
pub mod problem;
pub mod rank_counts;
pub mod reading;
mod replace;
pub mod report;
pub mod shell;
pub mod summary;
pub mod table;
mod truncation;
