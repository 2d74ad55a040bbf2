//! What becomes one function, site or node when runs are merged.

use pitot_result::{
    Caller, Code, Frame, FrameName, Module, ModuleKind, SourceFrame, Stack, StackEnd, Tables,
};

use crate::CallTree;

const ADDRESS: u64 = 0x1234;
const START: u64 = 0x1200;

fn module(kind: ModuleKind, path: &str, build_id: &str) -> Module {
    Module {
        build_id: build_id.into(),
        ..Module::pseudo(kind, path)
    }
}

fn binary(path: &str, build_id: &str) -> Module {
    module(ModuleKind::Binary, path, build_id)
}

/// Innermost first.
fn named(functions: &[&str]) -> Option<FrameName> {
    let frame = |(&function, line): (&&str, u32)| SourceFrame {
        function: function.into(),
        file: Some("sim.c".into()),
        line: Some(line),
        local_to: None,
    };
    Some(FrameName {
        function_start: Some(START),
        source: functions.iter().zip(1..).map(frame).collect(),
    })
}

/// A run of one stack with one frame.
fn run(module: Module, name: Option<FrameName>) -> Tables {
    Tables {
        modules: vec![module],
        frames: vec![Frame {
            module: 0,
            address: ADDRESS,
        }],
        names: vec![name],
        stacks: vec![Stack {
            frame: 0,
            caller: None,
            end: StackEnd::CopyExhausted,
        }],
        ..Tables::default()
    }
}

fn add(tree: &mut CallTree, module: Module, name: Option<FrameName>) -> String {
    let leaf = tree.add_run(&run(module, name))[0];
    let name = |node: crate::Node| &*tree.function(tree.function_of(node.site)).name;
    Vec::from_iter(tree.walk(leaf).map(name)).join(" in ")
}

#[test]
fn an_address_means_the_same_only_in_the_same_build() {
    for modules in [
        [binary("sim", "1"), binary("sim", "2")],
        [binary("sim", ""), binary("sim", "")],
        [(); 2].map(|()| module(ModuleKind::Kernel, "[kernel]", "1")),
    ] {
        let mut tree = CallTree::default();
        for (module, name) in modules.into_iter().zip(["old", "new"]) {
            assert_eq!(add(&mut tree, module, named(&[name])), name);
        }
    }
}

#[test]
fn a_rank_without_debug_symbols_does_not_decide_for_the_others() {
    let mut tree = CallTree::default();
    let mut add = |name| add(&mut tree, binary("/bin/sim", "1"), name);
    assert_eq!(add(None), "[unknown]");
    for _ in 0..2 {
        assert_eq!(add(named(&[])), "sim+0x1200");
        assert_eq!(add(named(&["solve"])), "solve");
        assert_eq!(add(named(&["dot", "solve"])), "dot in solve");
    }
    assert_eq!(Vec::from_iter(&tree.modules_lacking_names), [&0]);
}

#[test]
fn inlined_functions_are_frames_at_the_address_of_the_one_that_holds_them() {
    let mut tree = CallTree::default();
    let tables = run(binary("sim", ""), named(&["dot", "step", "solve"]));
    let leaves = tree.add_run(&tables);
    assert_eq!(tree.add_run(&tables), leaves);
    let frames = tree.walk(leaves[0]).map(|node| {
        let site = tree.site(node.site);
        let (file, line) = site.line.unwrap();
        format!(
            "{} {:x} {}:{line}",
            tree.kind(site),
            site.address,
            tree.file(file)
        )
    });
    assert_eq!(
        Vec::from_iter(frames),
        [
            "inlined 1234 sim.c:1",
            "inlined 1234 sim.c:2",
            "native 1234 sim.c:3"
        ]
    );
    let name = |function| &*tree.function(function).name;
    assert_eq!(name(tree.starts[&(0, START)]), "solve");
    assert_eq!(name(tree.function_at(leaves[0])), "dot");
    assert_eq!((tree.nodes().count(), tree.sites().count()), (3, 3));
    assert_eq!(tree.node(0).caller, Caller::End(StackEnd::CopyExhausted));
}

#[test]
fn a_jits_serial_numbers_are_no_addresses() {
    let mut tree = CallTree::default();
    add(
        &mut tree,
        module(ModuleKind::Jit, "[jit]", ""),
        named(&["f"]),
    );
    assert_eq!(tree.site(0).address, 0);
    assert!(tree.starts.is_empty());
}

#[test]
fn modules_keep_their_code_and_go_by_their_paths_only_where_names_clash() {
    let mut tree = CallTree::default();
    for path in ["/a/sim", "/lib/libz.so", "/a/sim", "/b/sim"] {
        let mut tables = run(binary(path, ""), None);
        tables.code.push(Code {
            module: 0,
            address: START,
            bytes: path.into(),
            ..Code::default()
        });
        tree.add_run(&tables);
    }
    tree.name_modules();
    let names = [0, 1, 2].map(|module| tree.module_name(module));
    assert_eq!(names, ["/a/sim", "libz.so", "/b/sim"]);
    assert_eq!(tree.modules().count(), 3);
    for module in 0..3 {
        let (path, code) = (tree.module_path(module), &tree.code.parts[&(module, START)]);
        assert_eq!(tree.module(module).path_text(), path);
        assert_eq!((code.module, &code.bytes[..]), (module, path.as_bytes()));
    }
}
