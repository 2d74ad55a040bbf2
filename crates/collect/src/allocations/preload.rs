//! The variables that load the library into a program, and the ring that it reports through.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Write};
use std::os::fd::AsRawFd;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::sync::Arc;

use nix::fcntl::{FcntlArg, SealFlag, fcntl};
use nix::sys::memfd::{MFdFlags, memfd_create};
use nix::sys::resource::{Resource, getrlimit};
use pitot_ingest::AllocationRing;

use super::install::{FILE_NAME, install};
use crate::Failure;
use crate::launch::Environment;

const MIN_LIMIT_OVER_LIBRARY: u64 = 4;

pub(crate) struct Preload {
    pub ring: Arc<File>,
    pub variables: Environment,
}

fn new_ring(name: &str) -> io::Result<File> {
    let flags = MFdFlags::MFD_CLOEXEC | MFdFlags::MFD_ALLOW_SEALING;
    let file = File::from(memfd_create(name, flags)?);
    // If a page could not be had later, the program would get SIGBUS. One that is only reserved
    // would cost it a fault of its own.
    let (zeros, length) = (vec![0; 256 << 10], AllocationRing::BYTES as usize);
    for offset in (0..length).step_by(zeros.len()) {
        (&file).write_all(&zeros[..zeros.len().min(length - offset)])?;
    }
    fcntl(&file, FcntlArg::F_ADD_SEALS(SealFlag::F_SEAL_SHRINK))?;
    Ok(file)
}

/// The library's memory counts against the program's limits, and could keep it from running.
fn check_limits() -> Result<(), Failure> {
    for (resource, flag, mib) in [
        (Resource::RLIMIT_DATA, 'd', 24),
        (Resource::RLIMIT_AS, 'v', 80),
    ] {
        let kib = getrlimit(resource).map_or(u64::MAX, |(soft, _)| soft >> 10);
        let least_kib = (mib << 10) * MIN_LIMIT_OVER_LIBRARY;
        if kib < least_kib {
            let what = format!("--allocations would take too much of `ulimit -{flag}`");
            return Err(Failure::new(what)
                .note(format!(
                    "the limit is {kib} KiB, and its library takes {mib} MiB in each process"
                ))
                .help(format!(
                    "raise `ulimit -{flag}` to {least_kib} or more, or record `-e page-faults` instead"
                )));
        }
    }
    Ok(())
}

impl Preload {
    /// `environment` is what the program would have otherwise.
    pub fn new(environment: &Environment) -> Result<Self, Failure> {
        check_limits()?;
        let library = install()?;
        // The library checks the name, which no other user can learn.
        let secret = RandomState::new().hash_one(0);
        let name = format!("{}{secret:016x}", AllocationRing::NAME);
        let ring = new_ring(&name).map_err(|error| {
            Failure::new(format!("cannot make the ring for allocations: {error}"))
                .help("it takes 52 MB; check `ulimit -f` and the free memory")
        })?;
        let (pid, fd) = (std::process::id(), ring.as_raw_fd());
        let given = |name: &str| environment.get(OsStr::new(name)).map(|it| it.as_bytes());
        // An outer pitot's would count every block again.
        let others = (given("LD_PRELOAD").unwrap_or_default())
            .split(|byte| b" :".contains(byte))
            .filter(|path| !path.is_empty() && !path.ends_with(FILE_NAME.as_bytes()));
        let libraries = Vec::from_iter([library.as_os_str().as_bytes()].into_iter().chain(others));
        // AddressSanitizer otherwise ends a program in which any library comes before it.
        let options = [&b"verify_asan_link_order=0"[..]].into_iter();
        let options = Vec::from_iter(options.chain(given("ASAN_OPTIONS")));
        let variables = [
            ("LD_PRELOAD", libraries.join(&b':')),
            ("ASAN_OPTIONS", options.join(&b':')),
            (
                "PITOT_ALLOCATIONS",
                format!("/proc/{pid}/fd/{fd} /memfd:{name}").into(),
            ),
        ];
        Ok(Self {
            ring: Arc::new(ring),
            variables: (variables.map(|(name, value)| (name.into(), OsString::from_vec(value))))
                .into(),
        })
    }
}
