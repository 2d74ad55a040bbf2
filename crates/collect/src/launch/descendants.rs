//! The program with all that it has started, so that `--kill` ends a script's children too.

use std::sync::OnceLock;
use std::time::Instant;

use nix::errno::Errno;
use nix::sys::prctl;
use nix::sys::signal::{Signal, kill};
use nix::sys::wait::{Id, WaitPidFlag, WaitStatus, waitid};
use nix::unistd::Pid;

use crate::host::{self, TaskStat};
use crate::sys::process::KILL_GRACE;

/// What descended from pitot before any program did: its witness, and whatever a shell left to it
/// with `exec`. Set once pitot adopts orphans, which holds for the whole process.
static BYSTANDERS: OnceLock<Vec<TaskStat>> = OnceLock::new();

/// From now on, a process whose parent ends becomes pitot's child, and so can still be found.
pub(super) fn adopt_orphans() {
    BYSTANDERS.get_or_init(|| {
        // If this is refused, only the orphans escape.
        let _ = prctl::set_child_subreaper(true);
        with_descendants(is_child)
    });
}

pub(super) fn adopts_orphans() -> bool {
    BYSTANDERS.get().is_some()
}

fn bystanders() -> impl Iterator<Item = &'static TaskStat> {
    BYSTANDERS.get().into_iter().flatten()
}

/// As init would have. To `kill -0` a zombie is alive, so a script could wait for one for ever.
pub(super) fn reap_orphans(program: Option<Pid>) {
    if !adopts_orphans() || peek(Id::All) == Ok(WaitStatus::StillAlive) {
        return;
    }
    // The kernel gives orphans to the main thread.
    let list = format!("/proc/self/task/{}/children", std::process::id());
    let children: String = host::read(list).unwrap_or_default();
    for pid in children.split_whitespace().flat_map(str::parse::<u32>) {
        let child = Pid::from_raw(pid as i32);
        if Some(child) != program && !bystanders().any(|task| task.pid == pid && is_child(task)) {
            let _ = waitid(Id::Pid(child), WaitPidFlag::WEXITED | WaitPidFlag::WNOHANG);
        }
    }
}

/// Like any wait without `__WALL`, it does not see a helper whose exit signal is not SIGCHLD.
fn peek(child: Id) -> nix::Result<WaitStatus> {
    waitid(
        child,
        WaitPidFlag::WEXITED | WaitPidFlag::WNOHANG | WaitPidFlag::WNOWAIT,
    )
}

fn pid_of(task: &TaskStat) -> Pid {
    Pid::from_raw(task.pid as i32)
}

fn is_child(task: &TaskStat) -> bool {
    task.parent == std::process::id()
}

fn is_among<'a>(task: &TaskStat, mut known: impl Iterator<Item = &'a TaskStat>) -> bool {
    known.any(|known| known.pid == task.pid && known.is_alive())
}

/// The program, or an orphan of its.
fn is_programs(task: &TaskStat) -> bool {
    is_child(task)
        && !is_among(task, bystanders())
        && peek(Id::Pid(pid_of(task))) != Err(Errno::ECHILD)
}

fn with_descendants(is_root: impl Fn(&TaskStat) -> bool) -> Vec<TaskStat> {
    let (mut family, mut others): (Vec<_>, Vec<_>) = host::numbered_entries("/proc", "")
        .into_iter()
        .filter_map(host::task_stat)
        .partition(is_root);
    let mut next = 0;
    while let Some(parent) = family.get(next).map(|member| member.pid) {
        family.extend(others.extract_if(.., |other| other.parent == parent));
        next += 1;
    }
    family
}

/// The ending of the program's processes. It never blocks, since they may need pitot to answer.
pub(super) struct Kill {
    members: Vec<TaskStat>,
    /// Those that have had SIGTERM.
    asked: Vec<TaskStat>,
    deadline: Instant,
}

impl Kill {
    pub fn start() -> Self {
        let mut kill = Self {
            members: Vec::new(),
            asked: Vec::new(),
            deadline: Instant::now() + KILL_GRACE,
        };
        kill.refresh();
        kill.ask(|_| true);
        kill
    }

    pub fn is_over(&self) -> bool {
        self.members.is_empty()
    }

    /// Gives the processes that it has now sent SIGKILL.
    pub fn advance(&mut self) -> Vec<u32> {
        if !self.is_over() && Instant::now() >= self.deadline {
            return self.force();
        }
        if !self.members.iter().all(TaskStat::is_alive) {
            self.refresh();
            // A newcomer whose parent lives may be saving that parent's work.
            self.ask(is_child);
        }
        Vec::new()
    }

    fn refresh(&mut self) {
        // One listing can miss the child of a process that ends meanwhile.
        for _ in 0..2 {
            self.members =
                with_descendants(|task| is_programs(task) || is_among(task, self.members.iter()));
            if !self.is_over() {
                return;
            }
        }
    }

    fn ask(&mut self, is_due: impl Fn(&TaskStat) -> bool) {
        for member in &self.members {
            if is_due(member)
                && !is_among(member, self.asked.iter())
                && signal(member, Signal::SIGTERM)
            {
                self.asked.push(*member);
            }
        }
    }

    fn force(&mut self) -> Vec<u32> {
        let mut killed = Vec::new();
        loop {
            let before = killed.len();
            self.refresh();
            for member in &self.members {
                if !killed.contains(&member.pid) && signal(member, Signal::SIGKILL) {
                    killed.push(member.pid);
                }
            }
            if killed.len() == before {
                self.members.clear();
                return killed;
            }
        }
    }
}

fn signal(task: &TaskStat, signal: Signal) -> bool {
    task.is_alive() && kill(pid_of(task), signal).is_ok()
}
