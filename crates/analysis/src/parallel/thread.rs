//! Sums one thread's time by what it was doing. All times are in seconds.

use std::ops::Range;
use std::sync::Arc;

use pitot_result::{Caller, Measure};
use rustc_hash::FxHashMap;

use crate::call_tree::{Anchor, Role, Zone};
use crate::{Activity, CallTree};

/// The kernel's time for each second of user mode, at most: in the wrapper of a system call, and
/// while libraries are loaded.
const KERNEL_FOR_CALL: f64 = 20.0;
const KERNEL_FOR_SETUP: f64 = 3.0;

/// A thread's samples of one stack.
#[derive(Clone, Copy)]
pub(super) struct Time {
    pub node: u32,
    pub measure: Measure,
    pub seconds: f64,
    /// The times of the first sample and the last.
    pub first: f64,
    pub last: f64,
}

pub(super) fn extent<'a>(times: impl IntoIterator<Item = &'a Time>) -> Range<f64> {
    let extents = times.into_iter().map(|it| it.first..it.last);
    (extents.reduce(|a, b| a.start.min(b.start)..a.end.max(b.end))).unwrap_or_default()
}

#[derive(Default)]
pub(super) struct Thread {
    pub is_first: bool,
    /// Its process has no other.
    pub is_alone: bool,
    /// Its stacks start in OpenMP's runtime.
    pub is_in_pool: bool,
    pub calls_mpi: bool,
    /// From its first sample to its last.
    pub life: Range<f64>,
    pub activities: [f64; Activity::ALL.len()],
    pub unknown: f64,
    pub setup: f64,
    /// The part of that in which it is blocked, as for a runtime's threads to end.
    pub blocked_in_setup: f64,
    pub estimated: f64,
    pub queued: f64,
    /// In an OpenMP region, or in TBB.
    pub in_parallel: f64,
    pub in_openmp: f64,
    /// All its time in each region, and the part that is work.
    pub regions: FxHashMap<Arc<str>, [f64; 2]>,
    /// By the site of the program, and for MPI the function that this calls.
    pub places: FxHashMap<(Kind, u32), f64>,
    /// Its computing, by the function of the program.
    pub work: FxHashMap<u32, f64>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) enum Kind {
    Serial,
    Idle,
    Io,
    Lock,
    Mpi { call: u32 },
}

impl Thread {
    /// `in_kernel` is its CPU time that has no samples.
    pub fn new(tree: &CallTree, times: &[Time], mut in_kernel: f64) -> Self {
        let unseen: f64 = times
            .iter()
            .filter(|it| is_unseen(tree, it))
            .map(|it| it.seconds)
            .sum();
        // What has no samples is mostly of MPI's start, with its hundreds of short waits.
        let missing = missing_in_setup(tree, times, unseen + in_kernel);
        let unseen_in_setup =
            (missing.min(unseen * share_of_waits_in_setup(tree, times))).max(missing - in_kernel);
        let kernel_in_setup = missing - unseen_in_setup;
        in_kernel = (in_kernel - kernel_in_setup).max(0.0);

        let is_running =
            |it: &&Time| it.measure == Measure::CpuTime && !is_mpi_setup(tree, it.node);
        let running = || times.iter().filter(is_running);
        let evidence = |time: &Time| time.seconds * kernel_factor(tree, time.node);
        let (sampled, hinted): (f64, f64) = (
            running().map(|time| time.seconds).sum(),
            running().map(evidence).sum(),
        );
        // First to where the samples show system calls. The rest, such as page faults, may be anywhere.
        let to_calls = in_kernel.min(hinted);
        let mut thread = Self {
            estimated: in_kernel,
            setup: unseen_in_setup + kernel_in_setup,
            unknown: if sampled == 0.0 { in_kernel } else { 0.0 },
            ..Self::default()
        };
        for &time in times {
            let mut seconds = time.seconds;
            if is_unseen(tree, &time) {
                seconds *= 1.0 - unseen_in_setup / unseen.max(f64::MIN_POSITIVE);
            }
            if time.measure == Measure::CpuTime && !is_mpi_setup(tree, time.node) {
                seconds += to_calls * evidence(&time) / hinted.max(f64::MIN_POSITIVE)
                    + (in_kernel - to_calls) * time.seconds / sampled;
            }
            thread.add(tree, Time { seconds, ..time });
        }
        thread
    }

    fn add(&mut self, tree: &CallTree, time: Time) {
        let (phase, seconds) = (tree.phase(time.node), time.seconds);
        let activity = match tree.activity(time.node) {
            // It waits on something that pitot does not know.
            Some(Activity::Compute) if time.measure == Measure::WaitTime => None,
            activity => activity,
        };
        self.is_in_pool |= matches!(phase.anchor, Anchor::Pool(_));
        if phase.zone == Zone::Setup {
            self.calls_mpi |= is_mpi_setup(tree, time.node);
            self.setup += seconds;
            self.blocked_in_setup += seconds * f64::from(time.measure == Measure::WaitTime);
            return;
        }
        self.queued += seconds * f64::from(time.measure == Measure::QueueTime);
        match activity {
            Some(activity) => self.activities[activity as usize] += seconds,
            None => self.unknown += seconds,
        }
        self.in_parallel += seconds * f64::from(phase.anchor != Anchor::None);
        self.in_openmp += seconds * f64::from(!matches!(phase.anchor, Anchor::None | Anchor::Tbb));
        if let Some(region) = tree.region(time.node) {
            let is_work = !matches!(activity, Some(Activity::OpenMp | Activity::Lock));
            let [all, work] = self.regions.entry(region.clone()).or_default();
            (*all, *work) = (*all + seconds, *work + seconds * f64::from(is_work));
        }
        let own_site = tree.programs_site(time.node);
        let own = |kind| Some((kind, own_site?));
        let place = match activity {
            _ if phase.zone == Zone::Mpi => mpi_call(tree, time.node),
            Some(Activity::Compute) if phase.anchor == Anchor::None => own(Kind::Serial),
            Some(Activity::Io) => own(Kind::Io),
            Some(Activity::Lock) => own(Kind::Lock),
            Some(Activity::Idle) => own(Kind::Idle),
            _ => None,
        };
        if let Some(site) = own_site.filter(|_| activity == Some(Activity::Compute)) {
            *self.work.entry(tree.function_of(site)).or_default() += seconds;
        }
        if let Some(place) = place {
            self.calls_mpi |=
                matches!(place.0, Kind::Mpi { call } if tree.role(call) != Role::MpiInner);
            *self.places.entry(place).or_default() += seconds;
        }
    }

    pub fn of(&self, activity: Activity) -> f64 {
        self.activities[activity as usize]
    }

    /// Without its setup.
    pub fn total(&self) -> f64 {
        self.activities.iter().sum::<f64>() + self.unknown
    }
}

fn is_mpi_setup(tree: &CallTree, node: u32) -> bool {
    tree.phase(node).zone == Zone::Setup && tree.activity(node) == Some(Activity::Mpi)
}

/// The part of `unplaced`, which has no stacks, that does not fit between `MPI_Init` and `MPI_Finalize`.
fn missing_in_setup(tree: &CallTree, times: &[Time], unplaced: f64) -> f64 {
    let (mut between, mut has_setup) = (extent(times), false);
    for time in times.iter().filter(|it| is_mpi_setup(tree, it.node)) {
        let functions = tree.walk(time.node).map(|node| tree.function_of(node.site));
        let call = functions
            .filter(|&it| tree.role(it) == Role::MpiSetup)
            .last();
        match call.is_some_and(|call| tree.function(call).name.to_lowercase().contains("init")) {
            true => between.start = between.start.max(time.last),
            false => between.end = between.end.min(time.first),
        }
        has_setup = true;
    }
    let is_between = |it: &&Time| {
        tree.phase(it.node).zone != Zone::Setup
            && !is_unseen(tree, it)
            && it.last >= between.start
            && it.first <= between.end
    };
    let seen: f64 = times.iter().filter(is_between).map(|it| it.seconds).sum();
    let room = (between.end - between.start - seen).max(0.0);
    (unplaced - room).max(0.0) * f64::from(has_setup)
}

fn is_unseen(tree: &CallTree, time: &Time) -> bool {
    time.measure != Measure::CpuTime && tree.activity(time.node).is_none()
}

/// Of the waits that were seen.
fn share_of_waits_in_setup(tree: &CallTree, times: &[Time]) -> f64 {
    let is_seen = |it: &&Time| it.measure == Measure::WaitTime && tree.activity(it.node).is_some();
    let seen = || times.iter().filter(is_seen);
    let in_setup = seen().filter(|it| tree.phase(it.node).zone == Zone::Setup);
    let all: f64 = seen().map(|it| it.seconds).sum();
    in_setup.map(|it| it.seconds).sum::<f64>() / all.max(f64::MIN_POSITIVE)
}

fn kernel_factor(tree: &CallTree, node: u32) -> f64 {
    let leaf = tree.function_at(node);
    let name = &*tree.function(leaf).name;
    let is_call = matches!(tree.role(leaf), Role::Call(Activity::Io | Activity::Idle))
        || matches!(name, "syscall" | "process_vm_readv" | "process_vm_writev");
    match tree.phase(node).zone {
        _ if is_call => KERNEL_FOR_CALL,
        Zone::Setup => KERNEL_FOR_SETUP,
        _ => 0.0,
    }
}

/// The outermost function of MPI, and the site that calls it.
fn mpi_call(tree: &CallTree, mut node: u32) -> Option<(Kind, u32)> {
    loop {
        let Caller::Stack(caller) = tree.node(node).caller else {
            return None;
        };
        if tree.phase(caller).zone != Zone::Mpi {
            let call = tree.function_at(node);
            return Some((Kind::Mpi { call }, tree.node(caller).site));
        }
        node = caller;
    }
}
