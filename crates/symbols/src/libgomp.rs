//! Finds where a stripped libgomp waits for a lock. Its exported functions jump there, and so
//! leave no frame that would tell a critical section from a barrier.

use crate::Binary;

pub(crate) const LOCK_WAIT: &str = "gomp_mutex_lock_slow";
const MAX_FUNCTION_BYTES: u64 = 128;

pub(crate) fn is_lock_wait(binary: &Binary, function: u64) -> bool {
    let file = binary.path().file_name().unwrap_or_default();
    if !file.as_encoded_bytes().starts_with(b"libgomp") {
        return false;
    }
    let [Some(critical)] = binary.exported(["GOMP_critical_start"]) else {
        return false;
    };
    let size = (critical.end.saturating_sub(critical.start)).min(MAX_FUNCTION_BYTES);
    let code = binary.read_code(critical.start, size as usize);
    (0..code.len()).any(|at| {
        let distance = function
            .wrapping_sub(critical.start)
            .wrapping_sub(at as u64) as u32;
        let jump = match binary.elf.machine {
            object::elf::EM_AARCH64 => (0x1400_0000 | (distance >> 2) & 0x03ff_ffff)
                .to_le_bytes()
                .to_vec(),
            _ => [&[0xe9][..], &distance.wrapping_sub(5).to_le_bytes()].concat(),
        };
        code[at..].starts_with(&jump)
    })
}
