//! Measures inference against the truth, on any program.
//!
//! With `PITOT_CHECK_INFERENCE=BYTES`, a stack that its copy shows whole is also walked as if the
//! copy were that short. What inference makes of it is compared, and the whole stack is stored.

use std::env;

use pitot_result::{Diagnostic, diagnostic};

#[derive(Default)]
pub(crate) struct Check {
    pub cut: u64,
    pub finished: u64,
    pub wrong: u64,
}

impl Check {
    pub fn copy_bytes() -> Option<usize> {
        env::var("PITOT_CHECK_INFERENCE").ok()?.parse().ok()
    }

    pub fn note(&self) -> Option<Diagnostic> {
        let Self {
            cut,
            finished,
            wrong,
        } = self;
        (*cut > 0).then(|| {
            diagnostic!(
                InferenceChecked,
                "PITOT_CHECK_INFERENCE: of {cut} stacks that were cut on purpose, inference finished {finished}, and {wrong} of those wrongly",
                cut,
                finished,
                wrong
            )
        })
    }
}
