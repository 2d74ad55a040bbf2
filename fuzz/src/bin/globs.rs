//! A filter's pattern, and on the next line a name to match it with.

#![no_main]

use pitot_analysis::{is_function, is_task};

pitot_fuzz::target!(read);

fn read(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    let (pattern, name) = text.split_once('\n').unwrap_or((&text, ""));
    for fits in [is_function, is_task] {
        fits(name, pattern);
        assert!(fits(pattern, pattern) && fits(name, "*"));
    }
}
