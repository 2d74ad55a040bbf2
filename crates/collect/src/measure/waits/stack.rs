//! Copies a blocked thread's stack, whose top is not known.
//!
//! Only pages that are in memory are read. Reading another would make it resident, or give the
//! program a fault of its own to handle.

use std::fs::File;
use std::os::unix::fs::FileExt;

use pitot_ingest::record::Task;

use super::memory;
use crate::host;

const IS_PRESENT: u64 = 1 << 63;
const IS_SWAPPED: u64 = 1 << 62;
/// Most stacks are shallow, and what lies above one may well be readable.
const MAX_READ_BYTES: usize = 16 << 10;

/// Gives the bytes from `sp` up, and whether there are more. `pagemap` is kept for the next call.
pub(super) fn copy<'a>(
    task: Task,
    sp: u64,
    pagemap: &mut Option<File>,
    buffer: &'a mut [u8],
) -> nix::Result<(&'a [u8], bool)> {
    let page_size = host::page_size();
    let skipped = sp as usize % page_size;
    let count = (skipped + buffer.len()).div_ceil(page_size);
    let all_states = page_states(task, pagemap, sp / page_size as u64, count);
    let (mut start, mut length) = (0, 0);
    while start < buffer.len() {
        let page = (skipped + start) / page_size;
        let states = all_states.get(page..).unwrap_or_default();
        let Some(&state) = states.first().filter(|&state| state & IS_SWAPPED == 0) else {
            break;
        };
        let is_alike = |other: &&u64| (*other ^ state) & (IS_PRESENT | IS_SWAPPED) == 0;
        let pages = (states.iter().take(MAX_READ_BYTES.div_ceil(page_size)))
            .take_while(is_alike)
            .count();
        let end = ((page + pages) * page_size - skipped).min(buffer.len());
        if state & IS_PRESENT != 0 {
            // A large local array may have pages that were never touched.
            buffer[length..start].fill(0);
            let address = sp.wrapping_add(start as u64);
            let part = match memory::read(task, address, &mut buffer[start..end]) {
                Err(errno) if start == 0 => return Err(errno),
                part => part.unwrap_or_default(),
            };
            let top = thread_block(address, part);
            length = start + top.unwrap_or(part.len());
            if length < end {
                break;
            }
        }
        start = end;
    }
    Ok((&buffer[..length], length == buffer.len()))
}

/// The file belongs to one program, so it is opened again after an `exec`.
fn page_states(task: Task, pagemap: &mut Option<File>, first: u64, count: usize) -> Vec<u64> {
    let mut bytes = vec![0; 8 * count];
    let mut read = |file: &Option<File>| {
        let length = file.as_ref()?.read_at(&mut bytes, 8 * first).ok()?;
        (length > 0).then_some(length)
    };
    let length = read(pagemap).or_else(|| {
        *pagemap = File::open(format!("/proc/{}/task/{}/pagemap", task.pid, task.tid)).ok();
        read(pagemap)
    });
    let words = bytes[..length.unwrap_or(0)].as_chunks().0.iter();
    words.map(|word| u64::from_ne_bytes(*word)).collect()
}

/// Where glibc's record of an x86-64 thread starts, just above its stack. Its first and third
/// words point at it.
fn thread_block(address: u64, bytes: &[u8]) -> Option<usize> {
    const ALIGNMENT: usize = 64;
    let points_at = |word: usize, target: usize| {
        let own = address.wrapping_add(target as u64).to_ne_bytes();
        bytes.get(word..word + 8) == Some(&own)
    };
    let mut starts = (address.wrapping_neg() as usize % ALIGNMENT..bytes.len()).step_by(ALIGNMENT);
    starts.find(|&at| points_at(at, at) && !points_at(at + 8, at) && points_at(at + 16, at))
}

#[cfg(all(test, target_arch = "x86_64", target_env = "gnu"))]
mod tests {
    use super::*;

    #[test]
    fn a_threads_stack_ends_at_its_control_block() {
        let own = || {
            let (pid, mut buffer) = (std::process::id(), vec![0; 1 << 20]);
            let sp = (&raw const pid).addr() as u64;
            let (bytes, is_cut) = copy(Task { pid, tid: pid }, sp, &mut None, &mut buffer).unwrap();
            let block = nix::sys::pthread::pthread_self();
            assert_eq!((sp + bytes.len() as u64, is_cut), (block, false));
        };
        std::thread::spawn(own).join().unwrap();
    }
}
