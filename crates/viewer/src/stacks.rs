//! The part of a profile's tree that has samples, numbered afresh for the page. What the command
//! line's filters drop is not in it, and so not in a file that is mailed.

use indexmap::IndexSet;
use pitot_analysis::{CallTree, Parent, Profile, Site, TRUNCATED};
use pitot_result::{ModuleKind, TierLevel};
use rustc_hash::FxBuildHasher;
use serde_json::{Value, json};

use crate::numbers::Writer;

type Set<T> = IndexSet<T, FxBuildHasher>;

const NONE: u32 = u32::MAX;

/// Each list has the tree's ids in the order of the page's. The page has one more site and
/// function after these, above all stacks that did not reach their root.
pub(crate) struct Stacks {
    pub functions: Set<u32>,
    pub sites: Vec<u32>,
    /// Site and depth. A node is followed by all that it calls.
    nodes: Vec<(u32, u32)>,
    /// By the tree's node.
    positions: Vec<u32>,
    files: Set<u32>,
    modules: Set<u32>,
    kinds: Set<Option<String>>,
}

/// The name of a site's colour, unless that is its module's.
fn kind(tree: &CallTree, site: Site) -> Option<String> {
    let Some(tier) = tree.tier(site) else {
        return (site.module_kind == ModuleKind::Kernel).then(|| "kernel".into());
    };
    let level = match tier.level {
        TierLevel::Interpreted => "interpreted",
        TierLevel::Baseline => "baseline",
        TierLevel::Optimized => "optimised",
        TierLevel::Stub => "stubs",
        TierLevel::Other => &tier.name,
    };
    Some(format!("{}, {level}", tier.runtime))
}

impl Stacks {
    pub fn new(profile: &Profile) -> Self {
        let tree = &profile.tree;
        let links = Links::of_sampled_nodes(profile);
        let mut site_ids = vec![NONE; tree.sites().count()];
        let (mut sites, mut nodes) = (Vec::new(), Vec::new());
        let mut positions = vec![NONE; tree.node_count()];
        let mut to_visit = vec![(links.first_child[links.top() as usize], 0)];
        while let Some((node, depth)) = to_visit.pop() {
            if node == NONE {
                continue;
            }
            to_visit.push((links.next_sibling[node as usize], depth));
            to_visit.push((links.first_child[node as usize], depth + 1));
            if node == links.truncated() {
                nodes.push((NONE, depth));
                continue;
            }
            let site = tree.node(node).site;
            if site_ids[site as usize] == NONE {
                site_ids[site as usize] = sites.len() as u32;
                sites.push(site);
            }
            positions[node as usize] = nodes.len() as u32;
            nodes.push((site_ids[site as usize], depth));
        }
        let each = || sites.iter().map(|&site| tree.site(site));
        let functions: Set<u32> = each().map(|site| site.function).collect();
        let module = |&function: &u32| tree.function(function).module;
        Self {
            modules: functions.iter().map(module).collect(),
            files: each().filter_map(|site| Some(site.line?.0)).collect(),
            kinds: each().map(|site| kind(tree, site)).collect(),
            functions,
            sites,
            nodes,
            positions,
        }
    }

    pub fn names(&self, tree: &CallTree) -> Value {
        let functions = || self.functions.iter().map(|&id| tree.function(id));
        let module =
            |&id: &u32| json!({"name": tree.module_name(id), "path": tree.module_path(id)});
        json!({
            "functions": Vec::from_iter(functions().map(|function| &*function.name)),
            "functionModules": Vec::from_iter(functions().map(|function| self.modules.get_index_of(&function.module))),
            "modules": Vec::from_iter(self.modules.iter().map(module)),
            "files": Vec::from_iter(self.files.iter().map(|&file| tree.file(file))),
            "truncated": TRUNCATED,
            "kinds": Vec::from_iter(&self.kinds),
        })
    }

    /// The sites, the nodes and the cells, as `page/model/stacks.js` reads them.
    pub fn encode(&self, profile: &Profile) -> Vec<u8> {
        let mut out = Writer::default();
        out.put_length(self.sites.len());
        for site in self.sites.iter().map(|&site| profile.tree.site(site)) {
            let kind = self.kinds.get_index_of(&kind(&profile.tree, site));
            let file = site
                .line
                .and_then(|(file, _)| self.files.get_index_of(&file));
            out.put_length(self.functions.get_index_of(&site.function).unwrap_or(0));
            out.put_length(2 * kind.unwrap_or(0) + usize::from(site.is_inlined));
            out.put_length(file.map_or(0, |file| file + 1));
            out.put(site.line.map_or(0, |(_, line)| line));
        }
        out.put_length(self.nodes.len());
        let mut deepest_next = 0;
        for &(site, depth) in &self.nodes {
            out.put(site.min(self.sites.len() as u32));
            out.put(deepest_next - depth);
            deepest_next = depth + 1;
        }
        for event in 0..profile.overview.events.len() as u32 {
            let before = |event| profile.cells.partition_point(|cell| cell.event < event);
            out.put_length(before(event + 1) - before(event));
        }
        for cell in &profile.cells {
            out.put(self.positions[cell.node as usize]);
        }
        for cell in &profile.cells {
            out.put_weight(cell.weight);
        }
        out.0
    }
}

/// Has two entries after the tree's nodes: the caller of truncated stacks, and that of all roots.
struct Links {
    first_child: Vec<u32>,
    next_sibling: Vec<u32>,
}

impl Links {
    fn of_sampled_nodes(profile: &Profile) -> Self {
        let count = profile.tree.node_count();
        let mut links = Self {
            first_child: vec![NONE; count + 2],
            next_sibling: vec![NONE; count + 2],
        };
        let mut is_sampled = vec![false; count + 2];
        for cell in &profile.cells {
            is_sampled[cell.node as usize] = true;
        }
        for node in (0..count as u32).rev().chain([links.truncated()]) {
            if !is_sampled[node as usize] {
                continue;
            }
            let parent = match (node != links.truncated()).then(|| profile.tree.node(node).parent())
            {
                Some(Parent::Node(caller)) => caller,
                Some(Parent::Truncated) => links.truncated(),
                _ => links.top(),
            };
            is_sampled[parent as usize] = true;
            links.next_sibling[node as usize] =
                std::mem::replace(&mut links.first_child[parent as usize], node);
        }
        links
    }

    fn truncated(&self) -> u32 {
        self.first_child.len() as u32 - 2
    }

    fn top(&self) -> u32 {
        self.first_child.len() as u32 - 1
    }
}
