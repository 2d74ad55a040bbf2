//! libFuzzer ends at the first panic, which would make each finding cost a build.

use std::panic;
use std::path::PathBuf;
use std::sync::{Mutex, Once};

static INPUT: Mutex<Vec<u8>> = Mutex::new(Vec::new());

/// With `PITOT_FUZZ_FINDINGS` set, keeps there the first input that panics at each line.
pub fn keep_going(input: &[u8], function: fn(&[u8])) {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        if let Some(directory) = std::env::var_os("PITOT_FUZZ_FINDINGS").map(PathBuf::from) {
            panic::set_hook(Box::new(move |panic| {
                let place = panic.location().unwrap();
                let file = place.file().rsplit("crates/").next().unwrap();
                let name = format!("panic-{}-{}", file.replace('/', "-"), place.line());
                if !directory.join(&name).exists() {
                    eprintln!("{panic}");
                    crate::write(directory.join(name), &INPUT.lock().unwrap());
                }
            }));
        }
    });
    input.clone_into(&mut INPUT.lock().unwrap());
    let _ = panic::catch_unwind(|| function(input));
}
