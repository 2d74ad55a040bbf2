//! Follows each stack from its root, to tell its activity and its OpenMP region.
//!
//! It goes by the order of the modules and not by names, since the runtimes are shipped without
//! inner symbols, and tail calls drop even the outer ones.
//!
//! ```text
//! first thread   main ─ solve ─ libgomp ─ solve._omp_fn.0 ─ …      worker   libgomp ─ solve._omp_fn.0 ─ …
//! zone           Program        Runtime   Body                              Runtime   Body
//! anchor         None           Launch    Launch                            Pool      Body
//! ```

use std::sync::Arc;

use pitot_result::{Caller, ModuleKind};
use rustc_hash::{FxHashMap, FxHashSet};

use super::roles::{Activity, Role};
use super::{CallTree, Node};

/// A worker of libgomp calls a region's last barrier right after its body, and only later the one
/// at which it waits for the next region.
const MAX_BYTES_TO_BARRIER: u64 = 16;
const MAX_LAUNCHES_NAMED: usize = 4;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Zone {
    /// Nothing but libc so far.
    Root,
    Program,
    /// With the number of the runtime's frames so far.
    Runtime(u8),
    Body,
    Mpi,
    /// Before `main`, and in `MPI_Init` and `MPI_Finalize`.
    Setup,
    /// A thread of MPI's own.
    Service,
}

/// How a stack came into a parallel region.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Anchor {
    None,
    /// From this site of the program.
    Launch(u32),
    /// As a worker, which is at this site of the runtime's outermost function.
    Pool(u32),
    /// As a worker, into this function.
    Body(u32),
    Tbb,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Phase {
    pub zone: Zone,
    pub anchor: Anchor,
    activity: Option<Activity>,
}

#[derive(Default)]
pub(super) struct Phases {
    /// By function.
    roles: Vec<Role>,
    modules_with_libc: FxHashSet<u32>,
    /// By node.
    all: Vec<Phase>,
    /// By site: the body that it starts, which is the one with the fewest frames between.
    launches: FxHashMap<u32, (u8, u32)>,
    /// By body: where the first thread came to it. That tells which region a task is in.
    within: FxHashMap<u32, Anchor>,
    /// The calls of bodies from a worker's outermost function, by that function and address.
    body_calls: FxHashSet<(u32, u64)>,
    labels: FxHashMap<u32, Arc<str>>,
}

impl Phases {
    /// Takes in what the tree has gained.
    pub fn catch_up(&mut self, tree: &CallTree) {
        let new = tree.functions().skip(self.roles.len());
        let of_libc = new.filter(|it| it.name.starts_with("__libc_start_"));
        self.modules_with_libc.extend(of_libc.map(|it| it.module));
        for function in tree.functions().skip(self.roles.len()) {
            let has_libc = self.modules_with_libc.contains(&function.module);
            (self.roles).push(Role::of(
                &function.name,
                tree.module(function.module),
                has_libc,
            ));
        }
        let mut bodies = Vec::new();
        for node in (self.all.len()..tree.node_count()).map(|node| tree.node(node as u32)) {
            let phase = self.step(tree, node, &mut bodies);
            self.all.push(phase);
        }
        for body in FxHashSet::from_iter(bodies) {
            self.labels.insert(body, self.label(tree, body));
        }
    }

    fn step(&mut self, tree: &CallTree, node: Node, bodies: &mut Vec<u32>) -> Phase {
        let start = |zone| Phase {
            zone,
            anchor: Anchor::None,
            activity: Some(Activity::Compute),
        };
        let (outer, caller) = match node.caller {
            Caller::Stack(caller) => (self.all[caller as usize], Some(tree.node(caller).site)),
            Caller::End(end) if end.is_truncated() => (start(Zone::Program), None),
            Caller::End(_) => (start(Zone::Root), None),
        };
        let function = tree.function_of(node.site);
        let is_computing = outer.activity == Some(Activity::Compute);
        let (zone, anchor, activity) = match (outer.zone, self.roles[function as usize]) {
            (_, Role::Placeholder) => {
                return Phase {
                    activity: None,
                    ..outer
                };
            }
            (Zone::Runtime(_), role @ (Role::Helper | Role::Call(_)))
                if caller.is_some_and(|site| is_body(tree, outer, site, function)) =>
            {
                bodies.push(function);
                let activity = match role {
                    Role::Call(activity) => activity,
                    _ => Activity::Compute,
                };
                (Zone::Body, self.enter(tree, outer, function), activity)
            }
            (Zone::Root, Role::Loader) => (Zone::Setup, outer.anchor, Activity::Compute),
            (Zone::Mpi | Zone::Setup | Zone::Service, _) | (_, Role::Helper | Role::Loader) => {
                return outer;
            }
            (Zone::Root, Role::MpiCall | Role::MpiInner) => {
                (Zone::Service, outer.anchor, Activity::Idle)
            }
            (_, Role::MpiCall | Role::MpiInner) => (Zone::Mpi, outer.anchor, Activity::Mpi),
            (_, Role::MpiFile) => (Zone::Mpi, outer.anchor, Activity::Io),
            (_, Role::MpiSetup) => (Zone::Setup, outer.anchor, Activity::Mpi),
            (Zone::Runtime(depth), Role::OpenMp | Role::OpenMpLock | Role::Call(_)) => {
                return Phase {
                    zone: Zone::Runtime(depth.saturating_add(1)),
                    ..outer
                };
            }
            (zone, Role::OpenMpLock) => (zone, outer.anchor, Activity::Lock),
            (_, Role::OpenMp) if !is_computing => return outer,
            (zone, Role::OpenMp) => {
                let anchor = match (zone, outer.anchor, caller) {
                    (Zone::Root, ..) => Anchor::Pool(node.site),
                    (_, Anchor::None, Some(site)) => Anchor::Launch(site),
                    (_, anchor, _) => anchor,
                };
                (Zone::Runtime(1), anchor, Activity::OpenMp)
            }
            (zone, Role::Tbb) => (zone, Anchor::Tbb, Activity::Idle),
            (zone, Role::Call(activity)) if is_computing => (zone, outer.anchor, activity),
            (_, Role::Call(_)) => return outer,
            (Zone::Runtime(_), _) | (Zone::Root | Zone::Program, Role::Outlined) => {
                bodies.push(function);
                (
                    Zone::Body,
                    self.enter(tree, outer, function),
                    Activity::Compute,
                )
            }
            (Zone::Body, _) => (Zone::Body, outer.anchor, Activity::Compute),
            _ => (Zone::Program, outer.anchor, Activity::Compute),
        };
        Phase {
            zone,
            anchor,
            activity: Some(activity),
        }
    }

    fn enter(&mut self, tree: &CallTree, outer: Phase, body: u32) -> Anchor {
        match (outer.anchor, outer.zone) {
            (Anchor::Launch(site), Zone::Runtime(depth)) => {
                let nearest = self.launches.entry(site).or_insert((depth, body));
                if depth < nearest.0 {
                    *nearest = (depth, body);
                }
                self.within.insert(body, outer.anchor);
                return outer.anchor;
            }
            (Anchor::Body(_), _) => {
                self.within.entry(body).or_insert(outer.anchor);
                return outer.anchor;
            }
            (Anchor::Pool(site), Zone::Runtime(1)) => {
                let site = tree.site(site);
                self.body_calls.insert((site.function, site.address));
            }
            _ => {}
        }
        Anchor::Body(body)
    }

    /// A body's first instruction has the line of its directive, and so has the call that starts it.
    fn label(&self, tree: &CallTree, body: u32) -> Arc<str> {
        let name = &*tree.function(body).name;
        let launches = self
            .launches
            .iter()
            .filter(|(_, nearest)| nearest.1 == body);
        let mut launches = Vec::from_iter(launches.map(|(&site, _)| {
            let site = tree.site(site);
            let line = site.line.map(|(file, line)| (tree.file(file), line));
            (&*tree.function(site.function).name, line)
        }));
        launches.sort_unstable();
        launches.dedup();
        let with_line = |(host, line): (&str, Option<(&str, u32)>)| match line {
            Some((file, line)) => format!("{host} {}", crate::file_and_line(file, line)),
            None => host.into(),
        };
        let Some(host) = pitot_result::host_of_outlined(name) else {
            // The body has jumped to this function. A worker's stack cannot tell two that do apart.
            let all = launches.into_iter().take(MAX_LAUNCHES_NAMED).map(with_line);
            return all
                .reduce(|all, own| all + " | " + &own)
                .unwrap_or(name.into())
                .into();
        };
        let mut starts = tree
            .starts
            .iter()
            .filter(|(_, function)| **function == body);
        let first_line = starts.find_map(|(start, _)| tree.code.parts.get(start)?.lines.first());
        let line = (first_line.map(|first| (&*first.file, first.line)))
            .or(launches.first().and_then(|it| it.1));
        // A host that ends in its region has jumped to the runtime, and has left the stack.
        let launcher = launches
            .iter()
            .find(|launch| launch.1 == line)
            .map(|launch| launch.0);
        // Failing all else, the number in its name tells a function's regions apart.
        let host = Some(host).filter(|host| !host.is_empty()).or(launcher);
        with_line((host.filter(|_| line.is_some()).unwrap_or(name), line)).into()
    }
}

/// Whether a function of libc stands in the place of a body that ended by jumping to it.
fn is_body(tree: &CallTree, outer: Phase, caller: u32, function: u32) -> bool {
    const RUNTIMES_OWN: [&str; 9] = [
        "pthread", "alloc", "free", "memalign", "sys", "sched_", "tls", "_dl_", "@plt",
    ];
    let (caller, function) = (
        tree.function(tree.function_of(caller)),
        tree.function(function),
    );
    let is_gomps_worker = outer.zone == Zone::Runtime(1)
        && matches!(outer.anchor, Anchor::Pool(_))
        && tree.module(caller.module).name().starts_with("libgomp");
    (is_gomps_worker || matches!(&*caller.name, "GOMP_parallel" | "__kmp_invoke_microtask"))
        && tree.module(function.module).kind == ModuleKind::Binary
        && !RUNTIMES_OWN.iter().any(|part| function.name.contains(part))
}

impl CallTree {
    pub(crate) fn phase(&self, node: u32) -> Phase {
        self.phases.all[node as usize]
    }

    pub(crate) fn role(&self, function: u32) -> Role {
        self.phases.roles[function as usize]
    }

    pub(crate) fn is_programs(&self, function: u32) -> bool {
        matches!(self.role(function), Role::Program | Role::Outlined)
    }

    /// The innermost site in the program's own code.
    pub(crate) fn programs_site(&self, leaf: u32) -> Option<u32> {
        let mut sites = self.walk(leaf).map(|node| node.site);
        sites.find(|&site| self.is_programs(self.function_of(site)))
    }

    pub fn has_regions(&self) -> bool {
        !self.phases.labels.is_empty()
    }

    /// Whether it is in OpenMP or MPI, at work or not.
    pub(crate) fn is_in_runtime(&self, node: u32) -> bool {
        let phase = self.phase(node);
        matches!(phase.activity, Some(Activity::OpenMp | Activity::Mpi))
            || phase.zone == Zone::Service
    }

    /// Absent for time of which nothing is known.
    pub fn activity(&self, node: u32) -> Option<Activity> {
        let Phase {
            anchor: Anchor::Pool(site),
            activity: Some(Activity::OpenMp),
            ..
        } = self.phase(node)
        else {
            return self.phase(node).activity;
        };
        let site = self.site(site);
        let mut calls = (self.phases.body_calls.iter()).filter(|call| call.0 == site.function);
        let is_in_region = |&(_, call): &_| site.address.wrapping_sub(call) <= MAX_BYTES_TO_BARRIER;
        Some(
            match calls.clone().next().is_none() || calls.any(is_in_region) {
                true => Activity::OpenMp,
                false => Activity::Idle,
            },
        )
    }

    /// As `function file:line`. A worker's wait at a region's end does not tell which it is.
    pub fn region(&self, node: u32) -> Option<&Arc<str>> {
        let phases = &self.phases;
        let launched = |site| Some(phases.launches.get(site)?.1);
        let body = match self.phase(node).anchor {
            Anchor::Launch(site) => phases.launches.get(&site)?.1,
            Anchor::Body(body) => match phases.within.get(&body) {
                Some(Anchor::Launch(site)) => launched(site)?,
                Some(&Anchor::Body(outer)) => outer,
                _ => body,
            },
            _ => return None,
        };
        phases.labels.get(&body)
    }
}
