//! The scheduler's tracepoint that shows who wakes a thread. It needs root.

use std::fs;

use perf_event_open_sys::bindings::{self as perf, perf_event_attr};
use pitot_ingest::{Layout, sample_field};

use crate::attr;
use crate::sys::perf::{PerfEvent, THIS_THREAD};

const TRACEFS: [&str; 2] = ["/sys/kernel/tracing", "/sys/kernel/debug/tracing"];
/// Enough to get out of a library's locks. Each wake-up pays for the copy.
const STACK_BYTES: u32 = 2048;

#[derive(Clone, Copy)]
pub(crate) struct Waking {
    pub attr: perf_event_attr,
    pub layout: Layout,
}

impl Waking {
    /// Absent unless this user may open it. Its losses count as those of `event`.
    pub fn find(event: u32) -> Option<Self> {
        let read =
            |root| fs::read_to_string(format!("{root}/events/sched/sched_waking/format")).ok();
        let format = TRACEFS.into_iter().find_map(read)?;
        let number_after = |start: &str| {
            let rest = format.split_once(start)?.1.trim_start();
            rest.split([';', '\n']).next()?.parse::<u16>().ok()
        };
        let mut attr = with_stack(attr::dummy());
        (attr.type_, attr.config) = (perf::PERF_TYPE_TRACEPOINT, number_after("\nID:")?.into());
        attr.set_exclude_kernel(0);
        attr.sample_type |= sample_field::RAW;
        PerfEvent::open(&attr, THIS_THREAD, None, None).ok()?;
        let layout = Layout {
            event,
            wakee_offset: Some(number_after(" pid;\toffset:")?),
            ..layout(&attr)
        };
        Some(Self { attr, layout })
    }
}

/// Makes every occurrence a sample, with what a waker's stack needs.
pub(super) fn with_stack(mut attr: perf_event_attr) -> perf_event_attr {
    attr.__bindgen_anon_1.sample_period = 1;
    attr.sample_type |= sample_field::REGS_USER | sample_field::STACK_USER;
    attr.sample_regs_user = attr::ARCH.perf_register_mask();
    attr.sample_stack_user = STACK_BYTES;
    attr
}

pub(super) fn layout(attr: &perf_event_attr) -> Layout {
    Layout {
        sample_type: attr.sample_type,
        register_mask: attr.sample_regs_user,
        ..Layout::default()
    }
}
