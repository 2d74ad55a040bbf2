//! Lets the first rank speak for the whole job.

use std::path::Path;
use std::thread;
use std::time::{Duration, Instant};

use pitot_result::{Rank, StoredResult};

/// A rank that has no part by now was not launched under pitot.
const FOR_MISSING_PARTS: Duration = Duration::from_secs(3);
const FOR_RECORDERS: Duration = Duration::from_secs(60);

/// Returns when the other ranks have finished their parts, or have had long enough.
pub fn wait_for_other_ranks(result: &Path, rank: Rank, mut must_hurry: impl FnMut() -> bool) {
    let started = Instant::now();
    while !must_hurry() && started.elapsed() < FOR_RECORDERS {
        let looked = Instant::now();
        let Ok(result) = StoredResult::open(result) else {
            return;
        };
        let lacks_parts = rank
            .of
            .is_some_and(|size| result.parts.len() < size as usize);
        if !result.is_being_recorded() && (!lacks_parts || started.elapsed() > FOR_MISSING_PARTS) {
            return;
        }
        // A look reads every rank's manifest, which a shared file system must not be kept busy with.
        thread::sleep(
            (4 * looked.elapsed()).clamp(Duration::from_millis(20), Duration::from_secs(1)),
        );
    }
}
