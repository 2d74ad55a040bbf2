//! A zip as it stands, verified, unpacked and packed again. It covers a log's framing too.

#![no_main]

use pitot_fuzz::{scratch, write};
use pitot_result::{Located, PackOptions, pack, unpack};

pitot_fuzz::target!(read);

fn read(input: &[u8]) {
    let directory = scratch();
    let path = write(directory.join("in.zip"), input);
    let Ok(located) = Located::at(&path) else {
        return;
    };
    for result in located.results {
        result.inspect();
    }
    let _ = unpack(&path, &directory.join("deep/out"));
    let entries = |name| std::fs::read_dir(directory.join(name)).map_or(0, Iterator::count);
    assert!(entries(".") <= 2 && entries("deep") <= 1, "a file got out");
    let _ = pack(&[path], &directory.join("out.zip"), &PackOptions::default());
}
