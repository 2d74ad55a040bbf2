//! What a run's samples refer to, as read back. Every position in these tables is valid.

use std::sync::Arc;

use crate::{Code, Frame, FrameName, Module, ModuleKind, Process, SourceFrame, StackEnd, Thread};

/// In each table, the position of the entry that stands in for whatever damage has cost.
pub const DAMAGED: u32 = 0;
const DAMAGED_NAME: &str = "[damaged]";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Stack {
    pub frame: u32,
    /// Always an earlier position, so a walk to the root ends.
    pub caller: Option<u32>,
    pub end: StackEnd,
}

#[derive(Debug)]
pub struct Tables {
    pub modules: Vec<Module>,
    pub processes: Vec<Process>,
    pub threads: Vec<Thread>,
    pub frames: Vec<Frame>,
    /// One for each frame; `None` where the log holds no look-up of it.
    pub names: Vec<Option<FrameName>>,
    pub stacks: Vec<Stack>,
    pub code: Vec<Code>,
    pub strings: Vec<Arc<str>>,
}

impl Default for Tables {
    fn default() -> Self {
        let source = vec![SourceFrame {
            function: DAMAGED_NAME.into(),
            file: None,
            line: None,
            local_to: None,
        }];
        Self {
            modules: vec![Module::pseudo(ModuleKind::Anonymous, DAMAGED_NAME)],
            processes: vec![Process {
                pid: 0,
                name: DAMAGED_NAME.into(),
                command: None,
            }],
            threads: vec![Thread {
                process: DAMAGED,
                tid: 0,
                name: DAMAGED_NAME.into(),
                role: None,
            }],
            frames: vec![Frame {
                module: DAMAGED,
                address: 0,
            }],
            names: vec![Some(FrameName {
                function_start: None,
                source,
            })],
            stacks: vec![Stack {
                frame: DAMAGED,
                caller: None,
                end: StackEnd::Damaged,
            }],
            code: Vec::new(),
            strings: vec![DAMAGED_NAME.into()],
        }
    }
}

impl Tables {
    /// A stack's frames, leaf first.
    pub fn walk(&self, stack: u32) -> impl Iterator<Item = u32> + '_ {
        let node = |position: u32| self.stacks[position as usize];
        std::iter::successors(Some(node(stack)), move |stack| stack.caller.map(node))
            .map(|stack| stack.frame)
    }
}
