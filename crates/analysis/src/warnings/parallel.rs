//! Says where the measures of a parallel program rest on an estimate.

use pitot_result::{Diagnostic, diagnostic};

use crate::Profile;
use crate::text::percent;

/// Of a mean worker's time. Less cannot move a measure by this much.
const NOTABLE_SHARE: f64 = 0.03;
/// Most of that time is placed rightly, but not that of a thread that yields while it spins.
const NOTABLE_QUEUE_SHARE: f64 = 0.1;

pub(super) fn estimated(profile: &Profile) -> Option<Diagnostic> {
    let parallel = profile.parallel.as_ref().filter(|it| it.workers > 1)?;
    let queued = parallel.queued / parallel.elapsed;
    if queued > NOTABLE_QUEUE_SHARE {
        let note = diagnostic!(
            EfficiencyEstimated,
            "the parallel efficiency is an estimate: the workers had no CPU for {share} of their time, which counts in what they were last seen doing",
            share = percent(queued)
        );
        return Some(note.with_help("record with a free CPU for each worker"));
    }
    let share = parallel.estimated / (parallel.elapsed + parallel.setup);
    let note = diagnostic!(
        EfficiencyEstimated,
        "the parallel efficiency is an estimate: {share} of the workers' time has no samples, as in the kernel, and is shared out by the system calls that were seen",
        share = percent(share)
    );
    let help = "to sample the kernel, run as root or have kernel.perf_event_paranoid set to 1";
    (share > NOTABLE_SHARE).then(|| note.with_help(help))
}
