//! The kinds of chunk, and the shape of each binary payload. Payloads use postcard's encoding.
//! Big tables are stored as columns of small differences, which compress well.

use serde::{Deserialize, Serialize};

use crate::{Caller, Sample, StackEnd};

/// JSON: the manifest as the run began.
pub(crate) const START: u32 = 1;
/// JSON: the [`crate::Run`] as it ended.
pub(crate) const FINISH: u32 = 2;
/// JSON: a [`crate::Loss`] so far for each event.
pub(crate) const LOSSES: u32 = 3;
/// Pairs of an id and a value; a later pair with the same id is a renaming.
pub(crate) const MODULES: u32 = 4;
pub(crate) const PROCESSES: u32 = 5;
pub(crate) const THREADS: u32 = 6;
pub(crate) const FRAMES: u32 = 7;
pub(crate) const STACKS: u32 = 8;
pub(crate) const SAMPLES: u32 = 9;
pub(crate) const STRINGS: u32 = 10;
pub(crate) const NAMES: u32 = 11;
pub(crate) const CODE: u32 = 12;

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Frames {
    pub first_id: u32,
    pub modules: Vec<u32>,
    pub addresses: Vec<u64>,
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Stacks {
    pub first_id: u32,
    pub links: Vec<u64>,
    pub frames: Vec<u32>,
}

/// Links below this are a [`StackEnd`]; the rest say how many ids back the caller is.
const FIRST_CALLER_LINK: u64 = 32;

pub(crate) fn encode_link(id: u32, caller: Caller) -> u64 {
    match caller {
        Caller::End(end) => end as u64,
        Caller::Stack(caller) => FIRST_CALLER_LINK + u64::from(id - 1 - caller),
    }
}

pub(crate) fn decode_link(id: u32, link: u64) -> Option<Caller> {
    match link.checked_sub(FIRST_CALLER_LINK) {
        None => StackEnd::ALL.get(link as usize).copied().map(Caller::End),
        Some(back) => id
            .checked_sub(1)?
            .checked_sub(back.try_into().ok()?)
            .map(Caller::Stack),
    }
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Strings {
    pub first_id: u32,
    pub texts: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Name {
    /// The frame's id, less that of the entry before.
    pub frame_step: i64,
    /// The frame's address, less the function's.
    pub function_offset: Option<u64>,
    /// Function string, file string, line.
    pub source: Vec<(u32, Option<u32>, Option<u32>)>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Code {
    pub module: u32,
    pub address: u64,
    pub bytes: Vec<u8>,
    /// Offset, file string, line.
    pub lines: Vec<(u32, u32, u32)>,
}

/// Sorted by event, thread and time, so that most steps repeat.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Samples {
    events: Vec<u32>,
    threads: Vec<u32>,
    cpus: Vec<u32>,
    time_steps: Vec<i64>,
    period_steps: Vec<i64>,
    stacks: Vec<u32>,
}

impl Samples {
    pub fn encode(samples: &mut [Sample]) -> Self {
        samples.sort_unstable();
        let mut columns = Self::default();
        let (mut time_us, mut period) = (0, 0);
        for sample in samples {
            columns.events.push(sample.event);
            columns.threads.push(sample.thread);
            columns.cpus.push(sample.cpu);
            columns
                .time_steps
                .push(sample.time_us.wrapping_sub(time_us) as i64);
            columns
                .period_steps
                .push(sample.period.wrapping_sub(period) as i64);
            columns.stacks.push(sample.stack);
            (time_us, period) = (sample.time_us, sample.period);
        }
        columns
    }

    /// `None` if the columns differ in length.
    pub fn decode(&self) -> Option<Vec<Sample>> {
        let count = self.events.len();
        let lengths = [
            self.threads.len(),
            self.cpus.len(),
            self.time_steps.len(),
            self.period_steps.len(),
            self.stacks.len(),
        ];
        let (mut time_us, mut period) = (0u64, 0u64);
        let sample = |row: usize| {
            time_us = time_us.wrapping_add_signed(self.time_steps[row]);
            period = period.wrapping_add_signed(self.period_steps[row]);
            let (event, thread) = (self.events[row], self.threads[row]);
            Sample {
                event,
                thread,
                time_us,
                cpu: self.cpus[row],
                period,
                stack: self.stacks[row],
            }
        };
        lengths
            .iter()
            .all(|&length| length == count)
            .then(|| (0..count).map(sample).collect())
    }
}
