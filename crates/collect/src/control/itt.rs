//! Offers the ITT library to the program from memory, so that there is no file to install or remove.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Write};
use std::iter;
use std::os::fd::AsRawFd;

use nix::sys::memfd::{MFdFlags, memfd_create};

const LIBRARY: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/itt.so"));

pub(crate) struct IttLibrary(File);

impl IttLibrary {
    pub fn new() -> io::Result<Self> {
        let mut file = File::from(memfd_create(c"pitot-itt", MFdFlags::MFD_CLOEXEC)?);
        file.write_all(LIBRARY).map(|()| Self(file))
    }

    /// A program that finds the second variable announces all its generated code.
    pub fn environment(&self, names_code: bool) -> impl Iterator<Item = (OsString, OsString)> {
        let path = format!("/proc/{}/fd/{}", std::process::id(), self.0.as_raw_fd());
        let names =
            iter::once("INTEL_LIBITTNOTIFY64").chain(names_code.then_some("INTEL_JIT_PROFILER64"));
        names.map(move |name| (name.into(), path.clone().into()))
    }
}
