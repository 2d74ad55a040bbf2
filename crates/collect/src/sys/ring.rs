//! A perf ring buffer: one page of control words, then data that the kernel writes and we read.
//!
//! ```text
//!        tail                 head
//!         ▼                    ▼
//! | free  | ours to read ...   | free, the kernel's to write |
//! ```

use std::ffi::c_void;
use std::mem::offset_of;
use std::num::NonZeroUsize;
use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use nix::errno::Errno;
use nix::sys::mman::{MapFlags, ProtFlags, mmap, munmap};
use perf_event_open_sys::bindings::perf_event_mmap_page;

use super::perf::PerfEvent;

const HEADER_SIZE: usize = 8;
const HEAD: usize = offset_of!(perf_event_mmap_page, data_head);
const TAIL: usize = offset_of!(perf_event_mmap_page, data_tail);

pub struct Ring {
    base: NonNull<c_void>,
    page_size: usize,
    data_size: usize,
    /// A record that wraps round the end, made whole.
    joined: Vec<u8>,
    /// The least room that there was for the records that came during the last drain.
    room_meanwhile: usize,
    pub owner: Arc<PerfEvent>,
}

// SAFETY: the mapping belongs to this value alone, and to no particular thread.
unsafe impl Send for Ring {}

impl Ring {
    /// `data_size` must be a power of two, and at least a page.
    pub fn map(owner: PerfEvent, page_size: usize, data_size: usize) -> nix::Result<Self> {
        let length = NonZeroUsize::new(page_size + data_size).ok_or(Errno::EINVAL)?;
        // A writable mapping tells the kernel never to overwrite what we have not read.
        let protection = ProtFlags::PROT_READ | ProtFlags::PROT_WRITE;
        // SAFETY: a new mapping, at an address that the kernel chooses, aliases nothing.
        let base = unsafe { mmap(None, length, protection, MapFlags::MAP_SHARED, &owner, 0) }?;
        Ok(Self {
            base,
            page_size,
            data_size,
            joined: Vec::new(),
            room_meanwhile: data_size,
            owner: Arc::new(owner),
        })
    }

    /// Hands over each waiting record, and returns the least room that they left the kernel.
    pub fn drain(&mut self, mut on_record: impl FnMut(&[u8])) -> usize {
        // Acquire: the records are written before the head that covers them.
        let head = self.control_word(HEAD).load(Ordering::Acquire);
        let mut tail = self.control_word(TAIL).load(Ordering::Relaxed);
        let waiting = (head.wrapping_sub(tail) as usize).min(self.data_size);
        let room = (self.data_size - waiting).min(self.room_meanwhile);
        self.room_meanwhile = self.data_size;
        let mut joined = std::mem::take(&mut self.joined);
        let mut left = waiting;
        while left >= HEADER_SIZE {
            // Records are 8-byte aligned, so a header never wraps.
            let start = tail as usize % self.data_size;
            let size = match self.data(start, HEADER_SIZE) {
                [.., first, second] => usize::from(u16::from_ne_bytes([*first, *second])),
                _ => 0,
            };
            if !(HEADER_SIZE..=left).contains(&size) {
                break;
            }
            match self.data(start, size) {
                whole if whole.len() == size => on_record(whole),
                first => {
                    joined.clear();
                    joined.extend_from_slice(first);
                    joined.extend_from_slice(self.data(0, size - first.len()));
                    on_record(&joined);
                }
            }
            let old_tail = tail;
            (tail, left) = (tail.wrapping_add(size as u64), left - size);
            // Release: we have finished reading before the kernel may write there again.
            self.control_word(TAIL).store(tail, Ordering::Release);
            // A reader that stalls here lets the ring fill, and has made room by the next drain.
            let new_head = self.control_word(HEAD).load(Ordering::Relaxed);
            if new_head != head {
                let taken = new_head.wrapping_sub(old_tail) as usize;
                let free = self.data_size.saturating_sub(taken);
                self.room_meanwhile = self.room_meanwhile.min(free);
            }
        }
        self.control_word(TAIL).store(head, Ordering::Release);
        self.joined = joined;
        room
    }

    fn control_word(&self, offset: usize) -> &AtomicU64 {
        // SAFETY: both offsets are of aligned u64s in the first page, which lives as long as
        // `self`, and the kernel only reads and writes them whole.
        unsafe { AtomicU64::from_ptr(self.base.byte_add(offset).cast().as_ptr()) }
    }

    /// Cut at the ring's end. Callers ask only for bytes between the tail and the head.
    fn data(&self, start: usize, size: usize) -> &[u8] {
        // SAFETY: `start` is below `data_size` and the length is cut to fit, so the slice is in
        // the mapping; the kernel does not write between tail and head.
        unsafe {
            let first = self.base.byte_add(self.page_size + start).cast().as_ptr();
            std::slice::from_raw_parts(first, size.min(self.data_size - start))
        }
    }
}

impl Drop for Ring {
    fn drop(&mut self) {
        // SAFETY: this is the range that `map` made, and no borrow of it outlives `self`.
        let _ = unsafe { munmap(self.base, self.page_size + self.data_size) };
    }
}

#[cfg(test)]
mod tests {
    use perf_event_open_sys::bindings::{
        PERF_COUNT_SW_PAGE_FAULTS, PERF_SAMPLE_IP, PERF_TYPE_SOFTWARE, perf_event_attr,
    };

    use super::*;
    use crate::sys::perf::THIS_THREAD;

    #[test]
    fn a_ring_that_fills_while_it_is_drained_is_known_to_have_been_full() {
        const RECORD_BYTES: usize = HEADER_SIZE + 8;
        let page = crate::host::page_size();
        let mut attr = perf_event_attr {
            type_: PERF_TYPE_SOFTWARE,
            config: PERF_COUNT_SW_PAGE_FAULTS.into(),
            sample_type: PERF_SAMPLE_IP.into(),
            ..Default::default()
        };
        attr.sample_period = 1;
        attr.set_exclude_kernel(1);
        let event = PerfEvent::open(&attr, THIS_THREAD, None, None).unwrap();
        let mut ring = Ring::map(event, page, page).unwrap();
        // The allocator maps and unmaps so large a block each time.
        let fault =
            |times| (0..times).for_each(|_| drop(std::hint::black_box(vec![0u8; 64 << 20])));
        let capacity = page / RECORD_BYTES;

        fault(capacity / 4);
        let (owner, mut stalls) = (ring.owner.clone(), Some(capacity));
        let first = ring.drain(|_| {
            fault(stalls.take().unwrap_or(0));
            owner.set_enabled(false).unwrap();
        });
        assert!(first > page / 2);
        assert!(ring.drain(|_| ()) <= RECORD_BYTES);
        assert_eq!(ring.drain(|_| ()), page);
    }
}
