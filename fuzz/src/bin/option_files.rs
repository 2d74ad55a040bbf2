//! `vtl`'s option files.

#![no_main]

use pitot_fuzz::{scratch, write};
use pitot_vtune::vtl::Sampling;
use pitot_vtune::{Call, Console};

pitot_fuzz::target!(read);

fn read(input: &[u8]) {
    let (path, mut sampling) = (scratch().join("options"), Sampling::default());
    let console = &mut Console::silent();
    let read = sampling.read_file(write(path, input).to_str().unwrap(), console);
    if read.is_ok() {
        sampling.add_to(&mut Call::default(), || true, console);
    }
}
