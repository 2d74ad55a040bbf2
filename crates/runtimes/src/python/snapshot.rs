//! Reads the Python frames of a thread that is not stopped.
//!
//! The thread moves on between two reads, so the frame that was current may have ended. Such a
//! frame stays in memory, above a caller that is no longer its own. It shows by pointing at a
//! return, or by not starting where its caller ends, and is dropped.

use std::iter;
use std::sync::Arc;

use super::codes::Codes;
use super::layout::{NEXT_THREAD, word};
use super::objects::{Code, Objects, PAGE_BYTES};

const MAX_FRAMES: usize = 2048;
const MAX_INTERPRETERS: usize = 64;
pub(super) const MAX_THREADS: usize = 4096;
/// A frame's callers lie just below it, and one read gets a dozen at nearly one moment.
const WINDOW_BYTES: u64 = 1536;
/// The first frame in a chunk of the data stack follows the chunk's header.
const MAX_CHUNK_HEADER_BYTES: u64 = 32;
/// Before 3.11 a snapshot only finds code objects while they live, and outer ones live long.
const MAX_HEAP_FRAMES: usize = 8;

pub(super) struct SeenFrame {
    pub code: Arc<Code>,
    pub address: u64,
    pub instruction: u64,
}

/// The Python frames of one C frame, innermost first.
pub(super) struct SeenRun {
    /// An address in the C frame.
    pub entry: u64,
    pub frames: Vec<SeenFrame>,
}

/// The addresses of the thread states.
pub(super) fn threads(objects: &Objects, runtime: u64) -> Vec<u64> {
    let layout = &objects.layout;
    let list = |holder, first, next| {
        let follow = |address, offset| objects.word(address, offset).filter(|&to| to != 0);
        iter::successors(follow(holder, first), move |&item| follow(item, next))
    };
    let interpreters = list(runtime, layout.first_interpreter, layout.next_interpreter);
    let threads = (interpreters.take(MAX_INTERPRETERS))
        .flat_map(|interpreter| list(interpreter, layout.first_thread, NEXT_THREAD));
    let mut threads = Vec::from_iter(threads.take(MAX_THREADS));
    threads.sort_unstable();
    threads.dedup();
    threads
}

pub(super) struct Reader<'a> {
    objects: &'a Objects,
    codes: &'a mut Codes,
    now: u64,
    /// The last that were read, by their addresses.
    windows: Vec<(u64, Vec<u8>)>,
    frame_count: usize,
}

impl<'a> Reader<'a> {
    pub fn new(objects: &'a Objects, codes: &'a mut Codes, now: u64) -> Self {
        Self {
            objects,
            codes,
            now,
            windows: Vec::new(),
            frame_count: 0,
        }
    }

    /// Innermost first. `None` if the thread changed too much meanwhile. Before 3.11 each run has
    /// one frame and no entry.
    pub fn runs(mut self, thread: u64) -> Option<Vec<SeenRun>> {
        let (objects, layout) = (self.objects, &self.objects.layout);
        let mut current = objects.word(thread, layout.current)?;
        let (mut runs, mut outermost_caller) = (Vec::new(), 0);
        if layout.minor == 12 {
            current = objects.word(current, 0)?;
        }
        while current != 0 {
            match layout.minor {
                ..=10 if runs.len() == MAX_HEAP_FRAMES => break,
                ..=10 => {
                    let header = objects.bytes(current, layout.frame.size)?;
                    let code = word(&header, layout.frame.code)?;
                    let frames = vec![SeenFrame {
                        code: self.codes.present(objects, code, self.now)?,
                        address: current,
                        instruction: 0,
                    }];
                    runs.push(SeenRun { entry: 0, frames });
                    current = word(&header, layout.frame.previous)?;
                }
                // A `_PyCFrame` has its innermost frame and the next outer one.
                11 => {
                    let link = objects.bytes(current, 24)?;
                    let (frame, previous) = (word(&link, 8)?, word(&link, 16)?);
                    if previous != 0 {
                        let (SeenRun { frames, .. }, caller) = self.run(frame)?;
                        let entry = current;
                        runs.push(SeenRun { entry, frames });
                        outermost_caller = caller;
                    }
                    current = previous;
                }
                _ => {
                    let (run, outer) = self.run(current)?;
                    runs.push(run);
                    current = outer;
                }
            }
        }
        runs.retain(|run| !run.frames.is_empty());
        // Else a later call from C took the frame's place, and would pass for the thread's first.
        (outermost_caller == 0).then_some(runs)
    }

    /// Also gives the frame that called into its C frame.
    fn run(&mut self, mut address: u64) -> Option<(SeenRun, u64)> {
        const OWNED_BY_C: u8 = 3;
        let (objects, layout) = (self.objects, &self.objects.layout);
        let mut frames = Vec::new();
        loop {
            self.frame_count += 1;
            (self.frame_count <= MAX_FRAMES).then_some(())?;
            let header = self.header(address)?;
            let mark = *header.get(layout.frame.mark as usize)?;
            let previous = word(header, layout.frame.previous)?;
            let is_entry = layout.minor > 11 && mark >= OWNED_BY_C;
            if !is_entry {
                // The lowest bits are tags.
                let code = word(header, layout.frame.code)? & !3;
                let instruction = word(header, layout.frame.instruction)?;
                let code = self.codes.present(objects, code, self.now)?;
                code.holds(instruction).then_some(())?;
                let code = code.running(instruction);
                push_outer(
                    &mut frames,
                    SeenFrame {
                        code,
                        address,
                        instruction,
                    },
                );
            }
            if is_entry || (layout.minor == 11 && mark == 1) {
                let entry = address;
                return Some((SeenRun { entry, frames }, previous));
            }
            address = previous;
        }
    }

    fn header(&mut self, address: u64) -> Option<&[u8]> {
        let end = address.checked_add(self.objects.layout.frame.size)?;
        let holds = |(start, bytes): &(u64, Vec<u8>)| {
            *start <= address && end - start <= bytes.len() as u64
        };
        let known = self.windows.iter().rposition(holds);
        let index = known.or_else(|| {
            let start = (address & !(PAGE_BYTES - 1)).max(address.saturating_sub(WINDOW_BYTES));
            let bytes = self.objects.bytes(start, end - start)?;
            self.windows.push((start, bytes));
            Some(self.windows.len() - 1)
        })?;
        let (start, bytes) = &self.windows[index];
        Some(&bytes[(address - start) as usize..])
    }
}

/// Drops the inner frames if this one shows that they have ended.
fn push_outer(frames: &mut Vec<SeenFrame>, frame: SeenFrame) {
    if frame.code.has_returned(frame.instruction) {
        return frames.clear();
    }
    if let Some(size) = frame.code.identity.frame_bytes
        && let Some(inner) = frames.iter().rfind(|inner| !inner.code.is_generator())
        && inner.address != frame.address.wrapping_add(size)
        && inner.address % PAGE_BYTES > MAX_CHUNK_HEADER_BYTES
    {
        frames.clear();
    }
    frames.push(frame);
}
