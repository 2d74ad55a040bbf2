//! Says why a table of wakers has few.

use pitot_result::{Diagnostic, Measure, diagnostic};

use crate::text::percent;
use crate::{Field, Profile, Value};

const NOTABLE_SHARE: f64 = 0.2;

pub(super) fn unknown(profile: &Profile) -> Option<Diagnostic> {
    let field = (profile.context_fields.iter()).position(|field| *field == Field::WAKER)?;
    let (mut unknown, mut all) = (0.0, 0.0);
    for cell in &profile.cells {
        if profile.overview.events[cell.event as usize].measure == Measure::WaitTime {
            let is_unknown = profile.contexts[cell.context as usize][field] == Value::Null;
            unknown += cell.weight.count as f64 * f64::from(is_unknown);
            all += cell.weight.count as f64;
        }
    }
    let note = diagnostic!(
        WakersUnknown,
        "{share} of the blocked time has no known waker: a timer, a device or another program ended it, or pitot could not see who did",
        share = percent(unknown / all)
    );
    let help = "without root and tracefs, only the holders of pthread mutexes are seen; `--by waker,wait` shows which waits these are";
    (unknown > NOTABLE_SHARE * all).then(|| note.with_help(help))
}
