//! Says in a sentence what bounds a run, and no more than its data show.

use pitot_metrics::split_core_type;

use super::seconds;
use crate::text::percent;
use crate::{Activity, Parallel, Profile};

/// With this much of the time spent computing, there is little else to gain.
const GOOD_EFFICIENCY: f64 = 0.8;
/// Of a CPU, for each rank.
const MOSTLY_IDLE: f64 = 0.5;
/// Of the CPU time.
const MUCH: f64 = 0.3;
const TOPDOWN_LOSSES: [&str; 3] = ["Front-end bound", "Bad speculation", "Back-end bound"];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Bound {
    Compute,
    Kernel,
    Cpus,
    Serial,
    Imbalance,
    OpenMp,
    Mpi,
    Locks,
    Io,
    Waiting,
    Unknown,
}

impl Bound {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Compute => "compute",
            Self::Kernel => "kernel",
            Self::Cpus => "cpus",
            Self::Serial => "serial",
            Self::Imbalance => "imbalance",
            Self::OpenMp => "openmp",
            Self::Mpi => "mpi",
            Self::Locks => "locks",
            Self::Io => "io",
            Self::Waiting => "waiting",
            Self::Unknown => "unknown",
        }
    }

    fn words(self) -> &'static str {
        match self {
            Self::Compute => "computing",
            Self::Kernel => "the kernel",
            Self::Cpus => "a lack of free CPUs",
            Self::Serial => "serial code",
            Self::Imbalance => "uneven work",
            Self::OpenMp => "waits and overhead in OpenMP",
            Self::Mpi => "MPI",
            Self::Locks => "locks",
            Self::Io => "input and output",
            Self::Waiting | Self::Unknown => "waiting",
        }
    }
}

impl Parallel {
    /// What would be saved if all of a rank's workers shared its serial work.
    pub(super) fn serial_loss(&self) -> f64 {
        let threads = self.workers as f64 / self.ranks.max(1) as f64;
        let work = match &self.serial_code[..] {
            [] => self.serial.unwrap_or(0.0) * self.elapsed,
            places => places.iter().map(|place| place.seconds).sum(),
        };
        (work * (1.0 - 1.0 / threads)).min(self.seconds(Activity::Idle))
    }

    /// The largest part of a mean worker's time that is not computing.
    fn largest_loss(&self) -> (Bound, f64) {
        let (serial, idle) = (self.serial_loss(), self.seconds(Activity::Idle));
        // While one thread of a rank is in MPI, or in a file, the others are idle for that reason.
        let threads = self.workers as f64 / self.ranks.max(1) as f64;
        let widened = |activity| {
            (self.seconds(activity) * threads).min(self.seconds(activity) + idle - serial)
        };
        let (mpi, io) = (widened(Activity::Mpi), widened(Activity::Io));
        let late = self
            .mpi_calls
            .iter()
            .filter(|call| !call.awaited.is_empty());
        let late = late.map(|call| call.caller.seconds).sum::<f64>().min(mpi);
        let unexplained =
            idle - serial - (mpi - self.seconds(Activity::Mpi)) - (io - self.seconds(Activity::Io));
        // No worker was busy for this long.
        let waiting = (self.elapsed * (1.0 - self.communication))
            .min(unexplained)
            .max(0.0);
        let in_regions: f64 = self.regions.iter().map(|region| region.uneven()).sum();
        let in_regions = in_regions.min(self.seconds(Activity::OpenMp));
        let uneven = in_regions + late + (unexplained - waiting).max(0.0);
        let losses = [
            (Bound::Serial, serial),
            (Bound::Imbalance, uneven),
            (Bound::OpenMp, self.seconds(Activity::OpenMp) - in_regions),
            (Bound::Mpi, mpi - late),
            (Bound::Locks, self.seconds(Activity::Lock)),
            (Bound::Io, io),
            (Bound::Waiting, waiting + self.unknown),
            (Bound::Cpus, self.queued),
        ];
        losses.into_iter().fold(
            losses[0],
            |most, own| if own.1 > most.1 { own } else { most },
        )
    }
}

impl Profile {
    pub(super) fn verdict(&self) -> (Bound, String) {
        let say = |bound: Bound, why: String| {
            (
                bound,
                format!("This run is bound by {}: {why}.", bound.words()),
            )
        };
        let unknown = |why: &str| {
            (
                Bound::Unknown,
                format!("What bounds this run is unknown: {why}."),
            )
        };
        let account = self.overview.time_account();
        if let Some(parallel) = &self.parallel {
            let (bound, lost) = parallel.largest_loss();
            let is_crowded = parallel.queued > (1.0 - GOOD_EFFICIENCY) * parallel.elapsed;
            if parallel.efficiency() < GOOD_EFFICIENCY || is_crowded {
                let (lost, all) = (seconds(lost), seconds(parallel.elapsed));
                return say(bound, format!("that takes {lost} of its {all}"));
            }
        }
        let Some(account) = account else {
            return match self.topdown_loss() {
                Some(loss) => say(Bound::Compute, loss),
                None => unknown("the result does not have the program's elapsed and CPU time"),
            };
        };
        let busy = account.cpus_used() / self.overview.summed_ranks();
        if self.parallel.is_none() && busy < MOSTLY_IDLE {
            let why = format!(
                "it was off the CPU for {} of the time or more",
                percent(1.0 - busy)
            );
            return say(Bound::Waiting, why);
        }
        if self.parallel.is_none() && self.share_in_runtimes() > 1.0 - GOOD_EFFICIENCY {
            let share = percent(self.share_in_runtimes());
            return unknown(&format!(
                "{share} of its CPU time is in OpenMP or MPI, which may be waiting"
            ));
        }
        if account.system > MUCH * account.cpu() {
            return say(
                Bound::Kernel,
                format!(
                    "it has {} of the CPU time",
                    percent(account.system / account.cpu())
                ),
            );
        }
        let used = format!("it kept {:.1} CPUs busy", account.cpus_used());
        say(
            Bound::Compute,
            [Some(used), self.topdown_loss()]
                .into_iter()
                .flatten()
                .collect::<Vec<_>>()
                .join(", and "),
        )
    }

    fn topdown_loss(&self) -> Option<String> {
        let losses = self.metrics.iter().filter_map(|metric| {
            let (name, estimate) = (&metric.definition.name, metric.of_whole(&self.overview)?);
            (TOPDOWN_LOSSES.contains(&split_core_type(name).0) && !estimate.too_few_samples)
                .then_some((name, estimate.value))
        });
        // A lower level has only one of them.
        let kinds = losses.clone().map(|(name, _)| split_core_type(name).0);
        kinds
            .clone()
            .min()
            .filter(|&first| Some(first) != kinds.max())?;
        let (name, share) = losses.max_by(|a, b| a.1.total_cmp(&b.1))?;
        Some(format!(
            "the core's largest loss is {name}, with {} of its slots",
            percent(share / 100.0)
        ))
    }

    pub(crate) fn share_in_runtimes(&self) -> f64 {
        let event = self.work_event();
        let cells = self
            .cells
            .iter()
            .filter(|cell| cell.event as usize == event);
        let in_runtimes = cells.filter(|cell| self.tree.is_in_runtime(cell.node));
        let count: f64 = in_runtimes.map(|cell| cell.weight.count as f64).sum();
        count
            / (self.overview.events.get(event)).map_or(1, |event| event.weight.count.max(1)) as f64
    }
}
