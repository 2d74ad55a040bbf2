//! The tables of one track. The format stores each as columns, and shares none between tracks.

use pitot_analysis::{CallTree, Parent, TRUNCATED};
use pitot_result::ModuleKind;
use rustc_hash::FxHashMap;
use serde_json::{Value, json};

use crate::interner::{Interner, intern};

/// Each runtime that has tiers gets one more.
const CATEGORIES: [(&str, &str); 4] = [
    ("Other", "grey"),
    ("Native", "yellow"),
    ("Kernel", "orange"),
    ("JIT", "blue"),
];
const LIBRARY_RESOURCE: u32 = 1;

fn runtimes(tree: &CallTree) -> Interner<&str> {
    let tiers = tree.sites().filter_map(|site| tree.tier(site));
    tiers.map(|tier| &*tier.runtime).collect()
}

pub(super) fn categories(tree: &CallTree) -> Value {
    let category = |(name, color)| json!({"name": name, "color": color, "subcategories": ["Other", "Inlined"]});
    let runtimes = runtimes(tree).into_iter().map(|name| (name, "green"));
    CATEGORIES
        .into_iter()
        .chain(runtimes)
        .map(category)
        .collect()
}

fn category(kind: ModuleKind) -> usize {
    match kind {
        ModuleKind::Anonymous | ModuleKind::Other => 0,
        ModuleKind::Binary | ModuleKind::Unreadable => 1,
        ModuleKind::Kernel => 2,
        ModuleKind::Jit => 3,
    }
}

struct Function {
    name: usize,
    resource: Option<usize>,
    /// The format has one file for a function: that of its first frame.
    file: Option<u32>,
}

#[derive(Default, PartialEq, Eq, Hash)]
struct Frame {
    function: usize,
    line: Option<u32>,
    category: usize,
    is_inlined: bool,
}

pub(super) struct Tables<'a> {
    tree: &'a CallTree,
    runtimes: Interner<&'a str>,
    pub strings: Interner<&'a str>,
    /// Modules.
    resources: Interner<u32>,
    functions: Vec<Function>,
    /// By the tree's function; `None` is `[truncated]`.
    function_positions: FxHashMap<Option<u32>, usize>,
    frames: Interner<Frame>,
    /// A caller's position, which is always lower, and a frame.
    stacks: Interner<(Option<usize>, usize)>,
    stack_of_node: FxHashMap<u32, usize>,
}

impl<'a> Tables<'a> {
    pub fn new(tree: &'a CallTree) -> Self {
        let (strings, resources, functions, function_positions, frames, stacks, stack_of_node) =
            Default::default();
        Self {
            tree,
            runtimes: runtimes(tree),
            strings,
            resources,
            functions,
            function_positions,
            frames,
            stacks,
            stack_of_node,
        }
    }

    pub fn stack(&mut self, leaf: u32) -> Option<usize> {
        let (mut new_nodes, mut next) = (Vec::new(), Parent::Node(leaf));
        let mut stack = loop {
            match next {
                Parent::Node(node) => match self.stack_of_node.get(&node) {
                    Some(&known) => break Some(known),
                    None => {
                        new_nodes.push(node);
                        next = self.tree.node(node).parent();
                    }
                },
                Parent::Truncated => break Some(self.truncated()),
                Parent::None => break None,
            }
        };
        for node in new_nodes.into_iter().rev() {
            let frame = self.frame(self.tree.node(node).site);
            let position = intern(&mut self.stacks, (stack, frame));
            self.stack_of_node.insert(node, position);
            stack = Some(position);
        }
        stack
    }

    fn truncated(&mut self) -> usize {
        let function = self.function(None, None);
        let frame = intern(
            &mut self.frames,
            Frame {
                function,
                ..Frame::default()
            },
        );
        intern(&mut self.stacks, (None, frame))
    }

    fn frame(&mut self, site: u32) -> usize {
        let site = self.tree.site(site);
        let (file, line) = site.line.unzip();
        let function = self.function(Some(site.function), file);
        let runtime =
            (self.tree.tier(site)).and_then(|tier| self.runtimes.get_index_of(&*tier.runtime));
        let frame = Frame {
            function,
            line: line.filter(|_| self.functions[function].file == file),
            category: runtime.map_or(category(site.module_kind), |at| CATEGORIES.len() + at),
            is_inlined: site.is_inlined,
        };
        intern(&mut self.frames, frame)
    }

    fn function(&mut self, id: Option<u32>, file: Option<u32>) -> usize {
        *self.function_positions.entry(id).or_insert_with(|| {
            let function = id.map(|id| self.tree.function(id));
            self.functions.push(Function {
                name: intern(
                    &mut self.strings,
                    function.map_or(TRUNCATED, |function| &function.name),
                ),
                resource: function.map(|function| intern(&mut self.resources, function.module)),
                file,
            });
            self.functions.len() - 1
        })
    }

    /// Gives the track's fields. `libraries` gathers the modules of all tracks.
    pub fn finish(mut self, libraries: &mut Interner<u32>) -> Value {
        fn column<T, V: Into<Value>>(
            rows: impl IntoIterator<Item = T>,
            field: impl FnMut(T) -> V,
        ) -> Value {
            rows.into_iter().map(field).collect()
        }
        let (tree, frames, functions) = (self.tree, &self.frames, &self.functions);
        let mut string = |text| intern(&mut self.strings, text);
        // Frames have no address, so that the profiler asks no server for their names.
        let frame_table = json!({
            "length": frames.len(),
            "func": column(frames, |frame| frame.function),
            "line": column(frames, |frame| frame.line),
            "category": column(frames, |frame| frame.category),
            "subcategory": column(frames, |frame| u8::from(frame.is_inlined)),
            "address": column(frames, |_| -1),
            "inlineDepth": column(frames, |_| 0),
            "innerWindowID": column(frames, |_| 0),
            "nativeSymbol": column(frames, |_| ()),
            "column": column(frames, |_| ()),
        });
        let function_table = json!({
            "length": functions.len(),
            "name": column(functions, |function| function.name),
            "resource": column(functions, |function| function.resource.map_or(-1, |resource| resource as i64)),
            "fileName": column(functions, |function| function.file.map(|file| string(tree.file(file)))),
            "isJS": column(functions, |_| false),
            "relevantForJS": column(functions, |_| false),
            "lineNumber": column(functions, |_| ()),
            "columnNumber": column(functions, |_| ()),
        });
        let resource_table = json!({
            "length": self.resources.len(),
            "lib": column(&self.resources, |&module| intern(libraries, module)),
            "name": column(&self.resources, |&module| string(tree.module_name(module))),
            "type": column(&self.resources, |_| LIBRARY_RESOURCE),
            "host": column(&self.resources, |_| ()),
        });
        let stack_table = json!({
            "length": self.stacks.len(),
            "prefix": column(&self.stacks, |stack| stack.0),
            "frame": column(&self.stacks, |stack| stack.1),
        });
        Value::from_iter([
            ("frameTable", frame_table),
            ("funcTable", function_table),
            ("resourceTable", resource_table),
            ("stackTable", stack_table),
            (
                "nativeSymbols",
                json!({"length": 0, "address": [], "functionSize": [], "libIndex": [], "name": []}),
            ),
            ("stringArray", column(&self.strings, |&text| text)),
        ])
    }
}
