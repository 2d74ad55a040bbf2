//! A symbol of any language, which is named as the only function of an ELF file.

#![no_main]

use std::sync::Arc;

use pitot_symbols::{Binary, Symbolizer};

const ADDRESS: u64 = 0x1000;

pitot_fuzz::target!(read);

/// A header, four sections' headers, two symbols, and their names.
fn file_with(name: &[u8]) -> Vec<u8> {
    let (symbols, names) = (64 + 4 * 64, 64 + 4 * 64 + 2 * 24);
    let header = [
        0x0001_0102_464c_457f,
        0,
        0x1_003e_0003,
        0,
        0,
        64,
        64 << 32,
        0x0003_0004_0040_0000,
    ];
    let code = [1 << 32, 6, ADDRESS, 0, 16, 0, 0, 0];
    let symbol_table = [2 << 32, 0, 0, symbols, 2 * 24, 3, 0, 24];
    let strings = [3 << 32, 0, 0, names, name.len() as u64 + 2, 0, 0, 0];
    let function = [0, 0, 0, 0x0001_0012_0000_0001, ADDRESS, 16];
    let words = [
        &header[..],
        &[0; 8],
        &code,
        &symbol_table,
        &strings,
        &function,
    ]
    .concat();
    let bytes = words.into_iter().flat_map(u64::to_le_bytes);
    bytes.chain([&[0], name, &[0]].concat()).collect()
}

fn read(input: &[u8]) {
    let binary = Binary::from_image(file_with(input)).unwrap();
    let location = Symbolizer::new(Arc::new(binary)).lookup(ADDRESS);
    let has_name = input.first().is_some_and(|&first| first != 0);
    assert_eq!(location.frames.len(), usize::from(has_name));
}
