//! Reads a log in one pass. Samples are handed on as they come, and only the tables are kept.

use std::io::{self, Read};
use std::sync::Arc;

use crate::chunk::{Found, MAX_EXPANSION, Scanner};
use crate::renumber::Renumbering;
use crate::tables::DAMAGED_NAME;
use crate::{
    Caller, Code, CodeLine, DAMAGED, Frame, FrameName, Loss, Module, Process, Run, Sample,
};
use crate::{SourceFrame, Stack, StackEnd, Tables, Thread, payload};

/// The tables are kept, at up to fifty times their size, so they get less for free than samples.
const FREE_TABLE_BYTES: u64 = 8 << 20;

#[derive(Default)]
pub(crate) struct Log {
    pub tables: Tables,
    /// The run as it ended, if the log was finished.
    pub finished: Option<Run>,
    pub losses: Vec<Loss>,
    pub sample_count: u64,
    /// Where each stretch of damage begins.
    pub damage_offsets: Vec<u64>,
    pub read_error: Option<io::Error>,
    pub size: u64,
}

#[derive(Default)]
struct Reader {
    log: Log,
    strings: Vec<Arc<str>>,
    module_ids: Renumbering,
    process_ids: Renumbering,
    thread_ids: Renumbering,
    frame_ids: Renumbering,
    stack_ids: Renumbering,
    string_ids: Renumbering,
    table_bytes: u64,
    bytes_read: u64,
}

/// `on_samples` sees only samples whose event is below `event_count`.
pub(crate) fn read(
    source: io::Result<impl Read>,
    event_count: usize,
    on_samples: &mut dyn FnMut(&[Sample]),
) -> Log {
    let mut reader = Reader {
        strings: vec![DAMAGED_NAME.into()],
        ..Reader::default()
    };
    reader.log.read_error = source
        .and_then(|source| reader.read(source, event_count, on_samples))
        .err();
    if let Err(error) = reader.limit_inlining() {
        reader.log.read_error.get_or_insert(error);
    }
    reader.log
}

impl Reader {
    fn read(
        &mut self,
        source: impl Read,
        event_count: usize,
        on_samples: &mut dyn FnMut(&[Sample]),
    ) -> io::Result<()> {
        let mut scanner = Scanner::new(source)?;
        let mut in_damage = false;
        loop {
            let offset = scanner.offset();
            let found = scanner.next()?;
            self.bytes_read = scanner.offset();
            let understood = match found {
                Found::Chunk {
                    kind: payload::SAMPLES,
                    payload,
                } => self
                    .samples(&payload, event_count)
                    .map(|samples| on_samples(&samples)),
                Found::Chunk { kind, payload } => {
                    if (payload::MODULES..=payload::CODE).contains(&kind) {
                        self.grow_tables(payload.len() as u64)?;
                    }
                    self.define(kind, &payload)
                }
                Found::Cut if self.log.finished.is_none() => Some(()),
                Found::Damage | Found::Cut => None,
                Found::End => {
                    self.log.size = offset;
                    return Ok(());
                }
            };
            if understood.is_none() && !in_damage {
                self.log.damage_offsets.push(offset);
            }
            in_damage = understood.is_none();
        }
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

    fn samples(&mut self, bytes: &[u8], event_count: usize) -> Option<Vec<Sample>> {
        let mut samples = postcard::from_bytes::<payload::Samples>(bytes)
            .ok()?
            .decode()?;
        for sample in &mut samples {
            if sample.event as usize >= event_count {
                return None;
            }
            sample.thread = self.thread_ids.position(sample.thread);
            sample.stack = self.stack_ids.position(sample.stack);
        }
        self.log.sample_count += samples.len() as u64;
        Some(samples)
    }

    fn define(&mut self, kind: u32, bytes: &[u8]) -> Option<()> {
        let tables = &mut self.log.tables;
        match kind {
            payload::FINISH => self.log.finished = Some(serde_json::from_slice(bytes).ok()?),
            payload::LOSSES => self.log.losses = serde_json::from_slice(bytes).ok()?,
            payload::MODULES => {
                for (id, module) in postcard::from_bytes::<Vec<(u32, Module)>>(bytes).ok()? {
                    self.module_ids.append(&mut tables.modules, id, module);
                }
            }
            payload::PROCESSES => {
                for (id, process) in postcard::from_bytes::<Vec<(u32, Process)>>(bytes).ok()? {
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
                    self.string_ids.append(&mut self.strings, id, text.into());
                }
            }
            payload::NAMES => self.names(postcard::from_bytes(bytes).ok()?)?,
            payload::CODE => self.code(postcard::from_bytes(bytes).ok()?),
            // The start is read only to rebuild a manifest; other kinds are a later release's.
            _ => {}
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

    fn names(&mut self, names: Vec<payload::Name>) -> Option<()> {
        let mut id = 0u32;
        for name in names {
            id = i64::from(id)
                .checked_add(name.frame_step)?
                .try_into()
                .ok()?;
            let position = self.frame_ids.position(id);
            if position == DAMAGED {
                continue;
            }
            let source = (name.source.into_iter())
                .map(|(function, file, line)| SourceFrame {
                    function: self.string(function),
                    file: file.map(|file| self.string(file)),
                    line,
                })
                .collect();
            let address = self.log.tables.frames[position as usize].address;
            let function_start = name
                .function_offset
                .map(|offset| address.wrapping_sub(offset));
            self.log.tables.names[position as usize] = Some(FrameName {
                function_start,
                source,
            });
        }
        Some(())
    }

    fn code(&mut self, functions: Vec<payload::Code>) {
        for payload::Code {
            module,
            address,
            bytes,
            lines,
        } in functions
        {
            let line = |(offset, file, line)| CodeLine {
                offset,
                file: self.string(file),
                line,
            };
            let lines = lines.into_iter().map(line).collect();
            self.log.tables.code.push(Code {
                module: self.module_ids.position(module),
                address,
                bytes,
                lines,
            });
        }
    }

    fn string(&self, id: u32) -> Arc<str> {
        self.strings[self.string_ids.position(id) as usize].clone()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::chunk::Encoder;

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default()
        })]

        /// Small bytes make lengths and ids that often fit, so the decoders are reached.
        #[test]
        fn any_payload_with_a_good_checksum_leaves_valid_tables(
            chunks in prop::collection::vec((0..14u32, prop::collection::vec(prop_oneof![9 => 0..4u8, 1 => any::<u8>()], 0..40)), 0..30)
        ) {
            let (mut encoder, mut bytes) = (Encoder::new().unwrap(), Vec::new());
            for (kind, payload) in chunks {
                encoder.append(kind, &payload, &mut bytes).unwrap();
            }
            let mut samples = Vec::new();
            let tables = read(Ok(bytes.as_slice()), 2, &mut |batch| samples.extend_from_slice(batch)).tables;
            for sample in samples {
                prop_assert!(sample.event < 2 && (sample.thread as usize) < tables.threads.len());
                prop_assert!((sample.stack as usize) < tables.stacks.len());
            }
            for frame in (0..tables.stacks.len() as u32).flat_map(|stack| tables.walk(stack)) {
                prop_assert!((tables.frames[frame as usize].module as usize) < tables.modules.len());
            }
            prop_assert_eq!(tables.names.len(), tables.frames.len());
        }
    }

    fn read_chunks(chunks: &[(u32, Vec<u8>)]) -> Log {
        let (mut encoder, mut bytes) = (Encoder::new().unwrap(), Vec::new());
        for (kind, payload) in chunks {
            encoder.append(*kind, payload, &mut bytes).unwrap();
        }
        read(Ok(bytes.as_slice()), 1, &mut |_| {})
    }

    #[test]
    fn a_few_bytes_do_not_become_millions_of_strings() {
        let mut strings = postcard::to_stdvec(&(0u32, 16u32 << 20)).unwrap();
        strings.extend(vec![0; 16 << 20]);
        let error = read_chunks(&[(payload::STRINGS, strings)]).read_error;
        assert!(error.unwrap().to_string().contains("limit of 8 MiB"));
    }

    #[test]
    fn inlining_does_not_multiply_the_stacks_without_end() {
        const MANY: usize = 20_000;
        let frames = (0u32, vec![0u32], vec![0u64]);
        let stacks = (0u32, vec![0u64; MANY], vec![0u32; MANY]);
        let names = vec![payload::Name {
            frame_step: 0,
            function_offset: None,
            source: vec![(0, None, None); MANY],
        }];
        let log = read_chunks(&[
            (payload::FRAMES, postcard::to_stdvec(&frames).unwrap()),
            (payload::STACKS, postcard::to_stdvec(&stacks).unwrap()),
            (payload::NAMES, postcard::to_stdvec(&names).unwrap()),
        ]);
        assert!(log.read_error.is_some());
        assert!(log.tables.stacks.len() >= MANY);
        let name = log.tables.names.last().unwrap().as_ref().unwrap();
        assert_eq!(name.source.len(), 1);
    }

    #[test]
    fn a_kind_of_chunk_from_a_later_release_is_skipped() {
        let mut bytes = Vec::new();
        Encoder::new()
            .unwrap()
            .append(4000, b"new", &mut bytes)
            .unwrap();
        assert!(
            read(Ok(bytes.as_slice()), 1, &mut |_| {})
                .damage_offsets
                .is_empty()
        );
    }
}
