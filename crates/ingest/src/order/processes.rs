//! Follows processes and threads through fork, exec, renaming and exit.

use std::sync::Arc;

use pitot_process::procfs::task_name;
use pitot_process::{Mapping, Memory};
use rustc_hash::FxHashMap;

use super::address_space::AddressSpace;
use super::command_lines::{Command, Reading};
use super::data::{Backing, Regions};
use super::module_table::ModuleTable;
use super::{procfs, remapped};
use crate::decode::record::Task;

const UNKNOWN_NAME: &str = "[unknown]";

/// An entry for the log. Only what has been sampled gets one.
pub(crate) enum Definition {
    Process(u32, pitot_result::Process),
    Thread(u32, pitot_result::Thread),
}

struct Thread {
    name: String,
    id: Option<u32>,
}

#[derive(Default)]
struct Process {
    name: String,
    /// A child has its parent's until its own is read.
    command: Option<Arc<Command>>,
    has_own_command: bool,
    /// The time of its `exec`, if that was seen.
    start: u64,
    /// The module of its executable, which is the first that is mapped.
    program: Option<u32>,
    id: Option<u32>,
    threads: FxHashMap<u32, Thread>,
    /// Shared with the samples taken under it, and copied when it changes.
    space: Arc<AddressSpace>,
    /// Empty unless samples have data addresses. A fork shares them until they change.
    regions: Arc<Regions>,
    /// From `exec` to the first sample in user mode, the registers may be the old program's.
    may_be_in_exec: bool,
    /// The number of losses of records that its mappings have been read again for.
    losses_made_good: Option<u64>,
}

/// Where and when a sample was taken.
pub(crate) struct Context {
    pub thread: u32,
    pub space: Arc<AddressSpace>,
    pub may_be_in_exec: bool,
}

pub(crate) struct Processes {
    runtimes: Arc<pitot_runtimes::Context>,
    by_pid: FxHashMap<u32, Process>,
    process_count: u32,
    thread_count: u32,
    pub tracking_losses: u64,
    pub follows_data: bool,
    pub definitions: Vec<Definition>,
    /// The processes that were sampled before their command lines were read.
    pub lacking_commands: Vec<u32>,
    /// The log's ids of threads that will have no more samples.
    pub ended_threads: Vec<u32>,
    pub last_ended: Option<u32>,
}

impl Processes {
    pub fn new(runtimes: Arc<pitot_runtimes::Context>) -> Self {
        Self {
            runtimes,
            by_pid: FxHashMap::default(),
            process_count: 0,
            thread_count: 0,
            tracking_losses: 0,
            follows_data: false,
            definitions: Vec::new(),
            lacking_commands: Vec::new(),
            ended_threads: Vec::new(),
            last_ended: None,
        }
    }

    pub fn map(&mut self, pid: u32, mapping: Mapping, is_live: bool) {
        // An unknown process is read from /proc when it is first sampled.
        let process = self.by_pid.entry(pid).or_default();
        if process.start > 0 {
            process.program.get_or_insert(mapping.module.id);
        }
        let mut copies = match mapping.module.binary {
            Some(_) => Vec::new(),
            None => process.space.binaries_under(&mapping),
        };
        let memory = is_live.then(|| Memory::of(pid));
        copies.retain(|old| {
            remapped::is_kept(old, memory.as_ref(), process.program == Some(old.module.id))
        });
        process.map(pid, mapping, &self.runtimes);
        for copy in copies {
            Arc::make_mut(&mut process.space).insert(copy);
        }
    }

    pub fn regions(&mut self, pid: u32) -> &mut Arc<Regions> {
        &mut self.by_pid.entry(pid).or_default().regions
    }

    /// A reading that began before the process's `exec` may be of the program before.
    pub fn set_command(&mut self, Reading { pid, time, command }: Reading) {
        let Some(process) = self.by_pid.get_mut(&pid) else {
            return;
        };
        if process.start <= time.start && !process.has_own_command {
            (process.command, process.has_own_command) = (Some(Arc::new(command)), true);
            let definition = |id| Definition::Process(id, process.stored(pid));
            self.definitions.extend(process.id.map(definition));
        }
    }

    /// Reads from /proc what the records have not told of a task.
    pub fn adopt(&mut self, task: Task, modules: &mut ModuleTable) {
        let process = self.by_pid.entry(task.pid).or_default();
        if process.losses_made_good.is_none() {
            process.losses_made_good = Some(self.tracking_losses);
            process.read_again(task.pid, modules, &self.runtimes, self.follows_data);
        }
        process.threads.entry(task.tid).or_insert_with(|| Thread {
            name: live_name(task, modules).unwrap_or_else(|| process.name.clone()),
            id: None,
        });
    }

    pub fn fork(&mut self, child: Task, parent: Task) {
        let Some(process) = self.by_pid.get_mut(&parent.pid) else {
            self.by_pid.remove(&child.tid);
            return;
        };
        let Some(name) = process
            .threads
            .get(&parent.tid)
            .map(|thread| thread.name.clone())
        else {
            // The child's id may have belonged to a task whose exit was not seen.
            process.threads.remove(&child.tid);
            self.by_pid.remove(&child.tid);
            return;
        };
        let thread = (
            child.tid,
            Thread {
                name: name.clone(),
                id: None,
            },
        );
        if child.pid == parent.pid {
            process.threads.extend([thread]);
        } else {
            let (mut space, losses_made_good) = (process.space.clone(), process.losses_made_good);
            if !space.hosted.is_empty() {
                Arc::make_mut(&mut space).hosted = space.hosted.fork(child.pid);
            }
            let threads = [thread].into_iter().collect();
            let (command, program) = (process.command.clone(), process.program);
            let regions = process.regions.clone();
            self.by_pid.insert(
                child.pid,
                Process {
                    name,
                    command,
                    program,
                    threads,
                    space,
                    regions,
                    losses_made_good,
                    ..Process::default()
                },
            );
        }
    }

    pub fn exec(&mut self, time: u64, task: Task, name: String) {
        let threads = [(
            task.tid,
            Thread {
                name: name.clone(),
                id: None,
            },
        )]
        .into_iter()
        .collect();
        let losses_made_good = Some(self.tracking_losses);
        let before = self.by_pid.insert(
            task.pid,
            Process {
                name,
                threads,
                start: time,
                may_be_in_exec: true,
                losses_made_good,
                ..Process::default()
            },
        );
        let ended = before.into_iter().flat_map(|old| old.threads.into_values());
        self.ended_threads
            .extend(ended.filter_map(|thread| thread.id));
    }

    pub fn rename(&mut self, task: Task, name: String) {
        let process = self.by_pid.entry(task.pid).or_default();
        if task.tid == task.pid {
            process.name.clone_from(&name);
            let definition = |id| Definition::Process(id, process.stored(task.pid));
            self.definitions.extend(process.id.map(definition));
        }
        let id = process.threads.get(&task.tid).and_then(|thread| thread.id);
        if let (Some(id), Some(process)) = (id, process.id) {
            self.definitions.push(Definition::Thread(
                id,
                pitot_result::Thread {
                    process,
                    tid: task.tid,
                    name: name.clone(),
                    role: None,
                },
            ));
        }
        process.threads.insert(task.tid, Thread { name, id });
    }

    pub fn exit(&mut self, task: Task) {
        let Some(process) = self.by_pid.get_mut(&task.pid) else {
            return;
        };
        let ended = process.threads.remove(&task.tid);
        let id = ended.as_ref().and_then(|thread| thread.id);
        self.ended_threads.extend(id);
        self.last_ended = id.or(self.last_ended);
        if process.threads.is_empty() && (ended.is_some() || task.tid == task.pid) {
            self.by_pid.remove(&task.pid);
        }
    }

    pub fn pids(&self) -> impl Iterator<Item = u32> {
        self.by_pid.keys().copied()
    }

    pub fn knows(&self, pid: u32) -> bool {
        self.by_pid.contains_key(&pid)
    }

    pub fn name_of(&self, task: Task) -> Option<&str> {
        Some(&self.by_pid.get(&task.pid)?.threads.get(&task.tid)?.name)
    }

    pub fn has_several_threads(&self, pid: u32) -> bool {
        let own = |process: &Process| process.threads.keys().any(|&tid| tid != pid);
        self.by_pid.get(&pid).is_some_and(own)
    }

    /// Whether the thread is a runtime's own, such as a collector of garbage.
    pub fn is_service(&self, task: Task) -> bool {
        let both = self.by_pid.get(&task.pid).zip(self.name_of(task));
        both.is_some_and(|(process, name)| process.space.hosted.role_of(name).is_some())
    }

    pub fn sample(&mut self, task: Task, in_user_mode: bool, modules: &mut ModuleTable) -> Context {
        // A launched program's events start in `exec`, a little before the kernel reports that.
        let may_be_in_exec = self.process_count == 0 && modules.is_live();
        let process = self.by_pid.entry(task.pid).or_insert_with(|| Process {
            may_be_in_exec,
            ..Process::default()
        });
        if process.losses_made_good != Some(self.tracking_losses) {
            process.losses_made_good = Some(self.tracking_losses);
            process.read_again(task.pid, modules, &self.runtimes, self.follows_data);
        }
        process.may_be_in_exec &= !in_user_mode;
        if process.id.is_none() {
            let stored = process.stored(task.pid);
            (self.definitions).push(Definition::Process(self.process_count, stored));
            (self.lacking_commands).extend((!process.has_own_command).then_some(task.pid));
            self.process_count += 1;
        }
        let process_id = *process.id.get_or_insert(self.process_count - 1);
        let thread = process.threads.entry(task.tid).or_insert_with(|| Thread {
            name: live_name(task, modules).unwrap_or_else(|| process.name.clone()),
            id: None,
        });
        let thread_id = *thread.id.get_or_insert_with(|| {
            let stored = pitot_result::Thread {
                process: process_id,
                tid: task.tid,
                name: thread.name.clone(),
                role: None,
            };
            self.definitions
                .push(Definition::Thread(self.thread_count, stored));
            self.thread_count += 1;
            self.thread_count - 1
        });
        Context {
            thread: thread_id,
            space: process.space.clone(),
            may_be_in_exec: process.may_be_in_exec,
        }
    }
}

fn live_name(task: Task, modules: &ModuleTable) -> Option<String> {
    modules.is_live().then(|| task_name(task))?
}

impl Process {
    fn stored(&self, pid: u32) -> pitot_result::Process {
        pitot_result::Process {
            pid,
            name: self.name.clone(),
            command: self.command.as_deref().map(Command::masked),
        }
    }

    fn map(&mut self, pid: u32, mapping: Mapping, runtimes: &Arc<pitot_runtimes::Context>) {
        let space = Arc::make_mut(&mut self.space);
        space.hosted.map(pid, &mapping, runtimes);
        space.insert(mapping);
    }

    fn read_again(
        &mut self,
        pid: u32,
        modules: &mut ModuleTable,
        runtimes: &Arc<pitot_runtimes::Context>,
        follows_data: bool,
    ) {
        match live_name(Task { pid, tid: pid }, modules) {
            Some(name) => self.name = name,
            None if self.name.is_empty() => self.name = UNKNOWN_NAME.into(),
            None => {}
        }
        if !modules.is_live() {
            return;
        }
        for map in procfs::executable_maps(pid) {
            self.map(pid, modules.mapping(&map, None), runtimes);
        }
        for copy in remapped::find(pid, modules) {
            self.map(pid, copy, runtimes);
        }
        if follows_data {
            let regions = Arc::make_mut(&mut self.regions);
            (procfs::all_maps(pid).iter()).for_each(|map| regions.insert(Backing::of(map)));
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::SystemTime;

    use pitot_unwind::Arch;

    use super::*;

    #[test]
    fn a_sampled_thread_is_given_up_at_its_exit_or_at_an_exec() {
        let origin = SystemTime::UNIX_EPOCH;
        let runtimes = pitot_runtimes::Context::new(Arch::X86_64, None, origin, Arc::default());
        let mut modules = ModuleTable::new(None, origin, None);
        let mut processes = Processes::new(runtimes);
        let (main, other) = (Task { pid: 7, tid: 7 }, Task { pid: 7, tid: 8 });
        processes.sample(main, true, &mut modules);
        processes.sample(other, true, &mut modules);
        processes.exit(other);
        assert_eq!(processes.ended_threads, [1]);
        processes.exec(1, main, "next".into());
        processes.exit(main);
        assert_eq!(processes.ended_threads, [1, 0]);
    }
}
