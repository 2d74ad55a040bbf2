//! One compilation unit, with its tables built on first use.

use std::cell::RefCell;
use std::sync::{Arc, OnceLock};

use gimli::UnitOffset;
use rustc_hash::FxHashMap;

use super::context::{Context, Origin};
use super::file::Reader;
use super::functions::Functions;
use super::lines::{self, Lines};
use super::local_files::FirstLines;
use super::split::{self, SplitUnit};

/// A unit's file and its offset in that file's `.debug_info`.
pub(super) type UnitId = (Origin, u64);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Language {
    Cpp,
    Fortran,
    Rust,
    /// C, and whatever else names functions as the linker does.
    Plain,
}

pub(super) struct Unit {
    pub id: UnitId,
    sections: Arc<gimli::Dwarf<Reader>>,
    /// With split DWARF this is the skeleton, which keeps the line table.
    unit: gimli::Unit<Reader>,
    pub split: Option<SplitUnit>,
    /// The partial units that dwz makes have none.
    pub language: Option<Language>,
    lines: OnceLock<Lines>,
    functions: OnceLock<Functions>,
    /// The address of the out-of-line copy of each function that has one, by its declaration.
    pub copies: OnceLock<FxHashMap<DieId, u64>>,
    pub first_lines: OnceLock<FirstLines>,
}

/// Reads each unit when it is first asked for.
pub(super) struct Units {
    pub context: Context,
    loaded: RefCell<FxHashMap<UnitId, Option<Arc<Unit>>>>,
}

impl Units {
    pub fn new(context: Context) -> Units {
        Units {
            context,
            loaded: RefCell::default(),
        }
    }

    pub fn get(&self, id: UnitId) -> Option<Arc<Unit>> {
        let load = || Unit::load(&self.context, id).map(Arc::new);
        self.loaded
            .borrow_mut()
            .entry(id)
            .or_insert_with(load)
            .clone()
    }
}

impl Unit {
    pub fn load(context: &Context, id: UnitId) -> Option<Unit> {
        let file = context.file(id.0)?;
        let unit = context.binary.problems.check(file.read_unit(id.1))?;
        let mut unit = Unit {
            id,
            sections: Arc::clone(&file.sections),
            split: split::find(context, &unit),
            unit,
            language: None,
            lines: OnceLock::new(),
            functions: OnceLock::new(),
            copies: OnceLock::new(),
            first_lines: OnceLock::new(),
        };
        unit.language = language(unit.entries());
        Some(unit)
    }

    /// The unit that holds the entries for functions and types.
    pub fn entries(&self) -> gimli::UnitRef<'_, Reader> {
        match &self.split {
            Some(split) => split.unit.unit_ref(&split.sections),
            None => self.unit.unit_ref(&self.sections),
        }
    }

    pub fn lines(&self, context: &Context) -> &Lines {
        self.lines
            .get_or_init(|| Lines::parse(self.unit.unit_ref(&self.sections), context))
    }

    /// The path of a file that an entry names. The line table itself is not read for that.
    pub fn file(&self, index: u64) -> Option<String> {
        lines::file_path(self.unit.unit_ref(&self.sections), index)
    }

    pub fn functions(&self, context: &Context) -> &Functions {
        self.functions
            .get_or_init(|| Functions::parse(self.entries(), context))
    }
}

fn language(unit: gimli::UnitRef<Reader>) -> Option<Language> {
    let root = unit.entry(unit.header.root_offset()).ok()?;
    let gimli::AttributeValue::Language(language) = root.attr_value(gimli::DW_AT_language)? else {
        return None;
    };
    Some(match language.static_string().unwrap_or_default() {
        name if name.contains("C_plus_plus") => Language::Cpp,
        name if name.contains("Fortran") => Language::Fortran,
        "DW_LANG_Rust" => Language::Rust,
        _ => Language::Plain,
    })
}

pub(super) type DieId = (UnitId, UnitOffset);
