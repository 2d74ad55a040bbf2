//! Every stack of every run in one tree, by name, with each inlined function a frame of its own.

use std::collections::BTreeMap;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use indexmap::IndexSet;
use pitot_result::{Caller, Code, Module, ModuleKind, Tables};
use rustc_hash::{FxBuildHasher, FxHashMap};

pub(crate) type Set<T> = IndexSet<T, FxBuildHasher>;

pub(crate) fn intern<T: Hash + Eq>(set: &mut Set<T>, value: T) -> u32 {
    set.insert_full(value).0 as u32
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Function {
    /// For code without a name, its module and start, or `[unknown]`.
    pub name: Arc<str>,
    pub module: u32,
    pub has_name: bool,
}

/// One function's part in one address. An address in inlined code has several.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Site {
    pub function: u32,
    pub address: u64,
    /// A file's id and a line.
    pub line: Option<(u32, u32)>,
    /// True if the caller is the same address's next site, and no call was made.
    pub is_inlined: bool,
    /// A method's sites differ in this as the JVM compiles it.
    pub module_kind: ModuleKind,
}

impl Site {
    /// `native`, `kernel`, `inlined`, `interpreted`, `c2` and so on.
    pub fn kind(self) -> &'static str {
        self.module_kind.frame_kind(self.is_inlined)
    }

    /// False for a JIT's code, which moves, so that its frames have serial numbers instead.
    pub fn has_address(self) -> bool {
        use ModuleKind::{Anonymous, Binary, Kernel, Unreadable};
        matches!(self.module_kind, Binary | Unreadable | Kernel | Anonymous)
    }
}

impl Hash for Site {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.function, self.address, self.line).hash(state);
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Node {
    pub site: u32,
    /// A caller is always an earlier node.
    pub caller: Caller,
}

#[derive(Default)]
pub struct CallTree {
    module_paths: Set<String>,
    module_names: Vec<String>,
    modules: Vec<Module>,
    /// By module and address.
    pub(crate) code: BTreeMap<(u32, u64), Code>,
    /// The function that starts at a module's address.
    pub(crate) starts: FxHashMap<(u32, u64), u32>,
    files: Set<Arc<str>>,
    functions: Set<Function>,
    pub(crate) sites: Set<Site>,
    nodes: Set<Node>,
}

impl CallTree {
    /// The file's name, or its whole path if another module has that name too.
    pub fn module_name(&self, module: u32) -> &str {
        &self.module_names[module as usize]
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

    pub fn file(&self, file: u32) -> &str {
        &self.files[file as usize]
    }

    pub fn function(&self, function: u32) -> &Function {
        &self.functions[function as usize]
    }

    pub fn site(&self, site: u32) -> Site {
        self.sites[site as usize]
    }

    pub fn node(&self, node: u32) -> Node {
        self.nodes[node as usize]
    }

    /// In the order of their ids.
    pub fn functions(&self) -> impl Iterator<Item = &Function> {
        self.functions.iter()
    }

    /// In the order of their ids.
    pub fn nodes(&self) -> impl Iterator<Item = Node> {
        self.nodes.iter().copied()
    }

    /// In the order of their ids.
    pub fn sites(&self) -> impl Iterator<Item = Site> {
        self.sites.iter().copied()
    }

    pub fn node_count(&self) -> usize {
        self.nodes.len()
    }

    pub fn function_at(&self, node: u32) -> u32 {
        self.site(self.node(node).site).function
    }

    /// From a leaf to its root. The last node's caller says how the stack ended.
    pub fn walk(&self, node: u32) -> impl Iterator<Item = Node> + '_ {
        std::iter::successors(Some(self.node(node)), |node| match node.caller {
            Caller::Stack(caller) => Some(self.node(caller)),
            Caller::End(_) => None,
        })
    }

    /// Merges a run's stacks, and gives the leaf node of each.
    pub(crate) fn add_run(&mut self, tables: &Tables) -> Vec<u32> {
        let modules: Vec<u32> = tables
            .modules
            .iter()
            .map(|module| self.add_module(module))
            .collect();
        for code in &tables.code {
            let module = modules[code.module as usize];
            self.code
                .entry((module, code.address))
                .or_insert_with(|| Code {
                    module,
                    ..code.clone()
                });
        }
        let sites: Vec<Vec<u32>> = (0..tables.frames.len())
            .map(|frame| self.add_frame(tables, frame, &modules))
            .collect();
        let mut leaves: Vec<u32> = Vec::with_capacity(tables.stacks.len());
        for stack in &tables.stacks {
            let mut caller = stack.caller.map_or(Caller::End(stack.end), |caller| {
                Caller::Stack(leaves[caller as usize])
            });
            let mut leaf = 0;
            for &site in sites[stack.frame as usize].iter().rev() {
                leaf = intern(&mut self.nodes, Node { site, caller });
                caller = Caller::Stack(leaf);
            }
            leaves.push(leaf);
        }
        leaves
    }

    fn add_module(&mut self, module: &Module) -> u32 {
        let id = intern(&mut self.module_paths, module.path_text().into_owned());
        if id as usize == self.modules.len() {
            self.modules.push(module.clone());
        }
        id
    }

    /// Innermost first, and never empty.
    fn add_frame(&mut self, tables: &Tables, position: usize, modules: &[u32]) -> Vec<u32> {
        let (frame, name) = (tables.frames[position], tables.names[position].as_ref());
        let (module, stored) = (
            modules[frame.module as usize],
            &tables.modules[frame.module as usize],
        );
        let start = name.and_then(|name| name.function_start);
        let source = name.map_or(&[][..], |name| &name.source);
        let add = |depth: usize| {
            let named = source.get(depth);
            let name = match (named, start) {
                (Some(named), _) => named.function.clone(),
                (None, Some(start)) => format!("{}+{start:#x}", stored.name()).into(),
                (None, None) => "[unknown]".into(),
            };
            let line = named.and_then(|named| named.file.clone().zip(named.line));
            let mut site = Site {
                function: intern(
                    &mut self.functions,
                    Function {
                        name,
                        module,
                        has_name: named.is_some(),
                    },
                ),
                address: frame.address,
                line: line.map(|(file, line)| (intern(&mut self.files, file), line)),
                is_inlined: depth + 1 < source.len(),
                module_kind: stored.kind,
            };
            if !site.has_address() {
                site.address = 0;
            } else if let (Some(start), false) = (start, site.is_inlined) {
                self.starts.insert((module, start), site.function);
            }
            intern(&mut self.sites, site)
        };
        (0..source.len().max(1)).map(add).collect()
    }

    /// Called once every run is in.
    pub(crate) fn name_modules(&mut self) {
        fn file_name(path: &str) -> &str {
            path.rsplit('/').next().unwrap_or(path)
        }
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
