//! Opens a run's events. A sampled event takes a descriptor on each CPU, because the kernel gives
//! no ring to an inherited event that roams.

use nix::errno::Errno;
use nix::sys::resource::{Resource, getrlimit};
use perf_event_open_sys::bindings::perf_event_attr;
use pitot_events::{Encoding, EventKind};
use pitot_ingest::{Layout, ReadFormat, sample_field};
use pitot_result::{Rate, Setup, Stacks};

use super::counter_set::{Counter, CounterSet, CycleCounter, GroupCycles};
use super::rings::Rings;
use super::timebase::{Source, Timebase};
use super::waits::Waking;
use crate::attr::{self, Sampling};
use crate::prepare::PreparedEvent;
use crate::sys::perf::{ANY_TASK, PerfEvent};
use crate::sys::ring::Ring;
use crate::{Failure, diagnose, limits};

/// Left for the log, the program's files and the like.
const SPARE_DESCRIPTORS: usize = 32;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Task {
    /// A child that is about to `exec` the program, and whether the events start then.
    Held {
        pid: i32,
        starts_on: bool,
        /// Whether each of its threads reports its own counts as it ends.
        is_by_thread: bool,
    },
    Running(i32),
    Any,
}

impl Task {
    /// For an event that heeds no delay.
    pub fn always_on(self) -> Self {
        match self {
            Self::Held {
                pid, is_by_thread, ..
            } => Self::Held {
                pid,
                is_by_thread,
                starts_on: true,
            },
            other => other,
        }
    }
}

#[derive(Debug)]
pub(super) struct OpenError {
    pub errno: Errno,
    /// Absent for the events that pitot opens for its own purposes.
    pub event: Option<usize>,
}

pub(super) struct Opener<'a> {
    pub events: &'a [PreparedEvent],
    pub setup: &'a Setup,
    pub stacks: Stacks,
    /// Absent when no event is sampled.
    pub rings: Option<&'a Rings>,
    /// Absent if the events may follow a task wherever it runs.
    pub cpus: Option<&'a [u32]>,
    /// If not, the events run wherever the task does, and one clock serves for all CPUs.
    pub times_each_cpu: bool,
    pub measures_work: bool,
    pub timebase: Option<&'a Timebase>,
    pub waking: Option<Waking>,
}

impl Opener<'_> {
    /// The events follow all the threads and children that `task` starts from now on.
    pub fn open(&self, task: Task) -> Result<Vec<CounterSet>, OpenError> {
        let Some(cpus) = self.cpus else {
            return Ok(vec![self.open_set(task, None)?]);
        };
        let sets = cpus.iter().map(|&cpu| self.open_set(task, Some(cpu)));
        let clock =
            (task != Task::Any && !self.times_each_cpu).then(|| Self::open_roaming_clock(task));
        sets.chain(clock).collect()
    }

    /// Events that count for a whole socket, whatever runs there.
    pub fn open_uncore(&self) -> Result<CounterSet, OpenError> {
        let mut set = CounterSet::empty(Task::Any);
        for group in &self.setup.groups {
            let members = group
                .iter()
                .filter(|&&index| self.events[index].event.kind == EventKind::Uncore);
            let mut boxes: Vec<(&str, u32)> = Vec::new();
            for encoding in members
                .clone()
                .flat_map(|&index| &self.events[index].event.encodings)
            {
                boxes.extend(
                    encoding
                        .cpus
                        .as_deref()
                        .unwrap_or(&[0])
                        .iter()
                        .map(|&cpu| (&*encoding.pmu, cpu)),
                );
            }
            boxes.sort_unstable();
            boxes.dedup();
            for (pmu, cpu) in boxes {
                self.open_group(
                    &mut set,
                    members.clone(),
                    |encoding| encoding.pmu == pmu,
                    Task::Any,
                    Some(cpu),
                )?;
            }
        }
        Ok(set)
    }

    /// Counts the task's time on every CPU.
    pub fn open_roaming_clock(task: Task) -> Result<CounterSet, OpenError> {
        let task_clock = open(attr::task_clock(), task, None, None).map_err(own_error)?;
        Ok(CounterSet {
            task_clock: Some(task_clock),
            ..CounterSet::empty(task)
        })
    }

    pub fn open_set(&self, task: Task, cpu: Option<u32>) -> Result<CounterSet, OpenError> {
        let mut set = CounterSet::empty(task);
        set.cpu = cpu;
        let is_here = |encoding: &Encoding| {
            encoding
                .cpus
                .as_ref()
                .zip(cpu)
                .is_none_or(|(cpus, cpu)| cpus.contains(&cpu))
        };
        for (number, group) in self.setup.groups.iter().enumerate() {
            let members = group
                .iter()
                .filter(|&&index| self.events[index].event.kind != EventKind::Uncore);
            let first = set.counters.len();
            self.open_group(&mut set, members, is_here, task, cpu)?;
            let cycles = self.open_cycles(&set, number, first, is_here, task, cpu);
            set.group_cycles.extend(cycles);
        }
        if task != Task::Any && (self.times_each_cpu || cpu.is_none()) {
            set.task_clock = Some(open(attr::task_clock(), task, cpu, None).map_err(own_error)?);
        }
        if self.measures_work
            && self.setup.counts_instructions
            && self.setup.instructions_event.is_none()
        {
            // Without it, the runs are compared by time.
            set.instructions = open(attr::instructions(), task, cpu, None).ok();
        }
        if let Some(rings) = self
            .rings
            .and_then(|rings| rings.cpus.iter().find(|rings| Some(rings.cpu) == cpu))
        {
            let into = |attr, task, ring: &Ring| {
                let event = open(attr, task, cpu, None)?;
                event.write_to(&ring.owner).map(|()| event)
            };
            // Mappings, names and switches are followed whether the events are on or not.
            let always_on = |attr, ring| {
                let event = into(attr, task.always_on(), ring)?;
                if !matches!(task, Task::Held { .. }) {
                    event.set_enabled(true)?;
                }
                Ok(event)
            };
            let tracker = attr::tracker(self.events.iter().any(|it| it.addresses.is_some()));
            set.tracker = Some(always_on(tracker, &rings.tracking).map_err(own_error)?);
            let switches = (rings.switches.as_ref()).map(|ring| always_on(attr::switches(), ring));
            set.switches = switches.transpose().map_err(own_error)?;
            if let Some(Waking { attr, layout }) = self.waking {
                let event = into(attr, task, &rings.samples).map_err(own_error)?;
                let id = event.id().map_err(own_error)?;
                set.waking = Some((event, (id, layout)));
            }
        }
        Ok(set)
    }

    /// For the group whose counters begin at `first`. Without it, its time will do.
    fn open_cycles(
        &self,
        set: &CounterSet,
        group: usize,
        first: usize,
        fits: impl Fn(&Encoding) -> bool,
        task: Task,
        cpu: Option<u32>,
    ) -> Option<GroupCycles> {
        let (Timebase { event, sources }, leader) = (self.timebase?, set.counters.get(first)?);
        let encoding = event.encodings.iter().find(|encoding| fits(encoding))?;
        let mut members = first..set.counters.len();
        let pmu = encoding.pmu.clone();
        let counter = match sources[group] {
            Source::None => return None,
            Source::Added => {
                let attr = attr::counter(event, encoding)?;
                CycleCounter::Own(open(attr, task, cpu, Some(&leader.open)).ok()?)
            }
            Source::Member(event) => {
                CycleCounter::Member(members.find(|&member| set.counters[member].event == event)?)
            }
        };
        Some(GroupCycles {
            pmu,
            members: first..set.counters.len(),
            counter,
        })
    }

    fn open_group<'i>(
        &self,
        set: &mut CounterSet,
        members: impl Iterator<Item = &'i usize>,
        fits: impl Fn(&Encoding) -> bool,
        task: Task,
        cpu: Option<u32>,
    ) -> Result<(), OpenError> {
        let first = set.counters.len();
        let ring = self
            .rings
            .and_then(|rings| rings.cpus.iter().find(|rings| Some(rings.cpu) == cpu));
        for &index in members {
            let PreparedEvent {
                ref event,
                rate,
                is_carried,
                addresses,
            } = self.events[index];
            let sampling = Sampling {
                rate: if is_carried { Rate::Counted } else { rate },
                stacks: self.stacks,
                stack_bytes: self.rings.map_or(0, |rings| rings.stack_bytes[index]),
                addresses,
            };
            let encoding = event.encodings.iter().find(|encoding| fits(encoding));
            let Some(mut attr) =
                encoding.and_then(|encoding| attr::sampler(event, encoding, sampling))
            else {
                continue;
            };
            if self.setup.with_branches == Some(index) {
                attr::add_branch_stack(&mut attr);
            }
            // The idle task would fill a profile of the whole system.
            attr.set_exclude_idle((task == Task::Any && event.kind == EventKind::Clock).into());
            let error = |errno| OpenError {
                errno,
                event: Some(index),
            };
            let leader = set.counters.get(first).map(|counter| &counter.open);
            attr.set_pinned((event.pinned && leader.is_none()).into());
            let opened = open(attr, task, cpu, leader).or_else(|errno| {
                // Outside the group of `mem-loads-aux`, recent Intel CPUs give no cache level.
                attr.sample_type &= !sample_field::DATA_SRC;
                match errno {
                    Errno::ENODATA => open(attr, task, cpu, leader),
                    _ => Err(errno),
                }
            });
            let (is_leader, open) = (leader.is_none(), opened.map_err(error)?);
            let mut layout = None;
            if let Some(ring) = ring.filter(|_| rate != Rate::Counted) {
                open.write_to(&ring.samples.owner).map_err(error)?;
                let period = attr::fixed_period(event, rate).unwrap_or(0);
                let fields = Layout {
                    event: index as u32,
                    sample_type: attr.sample_type,
                    register_mask: attr.sample_regs_user,
                    period,
                    read_format: ReadFormat(attr.read_format),
                    ..Layout::default()
                };
                layout = Some((open.id().map_err(error)?, fields));
            }
            set.counters.push(Counter {
                event: index,
                open,
                is_leader,
                layout,
            });
        }
        // Since Linux 6.16 only a group's leader reports that it was throttled, even if it only counts.
        let group = &mut set.counters[first..];
        let sampled = group.iter().find_map(|counter| counter.layout);
        if let ([leader, ..], Some((_, layout)), Some(ring)) = (group, sampled, ring)
            && leader.layout.is_none()
            && self.events[leader.event].event.precise == 0
            && layout.sample_type & sample_field::READ == 0
        {
            leader
                .open
                .write_to(&ring.samples.owner)
                .map_err(own_error)?;
            leader.layout = Some((leader.open.id().map_err(own_error)?, layout));
        }
        Ok(())
    }

    pub fn explain(&self, OpenError { errno, event }: OpenError) -> Failure {
        let event = event.map(|index| &self.events[index].event);
        let failure = event.map_or_else(
            || diagnose::refused_helper(errno),
            |event| diagnose::refused(event, errno),
        );
        failure.in_call("perf_event_open", errno, event.map(|event| &*event.name))
    }
}

impl CounterSet {
    fn empty(task: Task) -> Self {
        Self {
            starts_on_exec: matches!(task, Task::Held { .. }),
            is_of_machine: task == Task::Any,
            tid: match task {
                Task::Held { pid: tid, .. } | Task::Running(tid) => Some(tid as u32),
                Task::Any => None,
            },
            ..Self::default()
        }
    }
}

fn own_error(errno: Errno) -> OpenError {
    OpenError { errno, event: None }
}

fn open(
    mut attr: perf_event_attr,
    task: Task,
    cpu: Option<u32>,
    leader: Option<&PerfEvent>,
) -> nix::Result<PerfEvent> {
    let (pid, starts_on_exec) = match task {
        Task::Held {
            pid,
            starts_on,
            is_by_thread,
        } => {
            attr.set_inherit_stat(is_by_thread.into());
            (pid, starts_on)
        }
        Task::Running(tid) => (tid, false),
        Task::Any => (ANY_TASK, false),
    };
    attr.set_inherit((task != Task::Any).into());
    // A member runs whenever its leader does.
    attr.set_disabled(leader.is_none().into());
    attr.set_enable_on_exec((leader.is_none() && starts_on_exec).into());
    PerfEvent::open(&attr, pid, cpu, leader)
}

/// Refuses in advance what would fail half way, and can then say how many are needed.
pub(crate) fn check_descriptors(events: usize, tasks: usize, cpus: usize) -> Result<(), Failure> {
    // Each set also has a tracker and a clock, and each CPU two rings.
    let needed = ((events + 2) * tasks + 2) * cpus + SPARE_DESCRIPTORS;
    match getrlimit(Resource::RLIMIT_NOFILE) {
        Ok((_, limit)) if limit < needed as u64 => Err(limits::out_of_descriptors(Some(needed))),
        _ => Ok(()),
    }
}
