//! Appends to a run's log. Ids count from 0 in the order in which things are added.

use std::cmp::Reverse;
use std::io;
use std::mem;
use std::path::PathBuf;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use serde::Serialize;

use crate::appender::Appender;
use crate::held::SharedFile;
use crate::pending::{Pending, Rows};
use crate::{
    Caller, Cell, Code, CodeScope, Error, Frame, FrameName, Loss, Manifest, Module, Point, Process,
    Run, Sample, Secrets, Series, Span, SpanKind, Thread, payload,
};

/// Bounds what one damaged chunk costs, and keeps chunks far below the format's limit.
const ROWS_PER_CHUNK: usize = 16_384;
const MAX_PROVISIONAL_ROWS: usize = 4 * ROWS_PER_CHUNK;
const TEXT_PER_CHUNK: usize = 1 << 20;

pub struct LogWriter {
    appender: Appender,
    path: PathBuf,
    pending: Pending,
    /// How many further columns each event has.
    widths: Vec<usize>,
    latest_sample_us: u64,
    frame_count: u32,
    stack_count: u32,
    string_ids: FxHashMap<Arc<str>, u32>,
    secrets: Secrets,
}

impl LogWriter {
    pub(crate) fn create(path: PathBuf, manifest: &Manifest, run: &Run) -> Result<Self, Error> {
        let mut writer = Self::without_start(path.clone()).map_err(Error::writing(&path))?;
        writer.widths = run.events.iter().map(|event| event.columns.len()).collect();
        let manifest = manifest.to_masked();
        (writer.appender.write_json(payload::START, &manifest)).map_err(Error::writing(&path))?;
        writer.secrets = manifest.secrets;
        Ok(writer)
    }

    pub(crate) fn without_start(path: PathBuf) -> io::Result<Self> {
        Ok(Self {
            appender: Appender::create(&path)?,
            path,
            pending: Pending::default(),
            widths: Vec::new(),
            latest_sample_us: 0,
            frame_count: 0,
            stack_count: 0,
            string_ids: FxHashMap::default(),
            secrets: Secrets::default(),
        })
    }

    pub(crate) fn file(&self) -> SharedFile {
        self.appender.file.clone()
    }

    /// Modules, processes and threads are first defined in the order of their ids.
    pub fn define_module(&mut self, id: u32, module: Module) {
        self.pending.text_size += module.path.len();
        self.pending.modules.push((id, module));
        self.write_if_full(self.pending.modules.len());
    }

    /// What was masked in the program's command or found in pitot's environment.
    pub fn secrets(&self) -> &Secrets {
        &self.secrets
    }

    pub fn define_process(&mut self, id: u32, process: Process) {
        self.pending.text_size += process.command.as_deref().map_or(0, str::len);
        self.pending.processes.push((id, process));
        self.write_if_full(self.pending.processes.len());
    }

    pub fn define_thread(&mut self, id: u32, thread: Thread) {
        self.pending.threads.push((id, thread));
        self.write_if_full(self.pending.threads.len());
    }

    pub fn add_frame(&mut self, frame: Frame) -> u32 {
        let frames = &mut self.pending.frames;
        if frames.modules.is_empty() {
            frames.first_id = self.frame_count;
        }
        frames.modules.push(frame.module);
        frames.addresses.push(frame.address);
        self.frame_count += 1;
        self.write_if_full(self.pending.frames.modules.len());
        self.frame_count - 1
    }

    pub fn add_stack(&mut self, caller: Caller, frame: u32) -> u32 {
        let stacks = &mut self.pending.stacks;
        if stacks.links.is_empty() {
            stacks.first_id = self.stack_count;
        }
        stacks
            .links
            .push(payload::encode_link(self.stack_count, caller));
        stacks.frames.push(frame);
        self.stack_count += 1;
        self.write_if_full(self.pending.stacks.links.len());
        self.stack_count - 1
    }

    pub fn add_sample(&mut self, sample: Sample) {
        self.add_sample_with(sample, &[]);
    }

    /// `cells` are in the order of the event's columns. Any that are missing are unknown.
    pub fn add_sample_with(&mut self, sample: Sample, cells: &[Cell]) {
        self.latest_sample_us = self.latest_sample_us.max(sample.time_us);
        let size = match self.widths.get(sample.event as usize) {
            None | Some(0) => {
                self.pending.samples.push(sample);
                self.pending.samples.len()
            }
            Some(&width) => (self.pending.wide_samples.entry(sample.event))
                .or_insert_with(|| Rows::new(width))
                .push(sample, cells),
        };
        self.write_if_full(size);
    }

    /// Samples of one event, in the place of any that were set before. Readers take them only until
    /// the event has other samples, or the log is finished.
    pub fn set_provisional(&mut self, mut samples: Vec<Sample>) {
        // They must fit in one chunk.
        samples.sort_unstable_by_key(|sample| Reverse(sample.period));
        samples.truncate(MAX_PROVISIONAL_ROWS);
        samples.sort_unstable();
        self.pending.provisional = samples;
    }

    /// `cells` are in the order of the kind's columns. Any that are missing are unknown.
    pub fn add_span(&mut self, kind: &SpanKind, span: Span, cells: &[Cell]) {
        let size = match self.pending.spans.get_mut(kind) {
            Some(rows) => rows.push(span, cells),
            None => (self.pending.spans.entry(kind.clone()))
                .or_insert(Rows::new(kind.columns.len()))
                .push(span, cells),
        };
        self.write_if_full(size);
    }

    pub fn add_point(&mut self, series: &Series, point: Point) {
        // All series share a chunk, so they count by their size at worst.
        self.pending.text_size += series.name.len() + size_of::<Point>();
        (self.pending.series.entry(series.clone()).or_default()).push(point);
        self.write_if_full(0);
    }

    /// Names frame `id`, which is at `address`.
    pub fn name_frame(&mut self, id: u32, address: u64, name: &FrameName) {
        let source = (name.source.iter())
            .map(|frame| {
                (
                    self.string(&frame.function),
                    frame.file.as_ref().map(|file| self.string(file)),
                    frame.line,
                )
            })
            .collect();
        for frame in &name.source {
            let file = frame.local_to.as_ref().map(|file| self.string(file));
            self.pending.local_files.push(file);
        }
        let frame_step = i64::from(id) - i64::from(mem::replace(&mut self.pending.last_named, id));
        let function_offset = name.function_start.map(|start| address.wrapping_sub(start));
        self.pending.names.push(payload::Name {
            frame_step,
            function_offset,
            source,
        });
        self.write_if_full(self.pending.names.len());
    }

    pub fn add_code(&mut self, code: Code) {
        let lines = code
            .lines
            .iter()
            .map(|line| (line.offset, self.string(&line.file), line.line))
            .collect();
        let scope = |scope: &CodeScope| {
            let call = (scope.call.as_ref()).map(|call| {
                (
                    self.string(&call.file),
                    call.line,
                    call.discriminator,
                    call.scope,
                )
            });
            let [function, symbol] = [&scope.function, &scope.symbol].map(|it| self.string(it));
            (function, symbol, scope.first_line, call)
        };
        let scopes = code.scopes.iter().map(scope).collect();
        self.pending.text_size += code.size();
        self.pending.code_details.push(payload::CodeDetails {
            flow: code.flow,
            lines: Vec::from_iter(code.lines.iter().map(|it| (it.discriminator, it.scope))),
            scopes,
        });
        self.pending.code.push(payload::Code {
            module: code.module,
            address: code.address,
            bytes: code.bytes,
            lines,
        });
        self.write_if_full(self.pending.code.len());
    }

    /// Each event's so far. A flush stores the last of them, at the time of the latest sample.
    pub fn set_losses(&mut self, losses: Vec<Loss>) {
        self.pending.losses = Some(losses);
    }

    /// Hands all that was added to the kernel, where it survives the death of this process.
    pub fn flush(&mut self) -> Result<(), Error> {
        let pending = self.take_pending();
        (self.appender.write(pending)).map_err(Error::writing(&self.path))
    }

    pub(crate) fn finish(self, run: &Run) -> Result<(), Error> {
        let path = self.path.clone();
        self.end_with(run).map_err(Error::writing(&path))
    }

    pub(crate) fn end_with(mut self, finish: &impl Serialize) -> io::Result<()> {
        let pending = self.take_pending();
        self.appender.write(pending)?;
        self.appender.write_json(payload::FINISH, finish)?;
        // Network file systems and quotas may report a failed write only at the sync.
        self.appender.file.lock().sync_data()
    }

    /// The id of a text, as a cell of a text column has it.
    pub fn string(&mut self, text: &Arc<str>) -> u32 {
        if let Some(&id) = self.string_ids.get(text) {
            return id;
        }
        let id = self.string_ids.len() as u32;
        self.string_ids.insert(text.clone(), id);
        if self.pending.strings.texts.is_empty() {
            self.pending.strings.first_id = id;
        }
        self.pending.text_size += text.len();
        self.pending.strings.texts.push(text.to_string());
        id
    }

    fn write_if_full(&mut self, rows: usize) {
        if rows >= ROWS_PER_CHUNK || self.pending.text_size >= TEXT_PER_CHUNK {
            let pending = self.take_pending();
            self.appender.write_soon(pending);
        }
    }

    fn take_pending(&mut self) -> Pending {
        let mut pending = mem::take(&mut self.pending);
        if let Some(losses) = &pending.losses {
            Loss::add_points(losses, self.latest_sample_us, &mut pending.series);
        }
        pending
    }
}
