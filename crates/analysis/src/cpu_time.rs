//! Accounts for all of a program's CPU time: what the samples stand for, and why the rest has none.

use pitot_result::{CpuTime, Measure, Rate, Series};

use crate::{Overview, RunOverview};

/// A task leaves less than a period unsampled on each CPU that it has run on, and runs on few.
const PERIODS_LEFT_BY_A_TASK: f64 = 2.0;
/// In user mode. Its start and its end, which no event sees, are the kernel's.
const PERIODS_LEFT_BY_AN_OVERSAMPLED_TASK: f64 = 0.05;

/// Less without samples is the usual start and end of a program.
const MIN_UNSAMPLED_SHARE: f64 = 0.01;
const MIN_UNSAMPLED_SECONDS: f64 = 0.01;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Cause {
    Kernel,
    Privileged,
    Lost,
    ShortLived,
    OtherCpus,
    Other,
}

impl Cause {
    const ALL: [Self; 6] = [
        Self::Kernel,
        Self::Privileged,
        Self::Lost,
        Self::ShortLived,
        Self::OtherCpus,
        Self::Other,
    ];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Kernel => "kernel",
            Self::Privileged => "privileged",
            Self::Lost => "lost",
            Self::ShortLived => "short-lived",
            Self::OtherCpus => "other-cpus",
            Self::Other => "other",
        }
    }
}

/// In seconds, while the events were on. Ranks add up, and repeats give their mean.
#[derive(Debug, Clone, Default)]
pub struct TimeAccount {
    pub elapsed: f64,
    pub user: f64,
    pub system: f64,
    /// Absent unless the samples are of time or of cycles, and none is filtered out.
    pub unsampled: Option<Vec<(Cause, f64)>>,
    /// Absent unless waits were recorded.
    pub off_cpu: Option<OffCpu>,
    /// The most that was seen in memory, in bytes.
    pub max_resident: Option<u64>,
}

/// Summed over the threads.
#[derive(Debug, Clone, Copy, Default)]
pub struct OffCpu {
    pub waiting: f64,
    pub queued: f64,
}

impl TimeAccount {
    pub fn cpu(&self) -> f64 {
        self.user + self.system
    }

    pub fn cpus_used(&self) -> f64 {
        self.cpu() / self.elapsed
    }
}

impl Overview {
    /// The part of the CPU time that the lead event's rows stand for, unless that is nearly all.
    pub fn sampled_share(&self) -> Option<f64> {
        // Elapsed time has a row of its own for what has no samples.
        self.events
            .get(self.lead_event())
            .filter(|lead| !lead.is_from_switches() && !lead.is_of_allocations())?;
        let account = self.time_account()?;
        let missing: f64 = account.unsampled.as_ref()?.iter().map(|row| row.1).sum();
        (missing >= MIN_UNSAMPLED_SECONDS.max(MIN_UNSAMPLED_SHARE * account.cpu()))
            .then(|| (1.0 - missing / account.cpu()).max(0.0))
    }

    /// What a report's shares of an event are of: with the CPU time that has no samples.
    pub fn whole_count(&self, event: usize) -> u64 {
        let sampled = self.events[event].weight.count;
        let share = self
            .sampled_share()
            .filter(|&share| share > 0.0 && event == self.lead_event());
        share.map_or(sampled, |share| (sampled as f64 / share) as u64)
    }

    /// Absent for the whole system, for an import, and if a recorder did not see its run end.
    pub fn time_account(&self) -> Option<TimeAccount> {
        let lead = self.events.get(self.lead_event())?;
        let position = |run: &RunOverview| {
            let own = (run.run.events.iter()).position(|own| own.name == lead.name)?;
            let clock = (run.position_of(Measure::CpuTime)).or(run.position_of(Measure::Cycles));
            let is_added = lead.is_from_switches() || lead.is_of_allocations();
            Some(clock.filter(|_| is_added).unwrap_or(own))
        };
        let (mut account, mut unsampled) = (TimeAccount::default(), Some([0.0; Cause::ALL.len()]));
        for part in self.runs.chunk_by(|one, next| one.part == next.part) {
            let mut runs =
                Vec::from_iter(part.iter().filter_map(|run| Some((run, position(run)?))));
            if runs.iter().any(|(run, _)| run.is_complete()) {
                runs.retain(|(run, _)| run.is_complete());
            }
            let (count, mut elapsed) = (runs.len() as f64, 0.0);
            if let Some(bytes) = runs.iter().filter_map(|(run, _)| run.max_resident()).max() {
                let sum = account.max_resident.get_or_insert(0);
                *sum = sum.saturating_add(bytes);
            }
            for (run, event) in runs {
                let time = run.cpu_time()?;
                elapsed += run.measured_us() as f64 / 1e6 / count;
                account.user += time.user_ns as f64 / 1e9 / count;
                account.system += time.system_ns as f64 / 1e9 / count;
                let seconds =
                    |measure| Some(run.sampled[run.position_of(measure)?].count as f64 / 1e9);
                if let Some((waiting, queued)) =
                    seconds(Measure::WaitTime).zip(seconds(Measure::QueueTime))
                {
                    let sum = account.off_cpu.get_or_insert_default();
                    sum.waiting += waiting / count;
                    sum.queued += queued / count;
                }
                unsampled = unsampled
                    .zip(unsampled_ns(run, event, time))
                    .map(|(sum, own)| {
                        std::array::from_fn(|cause| sum[cause] + own[cause] / 1e9 / count)
                    });
            }
            account.elapsed = account.elapsed.max(elapsed);
        }
        account.unsampled = unsampled.filter(|_| !self.is_filtered).map(|seconds| {
            let causes = Cause::ALL.into_iter().zip(seconds);
            causes.filter(|&(_, seconds)| seconds > 0.0).collect()
        });
        (account.elapsed > 0.0).then_some(account)
    }

    /// The seconds for which no thread ran, then one, and so on. Ranks and repeats give their
    /// mean. Empty unless waits were recorded.
    pub fn cpus_in_use(&self) -> Vec<f64> {
        let has_them = |run: &&RunOverview| run.series.keys().any(|it| it.cpu_count().is_some());
        let mut runs = Vec::from_iter(self.runs.iter().filter(has_them));
        if runs.iter().any(|run| run.is_complete()) {
            runs.retain(|run| run.is_complete());
        }
        let mut seconds = Vec::new();
        for (series, points) in runs.iter().flat_map(|run| &run.series) {
            if let Some((count, last)) = series.cpu_count().map(usize::from).zip(points.last()) {
                seconds.resize(seconds.len().max(count + 1), 0.0);
                seconds[count] += last.value as f64 / 1e9 / runs.len() as f64;
            }
        }
        seconds
    }
}

impl RunOverview {
    fn max_resident(&self) -> Option<u64> {
        // A shorter run is read only while its program is being loaded.
        const MIN_DURATION_US: u64 = 30_000;
        let points =
            (self.series.get(&Series::RESIDENT)).filter(|_| self.duration_us >= MIN_DURATION_US)?;
        points.iter().map(|point| point.value).max()
    }

    /// The first of its sampled events that measures this.
    pub(crate) fn position_of(&self, measure: Measure) -> Option<usize> {
        (self.run.events.iter())
            .position(|own| own.measures == measure && own.rate != Rate::Counted)
    }

    /// While the events were on.
    pub fn cpu_time(&self) -> Option<CpuTime> {
        let outcome = self.run.outcome.as_ref()?;
        let whole = CpuTime {
            user_ns: outcome.user_ns,
            system_ns: outcome.system_ns,
            ended_tasks: u64::MAX,
            ..CpuTime::default()
        };
        let is_whole = self.run.windows.is_empty() && (whole.user_ns, whole.system_ns) != (0, 0);
        outcome.cpu_time.or(is_whole.then_some(whole))
    }
}

/// For each cause, in the order of [`Cause::ALL`].
pub(crate) fn unsampled_ns(run: &RunOverview, index: usize, time: CpuTime) -> Option<[f64; 6]> {
    let (event, sampled) = (&run.run.events[index], run.sampled[index]);
    let (user, system) = (time.user_ns as f64, time.system_ns as f64);
    let privileged = (time.privileged_ns as f64).min(user + system);
    let reach = run.run.totals(index).reach.unwrap_or(1.0).clamp(0.0, 1.0);
    let other_cpus = (user + system - privileged) * (1.0 - reach);
    let measured = user + system - privileged - other_cpus;
    let of_measured = |mode: f64| mode * measured / (user + system).max(1.0);
    let ns_for_each = match event.measures {
        Measure::CpuTime => 1.0,
        Measure::Cycles => {
            let in_its_modes = f64::from(event.user) * user + f64::from(event.kernel) * system;
            of_measured(in_its_modes) / run.run.totals(index).counted?.max(1) as f64
        }
        _ => return None,
    };
    let period = match event.rate {
        Rate::Counted => return None,
        Rate::Period(period) => period as f64 * ns_for_each,
        Rate::Frequency(hz) => 1e9 / hz.max(1) as f64,
    };

    // Each cause takes what it can explain of the time that is left.
    let mut left = (measured - sampled.count as f64 * ns_for_each).max(0.0);
    let mut take = |most: f64| {
        let taken = most.min(left);
        left -= taken;
        taken
    };
    let lost = take(run.losses[index].lost as f64 * period);
    let mut kernel = take(if event.kernel {
        0.0
    } else {
        of_measured(system)
    });
    let other_mode = take(if event.user { 0.0 } else { of_measured(user) });
    let is_sound =
        run.losses[index].throttled == 0 && sampled.samples >= run.run.totals(index).samples;
    let oversampled = time.oversampled_tasks.min(time.ended_tasks) * u64::from(!event.kernel);
    let periods_left = (time.ended_tasks - oversampled) as f64 * PERIODS_LEFT_BY_A_TASK
        + oversampled as f64 * PERIODS_LEFT_BY_AN_OVERSAMPLED_TASK;
    let short_lived = take(f64::from(is_sound) * periods_left * period);
    // The kernel tells the modes apart only at its ticks, so its own share is rough.
    kernel += take(if is_sound && !event.kernel {
        f64::INFINITY
    } else {
        0.0
    });
    let other = other_mode + left;
    Some([kernel, privileged, lost, short_lived, other_cpus, other])
}
