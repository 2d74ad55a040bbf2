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

use pitot_result::Caller;
use rustc_hash::{FxHashMap, FxHashSet};

use super::roles::{Activity, Role};
use super::{CallTree, Node};

/// A worker of libgomp calls a region's last barrier right after its body, and only later the one
/// at which it waits for the next region.
const MAX_BYTES_TO_BARRIER: u64 = 16;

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
        let functions = tree.functions().skip(self.roles.len());
        (self.roles).extend(functions.map(|it| Role::of(&it.name, tree.module(it.module))));
        let mut bodies = Vec::new();
        for node in (self.all.len()..tree.node_count()).map(|node| tree.node(node as u32)) {
            let phase = self.step(tree, node, &mut bodies);
            self.all.push(phase);
        }
        for body in bodies {
            if !self.labels.contains_key(&body) {
                self.labels.insert(body, self.label(tree, body));
            }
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

    /// A body's first instruction has the line of its directive.
    fn label(&self, tree: &CallTree, body: u32) -> Arc<str> {
        let launch = match self.within.get(&body) {
            Some(&Anchor::Launch(site)) => Some(tree.site(site)),
            _ => None,
        };
        let name = &*tree.function(body).name;
        let host = match pitot_result::host_of_outlined(name) {
            Some("") => launch.map_or(name, |site| &tree.function(site.function).name),
            host => host.unwrap_or(name),
        };
        let mut starts = tree
            .starts
            .iter()
            .filter(|(_, function)| **function == body);
        let first_line = starts.find_map(|(start, _)| tree.code.get(start)?.lines.first());
        let launch_line = || launch?.line.map(|(file, line)| (tree.file(file), line));
        match (first_line.map(|first| (&*first.file, first.line))).or_else(launch_line) {
            Some((file, line)) => {
                format!("{host} {}:{line}", file.rsplit('/').next().unwrap_or(file)).into()
            }
            // The number in its name tells a function's regions apart.
            None => name.into(),
        }
    }
}

impl CallTree {
    pub(crate) fn phase(&self, node: u32) -> Phase {
        self.phases.all[node as usize]
    }

    pub(crate) fn role(&self, function: u32) -> Role {
        self.phases.roles[function as usize]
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
