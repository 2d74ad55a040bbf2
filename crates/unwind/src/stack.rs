//! Reads from a sample's copy of the stack.

use crate::End;

/// More than any signal frame takes, with the largest vector state.
const MAX_SIGNAL_FRAME_BYTES: u64 = 32 << 10;

/// Gives the word at an address outside the copy, as it was at another moment.
pub type Beyond<'a> = &'a dyn Fn(u64) -> Option<u64>;

pub struct Stack<'a> {
    start: u64,
    bytes: &'a [u8],
    /// Whether a larger copy would have held what lies past this one.
    was_cut: bool,
    beyond: Option<Beyond<'a>>,
}

impl<'a> Stack<'a> {
    pub fn new(start: u64, bytes: &'a [u8], was_cut: bool) -> Self {
        Stack {
            start,
            bytes,
            was_cut,
            beyond: None,
        }
    }

    pub fn extended(self, beyond: Beyond<'a>) -> Self {
        Stack {
            beyond: Some(beyond),
            ..self
        }
    }

    /// The sampled stack pointer.
    #[inline]
    pub fn start(&self) -> u64 {
        self.start
    }

    pub fn max_frames(&self) -> usize {
        self.bytes.len() / 8
    }

    /// The word at `address`, or the end of a walk that needs it.
    #[inline]
    pub fn read(&self, address: u64) -> Result<u64, End> {
        self.word(address)
            .map_or_else(|| self.read_beyond(address), Ok)
    }

    /// Only from the copy.
    #[inline]
    pub(crate) fn word(&self, address: u64) -> Option<u64> {
        let offset = usize::try_from(address.wrapping_sub(self.start)).ok()?;
        Some(u64::from_le_bytes(
            *self.bytes.get(offset..)?.first_chunk()?,
        ))
    }

    #[cold]
    fn read_beyond(&self, address: u64) -> Result<u64, End> {
        match self.beyond.and_then(|beyond| beyond(address)) {
            Some(word) => Ok(word),
            None if self.was_cut && address >= self.start => Err(End::CopyExhausted),
            None => Err(End::StackUnreadable),
        }
    }

    /// Notes where a signal interrupted the thread. If that is on another stack, the size of the
    /// copy is not to blame for what is missing.
    pub fn resume_at(&mut self, sp: u64) {
        if sp.wrapping_sub(self.start) > self.bytes.len() as u64 + MAX_SIGNAL_FRAME_BYTES {
            self.was_cut = false;
        }
    }
}
