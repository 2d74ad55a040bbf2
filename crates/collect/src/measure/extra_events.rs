//! Opens the events that sample short-lived tasks more often, when the pipeline asks for them.

use std::fs;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use nix::errno::Errno;
use nix::sys::resource::{Resource, getrlimit};
use pitot_events::{Event, EventKind};
use pitot_ingest::{
    AddressSource, ExtraEvents, Layout, NotOpened, OversampledEvent, Oversampling, ReadFormat,
    sample_field,
};
use pitot_result::{Rate, Run, Stacks};

use super::prove_group;
use super::rings::Rings;
use crate::attr::{self, Sampling};
use crate::prepare::PreparedEvent;
use crate::sys::perf::PerfEvent;
use crate::{ibs, rates};

/// Minutes of any event.
const SILENT_PERIOD: u64 = 1 << 40;
const MAX_DESCRIPTORS: usize = 16_384;
const MIN_STACK_BYTES: u32 = 4096;

/// What the thread that supervises the run shares with the pipeline's.
#[derive(Default)]
pub(super) struct Gate {
    is_on: AtomicBool,
    open: Mutex<Vec<Extra>>,
}

struct Extra {
    open: PerfEvent,
    /// The usual one. Absent if it is there only to keep the kernel from swapping events.
    period: Option<u64>,
}

struct Source {
    index: usize,
    event: Event,
    period: u64,
    stack_bytes: u32,
    addresses: Option<AddressSource>,
}

struct Opener {
    sources: Vec<Source>,
    stacks: Stacks,
    rings: Vec<(u32, Arc<PerfEvent>)>,
    /// The run's hardware events, beside which the extra ones must find counters.
    hardware: Vec<Event>,
    /// Found when the first are opened.
    max_descriptors: Option<usize>,
    gate: Arc<Gate>,
}

/// Absent unless every sampled hardware event can have a twin, or their ratios would be wrong.
pub(super) fn oversampling(
    events: &[PreparedEvent],
    run: &Run,
    rings: &Rings,
    gate: Arc<Gate>,
) -> Option<Oversampling> {
    let mut sources = Vec::new();
    for (
        index,
        PreparedEvent {
            event,
            rate,
            addresses,
            ..
        },
    ) in events.iter().enumerate()
    {
        if *rate == Rate::Counted || !matches!(event.kind, EventKind::Clock | EventKind::Hardware) {
            continue;
        }
        let is_special = ibs::takes(event)
            || addresses.is_some_and(AddressSource::is_hardware)
            || run.setup.with_branches == Some(index);
        if event.leader_samples || run.setup.takes_turns || is_special {
            return None;
        }
        sources.push(Source {
            index,
            event: event.clone(),
            period: attr::fixed_period(event, *rate)?,
            stack_bytes: rings.stack_bytes[index],
            addresses: *addresses,
        });
    }
    sources.sort_by_key(|source| {
        source.event.kind != EventKind::Clock && !source.event.is_as_common_as_cycles()
    });
    let min_fraction = (sources.iter())
        .map(|source| rates::min_extra_period(&source.event) as f64 / source.period as f64)
        .reduce(f64::max)?;
    let described = |source: &Source| OversampledEvent {
        event: source.index as u32,
        period: source.period,
        is_user_only_clock: source.event.kind == EventKind::Clock && !source.event.kernel,
    };
    let all = events.iter().map(|prepared| &prepared.event);
    let hardware = all.filter(|event| event.kind == EventKind::Hardware);
    Some(Oversampling {
        events: sources.iter().map(described).collect(),
        min_fraction,
        extra: Box::new(Opener {
            sources,
            stacks: run.stacks,
            rings: (rings.cpus.iter())
                .map(|rings| (rings.cpu, rings.samples.owner.clone()))
                .collect(),
            hardware: hardware.cloned().collect(),
            max_descriptors: None,
            gate,
        }),
    })
}

impl Gate {
    pub fn set(&self, is_on: bool) {
        let open = self.lock();
        self.is_on.store(is_on, Ordering::Relaxed);
        for extra in open.iter().filter(|extra| extra.period.is_some()) {
            // This cannot fail on an open event.
            let _ = extra.open.set_enabled(is_on);
        }
    }

    fn lock(&self) -> MutexGuard<'_, Vec<Extra>> {
        self.open.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Opener {
    /// None if the extra events would make the usual ones take turns.
    fn max_descriptors(&self) -> usize {
        let twins = self.sources.iter().map(|source| &source.event);
        let twins = Vec::from_iter(twins.filter(|event| event.kind == EventKind::Hardware));
        let all = Vec::from_iter(self.hardware.iter().chain(twins.iter().copied()));
        if !twins.is_empty() && prove_group(&all).is_err() {
            return 0;
        }
        let limit = getrlimit(Resource::RLIMIT_NOFILE).map_or(0, |(soft, _)| soft as usize);
        let used = fs::read_dir("/proc/self/fd").map_or(limit, Iterator::count);
        // The rest are for the files that give names.
        (limit.saturating_sub(used) / 2).min(MAX_DESCRIPTORS)
    }

    fn open_one(
        &self,
        source: &Source,
        tid: i32,
        fraction: f64,
        extras: &mut Vec<Extra>,
    ) -> nix::Result<Vec<(u64, Layout)>> {
        // The ring gives up the whole size for each sample, and young tasks have shallow stacks.
        let fitting = (f64::from(source.stack_bytes) * (2.0 * fraction).max(0.25)) as u32;
        let sampling = Sampling {
            rate: Rate::Period(SILENT_PERIOD),
            stacks: self.stacks,
            stack_bytes: fitting.max(MIN_STACK_BYTES).min(source.stack_bytes) / 8 * 8,
            addresses: source.addresses,
        };
        let mut layouts = Vec::new();
        for (cpu, ring) in &self.rings {
            let mut encodings = source.event.encodings.iter();
            let Some(mut attr) = encodings
                .find(|encoding| encoding.cpus.as_ref().is_none_or(|cpus| cpus.contains(cpu)))
                .and_then(|encoding| attr::sampler(&source.event, encoding, sampling))
            else {
                continue;
            };
            if layouts.is_empty() {
                // Tasks with the same events swap them at a switch, periods and all. An event
                // that is not inherited makes this thread's differ from its children's.
                let open = PerfEvent::open(&attr, tid, Some(*cpu), None)?;
                extras.push(Extra { open, period: None });
            }
            attr.set_inherit(1);
            attr.sample_type |= sample_field::PERIOD;
            let open = PerfEvent::open(&attr, tid, Some(*cpu), None)?;
            open.write_to(ring)?;
            let layout = Layout {
                event: source.index as u32,
                sample_type: attr.sample_type,
                register_mask: attr.sample_regs_user,
                read_format: ReadFormat(attr.read_format),
                is_extra: true,
                ..Layout::default()
            };
            layouts.push((open.id()?, layout));
            let period = Some(source.period);
            extras.push(Extra { open, period });
        }
        Ok(layouts)
    }
}

impl ExtraEvents for Opener {
    fn open(&mut self, tid: u32, fraction: f64) -> Result<Vec<(u64, Layout)>, NotOpened> {
        let max = (self.max_descriptors).unwrap_or_else(|| self.max_descriptors());
        self.max_descriptors = Some(max);
        if self.gate.lock().len() + self.sources.len() * (self.rings.len() + 1) > max {
            return Err(NotOpened::NoRoom);
        }
        let (mut extras, mut layouts) = (Vec::new(), Vec::new());
        for source in &self.sources {
            match self.open_one(source, tid as i32, fraction, &mut extras) {
                Ok(own) => layouts.extend(own),
                Err(Errno::EMFILE | Errno::ENFILE) => return Err(NotOpened::NoRoom),
                Err(_) => return Err(NotOpened::Refused),
            }
        }
        let mut open = self.gate.lock();
        for extra in extras.iter().filter(|extra| extra.period.is_some()) {
            (extra.open.set_enabled(!self.is_paused())).map_err(|_| NotOpened::Refused)?;
        }
        open.extend(extras);
        Ok(layouts)
    }

    fn set_period(&mut self, fraction: Option<f64>) {
        for extra in self.gate.lock().iter() {
            if let Some(usual) = extra.period {
                let period = fraction.map_or(SILENT_PERIOD, |part| (usual as f64 * part) as u64);
                // If a driver refuses it, the last one stays, and each sample tells its own.
                let _ = extra.open.set_period(period);
            }
        }
    }

    fn close_all(&mut self) {
        // Not under the lock, which a pause may be waiting for.
        let open = std::mem::take(&mut *self.gate.lock());
        drop(open);
    }

    fn is_paused(&self) -> bool {
        !self.gate.is_on.load(Ordering::Relaxed)
    }
}
