//! The variable-length parts of a record, once they are in a batch's buffer.

use crate::decode::record::Sample;

/// Where a part lies in the buffer. It is small, since each sample has seven.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) struct Span {
    start: u32,
    end: u32,
}

impl Span {
    /// A buffer is handed over long before it has 4 GiB.
    pub fn append(part: &[u8], bytes: &mut Vec<u8>) -> Self {
        let start = bytes.len() as u32;
        bytes.extend_from_slice(part);
        Self {
            start,
            end: bytes.len() as u32,
        }
    }

    pub fn of(self, bytes: &[u8]) -> &[u8] {
        &bytes[self.start as usize..self.end as usize]
    }

    #[cfg(test)]
    pub fn size(self) -> u32 {
        self.end - self.start
    }

    pub fn within(self, part: std::ops::Range<usize>) -> Self {
        Self {
            start: self.start + part.start as u32,
            end: self.start + part.end as u32,
        }
    }
}

/// Puts together the stack copies that are in pieces. `'a` keeps their buffers from being reused.
pub(crate) struct Joiner<'a> {
    joined: &'a mut Vec<u8>,
    /// The shared piece that `joined` has, and where. A hot loop's next sample has the same.
    shared: Option<(usize, &'a [u8])>,
}

impl<'a> Joiner<'a> {
    pub fn new(joined: &'a mut Vec<u8>) -> Self {
        Self {
            joined,
            shared: None,
        }
    }

    pub fn stack(&mut self, sample: &Sample<Span>, bytes: &'a [u8]) -> &[u8] {
        let first = sample.stack.of(bytes);
        let [shared, last] = sample.stack_rest.map(|piece| piece.of(bytes));
        if shared.is_empty() {
            return first;
        }
        let before = self.shared.replace((first.len(), shared));
        if before.is_some_and(|(at, own)| at == first.len() && std::ptr::eq(own, shared)) {
            self.joined[..first.len()].copy_from_slice(first);
            self.joined.truncate(first.len() + shared.len());
        } else {
            self.joined.clear();
            self.joined.extend_from_slice(first);
            self.joined.extend_from_slice(shared);
        }
        self.joined.extend_from_slice(last);
        self.joined
    }
}
