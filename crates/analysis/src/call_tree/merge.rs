//! Adds each run's stacks to the tree.

use std::ops::Range;
use std::sync::Arc;

use pitot_code::Nesting;
use pitot_result::{Caller, Module, SourceFrame, Tables};
use rustc_hash::FxHashMap;

use super::frame_cache::FrameCache;
use super::{CallTree, Function, Node, Site, intern};

/// What a run's own ids and texts stand for in the tree. Texts go by their addresses, which are
/// equal for all uses of one in a log, so that each is hashed once.
#[derive(Default)]
struct RunIds {
    modules: Vec<u32>,
    binaries: Vec<Option<u32>>,
    /// By name, the file that it is local to, and module.
    functions: FxHashMap<(usize, Option<usize>, u32), u32>,
    files: FxHashMap<usize, u32>,
}

fn address(text: &Arc<str>) -> usize {
    text.as_ptr().addr()
}

impl CallTree {
    /// Merges a run's stacks, and gives the leaf node of each.
    pub(crate) fn add_run(&mut self, tables: &Tables) -> Vec<u32> {
        let modules = self.add_code(tables);
        let binaries: Vec<Option<u32>> = tables
            .modules
            .iter()
            .map(|module| {
                self.frame_cache
                    .binary(module)
                    .filter(|_| !self.has_one_run)
            })
            .collect();
        let mut ids = RunIds {
            modules,
            binaries,
            ..RunIds::default()
        };
        let mut sites = Vec::new();
        let frames: Vec<Range<u32>> = (0..tables.frames.len())
            .map(|frame| self.sites_of(tables, frame, &mut ids, &mut sites))
            .collect();
        self.functions.label();
        self.nodes
            .all
            .reserve(tables.stacks.len().saturating_sub(self.nodes.all.len()));
        let mut leaves: Vec<u32> = Vec::with_capacity(tables.stacks.len());
        for stack in &tables.stacks {
            let mut caller = stack.caller.map_or(Caller::End(stack.end), |caller| {
                Caller::Stack(leaves[caller as usize])
            });
            let mut leaf = 0;
            let Range { start, end } = frames[stack.frame as usize];
            for &site in sites[start as usize..end as usize].iter().rev() {
                leaf = self.nodes.intern(Node { site, caller });
                caller = Caller::Stack(leaf);
            }
            leaves.push(leaf);
        }
        let mut phases = std::mem::take(&mut self.phases);
        phases.catch_up(self);
        self.phases = phases;
        leaves
    }

    /// Merges a run's modules and their code, and gives each module's id.
    pub(crate) fn add_code(&mut self, tables: &Tables) -> Vec<u32> {
        let modules = Vec::from_iter(tables.modules.iter().map(|module| self.add_module(module)));
        for code in &tables.code {
            self.code.add(modules[code.module as usize], code);
        }
        modules
    }

    fn add_module(&mut self, module: &Module) -> u32 {
        let id = intern(&mut self.module_paths, module.path_text().into_owned());
        if id as usize == self.modules.len() {
            self.modules.push(module.clone());
        }
        if self.modules[id as usize].build_key() != module.build_key() {
            self.code.rebuilt_modules.insert(id);
        }
        id
    }

    /// Appends a frame's sites to `sites`, and says where they are.
    fn sites_of(
        &mut self,
        tables: &Tables,
        position: usize,
        ids: &mut RunIds,
        sites: &mut Vec<u32>,
    ) -> Range<u32> {
        let (frame, start) = (tables.frames[position], sites.len());
        let key = ids.binaries[frame.module as usize].zip(tables.names[position].as_ref());
        let key = key.map(|(binary, name)| (frame.address, binary, name.source.len() as u32));
        match key.and_then(|key| self.frame_cache.sites(key)) {
            Some(known) => sites.extend_from_slice(known),
            None => {
                self.add_frame(tables, position, ids, sites);
                if let Some(key) = key {
                    self.frame_cache.remember(key, &sites[start..]);
                }
            }
        }
        start as u32..sites.len() as u32
    }

    /// Appends at least one site, the innermost first.
    fn add_frame(
        &mut self,
        tables: &Tables,
        position: usize,
        ids: &mut RunIds,
        sites: &mut Vec<u32>,
    ) {
        let (frame, name) = (tables.frames[position], tables.names[position].as_ref());
        let (module, stored) = (
            ids.modules[frame.module as usize],
            &tables.modules[frame.module as usize],
        );
        self.modules_lacking_names
            .extend(name.is_none().then_some(module));
        let start = name.and_then(|name| name.function_start);
        let source = name.map_or(&[][..], |name| &name.source);
        let tier = (stored.tier.as_ref()).map_or(u32::MAX, |tier| {
            let known = self.tiers.get_index_of(tier);
            known.map_or_else(|| intern(&mut self.tiers, tier.clone()), |at| at as u32)
        });
        let add = |depth: usize| {
            let named = source.get(depth);
            let mut function = |name: Arc<str>| {
                self.functions.intern(Function {
                    source_name: name.clone(),
                    name,
                    local_to: named.and_then(|named| named.local_to.clone()),
                    module,
                    has_name: named.is_some(),
                })
            };
            let function = match (named, start) {
                (
                    Some(SourceFrame {
                        function: name,
                        local_to,
                        ..
                    }),
                    _,
                ) => {
                    let key = (address(name), local_to.as_ref().map(address), module);
                    *(ids.functions.entry(key)).or_insert_with(|| function(name.clone()))
                }
                (None, Some(start)) => function(format!("{}+{start:#x}", stored.name()).into()),
                (None, None) => function("[unknown]".into()),
            };
            let mut file = |name: &Arc<str>| {
                *(ids.files.entry(address(name)))
                    .or_insert_with(|| intern(&mut self.files, name.clone()))
            };
            let line = named.and_then(|named| named.file.as_ref().zip(named.line));
            let mut site = Site {
                function,
                address: frame.address,
                line: line.map(|(name, line)| (file(name), line)),
                is_inlined: depth + 1 < source.len(),
                module_kind: stored.kind,
                tier,
            };
            if !site.has_address() {
                site.address = 0;
            } else if let (Some(start), false) = (start, site.is_inlined) {
                self.starts.insert((module, start), site.function);
            }
            self.add_site(site)
        };
        sites.extend((0..source.len().max(1)).map(add));
        let site = self.site(sites[sites.len() - 1]);
        if self.nests_loops
            && let Nesting::In(own) = self.loop_at(site)
        {
            for address in Vec::from_iter(own.outwards().skip(1).map(|outer| outer.address)) {
                sites.push(self.add_site(site.at(address)));
            }
        }
    }

    fn add_site(&mut self, site: Site) -> u32 {
        let id = intern(&mut self.sites, site);
        if id as usize == self.site_functions.len() {
            self.site_functions.push(site.function);
        }
        id
    }

    /// Called once every run is in.
    pub(crate) fn name_modules(&mut self) {
        fn file_name(path: &str) -> &str {
            path.rsplit('/').next().unwrap_or(path)
        }
        self.frame_cache = FrameCache::default();
        let mut uses = FxHashMap::<&str, u32>::default();
        self.module_paths
            .iter()
            .for_each(|path| *uses.entry(file_name(path)).or_default() += 1);
        let name = |path: &String| {
            if uses[file_name(path)] > 1 {
                path.clone()
            } else {
                file_name(path).to_owned()
            }
        };
        self.module_names = self.module_paths.iter().map(name).collect();
    }
}
