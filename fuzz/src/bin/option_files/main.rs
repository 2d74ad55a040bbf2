//! `vtl`'s option files. The parser is in the binary's crate, so its files are compiled in here.

#![no_main]
#![allow(dead_code)]

#[path = "../../../../crates/pitot/src/commands/vtune/vtl/sampling.rs"]
mod sampling;
#[path = "../../../../crates/pitot/src/commands/vtune/vtl/tokens.rs"]
mod tokens;

mod stand_ins;

use pitot_fuzz::{scratch, write};
use stand_ins::{self as commands, self as problem, Call, Voice};

pitot_fuzz::target!(read);

fn read(input: &[u8]) {
    let (path, mut sampling) = (scratch().join("options"), sampling::Sampling::default());
    let read = sampling.read_file(write(path, input).to_str().unwrap(), &mut Voice);
    if read.is_ok() {
        sampling.add_to(&mut Call, || true, &mut Voice);
    }
}
