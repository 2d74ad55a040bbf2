//! What has been added to a log since its last chunks, and the chunks that it becomes.

use std::collections::BTreeMap;
use std::io;

use serde::Serialize;

use crate::{
    AllSeries, Cell, Loss, Module, Process, Sample, Span, SpanKind, Thread, chunk, payload,
};

#[derive(Default)]
pub(crate) struct Pending {
    pub modules: Vec<(u32, Module)>,
    pub processes: Vec<(u32, Process)>,
    pub threads: Vec<(u32, Thread)>,
    pub frames: payload::Frames,
    pub stacks: payload::Stacks,
    /// Of the events that have no further columns.
    pub samples: Vec<Sample>,
    /// By event.
    pub wide_samples: BTreeMap<u32, Rows<Sample>>,
    pub provisional: Vec<Sample>,
    pub spans: BTreeMap<SpanKind, Rows<Span>>,
    pub series: AllSeries,
    pub strings: payload::Strings,
    pub names: Vec<payload::Name>,
    /// For each function of each of those names.
    pub local_files: Vec<Option<u32>>,
    pub code: Vec<payload::Code>,
    pub code_details: Vec<payload::CodeDetails>,
    pub losses: Option<Vec<Loss>>,
    pub last_named: u32,
    pub text_size: usize,
}

/// Rows with further columns.
pub(crate) struct Rows<T> {
    /// Each with the position of its first cell.
    rows: Vec<(T, usize)>,
    cells: Vec<Cell>,
    width: usize,
}

impl<T: Ord + Copy> Rows<T> {
    pub fn new(width: usize) -> Self {
        Self {
            rows: Vec::new(),
            cells: Vec::new(),
            width,
        }
    }

    /// Gives the size so far, as a number of rows without cells.
    pub fn push(&mut self, row: T, cells: &[Cell]) -> usize {
        let start = self.cells.len();
        self.rows.push((row, start));
        self.cells.extend(cells);
        self.cells.resize(start + self.width, None);
        self.rows.len().max(self.cells.len())
    }

    /// The rows in order, and each further column as it is stored.
    fn encode(mut self) -> io::Result<(impl Iterator<Item = T>, Vec<Vec<u8>>)> {
        self.rows.sort_unstable();
        let column = |column| {
            payload::encode_column(
                self.rows
                    .iter()
                    .map(|(_, start)| self.cells[start + column]),
            )
        };
        let columns: Result<_, _> = (0..self.width).map(column).collect();
        let rows = self.rows.into_iter().map(|(row, _)| row);
        Ok((rows, columns.map_err(io::Error::other)?))
    }
}

struct Chunks<'a> {
    encoder: &'a mut chunk::Encoder,
    bytes: Vec<u8>,
}

impl Chunks<'_> {
    fn add(&mut self, kind: u32, payload: impl Serialize) -> io::Result<()> {
        let payload = postcard::to_stdvec(&payload).map_err(io::Error::other)?;
        self.encoder.append(kind, &payload, &mut self.bytes)
    }

    fn add_if_any(&mut self, kind: u32, rows: usize, payload: impl Serialize) -> io::Result<()> {
        match rows {
            0 => Ok(()),
            _ => self.add(kind, payload),
        }
    }
}

/// The order puts whatever a chunk refers to before it.
pub(crate) fn encode(encoder: &mut chunk::Encoder, mut it: Pending) -> io::Result<Vec<u8>> {
    let mut out = Chunks {
        encoder,
        bytes: Vec::new(),
    };
    out.add_if_any(payload::MODULES, it.modules.len(), it.modules)?;
    let commands = Vec::from_iter(
        it.processes
            .iter()
            .map(|(_, process)| process.command.as_deref()),
    );
    out.add_if_any(
        payload::PROCESSES,
        commands.len(),
        (&it.processes, commands),
    )?;
    out.add_if_any(payload::THREADS, it.threads.len(), it.threads)?;
    out.add_if_any(payload::FRAMES, it.frames.modules.len(), it.frames)?;
    out.add_if_any(payload::STACKS, it.stacks.links.len(), it.stacks)?;
    out.add_if_any(payload::STRINGS, it.strings.texts.len(), it.strings)?;
    let provisional = payload::Samples::encode(it.provisional.iter().copied());
    out.add_if_any(payload::PROVISIONAL, it.provisional.len(), provisional)?;
    it.samples.sort_unstable();
    let samples = payload::Samples::encode(it.samples.iter().copied());
    out.add_if_any(payload::SAMPLES, it.samples.len(), samples)?;
    for rows in it.wide_samples.into_values() {
        let (samples, further) = rows.encode()?;
        out.add(
            payload::SAMPLES,
            (payload::Samples::encode(samples), further),
        )?;
    }
    for (kind, rows) in it.spans {
        let (spans, further) = rows.encode()?;
        out.add(
            payload::SPANS,
            (kind, payload::Spans::encode(spans), further),
        )?;
    }
    let series = payload::Series::encode(it.series);
    out.add_if_any(payload::SERIES, series.len(), series)?;
    out.add_if_any(payload::NAMES, it.names.len(), (it.names, it.local_files))?;
    out.add_if_any(payload::CODE, it.code.len(), (it.code, it.code_details))?;
    Ok(out.bytes)
}
