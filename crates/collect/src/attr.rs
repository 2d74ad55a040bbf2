//! Fills in `perf_event_attr` for each of the jobs that pitot gives the kernel.

use std::sync::LazyLock;

use perf_event_open_sys::bindings::{self as perf, perf_event_attr};
use pitot_events::{Encoding, Event, EventKind};
use pitot_ingest::{AddressSource, Arch, sample_field};
use pitot_result::{Rate, Stacks};

use crate::sys::perf::{PerfEvent, THIS_THREAD};
use crate::{host, ibs};

#[cfg(target_arch = "x86_64")]
pub(crate) const ARCH: Arch = Arch::X86_64;
#[cfg(target_arch = "aarch64")]
pub(crate) const ARCH: Arch = Arch::Aarch64;

/// Linux 5.12 and later.
static HAS_BUILD_IDS: LazyLock<bool> =
    LazyLock::new(|| kernel_accepts(|attr| attr.set_build_id(1)));
/// Linux 6.0 and later.
pub(crate) static COUNTS_LOSSES: LazyLock<bool> =
    LazyLock::new(|| kernel_accepts(|attr| attr.read_format = perf::PERF_FORMAT_LOST.into()));

/// Linux 6.12 and later, for events that threads inherit.
pub(crate) static SAMPLES_CARRY_COUNTS: LazyLock<bool> = LazyLock::new(|| {
    kernel_accepts(|attr| {
        attr.set_inherit(1);
        attr.sample_type |= sample_field::READ;
    })
});

pub(crate) fn kernel_accepts(change: impl FnOnce(&mut perf_event_attr)) -> bool {
    let mut attr = dummy();
    change(&mut attr);
    PerfEvent::open(&attr, THIS_THREAD, None, None).is_ok()
}

fn base() -> perf_event_attr {
    let mut attr = perf_event_attr::default();
    attr.set_disabled(1);
    attr.read_format =
        (perf::PERF_FORMAT_TOTAL_TIME_ENABLED | perf::PERF_FORMAT_TOTAL_TIME_RUNNING).into();
    attr.sample_type = sample_field::REQUIRED;
    attr.set_sample_id_all(1);
    // Events that share a ring must share a clock, and this one can be read from user mode.
    attr.set_use_clockid(1);
    attr.clockid = libc::CLOCK_MONOTONIC;
    attr
}

/// Counts nothing, and needs no privilege.
pub(crate) fn dummy() -> perf_event_attr {
    let mut attr = base();
    attr.type_ = perf::PERF_TYPE_SOFTWARE;
    attr.config = perf::PERF_COUNT_SW_DUMMY.into();
    attr.set_exclude_kernel(1);
    attr.set_exclude_hv(1);
    attr
}

/// The CPU time of its tasks, in both modes whatever the privilege.
pub(crate) fn task_clock() -> perf_event_attr {
    perf_event_attr {
        config: perf::PERF_COUNT_SW_TASK_CLOCK.into(),
        ..dummy()
    }
}

/// In user mode, where a program does the same in every run.
pub(crate) fn instructions() -> perf_event_attr {
    perf_event_attr {
        type_: perf::PERF_TYPE_HARDWARE,
        config: perf::PERF_COUNT_HW_INSTRUCTIONS.into(),
        ..dummy()
    }
}

/// Holds a ring, and wakes its reader after every `wakeup_bytes`.
pub(crate) fn ring_owner(wakeup_bytes: u32) -> perf_event_attr {
    let mut attr = dummy();
    attr.set_watermark(1);
    attr.__bindgen_anon_2.wakeup_watermark = wakeup_bytes;
    attr
}

/// Reports names, forks, exits, and executable mappings or all of them.
pub(crate) fn tracker(follows_data: bool) -> perf_event_attr {
    let mut attr = dummy();
    attr.set_mmap_data(follows_data.into());
    attr.set_mmap(1);
    attr.set_mmap2(1);
    attr.set_build_id((*HAS_BUILD_IDS).into());
    attr.set_comm(1);
    attr.set_comm_exec(1);
    attr.set_task(1);
    attr
}

/// Reports each time that a task gets or leaves a CPU.
pub(crate) fn switches() -> perf_event_attr {
    let mut attr = dummy();
    attr.set_context_switch(1);
    attr
}

/// Counts the event. `None` if this machine lacks its PMU.
pub(crate) fn counter(event: &Event, encoding: &Encoding) -> Option<perf_event_attr> {
    let mut attr = base();
    attr.type_ = encoding.perf_type?;
    attr.config = encoding.config;
    attr.__bindgen_anon_3.config1 = encoding.config1;
    attr.__bindgen_anon_4.config2 = encoding.config2;
    attr.bp_type = encoding.breakpoint_type;
    if event.count_only {
        // Such PMUs refuse every filter.
        return Some(attr);
    }
    attr.set_exclude_user((!event.user).into());
    attr.set_exclude_kernel((!event.kernel).into());
    attr.set_exclude_hv((!event.user || !event.kernel).into());
    // Apple's PMU refuses an event that would count in a virtual machine.
    attr.set_exclude_guest((event.exclude_guest || encoding.pmu.starts_with("apple_")).into());
    attr.set_exclude_host(event.exclude_host.into());
    if ibs::takes(event) && *ibs::HAS_SOFTWARE_FILTER {
        attr.__bindgen_anon_4.config2 = encoding.config2 | ibs::SOFTWARE_FILTER;
    }
    Some(attr)
}

/// How an event is sampled.
#[derive(Clone, Copy)]
pub(crate) struct Sampling {
    pub rate: Rate,
    pub stacks: Stacks,
    pub stack_bytes: u32,
    pub addresses: Option<AddressSource>,
}

/// The period that the kernel will keep to, unless it adjusts one to a frequency.
pub(crate) fn fixed_period(event: &Event, rate: Rate) -> Option<u64> {
    match rate {
        Rate::Period(period) => Some(period),
        Rate::Counted => None,
        Rate::Frequency(hz) => (event.kind == EventKind::Clock).then(|| 1_000_000_000 / hz.max(1)),
    }
}

pub(crate) fn sampler(
    event: &Event,
    encoding: &Encoding,
    sampling: Sampling,
) -> Option<perf_event_attr> {
    let mut attr = counter(event, encoding)?;
    attr.set_precise_ip(event.precise.into());
    if sampling.rate == Rate::Counted {
        // Only a sampling event can be precise. Without a ring, its rare samples go nowhere.
        attr.__bindgen_anon_1.sample_period = if event.precise > 0 { 1 << 30 } else { 0 };
        return Some(attr);
    }
    if *COUNTS_LOSSES {
        attr.read_format |= u64::from(perf::PERF_FORMAT_LOST);
    }
    match (fixed_period(event, sampling.rate), sampling.rate) {
        // No PERIOD field: with it, a software event ignores its period and samples every time.
        (Some(period), _) | (None, Rate::Period(period)) => {
            attr.__bindgen_anon_1.sample_period = period
        }
        (None, Rate::Counted) => {}
        (None, Rate::Frequency(hz)) => {
            attr.set_freq(1);
            attr.__bindgen_anon_1.sample_freq = hz;
            attr.sample_type |= sample_field::PERIOD;
        }
    }
    // The kernel may abandon a period that it moves, so only the count tells what passed.
    if (event.leader_samples || attr.freq() == 1) && *SAMPLES_CARRY_COUNTS {
        attr.sample_type |= sample_field::READ;
        attr.read_format |= u64::from(perf::PERF_FORMAT_ID);
        if event.leader_samples {
            attr.read_format |= u64::from(perf::PERF_FORMAT_GROUP);
        }
    }
    if sampling.stacks != Stacks::None {
        attr.sample_type |=
            sample_field::CALLCHAIN | sample_field::REGS_USER | sample_field::STACK_USER;
        attr.set_exclude_callchain_kernel((!event.kernel).into());
        // A precise sample's chain starts where the interrupt came, which the unwinder needs.
        let needs_no_chain = sampling.stacks == Stacks::Dwarf && event.precise == 0;
        attr.set_exclude_callchain_user(needs_no_chain.into());
        attr.sample_regs_user = ARCH.perf_register_mask();
        attr.sample_stack_user = sampling.stack_bytes;
        if event.precise > 0 {
            match_registers_to_address(&mut attr);
        }
    } else if event.kind == EventKind::Hardware && !event.kernel {
        // A late interrupt may land in the kernel, and these say where the program was.
        attr.sample_type |= sample_field::REGS_USER;
        attr.sample_regs_user = ARCH.perf_register_mask();
    }
    if let Some(source) = sampling.addresses {
        attr.sample_type |= match source {
            AddressSource::Decoded => sample_field::REGS_USER,
            AddressSource::Watchpoint { .. } => sample_field::REGS_USER | sample_field::ADDR,
            AddressSource::Fault => sample_field::ADDR,
            _ => sample_field::ADDR | sample_field::WEIGHT | sample_field::DATA_SRC,
        };
        if attr.sample_type & sample_field::REGS_USER != 0 {
            attr.sample_regs_user = ARCH.perf_register_mask();
        }
    }
    Some(attr)
}

/// Unless these are asked for, older kernels give a precise sample its own address with the stack
/// pointer of the later interrupt. They come last in a record, so the decoder need not know.
fn match_registers_to_address(attr: &mut perf_event_attr) {
    attr.sample_type |= u64::from(perf::PERF_SAMPLE_REGS_INTR);
    attr.sample_regs_intr = attr.sample_regs_user;
    attr.sample_stack_user = attr.sample_stack_user.min(room_before_registers());
}

/// The kernel cuts the copy to fit a record's 16 bits of size before it adds those registers.
fn room_before_registers() -> u32 {
    let chain_entries: u32 = host::sysctl("perf_event_max_stack").unwrap_or(127);
    (63u32 << 10).saturating_sub(chain_entries.saturating_mul(8))
}

/// It names no modes, so the kernel takes the event's own, and Arm's driver accepts no others.
pub(crate) fn add_branch_stack(attr: &mut perf_event_attr) {
    /// Arm's 64 records, and their number.
    const MAX_BYTES: u32 = 64 * 24 + 8;
    attr.sample_type |= sample_field::BRANCH_STACK;
    attr.branch_sample_type = perf::PERF_SAMPLE_BRANCH_ANY.into();
    if attr.sample_type & sample_field::REGS_INTR != 0 {
        let room = room_before_registers().saturating_sub(MAX_BYTES);
        attr.sample_stack_user = attr.sample_stack_user.min(room);
    }
}
