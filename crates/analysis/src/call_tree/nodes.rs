//! Gives each distinct node an id.
//!
//! A new stack adds its frames one after another, so most nodes directly follow their caller.
//! Those are found there, without the cache misses of a table; only the others are hashed.

use pitot_result::Caller;
use rustc_hash::FxHashMap;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Node {
    pub site: u32,
    /// A caller is always an earlier node.
    pub caller: Caller,
}

/// What stands above a node in every view of a stack.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Parent {
    Node(u32),
    /// The frame `[truncated]`, which is a root.
    Truncated,
    None,
}

impl Node {
    pub fn parent(self) -> Parent {
        match self.caller {
            Caller::Stack(caller) => Parent::Node(caller),
            Caller::End(end) if end.is_truncated() => Parent::Truncated,
            Caller::End(_) => Parent::None,
        }
    }
}

#[derive(Default)]
pub(super) struct Nodes {
    pub all: Vec<Node>,
    apart_from_caller: FxHashMap<Node, u32>,
}

impl Nodes {
    #[inline]
    pub fn intern(&mut self, node: Node) -> u32 {
        if let Caller::Stack(caller) = node.caller {
            match self.all.get(caller as usize + 1) {
                Some(next) if *next != node => {}
                Some(_) => return caller + 1,
                None => {
                    self.all.push(node);
                    return caller + 1;
                }
            }
        }
        *self.apart_from_caller.entry(node).or_insert_with(|| {
            self.all.push(node);
            self.all.len() as u32 - 1
        })
    }
}
