//! Starting the program, the same way each time, and living beside it.

mod descendants;
mod fingerprint;
mod input;
mod launcher;
mod program;
mod signals;

pub(crate) use fingerprint::{
    changed_file, find_program, fingerprint, fingerprint_code, gains_privilege,
};
pub(crate) use input::{Stdin, describe_stdin};
pub(crate) use launcher::{Environment, Launcher};
pub(crate) use program::{Ended, FirstThread, Program};
pub(crate) use signals::Signals;
