//! Reads a log in one pass. Samples and spans are handed on as they come, and the rest is kept.

mod tail;

use std::borrow::Cow;
use std::io::{self, Read};
use std::sync::{Arc, Mutex};

pub use self::tail::LogTail;
use crate::chunk::{Found, MAX_EXPANSION, Scanner};
use crate::late_names::{LateNames, LateNotes};
use crate::payload::SampleRows;
use crate::renumber::Renumbering;
use crate::{
    AllSeries, Batch, Caller, Cells, Code, CodeLine, CodeScope, Column, ColumnType, DAMAGED, Event,
    Frame, FrameName, Module, Process, Run, SourceFrame, Stack, StackEnd, Subject, Tables, Thread,
    payload, read_ahead, version_1,
};

/// The tables are kept, at up to fifty times their size, so they get less for free than samples.
const FREE_TABLE_BYTES: u64 = 8 << 20;
/// For the late names that a run takes, as they lie in memory.
const FREE_LATE_BYTES: u64 = 64 << 20;
/// Several chunks of samples are decoded ahead, at five times their size. Real ones are far smaller.
const MAX_BYTES_DECODED_AHEAD: usize = 1 << 20;
const MAX_SPARE_LISTS: usize = 8;

#[derive(Default)]
pub(crate) struct Log {
    pub tables: Tables,
    /// The run as it ended, if the log was finished.
    pub finished: Option<Run>,
    pub has_finish: bool,
    pub late_notes: LateNotes,
    pub series: AllSeries,
    pub sample_count: u64,
    /// Where each stretch of damage begins.
    pub damage_offsets: Vec<u64>,
    pub read_error: Option<io::Error>,
    pub size: u64,
}

#[derive(Default)]
struct Reader<'a> {
    log: Log,
    events: Cow<'a, [Event]>,
    latest_sample_us: u64,
    /// The latest such chunk, after its event.
    provisional: Option<(u32, Vec<u8>)>,
    module_ids: Renumbering,
    process_ids: Renumbering,
    thread_ids: Renumbering,
    frame_ids: Renumbering,
    stack_ids: Renumbering,
    string_ids: Renumbering,
    table_bytes: u64,
    bytes_read: u64,
}

/// `on_batch` sees only samples of `events`.
pub(crate) fn read(
    source: io::Result<impl Read + Send>,
    events: &[Event],
    late_names: &LateNames,
    on_batch: &mut dyn FnMut(Batch),
) -> Log {
    let mut reader = Reader {
        events: events.into(),
        ..Reader::default()
    };
    reader.log.read_error = source
        .and_then(|source| reader.read(source, on_batch))
        .err();
    if let Some((_, bytes)) = reader.provisional.take().filter(|_| !reader.log.has_finish) {
        reader.chunk(payload::SAMPLES, &bytes, on_batch);
    }
    let room = (reader.bytes_read.saturating_mul(MAX_EXPANSION)).saturating_add(FREE_LATE_BYTES);
    let room = room.try_into().unwrap_or(usize::MAX);
    reader.log.late_notes = late_names.apply(&mut reader.log.tables, room);
    if let Err(error) = reader.limit_inlining() {
        reader.log.read_error.get_or_insert(error);
    }
    reader.log
}

/// Reads a file of late names. All such files are kept at once, so they get nothing for free.
pub(crate) fn read_names(source: io::Result<impl Read + Send>) -> Log {
    let mut reader = Reader {
        table_bytes: FREE_TABLE_BYTES,
        ..Reader::default()
    };
    reader.log.read_error = (source.and_then(|source| reader.read(source, &mut |_| {}))).err();
    reader.log
}

impl Reader<'_> {
    fn read(
        &mut self,
        source: impl Read + Send,
        on_batch: &mut dyn FnMut(Batch),
    ) -> io::Result<()> {
        let mut in_damage = false;
        // Fresh memory for each chunk would cost a page fault for every hundred samples.
        let spare = Mutex::new(Vec::new());
        let decode = |found: &Found| match found {
            Found::Chunk {
                kind: payload::SAMPLES,
                payload,
            } if payload.len() <= MAX_BYTES_DECODED_AHEAD => {
                let memory = spare.lock().ok().and_then(|mut all| all.pop());
                payload::Samples::decode(payload, memory.unwrap_or_default())
            }
            _ => None,
        };
        read_ahead::scan(Scanner::new(source)?, decode, |scanned| {
            let offset = scanned.bytes.start;
            self.bytes_read = scanned.bytes.end;
            let understood = match (scanned.found, scanned.prepared) {
                (Found::Chunk { payload, .. }, Some(mut decoded)) => {
                    let understood = self.samples(&mut decoded, &payload, on_batch);
                    if let Ok(mut all) = spare.lock()
                        && all.len() < MAX_SPARE_LISTS
                    {
                        all.push(decoded.rows);
                    }
                    understood
                }
                (Found::Chunk { kind, payload }, None) => {
                    if payload::is_kept(kind) {
                        self.grow_tables(payload.len() as u64)?;
                    }
                    version_1::upgrade_chunk(kind, payload, self.latest_sample_us)
                        .and_then(|(kind, payload)| self.chunk(kind, &payload, on_batch))
                }
                (Found::Cut, _) if self.log.finished.is_none() => Some(()),
                (Found::Damage | Found::Cut, _) => None,
                (Found::End, _) => {
                    self.log.size = offset;
                    return Ok(());
                }
            };
            if understood.is_none() && !in_damage {
                self.log.damage_offsets.push(offset);
            }
            in_damage = understood.is_none();
            Ok(())
        })
    }

    fn grow_tables(&mut self, bytes: u64) -> io::Result<()> {
        let total = self.table_bytes.saturating_add(bytes);
        if total.saturating_sub(FREE_TABLE_BYTES) > self.bytes_read.saturating_mul(MAX_EXPANSION) {
            return Err(io::Error::other(
                "its tables expand past the limit of 8 MiB plus 1,000 times its size",
            ));
        }
        self.table_bytes = total;
        Ok(())
    }

    /// A call tree has a node for each function that is inlined in each stack, which is a product
    /// of two sizes. Past the limit, frames keep only the function that holds them.
    fn limit_inlining(&mut self) -> io::Result<()> {
        let Tables { stacks, names, .. } = &self.log.tables;
        let named = stacks
            .iter()
            .filter_map(|stack| names[stack.frame as usize].as_ref());
        let inlined = named.map(|name| name.source.len().saturating_sub(1) as u64);
        self.grow_tables(inlined.sum()).inspect_err(|_| {
            for name in self.log.tables.names.iter_mut().flatten() {
                name.source = name.source.last().cloned().into_iter().collect();
            }
        })
    }

    /// `None` if the payload makes no sense.
    fn chunk(&mut self, kind: u32, bytes: &[u8], on_batch: &mut dyn FnMut(Batch)) -> Option<()> {
        let tables = &mut self.log.tables;
        match kind {
            payload::FINISH => {
                self.log.finished = serde_json::from_slice(bytes).ok()?;
                self.log.has_finish = true;
            }
            payload::SAMPLES => {
                let mut decoded = payload::Samples::decode(bytes, Vec::new())?;
                self.samples(&mut decoded, bytes, on_batch)?;
            }
            payload::PROVISIONAL => {
                let decoded = payload::Samples::decode(bytes, Vec::new())?;
                decoded.further(bytes)?;
                self.provisional = Some((decoded.rows.first()?.event, bytes.into()));
            }
            payload::SPANS => self.spans(bytes, on_batch)?,
            payload::SERIES => self.series(postcard::from_bytes(bytes).ok()?)?,
            payload::MODULES => {
                for (id, module) in postcard::from_bytes::<Vec<(u32, Module)>>(bytes).ok()? {
                    self.module_ids.append(&mut tables.modules, id, module);
                }
            }
            payload::PROCESSES => {
                let (processes, commands): (Vec<(u32, Process)>, Vec<Option<&str>>) =
                    payload::decode_extended(bytes)?;
                let mut commands = commands.into_iter();
                for (id, mut process) in processes {
                    process.command = commands.next().flatten().map(Arc::from);
                    self.process_ids
                        .append_or_replace(&mut tables.processes, id, process);
                }
            }
            payload::THREADS => {
                for (id, thread) in postcard::from_bytes::<Vec<(u32, Thread)>>(bytes).ok()? {
                    let process = self.process_ids.position(thread.process);
                    self.thread_ids.append_or_replace(
                        &mut tables.threads,
                        id,
                        Thread { process, ..thread },
                    );
                }
            }
            payload::FRAMES => self.frames(postcard::from_bytes(bytes).ok()?),
            payload::STACKS => self.stacks(postcard::from_bytes(bytes).ok()?)?,
            payload::STRINGS => {
                let strings: payload::Strings = postcard::from_bytes(bytes).ok()?;
                for (id, text) in (strings.first_id..=u32::MAX).zip(strings.texts) {
                    self.string_ids.append(&mut tables.strings, id, text.into());
                }
            }
            payload::NAMES => self.names(bytes)?,
            payload::CODE => self.code(bytes)?,
            // The start is read only to rebuild a manifest; other kinds are a later release's.
            _ => {}
        }
        Some(())
    }

    fn samples(
        &mut self,
        decoded: &mut SampleRows,
        bytes: &[u8],
        on_batch: &mut dyn FnMut(Batch),
    ) -> Option<()> {
        let (further, samples) = (decoded.further(bytes)?, &mut decoded.rows);
        let (thread, stack) = (self.thread_ids.positions(), self.stack_ids.positions());
        let mut latest_us = self.latest_sample_us;
        for sample in &mut *samples {
            self.events.get(sample.event as usize)?;
            (sample.thread, sample.stack) = (thread(sample.thread), stack(sample.stack));
            latest_us = latest_us.max(sample.time_us);
        }
        self.latest_sample_us = latest_us;
        let cells = match samples.first().map(|first| first.event) {
            Some(event) if !further.is_empty() => {
                if samples.iter().any(|sample| sample.event != event) {
                    return None;
                }
                let columns = &self.events[event as usize].columns;
                self.cells(columns, &further, samples.len())?
            }
            _ => Cells::default(),
        };
        (self.provisional).take_if(|(event, _)| samples.iter().any(|it| it.event == *event));
        self.log.sample_count += samples.len() as u64;
        on_batch(Batch::Samples(samples, &cells));
        Some(())
    }

    fn spans(&self, bytes: &[u8], on_batch: &mut dyn FnMut(Batch)) -> Option<()> {
        let (kind, mut spans, further) = payload::Spans::decode(bytes)?;
        for span in &mut spans {
            span.thread = self.thread_ids.position(span.thread);
        }
        let cells = self.cells(&kind.columns, &further, spans.len())?;
        on_batch(Batch::Spans(&kind, &spans, &cells));
        Some(())
    }

    fn cells(&self, columns: &[Column], stored: &[&[u8]], rows: usize) -> Option<Cells> {
        let decode = |(column, bytes): (&Column, &&[u8])| {
            let ids = match column.value_type {
                ColumnType::Other => return Some(Vec::new()),
                ColumnType::Number | ColumnType::Address => {
                    return payload::decode_column(bytes, rows);
                }
                ColumnType::Text => &self.string_ids,
                ColumnType::Thread => &self.thread_ids,
                ColumnType::Stack => &self.stack_ids,
            };
            let mut cells = payload::decode_column(bytes, rows)?;
            for id in cells.iter_mut().flatten() {
                *id = ids.position((*id).try_into().ok()?).into();
            }
            Some(cells)
        };
        let cells: Option<_> = columns.iter().zip(stored).map(decode).collect();
        cells.map(Cells)
    }

    fn series(&mut self, stored: Vec<payload::Series>) -> Option<()> {
        for (series, points) in stored.into_iter().filter_map(payload::Series::decode) {
            if let Subject::Event(event) = series.subject {
                self.events.get(event as usize)?;
            }
            self.log.series.entry(series).or_default().extend(points);
        }
        Some(())
    }

    fn frames(&mut self, frames: payload::Frames) {
        let tables = &mut self.log.tables;
        for (id, (module, address)) in
            (frames.first_id..=u32::MAX).zip(frames.modules.into_iter().zip(frames.addresses))
        {
            self.frame_ids.append(
                &mut tables.frames,
                id,
                Frame {
                    module: self.module_ids.position(module),
                    address,
                },
            );
        }
        tables.names.resize(tables.frames.len(), None);
    }

    fn stacks(&mut self, stacks: payload::Stacks) -> Option<()> {
        let table = &mut self.log.tables.stacks;
        for (id, (link, frame)) in
            (stacks.first_id..=u32::MAX).zip(stacks.links.into_iter().zip(stacks.frames))
        {
            let (caller, end) = match payload::decode_link(id, link)? {
                Caller::End(end) => (None, end),
                Caller::Stack(caller) => match self.stack_ids.position(caller) {
                    DAMAGED => (Some(DAMAGED), StackEnd::Damaged),
                    caller => (Some(caller), table[caller as usize].end),
                },
            };
            self.stack_ids.append(
                table,
                id,
                Stack {
                    frame: self.frame_ids.position(frame),
                    caller,
                    end,
                },
            );
        }
        Some(())
    }

    fn names(&mut self, bytes: &[u8]) -> Option<()> {
        let names = payload::Names::decode(bytes)?;
        let mut functions = names.functions.into_iter();
        let mut local_files = names.local_files.into_iter();
        let mut id = 0u32;
        for (frame_step, function_offset, count) in names.heads {
            id = i64::from(id).checked_add(frame_step)?.try_into().ok()?;
            let position = self.frame_ids.position(id);
            let source = (functions.by_ref().take(count))
                .map(|(function, file, line)| SourceFrame {
                    function: self.string(function),
                    file: file.map(|file| self.string(file)),
                    line,
                    local_to: local_files.next().flatten().map(|file| self.string(file)),
                })
                .collect();
            if position == DAMAGED {
                continue;
            }
            let address = self.log.tables.frames[position as usize].address;
            let function_start = function_offset.map(|offset| address.wrapping_sub(offset));
            self.log.tables.names[position as usize] = Some(FrameName {
                function_start,
                source,
            });
        }
        Some(())
    }

    fn code(&mut self, bytes: &[u8]) -> Option<()> {
        let (functions, details): (Vec<payload::Code>, Vec<payload::CodeDetails>) =
            payload::decode_extended(bytes)?;
        let mut details = details.into_iter();
        for stored in functions {
            let details = details.next().unwrap_or_default();
            let line = |((offset, file, line), (discriminator, scope))| CodeLine {
                offset,
                file: self.string(file),
                line,
                discriminator,
                scope,
            };
            let scope = |(function, symbol, first_line, call): (_, _, _, Option<_>)| CodeScope {
                function: self.string(function),
                symbol: self.string(symbol),
                first_line,
                call: call.map(|(file, number, discriminator, caller)| {
                    line(((0, file, number), (discriminator, caller)))
                }),
            };
            let of_lines = details.lines.into_iter().chain(std::iter::repeat((0, 0)));
            let code = Code {
                module: self.module_ids.position(stored.module),
                address: stored.address,
                bytes: stored.bytes,
                lines: stored.lines.into_iter().zip(of_lines).map(line).collect(),
                flow: details.flow,
                scopes: details.scopes.into_iter().map(scope).collect(),
            };
            self.log.tables.code.push(code);
        }
        Some(())
    }

    fn string(&self, id: u32) -> Arc<str> {
        self.log.tables.strings[self.string_ids.position(id) as usize].clone()
    }
}

#[cfg(test)]
mod tests;
