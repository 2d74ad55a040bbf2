//! The kinds of chunk, and the shape of each binary payload. Payloads use postcard's encoding.
//! Big tables are stored as columns of small differences, which compress well.

use serde::{Deserialize, Serialize};

use crate::varints::Varints;
use crate::{
    AllSeries, Caller, Cell, CodeFlow, Point, Sample, Span, SpanKind, StackEnd, Subject, Unit,
};

/// JSON: the manifest as the run began.
pub(crate) const START: u32 = 1;
/// JSON: the [`crate::Run`] as it ended, or `null` in a file of late names.
pub(crate) const FINISH: u32 = 2;
/// Pairs of an id and a value, as for modules and threads. A second pair with an id renames it.
pub(crate) const PROCESSES: u32 = 5;
pub(crate) const FRAMES: u32 = 7;
pub(crate) const STACKS: u32 = 8;
pub(crate) const SAMPLES: u32 = 9;
pub(crate) const STRINGS: u32 = 10;
pub(crate) const NAMES: u32 = 11;
pub(crate) const CODE: u32 = 12;
pub(crate) const MODULES: u32 = 13;
pub(crate) const THREADS: u32 = 14;
pub(crate) const SERIES: u32 = 15;
pub(crate) const SPANS: u32 = 16;
/// Samples of one event, which stand only in a log that has no others of it and no finish.
pub(crate) const PROVISIONAL: u32 = 17;

/// The most that a chunk's spans, or its samples' further columns, may take.
const MAX_ROW_BYTES: usize = 4 << 20;

/// Whether a reader holds on to what such a chunk has.
pub(crate) fn is_kept(kind: u32) -> bool {
    (FINISH + 1..=SERIES).contains(&kind) && kind != SAMPLES
}

/// A payload, and the list that later releases append to it. An older log has no such list.
pub(crate) fn decode_extended<'a, T: Deserialize<'a>, Extra: Deserialize<'a>>(
    bytes: &'a [u8],
) -> Option<(T, Vec<Extra>)> {
    match postcard::take_from_bytes(bytes).ok()? {
        (own, []) => Some((own, Vec::new())),
        (own, rest) => Some((own, postcard::from_bytes(rest).ok()?)),
    }
}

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
        None => Some(Caller::End(StackEnd::from_number(link as usize))),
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

#[derive(Serialize)]
pub(crate) struct Name {
    /// The frame's id, less that of the entry before.
    pub frame_step: i64,
    /// The frame's address, less the function's.
    pub function_offset: Option<u64>,
    pub source: Vec<NamedFunction>,
}

/// Function string, file string, line.
pub(crate) type NamedFunction = (u32, Option<u32>, Option<u32>);

/// A chunk's [`Name`]s as they are read, without a list for each.
#[derive(Default)]
pub(crate) struct Names {
    /// Each one's frame step, function offset and number of functions.
    pub heads: Vec<(i64, Option<u64>, usize)>,
    pub functions: Vec<NamedFunction>,
    /// For each of those. An older log has none.
    pub local_files: Vec<Option<u32>>,
}

impl Names {
    pub fn decode(bytes: &[u8]) -> Option<Self> {
        let (mut names, mut stored) = (Self::default(), postcard::Deserializer::from_bytes(bytes));
        for _ in 0..usize::deserialize(&mut stored).ok()? {
            let head @ (_, _, count) = Deserialize::deserialize(&mut stored).ok()?;
            names.heads.push(head);
            for _ in 0..count {
                names
                    .functions
                    .push(Deserialize::deserialize(&mut stored).ok()?);
            }
        }
        ((), names.local_files) = decode_extended(stored.finalize().ok()?)?;
        Some(names)
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Code {
    pub module: u32,
    pub address: u64,
    pub bytes: Vec<u8>,
    /// Offset, file string, line.
    pub lines: Vec<(u32, u32, u32)>,
}

/// One for each [`Code`], in the list that follows them.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct CodeDetails {
    pub flow: Option<CodeFlow>,
    /// For each line, its discriminator and its scope.
    pub lines: Vec<(u32, u32)>,
    /// Function string, symbol string, first line, and the call.
    pub scopes: Vec<(u32, u32, u32, Option<InlinedCall>)>,
}

/// File string, line, discriminator, and the caller's scope.
pub(crate) type InlinedCall = (u32, u32, u32, u32);

/// Sorted by event, thread and time, so that most steps repeat.
#[derive(Default, Serialize)]
pub(crate) struct Samples {
    events: Vec<u32>,
    threads: Vec<u32>,
    cpus: Vec<u32>,
    time_steps: Vec<i64>,
    period_steps: Vec<i64>,
    stacks: Vec<u32>,
}

impl Samples {
    pub fn encode(samples: impl Iterator<Item = Sample>) -> Self {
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

    /// `memory` is a list to use again.
    pub fn decode(bytes: &[u8], mut memory: Vec<Sample>) -> Option<SampleRows> {
        const COLUMNS: usize = 6;
        let count = usize::try_from(Varints(bytes).take::<u64>()?).ok();
        let rows = &mut memory;
        rows.resize(
            count.filter(|&count| count <= bytes.len() / COLUMNS)?,
            Sample::default(),
        );
        let (mut columns, mut time_us, mut period) = (Varints(bytes), 0u64, 0u64);
        columns.column(rows, |row, event| row.event = event)?;
        columns.column(rows, |row, thread| row.thread = thread)?;
        columns.column(rows, |row, cpu| row.cpu = cpu)?;
        columns.column(rows, |row, step| {
            time_us = time_us.wrapping_add_signed(step);
            row.time_us = time_us;
        })?;
        columns.column(rows, |row, step| {
            period = period.wrapping_add_signed(step);
            row.period = period;
        })?;
        columns.column(rows, |row, stack| row.stack = stack)?;
        Some(SampleRows {
            rows: memory,
            further_bytes: columns.0.len(),
        })
    }
}

/// In the log's own ids.
pub(crate) struct SampleRows {
    pub rows: Vec<Sample>,
    further_bytes: usize,
}

impl SampleRows {
    /// These end the chunk's payload, if the samples' event has any.
    pub fn further<'a>(&self, payload: &'a [u8]) -> Option<Further<'a>> {
        match self.further_bytes {
            0 => Some(Vec::new()),
            1..=MAX_ROW_BYTES => {
                postcard::from_bytes(&payload[payload.len() - self.further_bytes..]).ok()
            }
            _ => None,
        }
    }
}

/// Sorted by thread and time. A span that begins where the one before it ended has a gap of 0.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Spans {
    threads: Vec<u32>,
    gaps: Vec<i64>,
    lengths: Vec<u64>,
}

impl Spans {
    pub fn encode(spans: impl Iterator<Item = Span>) -> Self {
        let (mut columns, mut end_us) = (Self::default(), 0);
        for span in spans {
            let length = span.end_us.saturating_sub(span.start_us);
            columns.threads.push(span.thread);
            columns.gaps.push(span.start_us.wrapping_sub(end_us) as i64);
            columns.lengths.push(length);
            end_us = span.start_us + length;
        }
        columns
    }

    /// The spans stand between their kind and their further columns.
    pub fn decode(bytes: &[u8]) -> Option<(SpanKind, Vec<Span>, Further<'_>)> {
        let bytes = (bytes.len() <= MAX_ROW_BYTES).then_some(bytes)?;
        let (kind, own, further): (_, Self, _) = postcard::from_bytes(bytes).ok()?;
        if [own.gaps.len(), own.lengths.len()] != [own.threads.len(); 2] {
            return None;
        }
        let mut end_us = 0u64;
        let span = |(row, &thread): (usize, &u32)| {
            let start_us = end_us.wrapping_add_signed(own.gaps[row]);
            end_us = start_us.checked_add(own.lengths[row])?;
            Some(Span {
                thread,
                start_us,
                end_us,
            })
        };
        let spans: Option<_> = own.threads.iter().enumerate().map(span).collect();
        Some((kind, spans?, further))
    }
}

/// Each further column is a string of bytes, so that a reader can pass over a type that it lacks.
type Further<'a> = Vec<&'a [u8]>;

pub(crate) fn encode_column(cells: impl Iterator<Item = Cell>) -> postcard::Result<Vec<u8>> {
    let mut last = 0;
    let mut step = |value: u64| value.wrapping_sub(std::mem::replace(&mut last, value)) as i64;
    postcard::to_stdvec(&Vec::from_iter(cells.map(|cell| cell.map(&mut step))))
}

pub(crate) fn decode_column(bytes: &[u8], rows: usize) -> Option<Vec<Cell>> {
    let steps: Vec<Option<i64>> = postcard::from_bytes(bytes).ok()?;
    let mut last = 0u64;
    let mut value = |step| {
        last = last.wrapping_add_signed(step);
        last
    };
    (steps.len() == rows).then(|| steps.iter().map(|step| step.map(&mut value)).collect())
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Series {
    name: String,
    unit: Unit,
    /// A kind of subject, and which one.
    subject: (u32, u32),
    /// Of the time and of the value.
    steps: Vec<(i64, i64)>,
}

impl Series {
    pub fn encode(all: AllSeries) -> Vec<Self> {
        let encode = |(series, points): (crate::Series, Vec<Point>)| {
            let mut last = (0, 0);
            let step = |Point { time_us, value }| {
                let (then, old) = std::mem::replace(&mut last, (time_us, value));
                (
                    time_us.wrapping_sub(then) as i64,
                    value.wrapping_sub(old) as i64,
                )
            };
            Self {
                name: series.name.into(),
                unit: series.unit,
                subject: match series.subject {
                    Subject::Run => (0, 0),
                    Subject::Event(event) => (1, event),
                },
                steps: points.into_iter().map(step).collect(),
            }
        };
        all.into_iter().map(encode).collect()
    }

    /// `None` if its kind of subject is a later release's.
    pub fn decode(self) -> Option<(crate::Series, Vec<Point>)> {
        let series = crate::Series {
            name: self.name.into(),
            unit: self.unit,
            subject: match self.subject {
                (0, _) => Subject::Run,
                (1, event) => Subject::Event(event),
                _ => return None,
            },
        };
        let (mut time_us, mut value) = (0u64, 0u64);
        let point = |(time_step, value_step)| {
            time_us = time_us.wrapping_add_signed(time_step);
            value = value.wrapping_add_signed(value_step);
            Point { time_us, value }
        };
        Some((series, self.steps.into_iter().map(point).collect()))
    }
}
