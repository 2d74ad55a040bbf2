//! Reads another process's memory without stopping it.

use std::io::IoSliceMut;

use nix::sys::uio::{RemoteIoVec, process_vm_readv};
use nix::unistd::Pid;
use pitot_ingest::record::Task;

/// Stops short at the first page that the process could not read either, such as a stack's guard.
pub(super) fn read(task: Task, address: u64, buffer: &mut [u8]) -> nix::Result<&[u8]> {
    let remote = [RemoteIoVec {
        base: address as usize,
        len: buffer.len(),
    }];
    let thread = Pid::from_raw(task.tid as i32);
    let length = process_vm_readv(thread, &mut [IoSliceMut::new(buffer)], &remote)?;
    Ok(&buffer[..length])
}

/// A thread's stack from `sp` up, and whether there is more of it.
pub(super) fn stack(task: Task, sp: u64, buffer: &mut [u8]) -> nix::Result<(&[u8], bool)> {
    let mut length = 0;
    // Most are shallow, and what lies above a stack may well be readable.
    for end in [8 << 10, 32 << 10, usize::MAX].map(|end| end.min(buffer.len())) {
        let address = sp.wrapping_add(length as u64);
        let part = match read(task, address, &mut buffer[length..end]) {
            Err(errno) if length == 0 => return Err(errno),
            part => part.unwrap_or_default(),
        };
        let top = thread_block(address, part);
        length += top.unwrap_or(part.len());
        if top.is_some() || length < end {
            return Ok((&buffer[..length], false));
        }
    }
    Ok((buffer, true))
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

/// A C string that is not empty.
pub(super) fn text(task: Task, address: u64, max_bytes: usize) -> Option<String> {
    let mut buffer = vec![0; max_bytes];
    let bytes = read(task, address, &mut buffer).ok()?;
    let text = std::ffi::CStr::from_bytes_until_nul(bytes).ok()?;
    (!text.is_empty()).then(|| text.to_string_lossy().into_owned())
}

#[cfg(all(test, target_arch = "x86_64", target_env = "gnu"))]
mod tests {
    use super::*;

    #[test]
    fn a_threads_stack_ends_at_its_control_block() {
        let own = || {
            let (pid, mut buffer) = (std::process::id(), vec![0; 1 << 20]);
            let sp = (&raw const pid).addr() as u64;
            let (bytes, is_cut) = stack(Task { pid, tid: pid }, sp, &mut buffer).unwrap();
            let block = nix::sys::pthread::pthread_self();
            assert_eq!((sp + bytes.len() as u64, is_cut), (block, false));
        };
        std::thread::spawn(own).join().unwrap();
    }
}
