//! Beside the writer: finds the names of frames, and the code of hot functions.

mod code_reader;
mod hot_code;
pub(crate) mod late;
pub(crate) mod namer;
pub(crate) mod recover;
