//! Reads a goroutine's stack in the live process, where it may be changing or long given up.

use pitot_process::Memory;

use super::code::{Call, Code};

const PAGE: u64 = 4096;
const MAX_FRAMES: usize = 2048;

pub(super) struct Goroutine<'a> {
    code: &'a Code<'a>,
    memory: &'a Memory,
    /// A walk goes only upward, so one page is enough.
    page: Option<u64>,
    bytes: [u8; PAGE as usize],
}

impl<'a> Goroutine<'a> {
    pub fn new(code: &'a Code<'a>, memory: &'a Memory) -> Self {
        Self {
            code,
            memory,
            page: None,
            bytes: [0; _],
        }
    }

    pub fn word(&mut self, address: u64) -> Option<u64> {
        let page = address - address % PAGE;
        if self.page != Some(page) {
            self.page = self.memory.read(page, &mut self.bytes).then_some(page);
        }
        let word = self.bytes[(address - self.page?) as usize..].first_chunk()?;
        Some(u64::from_le_bytes(*word))
    }

    /// The return addresses from `call`, whose function has its stack pointer at `sp`, up to the
    /// goroutine's start. `None` unless the code and the frame records bear out every one.
    pub fn callers(&mut self, mut call: Call, mut sp: u64) -> Option<Vec<u64>> {
        let mut callers = vec![self.word(sp.checked_sub(8)?).filter(|&pc| pc == call.pc)?];
        while !call.is_root {
            let saved = self.word(call.record(sp))?;
            sp = sp.checked_add(call.frame_size + 8)?;
            let caller = self.code.call(self.word(sp - 8)?)?;
            let has_records = call.frame_size > 0 && caller.frame_size > 0;
            if (has_records && saved != caller.record(sp))
                || !self.code.may_call(&caller, call.function)
                || self.code.switch_at(caller.pc).is_some()
                || callers.len() >= MAX_FRAMES
            {
                return None;
            }
            callers.push(caller.pc);
            call = caller;
        }
        Some(callers)
    }
}
