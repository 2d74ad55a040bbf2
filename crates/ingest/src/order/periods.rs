//! Charges each sample with the events that passed since its counter's last one.
//!
//! Counts that were read with a sample tell that exactly. Otherwise its period does, though under
//! some drivers that is the period which begins with it: a burst's last is long, and may never pass.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::decode::decoder::Decoder;
use crate::decode::driver::Quirks;
use crate::decode::record::{Sample, Task};

/// The kernel abandons a period that is this many times longer than it now should be.
const ABANDONED_AT: u64 = 8;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Charge {
    pub event: u32,
    pub count: u64,
}

pub(crate) struct Periods {
    quirks: Arc<[Quirks]>,
    decoder: Arc<Decoder>,
    /// Counters that stay on their CPU or task.
    shared: Counters,
    /// An inherited event has a counter for each thread on each CPU.
    threads: FxHashMap<u32, (u32, Counters)>,
}

#[derive(Default)]
struct Counters {
    /// By event and [`Sample::counter`]: the period that its last sample began.
    begun: FxHashMap<(u32, u64), u64>,
    /// By id: the count that was last read.
    totals: FxHashMap<u64, u64>,
}

impl Periods {
    pub fn new(quirks: Arc<[Quirks]>, decoder: Arc<Decoder>) -> Self {
        Self {
            quirks,
            decoder,
            shared: Counters::default(),
            threads: FxHashMap::default(),
        }
    }

    /// For samples in the order of time. A leader's is charged to each member that has counted.
    pub fn charge<B>(&mut self, sample: &Sample<B>, readings: &[u8], charges: &mut Vec<Charge>) {
        let event = sample.event;
        let quirks = self.quirks.get(event as usize).copied().unwrap_or_default();
        let period = (sample.period & !quirks.dropped_period_bits).max(quirks.min_period);
        let mut readings = sample.read_format.readings(readings).peekable();
        let has_readings = readings.peek().is_some();
        if !has_readings && !quirks.period_looks_ahead {
            return charges.push(Charge {
                event,
                count: period,
            });
        }
        let counters = match quirks.is_inherited {
            true => {
                let new = || (sample.task.pid, Counters::default());
                &mut self.threads.entry(sample.task.tid).or_insert_with(new).1
            }
            false => &mut self.shared,
        };
        if !has_readings {
            let begun = counters.begun.insert((event, sample.counter), period);
            let passed = begun.filter(|begun| begun / ABANDONED_AT <= period);
            let count = passed.unwrap_or(period);
            return charges.push(Charge { event, count });
        }
        for (id, total) in readings {
            let Some(member) = self.decoder.event_of(id) else {
                continue;
            };
            let before = counters.totals.insert(id, total).unwrap_or(0);
            let count = match member == event && quirks.reads_before_counting {
                true => period,
                // A total falls only if a new thread has the number of one whose end was lost.
                false => total.checked_sub(before).unwrap_or(total),
            };
            if count > 0 {
                charges.push(Charge {
                    event: member,
                    count,
                });
            }
        }
    }

    pub fn exit(&mut self, task: Task) {
        self.threads.remove(&task.tid);
    }

    /// The thread that calls `exec` outlives the others, and takes the process's number.
    pub fn exec(&mut self, task: Task) {
        if self.threads.contains_key(&task.tid) {
            return;
        }
        let caller = self
            .threads
            .extract_if(|_, (pid, _)| *pid == task.pid)
            .last();
        self.threads
            .extend(caller.map(|(_, thread)| (task.tid, thread)));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::decode::layout::{Layout, ReadFormat};

    const GROUP_WITH_IDS: ReadFormat = ReadFormat(0b1100);

    /// Two events on two CPUs. An id's tens are its CPU, and its units its event.
    fn periods(quirks: Quirks) -> Periods {
        let mut decoder = Decoder::default();
        for id in [10, 11, 20, 21] {
            let layout = Layout {
                event: id % 10,
                ..Layout::default()
            };
            decoder.add(id.into(), layout);
        }
        Periods::new([quirks; 2].into(), Arc::new(decoder))
    }

    fn task(tid: u32) -> Task {
        Task { pid: 7, tid }
    }

    fn charged(
        periods: &mut Periods,
        (tid, cpu): (u32, u64),
        period: u64,
        read: &[u64],
    ) -> Vec<u64> {
        let sample = Sample::<&[u8]> {
            task: task(tid),
            counter: 10 * cpu,
            period,
            read_format: GROUP_WITH_IDS,
            ..Sample::default()
        };
        let with_ids = (read.iter().zip(10 * cpu..)).flat_map(|(&total, id)| [total, id]);
        let readings: Vec<u8> = with_ids.flat_map(u64::to_le_bytes).collect();
        let mut charges = Vec::new();
        periods.charge(&sample, &readings, &mut charges);
        let mut counts = vec![0; read.len().max(1)];
        for charge in charges {
            assert_ne!(
                charge.count, 0,
                "a member that has not counted gets no sample"
            );
            counts[charge.event as usize] += charge.count;
        }
        counts
    }

    fn counts(quirks: Quirks, samples: &[((u32, u64), u64)]) -> Vec<u64> {
        let mut periods = periods(quirks);
        let count = |&(place, period): &_| charged(&mut periods, place, period, &[])[0];
        samples.iter().map(count).collect()
    }

    fn ahead(is_inherited: bool) -> Quirks {
        Quirks {
            period_looks_ahead: true,
            is_inherited,
            ..Quirks::default()
        }
    }

    #[test]
    fn a_period_that_looks_ahead_goes_to_the_next_sample_of_its_counter() {
        let samples = [
            ((7, 1), 100),
            ((8, 1), 200),
            ((7, 2), 300),
            ((7, 1), 400),
            ((8, 1), 500),
        ];
        assert_eq!(counts(ahead(true), &samples), [100, 200, 300, 100, 200]);
        assert_eq!(counts(ahead(false), &samples), [100, 100, 300, 200, 400]);
    }

    #[test]
    fn a_period_that_the_kernel_abandoned_is_not_charged() {
        let samples = [10, 9000, 40, 30].map(|period| ((7, 1), period));
        assert_eq!(counts(ahead(true), &samples), [10, 10, 40, 40]);
    }

    #[test]
    fn a_period_is_as_long_as_the_driver_made_it() {
        let ibs = Quirks {
            min_period: 16,
            dropped_period_bits: 15,
            ..Quirks::default()
        };
        assert_eq!(counts(ibs, &[((7, 1), 1), ((7, 1), 1007)]), [16, 992]);
    }

    #[test]
    fn members_are_charged_by_thread_and_cpu() {
        let periods = &mut periods(ahead(true));
        assert_eq!(charged(periods, (7, 1), 1, &[100, 70]), [100, 70]);
        assert_eq!(charged(periods, (8, 1), 1, &[110, 90]), [110, 90]);
        assert_eq!(charged(periods, (7, 2), 1, &[120, 95]), [120, 95]);
        assert_eq!(charged(periods, (7, 1), 1, &[250, 70]), [150, 0]);
        periods.exit(task(7));
        periods.exec(task(7));
        assert_eq!(charged(periods, (7, 1), 1, &[300, 100]), [190, 10]);
        periods.exit(task(7));
        assert_eq!(charged(periods, (7, 1), 1, &[400, 200]), [400, 200]);
    }

    #[test]
    fn a_cpus_own_counters_go_on_from_thread_to_thread() {
        let periods = &mut periods(ahead(false));
        assert_eq!(charged(periods, (7, 1), 1, &[100, 70]), [100, 70]);
        assert_eq!(charged(periods, (8, 1), 1, &[210, 90]), [110, 20]);
    }

    #[test]
    fn a_leader_that_is_read_too_early_is_charged_its_period() {
        let periods = &mut periods(Quirks {
            reads_before_counting: true,
            ..Quirks::default()
        });
        assert_eq!(charged(periods, (7, 1), 100, &[0, 70]), [100, 70]);
    }
}
