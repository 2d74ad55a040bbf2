//! A result as a page in the browser.
//!
//! Each view exists once, in `page/`, and draws from the weight of each distinct stack. This crate
//! gives the page its stacks and names, and weighs them for a selection of time and threads.
//! The single file carries the same answers, and the samples in place of the weighing.

mod answers;
mod file;
mod index;
mod numbers;
mod page;
mod server;
mod stacks;
mod subject;
mod viewer;

pub use file::{FileContents, MAX_FILE_SAMPLES};
pub use server::Server;
pub use subject::Subject;
pub use viewer::Viewer;
