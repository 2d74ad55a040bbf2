//! The signals that end `top`, and the one that wakes it.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use nix::sys::signal::Signal::{self, SIGCONT, SIGHUP, SIGINT, SIGQUIT, SIGTERM};

#[derive(Default)]
pub struct Signals {
    ending: Arc<AtomicUsize>,
    is_continued: Arc<AtomicBool>,
}

impl Signals {
    pub fn watch() -> io::Result<Self> {
        let signals = Self::default();
        for signal in [SIGINT, SIGTERM, SIGQUIT, SIGHUP] {
            // As under `nohup`.
            if signal != SIGHUP || !pitot_collect::is_ignored(SIGHUP) {
                let ending = signals.ending.clone();
                signal_hook::flag::register_usize(signal as i32, ending, signal as usize)?;
            }
        }
        signal_hook::flag::register(SIGCONT as i32, signals.is_continued.clone())?;
        Ok(signals)
    }

    pub fn take_ending(&self) -> Option<Signal> {
        Signal::try_from(self.ending.swap(0, Ordering::SeqCst) as i32).ok()
    }

    pub fn take_continued(&self) -> bool {
        self.is_continued.swap(false, Ordering::SeqCst)
    }
}
