//! One compilation unit, with its tables built on first use.

use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashMap;

use super::die::DieId;
use super::functions::Functions;
use super::lines::Lines;
use super::split::{self, SplitUnit};
use super::{DebugInfo, Reader};

/// The file that holds a unit.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Origin {
    Main,
    Shared,
}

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
}

impl Unit {
    pub fn load(debug_info: &DebugInfo, id: UnitId) -> Option<Unit> {
        let file = debug_info.file(id.0)?;
        let unit = debug_info.binary.problems.check(file.read_unit(id.1))?;
        let mut unit = Unit {
            id,
            sections: Arc::clone(&file.sections),
            split: split::find(debug_info, &unit),
            unit,
            language: None,
            lines: OnceLock::new(),
            functions: OnceLock::new(),
            copies: OnceLock::new(),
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

    pub fn lines(&self, debug_info: &DebugInfo) -> &Lines {
        self.lines
            .get_or_init(|| Lines::parse(self.unit.unit_ref(&self.sections), debug_info))
    }

    pub fn functions(&self, debug_info: &DebugInfo) -> &Functions {
        self.functions
            .get_or_init(|| Functions::parse(self, debug_info))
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
