//! Names the variable, and the field, that an access touched.

use std::cell::OnceCell;
use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::Binary;
use crate::dwarf::{DebugInfo, Layout, Pointers, ThroughPointer, VariableTypes};
use crate::variables::THREAD_LOCAL;

pub struct Globals {
    binary: Arc<Binary>,
    types: OnceCell<Option<VariableTypes>>,
    pointers: Option<Pointers>,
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
            pointers: None,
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
        if known.layout.is_none()
            && let Some(types) = loaded(&mut self.types, &self.binary)
            && types.find(start, user)
        {
            known.layout = Some(types.layout(start..end));
        }
        let layout = known.layout.as_ref().and_then(Option::as_ref);
        Some(Global {
            name: known.name.clone()?,
            field: layout
                .and_then(|it| it.field(bytes.start - start..bytes.end.max(start) - start)),
        })
    }

    /// The same for `bytes` that count from the start of the module's thread-local storage.
    pub fn find_thread_local(&mut self, bytes: Range<u64>, user: Option<u64>) -> Option<Global> {
        self.find(bytes.start | THREAD_LOCAL..bytes.end | THREAD_LOCAL, user)
    }

    /// As `Type.member`, for memory of any kind.
    pub fn field_through(&mut self, access: &ThroughPointer) -> Option<String> {
        let info = &loaded(&mut self.types, &self.binary)?.info;
        (self.pointers.get_or_insert_with(|| Pointers::new(info))).field(info, access)
    }
}

fn loaded<'a>(
    types: &'a mut OnceCell<Option<VariableTypes>>,
    binary: &Arc<Binary>,
) -> Option<&'a mut VariableTypes> {
    types.get_or_init(|| DebugInfo::load(binary).map(VariableTypes::new));
    types.get_mut()?.as_mut()
}
