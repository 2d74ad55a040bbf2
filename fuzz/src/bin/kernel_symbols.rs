//! A list such as `/proc/kallsyms`, read until the cache has it and then once more.

#![no_main]

use pitot_fuzz::{scratch, write};
use pitot_symbols::{Cache, KernelSymbols};

pitot_fuzz::target!(read);

fn read(input: &[u8]) {
    let directory = scratch();
    let list = write(directory.join("list"), input);
    let words = input.split(u8::is_ascii_whitespace);
    let address = |word| u64::from_str_radix(str::from_utf8(word).ok()?, 16).ok();
    let addresses = Vec::from_iter(words.filter_map(address).take(64));
    for _ in 0..3 {
        let Ok(symbols) = KernelSymbols::open(&list) else {
            return;
        };
        let mut symbols = symbols.with_cache(Cache::new(directory.join("cache"), 1 << 20), "k");
        for &address in &addresses {
            assert!(symbols.lookup(address).is_none_or(|it| it.start <= address));
        }
    }
}
