//! Says which limit on descriptors, threads or memory pitot has met.

use std::fmt::Display;

use nix::errno::Errno;
use nix::sys::eventfd::{EfdFlags, EventFd};
use nix::sys::resource::{Resource, getrlimit};

use crate::Failure;
use crate::sys::heap;

pub(crate) fn out_of_descriptors(needed: Option<usize>) -> Failure {
    let limit = getrlimit(Resource::RLIMIT_NOFILE).map_or(0, |(soft, _)| soft);
    let needed = needed.map_or_else(|| "more".into(), |needed| needed.to_string());
    Failure::new(format!("too few file descriptors: the limit on open files is {limit}, and this recording needs {needed}"))
        .note("each event takes one on each CPU")
        .help("raise the hard limit (`ulimit -Hn`), or record fewer events")
}

/// Whether fewer are free than the smallest step of a recording takes.
pub(crate) fn lacks_descriptors() -> bool {
    let opened: Result<Vec<_>, _> = (0..4)
        .map(|_| EventFd::from_flags(EfdFlags::EFD_CLOEXEC))
        .collect();
    opened.is_err_and(|errno| errno == Errno::EMFILE)
}

/// For calls that fail only when the machine has run out of something.
pub(crate) fn exhausted<E: Display>(action: &str) -> impl FnOnce(E) -> Failure {
    move |error| shortage(Failure::new(format!("cannot {action}: {error}")))
}

/// Adds what has run out. A thread is refused with EAGAIN whether tasks or memory are short.
fn shortage(failure: Failure) -> Failure {
    let limit = |resource| getrlimit(resource).map_or(0, |(soft, _)| soft);
    if lacks_descriptors() {
        failure
            .note(format!(
                "the limit on open files is {}",
                limit(Resource::RLIMIT_NOFILE)
            ))
            .help("raise the hard limit (`ulimit -Hn`)")
    } else if !heap::is_exhausted() {
        failure.help(
            "check the limit on processes and threads (`ulimit -u`, or the cgroup's pids.max)",
        )
    } else if let Some(bytes) = heap::address_space() {
        failure
            .note(format!(
                "pitot has used up its {} KiB of address space",
                bytes >> 10
            ))
            .help("raise `ulimit -v`")
    } else {
        failure
            .note("the system refuses pitot more memory")
            .help("raise `ulimit -d` or the job's limit on memory, or free some")
    }
}
