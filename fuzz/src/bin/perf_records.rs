//! A perf.data, through the decoder and the pipeline that live samples take, to a report.

#![no_main]

use pitot_fuzz::{consumers, scratch, write};
use pitot_import::{Input, Options, import};
use pitot_result::StoredResult;

pitot_fuzz::target!(read);

fn read(input: &[u8]) {
    let directory = scratch();
    let (path, output) = (write(directory.join("data"), input), directory.join("out"));
    let imported =
        Input::open(&path).and_then(|input| import(&input, Some(&output), &Options::default()));
    if imported.is_ok() {
        // Whatever an import makes must open.
        consumers::report(&StoredResult::open(&output).unwrap(), input.len() as u8);
    }
}
