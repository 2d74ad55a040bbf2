//! Parses a jitdump, as `tools/perf/Documentation/jitdump-specification.txt` in Linux lays it out.

use std::ffi::CStr;
use std::io;
use std::ops::RangeInclusive;
use std::sync::Arc;

use pitot_result::SourceFrame;
use rustc_hash::FxHashMap;

use super::names;
use super::table::{Code, Line};

const MAGIC: u32 = 0x4a69_5444;
const FILE_HEADER_SIZE: usize = 40;
const RECORD_HEADER_SIZE: usize = 16;
/// The times are the processor's own, not the records' clock.
const HAS_ARCH_TIMES: u64 = 1;

const CODE_LOAD: u32 = 0;
const CODE_MOVE: u32 = 1;
const DEBUG_INFO: u32 = 2;

/// Some code's scope, its lines, and where the file has its bytes.
type Loaded = (SourceFrame, Arc<[Line]>, Option<u64>);

#[derive(Default)]
pub(super) struct Dump {
    /// `None` until the header is read.
    has_usable_times: Option<bool>,
    /// The time of the last record.
    pub newest: u64,
    /// Lines come just before their code, which starts at this address.
    lines: (u64, Arc<[Line]>),
    /// What a move needs, by the code's index.
    loaded: FxHashMap<u64, Loaded>,
    /// Where the last record starts that gave its code before it was whole.
    previewed: Option<u64>,
}

struct Fields<'a>(&'a [u8]);

impl<'a> Fields<'a> {
    fn u32(&mut self) -> Option<u32> {
        Some(u32::from_le_bytes(self.0.split_off(..4)?.try_into().ok()?))
    }

    fn words<const N: usize>(&mut self) -> Option<[u64; N]> {
        let (words, _) = self.0.split_off(..8 * N)?.as_chunks();
        Some(std::array::from_fn(|at| u64::from_le_bytes(words[at])))
    }

    fn text(&mut self) -> Option<&'a [u8]> {
        let text = CStr::from_bytes_until_nul(self.0).ok()?.to_bytes();
        self.0 = &self.0[text.len() + 1..];
        Some(text)
    }
}

impl Dump {
    /// `bytes` lie at `offset` in the file, and were written within `written`. Gives the length
    /// of the whole records.
    pub fn parse(
        &mut self,
        bytes: &[u8],
        offset: u64,
        written: &RangeInclusive<u64>,
        add: &mut impl FnMut(Code, RangeInclusive<u64>),
    ) -> io::Result<usize> {
        let mut used = 0;
        if self.has_usable_times.is_none() {
            let mut header = Fields(bytes);
            let (Some(magic), _version, Some(size), _, Some([_, _, flags])) = (
                header.u32(),
                header.u32(),
                header.u32(),
                header.u32(),
                header.words(),
            ) else {
                return Ok(0);
            };
            if magic != MAGIC || (size as usize) < FILE_HEADER_SIZE {
                return Err(io::Error::other("it does not start as a jitdump does"));
            }
            if bytes.len() < size as usize {
                return Ok(0);
            }
            (used, self.has_usable_times) = (size as usize, Some(flags & HAS_ARCH_TIMES == 0));
        }
        loop {
            let mut header = Fields(&bytes[used..]);
            let (Some(kind), Some(size), Some([time])) =
                (header.u32(), header.u32(), header.words())
            else {
                return Ok(used);
            };
            let Some(body_size) = (size as usize).checked_sub(RECORD_HEADER_SIZE) else {
                return Err(io::Error::other("a record is shorter than its own header"));
            };
            let (start, whole) = (offset + used as u64, header.0.get(..body_size));
            // The rest may never come, and the name precedes the code.
            if whole.is_none() && (kind != CODE_LOAD || self.previewed == Some(start)) {
                return Ok(used);
            }
            // An imported recording, whose end is unknown, may have another clock.
            let is_timed =
                self.has_usable_times == Some(true) && (time..u64::MAX).contains(written.end());
            if is_timed {
                self.newest = self.newest.max(time);
            }
            let (body, lines) = (whole.unwrap_or(header.0), self.lines.clone());
            let end = start + (RECORD_HEADER_SIZE + body.len()) as u64;
            if let Some(code) = self.record(kind, Fields(body), end) {
                self.previewed = whole.is_none().then_some(start);
                add(
                    code,
                    if is_timed {
                        time..=time
                    } else {
                        written.clone()
                    },
                );
            }
            if whole.is_none() {
                self.lines = lines;
                return Ok(used);
            }
            used += size as usize;
        }
    }

    /// `end` is where `fields` end in the file.
    fn record(&mut self, kind: u32, mut fields: Fields, end: u64) -> Option<Code> {
        let (start, size, (scope, lines, dump_offset)) = match kind {
            CODE_LOAD => {
                let [_task, _, start, size, index] = fields.words()?;
                let scope = names::scope(&String::from_utf8_lossy(fields.text()?));
                let (described, lines) = std::mem::take(&mut self.lines);
                let lines = match described == start {
                    true if names::is_v8(&scope) => v8_lines(&scope, &lines),
                    true => lines,
                    false => Arc::default(),
                };
                let rest = fields.0.len() as u64;
                let loaded = (scope, lines, (rest >= size).then_some(end - rest));
                self.loaded.insert(index, loaded.clone());
                (start, size, loaded)
            }
            CODE_MOVE => {
                let [_task, _, _old, start, size, index] = fields.words()?;
                (start, size, self.loaded.get(&index)?.clone())
            }
            DEBUG_INFO => {
                self.lines = lines(fields)?;
                return None;
            }
            _ => return None,
        };
        let mut code = Code::new(start, size, scope)?;
        (code.lines, code.dump_offset) = (lines, dump_offset);
        Some(code)
    }
}

fn lines(mut fields: Fields) -> Option<(u64, Arc<[Line]>)> {
    const SAME_FILE: &[u8] = b"\xff";
    let [start, count] = fields.words()?;
    let mut file: Arc<str> = Arc::default();
    let entry = |_| {
        let ([address], line, _discriminator, name) = (
            fields.words()?,
            fields.u32()?,
            fields.u32()?,
            fields.text()?,
        );
        if name != SAME_FILE && name != file.as_bytes() {
            file = String::from_utf8_lossy(name).into();
        }
        Some(Line {
            offset: address.saturating_sub(start),
            file: file.clone(),
            line,
        })
    };
    let mut lines: Vec<Line> = (0..count).map_while(entry).collect();
    lines.sort_by_key(|line| line.offset);
    Some((start, lines.into()))
}

/// V8 counts from the ELF header that `perf inject` will put before the code, and some releases
/// write freed memory in place of the files' names.
fn v8_lines(scope: &SourceFrame, lines: &[Line]) -> Arc<[Line]> {
    const ELF_HEADER_SIZE: u64 = 64;
    let mended = lines.iter().map(|line| Line {
        offset: line.offset.saturating_sub(ELF_HEADER_SIZE),
        file: line.file.trim_start_matches("file://").into(),
        line: line.line,
    });
    let lines: Arc<[Line]> = mended.collect();
    match lines
        .iter()
        .any(|line| Some(&line.file) == scope.file.as_ref())
    {
        true => lines,
        false => Arc::default(),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn file() -> Vec<u8> {
        let words = |words: &[u64]| {
            words
                .iter()
                .flat_map(|word| word.to_le_bytes())
                .collect::<Vec<_>>()
        };
        let record = |kind: u64, time, fields: &[u64], rest: &[u8]| {
            let size = (16 + 8 * fields.len() + rest.len()) as u64;
            [
                words(&[size << 32 | kind, time]),
                words(fields),
                rest.to_vec(),
            ]
            .concat()
        };
        [
            words(&[1 << 32 | u64::from(MAGIC), 40, 0, 0, 0]),
            record(2, 5, &[0x100, 1, 0x102, 7], b"a.js\0"),
            record(0, 5, &[0, 0x100, 0x100, 4, 9], b"f\0code"),
            record(77, 6, &[1], b""),
            record(1, 8, &[0, 0x200, 0x100, 0x200, 4, 9], b""),
        ]
        .concat()
    }

    /// As if the file had been read once at each of the two lengths.
    fn parse(bytes: &[u8], cut: usize) -> io::Result<Vec<(Code, RangeInclusive<u64>)>> {
        let (mut dump, mut found) = (Dump::default(), Vec::new());
        let mut add = |code, made| found.push((code, made));
        let used = dump.parse(&bytes[..cut], 0, &(0..=100), &mut add)?;
        dump.parse(&bytes[used..], used as u64, &(0..=100), &mut add)?;
        Ok(found)
    }

    #[test]
    fn code_keeps_its_name_lines_and_bytes_when_it_moves_wherever_a_read_ends() {
        let file = file();
        for cut in 0..file.len() {
            let mut found = parse(&file, cut).unwrap();
            found.retain(|(code, _)| code.dump_offset.is_some());
            let places: Vec<_> = found
                .iter()
                .map(|(code, made)| (code.range.clone(), made.clone()))
                .collect();
            assert_eq!(places, [(0x100..0x104, 5..=5), (0x200..0x204, 8..=8)]);
            let (moved, scope) = (&found[1].0, found[1].0.scope(0x203));
            assert_eq!(
                (&*scope.function, scope.file.as_deref(), scope.line),
                ("f", Some("a.js"), Some(7))
            );
            assert!(file[moved.dump_offset.unwrap() as usize..].starts_with(b"code"));
        }
    }

    #[test]
    fn a_record_that_lacks_some_of_its_code_still_names_it() {
        let file = file();
        let end = file.windows(4).position(|it| it == b"code").unwrap() + 1;
        let found = parse(&file[..end], end).unwrap();
        let [(code, _)] = &found[..] else { panic!() };
        assert_eq!((code.scope(0x103).line, code.dump_offset), (Some(7), None));
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default()
        })]

        #[test]
        fn damage_never_gives_empty_code_or_a_panic(changes in prop::collection::vec((0..240usize, any::<u8>()), 1..6)) {
            let mut file = file();
            changes.into_iter().for_each(|(at, byte)| file[at] = byte);
            for (code, _) in parse(&file, 100).unwrap_or_default() {
                prop_assert!(!code.range.is_empty());
                code.scope(code.range.end - 1);
            }
        }
    }
}
