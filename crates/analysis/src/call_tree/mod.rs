//! Every stack of every run in one tree, by name, with each inlined function a frame of its own.

mod allocators;
mod frame_cache;
mod merge;
pub(crate) mod namesakes;
mod nodes;
mod phases;
mod roles;
mod site;

use std::hash::Hash;
use std::sync::Arc;

use indexmap::IndexSet;
use pitot_result::{Caller, Module, StoredResult, Tier};
use rustc_hash::{FxBuildHasher, FxHashMap};

use self::frame_cache::FrameCache;
use self::namesakes::Functions;
use self::nodes::Nodes;
pub use self::nodes::{Node, Parent};
use self::phases::Phases;
pub(crate) use self::phases::{Anchor, Zone};
pub use self::roles::Activity;
pub(crate) use self::roles::Role;
pub use self::site::{Function, Site};
use crate::Key;
use crate::kept_code::KeptCode;

/// Stands for the unknown callers of every stack that did not reach its root.
pub const TRUNCATED: &str = "[truncated]";

pub(crate) type Set<T> = IndexSet<T, FxBuildHasher>;

pub(crate) fn intern<T: Hash + Eq>(set: &mut Set<T>, value: T) -> u32 {
    set.insert_full(value).0 as u32
}

#[derive(Default)]
pub struct CallTree {
    module_paths: Set<String>,
    module_names: Vec<String>,
    modules: Vec<Module>,
    pub(crate) code: KeptCode,
    /// Gives a frame in an inner loop a caller in each loop around that, so that totals nest.
    nests_loops: bool,
    /// The function that starts at a module's address.
    pub(crate) starts: FxHashMap<(u32, u64), u32>,
    /// Those with a frame of which a log does not even say that it has no name.
    pub(crate) modules_lacking_names: Set<u32>,
    tiers: Set<Tier>,
    files: Set<Arc<str>>,
    functions: Functions,
    pub(crate) sites: Set<Site>,
    /// Each site's function again, where a walk over many nodes finds it in the cache.
    site_functions: Vec<u32>,
    nodes: Nodes,
    frame_cache: FrameCache,
    /// Then no frame comes twice, and none need be cached.
    has_one_run: bool,
    phases: Phases,
}

impl CallTree {
    pub(crate) fn new(result: &StoredResult, keys: &[Key]) -> Self {
        Self {
            code: KeptCode::for_result(result),
            has_one_run: matches!(&result.parts[..], [part] if part.manifest.runs.len() == 1),
            nests_loops: keys.contains(&Key::LOOP),
            ..Self::default()
        }
    }

    /// The file's name, or its whole path if another module has that name too.
    pub fn module_name(&self, module: u32) -> &str {
        // Which names are ambiguous is known only once every run is in.
        (self.module_names.get(module as usize)).unwrap_or(&self.module_paths[module as usize])
    }

    pub fn module_path(&self, module: u32) -> &str {
        &self.module_paths[module as usize]
    }

    /// As the first run that had it recorded it.
    pub fn module(&self, module: u32) -> &Module {
        &self.modules[module as usize]
    }

    /// In the order of their ids.
    pub fn modules(&self) -> impl Iterator<Item = &Module> {
        self.modules.iter()
    }

    pub fn module_of(&self, site: Site) -> u32 {
        self.function(site.function).module
    }

    pub fn tier(&self, site: Site) -> Option<&Tier> {
        self.tiers.get_index(site.tier as usize)
    }

    /// `native`, `kernel`, `inlined`, `interpreted`, `c2` and so on.
    pub fn kind(&self, site: Site) -> &str {
        match self.tier(site) {
            _ if site.is_inlined => "inlined",
            Some(tier) => &tier.name,
            None => site.module_kind.frame_kind(),
        }
    }

    pub fn file(&self, file: u32) -> &str {
        &self.files[file as usize]
    }

    /// As `file:line`, without the directories.
    pub(crate) fn source(&self, (file, line): (u32, u32)) -> String {
        crate::file_and_line(self.file(file), line)
    }

    pub fn function(&self, function: u32) -> &Function {
        &self.functions.all[function as usize]
    }

    pub fn site(&self, site: u32) -> Site {
        self.sites[site as usize]
    }

    pub fn node(&self, node: u32) -> Node {
        self.nodes.all[node as usize]
    }

    /// In the order of their ids.
    pub fn functions(&self) -> impl ExactSizeIterator<Item = &Function> {
        self.functions.all.iter()
    }

    /// In the order of their ids.
    pub fn nodes(&self) -> impl Iterator<Item = Node> {
        self.nodes.all.iter().copied()
    }

    /// In the order of their ids.
    pub fn sites(&self) -> impl Iterator<Item = Site> {
        self.sites.iter().copied()
    }

    /// Each module and address at which a function of machine code starts, with that function.
    pub fn function_starts(&self) -> impl Iterator<Item = ((u32, u64), u32)> {
        (self.starts.iter()).map(|(&place, &function)| (place, function))
    }

    pub fn node_count(&self) -> usize {
        self.nodes.all.len()
    }

    pub fn function_at(&self, node: u32) -> u32 {
        self.function_of(self.node(node).site)
    }

    pub fn function_of(&self, site: u32) -> u32 {
        self.site_functions[site as usize]
    }

    /// A stack as it is shown, from its leaf. `None` is the frame [`TRUNCATED`].
    pub fn stack(&self, leaf: u32) -> impl Iterator<Item = Option<Site>> + '_ {
        let mut next = Parent::Node(leaf);
        std::iter::from_fn(move || match std::mem::replace(&mut next, Parent::None) {
            Parent::Node(node) => {
                let node = self.node(node);
                next = node.parent();
                Some(Some(self.site(node.site)))
            }
            Parent::Truncated => Some(None),
            Parent::None => None,
        })
    }

    /// From a leaf to its root. The last node's caller says how the stack ended.
    pub fn walk(&self, node: u32) -> impl Iterator<Item = Node> + '_ {
        std::iter::successors(Some(self.node(node)), |node| match node.caller {
            Caller::Stack(caller) => Some(self.node(caller)),
            Caller::End(_) => None,
        })
    }
}
