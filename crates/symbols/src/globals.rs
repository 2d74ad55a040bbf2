//! Names the global variable, and the field of it, that an access touched.

use std::cell::OnceCell;
use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::Binary;
use crate::dwarf::{DebugInfo, Layout, VariableTypes};

pub struct Globals {
    binary: Arc<Binary>,
    types: OnceCell<Option<VariableTypes>>,
    /// By their starts.
    known: FxHashMap<u64, Known>,
}

struct Known {
    name: Option<Arc<str>>,
    /// Absent until its entry has been found.
    layout: Option<Option<Layout>>,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Global {
    pub name: Arc<str>,
    pub field: Option<String>,
}

impl Globals {
    pub fn new(binary: Arc<Binary>) -> Self {
        Self {
            binary,
            types: OnceCell::new(),
            known: FxHashMap::default(),
        }
    }

    /// `user` is the code that touched `bytes`, if that is in the same module.
    pub fn find(&mut self, bytes: Range<u64>, user: Option<u64>) -> Option<Global> {
        let variables = self.binary.variables()?;
        let (Range { start, end }, symbol) = variables.at(bytes.start)?;
        let known = self.known.entry(start).or_insert_with(|| Known {
            name: variables.name(symbol).map(Into::into),
            layout: None,
        });
        if known.layout.is_none() {
            (self.types).get_or_init(|| DebugInfo::load(&self.binary).map(VariableTypes::new));
            if let Some(Some(types)) = self.types.get_mut()
                && types.find(start, user)
            {
                // A common block of Fortran's starts where its first variable does.
                known.layout = Some(types.layout(start).filter(|it| it.size == end - start));
            }
        }
        let layout = known.layout.as_ref().and_then(Option::as_ref);
        Some(Global {
            name: known.name.clone()?,
            field: layout
                .and_then(|it| it.field(bytes.start - start..bytes.end.max(start) - start)),
        })
    }
}
