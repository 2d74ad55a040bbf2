//! Offers the ITT library to the program from memory, so that there is no file to install or remove.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::AsRawFd;

use nix::sys::memfd::{MFdFlags, memfd_create};

const LIBRARY: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/itt.so"));

pub(crate) struct IttLibrary(File);

impl IttLibrary {
    pub fn new() -> io::Result<Self> {
        let mut file = File::from(memfd_create(c"pitot-itt", MFdFlags::MFD_CLOEXEC)?);
        file.write_all(LIBRARY).map(|()| Self(file))
    }

    pub fn environment(&self) -> (OsString, OsString) {
        let path = format!("/proc/{}/fd/{}", std::process::id(), self.0.as_raw_fd());
        ("INTEL_LIBITTNOTIFY64".into(), path.into())
    }
}
