//! A byte for the CPU, and then a formula, as a result stores it and as an analysis has it.
//! A text of several lines is a whole analysis.

#![no_main]

use pitot_fuzz::{built_in_catalogue, consumers, scratch, write};

pitot_fuzz::target!(read);

fn read(input: &[u8]) {
    let Some((&cpu, text)) = input.split_first() else {
        return;
    };
    let mut text = String::from_utf8_lossy(text).into_owned();
    if !text.contains('\n') {
        consumers::evaluate(&text, &["cycles", "instructions", "page-faults"]);
        text = format!("[[metric]]\nname = 'm'\nformula = '''{text}'''");
    }
    let path = write(scratch().join("analysis.toml"), text.as_bytes());
    consumers::choose(built_in_catalogue(cpu), path.to_str().unwrap());
}
