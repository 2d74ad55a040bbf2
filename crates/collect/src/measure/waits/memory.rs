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

/// A C string that is not empty.
pub(super) fn text(task: Task, address: u64, max_bytes: usize) -> Option<String> {
    let mut buffer = vec![0; max_bytes];
    let bytes = read(task, address, &mut buffer).ok()?;
    let text = std::ffi::CStr::from_bytes_until_nul(bytes).ok()?;
    (!text.is_empty()).then(|| text.to_string_lossy().into_owned())
}
