//! A run's events, open on the program: one descriptor for each event on each CPU, because the
//! kernel gives no ring to an inherited event that roams.

use nix::sys::resource::{Resource, getrlimit};
use perf_event_open_sys::bindings::perf_event_attr;
use pitot_events::EventKind;
use pitot_ingest::{Decoder, Layout};
use pitot_result::{Loss, Stacks, Totals};

use crate::attr::{self, Sampling};
use crate::prepare::SampledEvent;
use crate::rings::{CpuRings, Rings};
use crate::sys::perf::{PerfEvent, Reading};
use crate::{Failure, diagnose};

/// Left for the log, the program's files and the like.
const SPARE_DESCRIPTORS: usize = 32;

/// Switching counters in and out loses a little time even when nothing is multiplexed.
const WHOLE_SHARE: f64 = 0.999;

struct Counter {
    event: usize,
    is_leader: bool,
    open: PerfEvent,
}

#[derive(Default)]
pub(crate) struct Counters {
    counters: Vec<Counter>,
    trackers: Vec<PerfEvent>,
    /// Always on a CPU when the program is, so their time is what a hardware event's share is
    /// of. An event's own "enabled" time also grows while the task runs on other CPUs.
    references: Vec<PerfEvent>,
}

/// Refuses in advance what would fail half way, and can then say how many are needed.
pub(crate) fn check_descriptors(event_count: usize, cpu_count: usize) -> Result<(), Failure> {
    // Two rings, a tracker and a reference.
    let needed = (event_count + 4) * cpu_count + SPARE_DESCRIPTORS;
    match getrlimit(Resource::RLIMIT_NOFILE) {
        Ok((limit, _)) if limit < needed as u64 => Err(diagnose::out_of_descriptors(Some(needed))),
        _ => Ok(()),
    }
}

impl Counters {
    /// They start when `pid` next calls `exec`, and follow all its threads and children.
    pub fn open(
        events: &[SampledEvent],
        stacks: Stacks,
        pid: i32,
        rings: &Rings,
    ) -> Result<(Self, Decoder), Failure> {
        let (mut all, mut decoder) = (Self::default(), Decoder::default());
        for CpuRings {
            cpu,
            samples,
            tracking,
        } in &rings.cpus
        {
            let helper = |attr| {
                PerfEvent::open(&from_exec(attr, true), pid, Some(*cpu), None)
                    .map_err(diagnose::refused_helper)
            };
            let tracker = helper(attr::tracker())?;
            tracker
                .write_to(&tracking.owner)
                .map_err(diagnose::refused_helper)?;
            all.trackers.push(tracker);
            if events
                .iter()
                .any(|sampled| sampled.event.kind == EventKind::Hardware)
            {
                all.references.push(helper(attr::dummy())?);
            }
            let first_on_cpu = all.counters.len();
            for (index, SampledEvent { event, rate }) in events.iter().enumerate() {
                let sampling = Sampling {
                    rate: *rate,
                    stacks,
                    stack_bytes: rings.stack_bytes,
                };
                let encoding = event
                    .encodings
                    .iter()
                    .find(|encoding| encoding.cpus.as_ref().is_none_or(|cpus| cpus.contains(cpu)));
                let Some(attr) =
                    encoding.and_then(|encoding| attr::sampler(event, encoding, sampling))
                else {
                    continue;
                };
                let is_in_group = |counter: &&Counter| {
                    event.group.is_some() && events[counter.event].event.group == event.group
                };
                let leader = all.counters[first_on_cpu..]
                    .iter()
                    .find(is_in_group)
                    .map(|counter| &counter.open);
                let is_leader = leader.is_none();
                let connect = |open: PerfEvent| {
                    open.write_to(&samples.owner)
                        .and_then(|()| Ok((open.id()?, open)))
                };
                let opened = PerfEvent::open(&from_exec(attr, is_leader), pid, Some(*cpu), leader)
                    .and_then(connect);
                let (id, open) = opened.map_err(|errno| diagnose::refused(event, errno))?;
                let period = attr::fixed_period(event, *rate).unwrap_or(0);
                decoder.add(
                    id,
                    Layout {
                        event: index as u32,
                        sample_type: attr.sample_type,
                        register_mask: attr.sample_regs_user,
                        period,
                    },
                );
                all.counters.push(Counter {
                    event: index,
                    is_leader,
                    open,
                });
            }
        }
        Ok((all, decoder))
    }

    pub fn stop(&self) {
        let leaders = self
            .counters
            .iter()
            .filter(|counter| counter.is_leader)
            .map(|counter| &counter.open);
        for event in leaders.chain(&self.references) {
            // This cannot fail on an open event, and closing it stops it in any case.
            let _ = event.set_enabled(false);
        }
    }

    /// Each event's totals, but for its samples.
    pub fn totals(&self, events: &[SampledEvent]) -> Vec<Totals> {
        let program_ns = sum(self.references.iter()).map_or(0, |reference| reference.running_ns);
        let totals = |(index, sampled): (usize, &SampledEvent)| {
            let own = self
                .counters
                .iter()
                .filter(|counter| counter.event == index)
                .map(|counter| &counter.open);
            let Some(reading) = sum(own) else {
                return Totals::default();
            };
            let can_be_multiplexed =
                sampled.event.kind == EventKind::Hardware || sampled.event.group.is_some();
            let share = (can_be_multiplexed && program_ns > 0)
                .then(|| reading.running_ns as f64 / program_ns as f64);
            Totals {
                samples: 0,
                counted: Some(reading.count),
                share: share.filter(|&share| share < WHOLE_SHARE),
                loss: Loss {
                    lost: reading.lost,
                    throttled: 0,
                },
            }
        };
        events.iter().enumerate().map(totals).collect()
    }
}

fn from_exec(mut attr: perf_event_attr, is_leader: bool) -> perf_event_attr {
    attr.set_inherit(1);
    // A member runs whenever its leader does.
    attr.set_disabled(is_leader.into());
    attr.set_enable_on_exec(is_leader.into());
    attr
}

fn sum<'a>(mut events: impl Iterator<Item = &'a PerfEvent>) -> Option<Reading> {
    events.try_fold(Reading::default(), |sum, event| {
        let one = event.read().ok()?;
        Some(Reading {
            count: sum.count.saturating_add(one.count),
            running_ns: sum.running_ns.saturating_add(one.running_ns),
            lost: sum.lost.saturating_add(one.lost),
        })
    })
}
