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
pub mod list;
mod listing;
pub mod message;
pub mod numbers;
pub mod output;
pub mod overview;
pub mod problem;
mod rank_counts;
pub mod reading;
mod replace;
mod report;
pub mod request;
pub mod shell;
pub mod summary;
pub mod table;
mod truncation;
pub mod verify;
