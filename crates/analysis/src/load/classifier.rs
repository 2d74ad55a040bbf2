//! Applies a query's filter and keys to summed samples, once for each distinct case.

use rustc_hash::FxHashMap;

use crate::call_tree::{Set, intern};
use crate::{CallTree, Field, FieldReader, Filter, Key, Origin, Read, Value};

/// The run's thread and cells, the CPU, the data address, and the stack's values.
type Case = ([u32; 2], u32, Option<u64>, Vec<u32>);

pub(super) struct Classifier<'a> {
    filter: &'a Filter,
    reader: FieldReader,
    /// By site, once it has been asked.
    keeps_site: Vec<Option<bool>>,
    pub context_fields: Vec<Field>,
    pub contexts: Set<Box<[Value<'static>]>>,
    /// `None` if the filter drops it.
    known: FxHashMap<Case, Option<u32>>,
}

impl<'a> Classifier<'a> {
    pub fn new(filter: &'a Filter, keys: &[Key]) -> Self {
        let (shown, all) = (
            Field::of(keys),
            Vec::from_iter(filter.keys().chain(keys.iter().copied())),
        );
        let mut context_fields = shown;
        context_fields.retain(|field| !matches!(field.read, Read::Frame(_)));
        context_fields.sort_by_key(|field| Field::ALL.iter().position(|own| own == field));
        Self {
            filter,
            reader: FieldReader::new(&Field::of(&all), &CallTree::default()),
            keeps_site: Vec::new(),
            context_fields,
            contexts: Set::default(),
            known: FxHashMap::default(),
        }
    }

    /// Takes the leaves of a run that the tree has just gained, and gives those that pass.
    pub fn begin_run(&mut self, tree: &CallTree, leaves: &[u32]) -> Vec<Option<u32>> {
        self.known.clear();
        self.reader.catch_up(tree);
        if !self.filter.drops_samples() {
            return leaves.iter().copied().map(Some).collect();
        }
        self.keeps_site.resize(tree.sites.len(), None);
        let kept = |leaf: u32| {
            let site = tree.node(leaf).site;
            let ask = || self.filter.keeps_site(tree, tree.site(site));
            let keeps_site = *self.keeps_site[site as usize].get_or_insert_with(ask);
            (keeps_site && self.filter.keeps_stack(&self.reader, leaf)).then_some(leaf)
        };
        leaves.iter().copied().map(kept).collect()
    }

    /// Absent if the filter drops the origin. `ids` are the run's own for its thread and cells.
    pub fn context(
        &mut self,
        tree: &CallTree,
        leaf: u32,
        ids: [u32; 2],
        origin: &Origin,
    ) -> Option<u32> {
        let case = (
            ids,
            origin.cpu,
            origin.data_address,
            self.reader.stack_ids(leaf),
        );
        *self.known.entry(case).or_insert_with(|| {
            let value = |field| self.reader.read(field, tree, leaf, origin).into_owned();
            let values = || self.context_fields.iter().map(value).collect();
            (self.filter.keeps_sample(&self.reader, leaf, origin))
                .then(|| intern(&mut self.contexts, values()))
        })
    }
}
