//! Offers the ITT library to the program from memory, so that there is no file to install or remove.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Write};
use std::iter;
use std::os::fd::AsRawFd;
use std::sync::Arc;

use nix::fcntl::{FcntlArg, SealFlag, fcntl};
use nix::sys::memfd::{MFdFlags, memfd_create};
use pitot_ingest::IttRing;

const LIBRARY: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/itt.so"));
/// What `ring_path` in `itt_tasks.c` starts as. Any path of a descriptor is shorter.
const RING_PATH: &[u8] = b"the path of pitot's ring of tasks";

pub(crate) struct IttLibrary {
    library: File,
    /// For tasks and frames. It takes memory only as the program fills it.
    pub ring: io::Result<Arc<File>>,
}

fn path(file: &File) -> String {
    format!("/proc/{}/fd/{}", std::process::id(), file.as_raw_fd())
}

fn new_ring() -> io::Result<Arc<File>> {
    let flags = MFdFlags::MFD_CLOEXEC | MFdFlags::MFD_ALLOW_SEALING;
    let file = File::from(memfd_create(c"pitot-itt-ring", flags)?);
    file.set_len(IttRing::BYTES)?;
    fcntl(&file, FcntlArg::F_ADD_SEALS(SealFlag::F_SEAL_SHRINK))?;
    Ok(Arc::new(file))
}

impl IttLibrary {
    pub fn new() -> io::Result<Self> {
        let (mut bytes, ring) = (LIBRARY.to_vec(), new_ring());
        let place = (bytes.windows(RING_PATH.len())).position(|own| own == RING_PATH);
        if let (Some(place), Ok(ring)) = (place, &ring) {
            let path = path(ring).into_bytes().into_iter().chain([0]);
            (bytes[place..].iter_mut().zip(path)).for_each(|(byte, new)| *byte = new);
        }
        let mut library = File::from(memfd_create(c"pitot-itt", MFdFlags::MFD_CLOEXEC)?);
        library.write_all(&bytes).map(|()| Self { library, ring })
    }

    /// A program that finds the second variable announces all its generated code.
    pub fn environment(&self, names_code: bool) -> impl Iterator<Item = (OsString, OsString)> {
        let path = path(&self.library);
        let names =
            iter::once("INTEL_LIBITTNOTIFY64").chain(names_code.then_some("INTEL_JIT_PROFILER64"));
        names.map(move |name| (name.into(), path.clone().into()))
    }
}
