//! Opens events on every thread of running processes, each thread exactly once.
//!
//! A thread that starts meanwhile has inherited the events if its parent had them, and needs its
//! own if not. Only the kernel's record of the fork tells which, so forks are watched until a
//! listing shows no thread that is not accounted for.

use std::collections::HashSet;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::time::Duration;

use nix::errno::Errno;
use nix::unistd::{Uid, User};
use perf_event_open_sys::bindings::PERF_RECORD_FORK;
use pitot_result::{Diagnostic, diagnostic};

use super::counter_set::CounterSet;
use super::counters::{OpenError, Opener, Task};
use crate::host::{self, threads};
use crate::sys::perf::{PerfEvent, THIS_THREAD};
use crate::sys::ring::Ring;
use crate::{Failure, attr};

const MAX_ROUNDS: usize = 50;
const MAX_CHILDREN_NAMED: usize = 8;
/// A thread that starts another while it has only some of its events passes on only those.
const MAX_TRIES_PER_THREAD: usize = 10;
/// A new thread shows in /proc a moment before its fork is reported.
const FORK_REPORT_DELAY: Duration = Duration::from_millis(3);

/// Gives each process once, by its own id where a thread's was given, and their number of threads.
pub(crate) fn check_targets(
    pids: &[u32],
    takes_children: bool,
) -> Result<(Vec<u32>, usize), Failure> {
    let mut processes = Vec::new();
    for &pid in pids {
        let status = format!("/proc/{pid}/status");
        let process = host::field(&status, "Tgid")
            .and_then(|id| id.parse().ok())
            .filter(|&id| host::task_stat(id).is_some());
        let process = process.ok_or_else(|| {
            Failure::new(format!("there is no running process {pid}")).help("`ps -e` lists them")
        })?;
        if let Some(errno) = refusal(process) {
            return Err(not_permitted(process).in_call("perf_event_open", errno, None));
        }
        if !processes.contains(&process) {
            processes.push(process);
        }
    }
    if takes_children {
        processes.extend(permitted_descendants(&processes));
    }
    let thread_count = processes.iter().map(|&pid| threads(pid).len()).sum();
    Ok((processes, thread_count))
}

pub fn may_attach_to(pid: u32) -> bool {
    host::task_stat(pid).is_some() && refusal(pid).is_none()
}

/// Why this user may not profile the process, if that is so.
fn refusal(pid: u32) -> Option<Errno> {
    let error = |tid: u32| PerfEvent::open(&attr::dummy(), tid as i32, None, None).err();
    let mut errors = threads(pid).into_iter().map(error);
    (errors.find(|error| *error != Some(Errno::ESRCH))?)
        .filter(|errno| matches!(errno, Errno::EACCES | Errno::EPERM))
}

/// The running children of `pids` and theirs, apart from `pids` themselves, pitot and its own.
fn descendants(pids: &[u32]) -> Vec<u32> {
    let mut others: Vec<_> = host::numbered_entries("/proc", "")
        .into_iter()
        .filter(|pid| *pid != std::process::id() && !pids.contains(pid))
        .filter_map(host::task_stat)
        .collect();
    let (mut family, mut next) = (pids.to_vec(), 0);
    while let Some(&parent) = family.get(next) {
        let children = others.extract_if(.., |other| other.parent == parent);
        family.extend(
            children
                .filter(|child| child.is_alive())
                .map(|child| child.pid),
        );
        next += 1;
    }
    family.split_off(pids.len())
}

fn permitted_descendants(pids: &[u32]) -> Vec<u32> {
    let all = descendants(pids).into_iter();
    all.filter(|&child| refusal(child).is_none()).collect()
}

fn not_permitted(pid: u32) -> Failure {
    let failure = Failure::new(format!("this user may not profile process {pid}"));
    let owner = host::field(&format!("/proc/{pid}/status"), "Uid")
        .and_then(|ids| ids.split_whitespace().next()?.parse().ok());
    match owner
        .map(Uid::from_raw)
        .filter(|&owner| owner != Uid::effective())
    {
        Some(owner) => {
            let name = User::from_uid(owner)
                .ok()
                .flatten()
                .map_or(format!("user {owner}"), |user| user.name);
            failure
                .note(format!("it belongs to {name}"))
                .help("run pitot as that user, or as root")
        }
        None => failure
            .note("it has changed its user or privileges, or has forbidden others to look into it")
            .help("run pitot as root, or launch the program under pitot"),
    }
}

/// Far cheaper than listing them.
fn thread_count(pid: u32) -> u64 {
    fs::metadata(format!("/proc/{pid}/task")).map_or(0, |directory| directory.nlink())
}

pub(super) fn attach(
    opener: &Opener,
    pids: &[u32],
    takes_children: bool,
    cpus: &[u32],
    notes: &mut Vec<Diagnostic>,
) -> Result<Vec<CounterSet>, OpenError> {
    notes.extend(earlier_children(pids, takes_children));
    let mut forks = ForkWatch::new(cpus);
    let (mut sets, mut covered) = (Vec::new(), HashSet::new());
    for round in 0.. {
        // A child that started since they were listed is like a new thread.
        let children = takes_children.then(|| permitted_descendants(pids));
        let mut listed: Vec<_> = (pids.iter().chain(children.iter().flatten()))
            .flat_map(|&pid| threads(pid).into_iter().map(move |tid| (pid, tid)))
            .collect();
        listed.retain(|(_, tid)| !covered.contains(tid));
        if round > 0 && !listed.is_empty() {
            std::thread::sleep(FORK_REPORT_DELAY);
            forks.add_children_to(&mut covered);
            listed.retain(|(_, tid)| !covered.contains(tid));
        }
        if listed.is_empty() {
            break;
        }
        if round == MAX_ROUNDS || (round > 0 && forks.is_blind) {
            let warning = diagnostic!(
                TasksNotMeasured,
                "{threads} threads started while pitot was attaching, and may not be measured",
                threads = listed.len()
            );
            notes.push(warning.with_help("attach again, or launch the program under pitot"));
            break;
        }
        for (pid, tid) in listed {
            covered.insert(tid);
            match open_thread(opener, &mut forks, pid, tid as i32) {
                Ok(opened) => sets.extend(opened),
                Err(OpenError {
                    errno: Errno::ESRCH,
                    ..
                }) => {}
                Err(refusal) => return Err(refusal),
            }
            forks.add_children_to(&mut covered);
        }
    }
    Ok(sets)
}

/// A wrapper script only waits, while a child that it has already started does the work.
fn earlier_children(pids: &[u32], takes_children: bool) -> Option<Diagnostic> {
    let mut children = descendants(pids);
    children.retain(|&child| !takes_children || refusal(child).is_some());
    let name = |pid: &u32| {
        let name: String = host::read(format!("/proc/{pid}/comm")).unwrap_or_default();
        format!("{name} (pid {pid})")
    };
    let names = Vec::from_iter(children.iter().take(MAX_CHILDREN_NAMED).map(name)).join(", ");
    let more = match children.len().saturating_sub(MAX_CHILDREN_NAMED) {
        _ if children.is_empty() => return None,
        0 => String::new(),
        more => format!(" and {more} more"),
    };
    let help = match takes_children {
        true => "this user may not profile them; run pitot as root",
        false => "to measure them too, add --children",
    };
    Some(
        diagnostic!(
            TasksNotMeasured,
            "children that were already running are not measured: {names}{more}",
            names,
            more
        )
        .with_help(help),
    )
}

fn open_thread(
    opener: &Opener,
    forks: &mut ForkWatch,
    pid: u32,
    tid: i32,
) -> Result<Vec<CounterSet>, OpenError> {
    let mut tries = 1;
    loop {
        let before = thread_count(pid);
        let sets = opener.open(Task::Running(tid))?;
        let watchers = forks.open_watchers(tid);
        // Closing them takes their copies away from a new thread too.
        if thread_count(pid) == before || tries == MAX_TRIES_PER_THREAD {
            forks.keep(watchers);
            return Ok(sets);
        }
        tries += 1;
    }
}

struct ForkWatch {
    rings: Vec<(u32, Ring)>,
    watchers: Vec<PerfEvent>,
    ids: HashSet<u64>,
    /// Some forks may have gone unseen.
    is_blind: bool,
}

impl ForkWatch {
    fn new(cpus: &[u32]) -> Self {
        let page_size = host::page_size();
        let ring = |&cpu: &u32| {
            let owner = PerfEvent::open(&attr::dummy(), THIS_THREAD, Some(cpu), None)?;
            Ok((cpu, Ring::map(owner, page_size, 4 * page_size)?))
        };
        let rings: nix::Result<_> = cpus.iter().map(ring).collect();
        Self {
            is_blind: rings.is_err(),
            rings: rings.unwrap_or_default(),
            watchers: Vec::new(),
            ids: HashSet::new(),
        }
    }

    fn open_watchers(&self, tid: i32) -> nix::Result<Vec<(u64, PerfEvent)>> {
        let mut attr = attr::dummy();
        attr.set_task(1);
        attr.set_inherit(1);
        attr.set_disabled(0);
        let open = |(cpu, ring): &(u32, Ring)| {
            let watcher = PerfEvent::open(&attr, tid, Some(*cpu), None)?;
            watcher.write_to(&ring.owner)?;
            Ok((watcher.id()?, watcher))
        };
        self.rings.iter().map(open).collect()
    }

    fn keep(&mut self, watchers: nix::Result<Vec<(u64, PerfEvent)>>) {
        self.is_blind |= !matches!(watchers, Ok(_) | Err(Errno::ESRCH));
        for (id, watcher) in watchers.unwrap_or_default() {
            self.ids.insert(id);
            self.watchers.push(watcher);
        }
    }

    fn add_children_to(&mut self, covered: &mut HashSet<u32>) {
        for (_, ring) in &mut self.rings {
            // After the header: pid, parent's pid, tid, parent's tid. The identifier comes last.
            let room = ring.drain(|record| {
                let word = |at: usize| Some(u32::from_ne_bytes(*record.get(at..)?.first_chunk()?));
                let is_kept = record
                    .last_chunk()
                    .is_some_and(|id| self.ids.contains(&u64::from_ne_bytes(*id)));
                covered.extend(word(16).filter(|_| is_kept && word(0) == Some(PERF_RECORD_FORK)));
            });
            self.is_blind |= room < 128;
        }
    }
}

/// The running processes, but for this one, whose program has this file name.
pub fn processes_named(name: &str) -> Vec<u32> {
    let has_name = |&pid: &u32| {
        let program = fs::read_link(format!("/proc/{pid}/exe")).unwrap_or_default();
        program.ends_with(name)
            || host::read::<String>(format!("/proc/{pid}/comm")).is_some_and(|short| short == name)
    };
    let is_another = |&pid: &u32| {
        pid != std::process::id() && host::task_stat(pid).is_some_and(|task| task.is_alive())
    };
    host::numbered_entries("/proc", "")
        .into_iter()
        .filter(has_name)
        .filter(is_another)
        .collect()
}
