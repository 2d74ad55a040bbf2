//! The CPUs that a program can ever run on. Its affinity is no bound, since it may widen that.

use std::collections::BTreeSet;
use std::thread;

use pitot_events::numbers_in;
use pitot_result::Scope;

use crate::host;

/// `None` if it is all of `online`, or not known.
pub(crate) fn narrower_than(online: &[u32], scope: &Scope) -> Option<Vec<u32>> {
    let cpus = match scope {
        Scope::Program => own(online),
        Scope::Processes(pids) => of_processes(pids),
        Scope::System => None,
    };
    cpus.filter(|cpus| !cpus.is_empty() && cpus.len() < online.len())
}

/// The kernel cuts a thread's wish for every CPU down to its cpuset.
fn own(online: &[u32]) -> Option<Vec<u32>> {
    let all = online.to_vec();
    let widen = move || host::bind_to(&all).and_then(|()| host::allowed_cpus());
    thread::Builder::new().spawn(widen).ok()?.join().ok()?
}

/// Each thread may be in a cpuset of its own.
fn of_processes(pids: &[u32]) -> Option<Vec<u32>> {
    let (mut names, mut in_use) = (BTreeSet::new(), BTreeSet::new());
    for &pid in pids {
        for tid in host::threads(pid) {
            let task = format!("/proc/{pid}/task/{tid}");
            names.extend(host::read::<String>(format!("{task}/cpuset")));
            let affinity = host::field(&format!("{task}/status"), "Cpus_allowed_list");
            in_use.extend(
                affinity
                    .and_then(|list| numbers_in(&list))
                    .unwrap_or_default(),
            );
        }
    }
    let mut cpus = BTreeSet::new();
    for name in names {
        let list = host::read::<String>(format!("/sys/fs/cgroup{name}/cpuset.cpus.effective"))
            .or_else(|| host::read(format!("/sys/fs/cgroup/cpuset{name}/cpuset.effective_cpus")));
        cpus.extend(numbers_in(&list?)?);
    }
    // Seen from a container, the name may be that of another cpuset.
    in_use.is_subset(&cpus).then(|| Vec::from_iter(cpus))
}
