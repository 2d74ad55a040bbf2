//! Appends to a run's log. Ids count from 0 in the order in which things are added.

use std::io::{self, Write};
use std::mem;
use std::path::PathBuf;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use serde::Serialize;

use crate::held::SharedFile;
use crate::{
    Caller, Code, Error, Frame, FrameName, Loss, Manifest, Module, Process, Run, Sample, Thread,
};
use crate::{chunk, payload};

/// Bounds what one damaged chunk costs, and keeps chunks far below the format's limit.
const ROWS_PER_CHUNK: usize = 16_384;
const TEXT_PER_CHUNK: usize = 1 << 20;

#[derive(Default)]
struct Pending {
    modules: Vec<(u32, Module)>,
    processes: Vec<(u32, Process)>,
    threads: Vec<(u32, Thread)>,
    frames: payload::Frames,
    stacks: payload::Stacks,
    samples: Vec<Sample>,
    strings: payload::Strings,
    names: Vec<payload::Name>,
    code: Vec<payload::Code>,
    losses: Option<Vec<Loss>>,
    last_named: u32,
    text_size: usize,
}

/// After a failed write it writes nothing more, so the log stays a readable prefix.
pub struct LogWriter {
    file: SharedFile,
    path: PathBuf,
    encoder: chunk::Encoder,
    pending: Pending,
    frame_count: u32,
    stack_count: u32,
    string_ids: FxHashMap<Arc<str>, u32>,
    failure: Option<io::Error>,
}

impl LogWriter {
    pub(crate) fn create(path: PathBuf, manifest: &Manifest) -> Result<Self, Error> {
        let mut writer = Self {
            file: SharedFile::create_new(&path).map_err(Error::writing(&path))?,
            encoder: chunk::Encoder::new().map_err(Error::writing(&path))?,
            path,
            pending: Pending::default(),
            frame_count: 0,
            stack_count: 0,
            string_ids: FxHashMap::default(),
            failure: None,
        };
        writer
            .write_json(payload::START, &manifest.to_masked())
            .map_err(Error::writing(&writer.path))?;
        Ok(writer)
    }

    pub(crate) fn file(&self) -> SharedFile {
        self.file.clone()
    }

    /// Modules, processes and threads are first defined in the order of their ids.
    pub fn define_module(&mut self, id: u32, module: Module) {
        self.pending.text_size += module.path.len();
        self.pending.modules.push((id, module));
        self.write_if_full(self.pending.modules.len());
    }

    pub fn define_process(&mut self, id: u32, process: Process) {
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
        self.pending.samples.push(sample);
        self.write_if_full(self.pending.samples.len());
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
        self.pending.text_size += code.bytes.len();
        self.pending.code.push(payload::Code {
            module: code.module,
            address: code.address,
            bytes: code.bytes,
            lines,
        });
        self.write_if_full(self.pending.code.len());
    }

    pub fn set_losses(&mut self, losses: Vec<Loss>) {
        self.pending.losses = Some(losses);
    }

    /// Hands all that was added to the kernel, where it survives the death of this process.
    pub fn flush(&mut self) -> Result<(), Error> {
        self.write_pending();
        match &self.failure {
            None => Ok(()),
            Some(error) => Err(Error::writing(&self.path)(io::Error::new(
                error.kind(),
                error.to_string(),
            ))),
        }
    }

    pub(crate) fn finish(mut self, run: &Run) -> Result<(), Error> {
        self.flush()?;
        // Network file systems and quotas may report a failed write only at the sync.
        self.write_json(payload::FINISH, run)
            .and_then(|()| self.file.lock().sync_data())
            .map_err(Error::writing(&self.path))
    }

    fn string(&mut self, text: &Arc<str>) -> u32 {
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
            self.write_pending();
        }
    }

    fn write_pending(&mut self) {
        let pending = mem::take(&mut self.pending);
        if self.failure.is_none() {
            self.failure = encode(&mut self.encoder, pending)
                .and_then(|bytes| self.file.lock().write_all(&bytes))
                .err();
        }
    }

    fn write_json(&mut self, kind: u32, value: &impl Serialize) -> io::Result<()> {
        let mut bytes = Vec::new();
        self.encoder
            .append(kind, &serde_json::to_vec(value)?, &mut bytes)?;
        self.file.lock().write_all(&bytes)
    }
}

/// The order puts whatever a chunk refers to before it.
fn encode(encoder: &mut chunk::Encoder, mut pending: Pending) -> io::Result<Vec<u8>> {
    let samples = payload::Samples::encode(&mut pending.samples);
    let chunks = [
        (
            payload::MODULES,
            pending.modules.is_empty(),
            postcard::to_stdvec(&pending.modules),
        ),
        (
            payload::PROCESSES,
            pending.processes.is_empty(),
            postcard::to_stdvec(&pending.processes),
        ),
        (
            payload::THREADS,
            pending.threads.is_empty(),
            postcard::to_stdvec(&pending.threads),
        ),
        (
            payload::FRAMES,
            pending.frames.modules.is_empty(),
            postcard::to_stdvec(&pending.frames),
        ),
        (
            payload::STACKS,
            pending.stacks.links.is_empty(),
            postcard::to_stdvec(&pending.stacks),
        ),
        (
            payload::SAMPLES,
            pending.samples.is_empty(),
            postcard::to_stdvec(&samples),
        ),
        (
            payload::STRINGS,
            pending.strings.texts.is_empty(),
            postcard::to_stdvec(&pending.strings),
        ),
        (
            payload::NAMES,
            pending.names.is_empty(),
            postcard::to_stdvec(&pending.names),
        ),
        (
            payload::CODE,
            pending.code.is_empty(),
            postcard::to_stdvec(&pending.code),
        ),
    ];
    let mut bytes = Vec::new();
    for (kind, _, payload) in chunks.into_iter().filter(|(_, is_empty, _)| !is_empty) {
        encoder.append(kind, &payload.map_err(io::Error::other)?, &mut bytes)?;
    }
    if let Some(losses) = &pending.losses {
        encoder.append(payload::LOSSES, &serde_json::to_vec(losses)?, &mut bytes)?;
    }
    Ok(bytes)
}
