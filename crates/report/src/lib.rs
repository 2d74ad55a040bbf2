//! Everything that the user reads: tables, CSV and JSON on stdout, and messages on stderr.

pub mod annotation;
mod columns;
mod cpu_time;
pub mod diff;
mod figures;
mod findings;
pub mod gate;
pub mod heading;
pub mod info;
pub mod inspection;
pub mod list;
mod listing;
pub mod load;
pub mod message;
pub mod numbers;
pub mod output;
pub mod overview;
pub mod problem;
mod rank_counts;
mod replace;
mod report;
pub mod request;
pub mod shell;
pub mod summary;
pub mod table;
mod truncation;
pub mod verify;
