//! Reads any field of a sample.

use super::key::{Field, Read};
use super::origin::Origin;
use super::value::Value;
use crate::CallTree;
use crate::call_tree::{Set, intern};
use pitot_result::Caller;

/// Holds the values of the fields that come from a whole stack.
pub struct FieldReader(Vec<StackValues>);

struct StackValues {
    field: Field,
    /// Null comes first.
    values: Set<Value<'static>>,
    /// By node.
    ids: Vec<u32>,
}

impl FieldReader {
    pub fn new(fields: &[Field], tree: &CallTree) -> Self {
        let of_stacks = (fields.iter()).filter(|field| matches!(field.read, Read::Stack(_)));
        let empty = |&field| StackValues {
            field,
            values: Set::from_iter([Value::Null]),
            ids: Vec::new(),
        };
        let mut reader = Self(of_stacks.map(empty).collect());
        reader.catch_up(tree);
        reader
    }

    /// Takes in the nodes that the tree has gained.
    pub(crate) fn catch_up(&mut self, tree: &CallTree) {
        for StackValues { field, values, ids } in &mut self.0 {
            let Read::Stack(step) = field.read else {
                continue;
            };
            for node in ids.len() as u32..tree.node_count() as u32 {
                let outer = match tree.node(node).caller {
                    Caller::Stack(caller) => ids[caller as usize],
                    Caller::End(_) => 0,
                };
                let own = step(tree, node, &values[outer as usize]);
                ids.push(own.map_or(outer, |value| intern(values, value)));
            }
        }
    }

    /// Equal for two stacks if all their values are.
    pub(crate) fn stack_ids(&self, leaf: u32) -> Vec<u32> {
        self.0.iter().map(|own| own.ids[leaf as usize]).collect()
    }

    /// Null unless the field is a stack's, and one that the reader was made for.
    pub fn of_stack(&self, field: &Field, leaf: u32) -> Value<'_> {
        let found = self.0.iter().find(|own| own.field == *field);
        found.map_or(Value::Null, |own| {
            own.values[own.ids[leaf as usize] as usize].borrowed()
        })
    }

    /// The sample's own value, or else its stack's.
    pub(crate) fn of_sample<'a>(
        &'a self,
        field: &Field,
        leaf: u32,
        origin: &Origin<'a>,
    ) -> Value<'a> {
        match field.of_origin(origin) {
            Value::Null => self.of_stack(field, leaf),
            own => own,
        }
    }

    /// A frame's field is that of the sampled frame.
    pub fn read<'a>(
        &'a self,
        field: &Field,
        tree: &'a CallTree,
        leaf: u32,
        origin: &Origin<'a>,
    ) -> Value<'a> {
        match field.read {
            Read::Frame(read) => read(tree, tree.site(tree.node(leaf).site)),
            Read::Stack(_) => self.of_sample(field, leaf, origin),
            Read::Sample(read) => read(origin),
        }
    }
}
