//! Lines and inline chains from DWARF.
//!
//! Only the compilation units that hold a sampled address are read, so the cost follows the
//! profile and not the size of the debug information.

mod call_sites;
mod cpp_names;
mod die;
mod file;
mod functions;
mod lines;
mod names;
mod split;
mod unit;

use std::cell::{OnceCell, RefCell};
use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::range_map::RangeMap;
use crate::symbol_table::SymbolTable;
use crate::{Binary, LineRow, SourceFrame};
use die::{Die, DieId};
use file::DwarfFile;
use names::Namer;
use unit::{Origin, Unit, UnitId};

type Reader = gimli::EndianArcSlice<gimli::RunTimeEndian>;

/// Stands in for a function whose name is lost, between frames that have theirs.
const UNNAMED: &str = "[unknown]";

pub(crate) struct DebugInfo {
    binary: Arc<Binary>,
    main: DwarfFile,
    /// What dwz moved out of the main file.
    shared: Option<DwarfFile>,
    code_start: u64,
    /// The offsets of units by address, from `.debug_aranges`.
    listed: RangeMap<u64>,
    /// The same for units that `.debug_aranges` leaves out, which takes a pass over them all.
    unlisted: OnceCell<RangeMap<u64>>,
    package: OnceCell<Option<gimli::DwarfPackage<Reader>>>,
    units: RefCell<FxHashMap<UnitId, Option<Arc<Unit>>>>,
    names: RefCell<FxHashMap<DieId, Option<Arc<str>>>>,
}

impl DebugInfo {
    pub fn load(binary: &Arc<Binary>) -> Option<DebugInfo> {
        let problems = &binary.problems;
        let elf = binary.debug_file().unwrap_or(&binary.elf);
        elf.section(".debug_info")?;
        let shared = binary.search.shared_file(elf, problems);
        let shared = shared.and_then(|shared| problems.check(DwarfFile::load(&shared, None)));
        let main = problems.check(DwarfFile::load(elf, shared.as_ref()))?;
        let code_start = elf.code_start();
        Some(DebugInfo {
            binary: Arc::clone(binary),
            listed: main.listed_ranges(code_start),
            main,
            shared,
            code_start,
            unlisted: OnceCell::new(),
            package: OnceCell::new(),
            units: RefCell::default(),
            names: RefCell::default(),
        })
    }

    /// The frames at `address`, innermost first. `symbol` names the physical function.
    pub fn frames(
        &self,
        address: u64,
        symbol: Option<Arc<str>>,
        symbols: &SymbolTable,
    ) -> Vec<SourceFrame> {
        let mut place = (None, None);
        let mut frames = Vec::new();
        let mut physical = symbol;
        if let Some(unit) = self.unit_holding(address) {
            let lines = unit.lines(self);
            place = lines.place(address);
            if let Some(function) = unit.functions(self).at(address) {
                let namer = Namer {
                    debug_info: self,
                    symbols,
                    unit: &unit,
                };
                for call in function.inlined_calls(&unit, self).at(address) {
                    let (file, line) =
                        std::mem::replace(&mut place, (lines.file(call.file), call.line));
                    frames.push((namer.inlined(call.entry), file, line));
                }
                physical = namer.physical(function.entry, physical);
            }
        }
        frames.push((physical, place.0, place.1));
        if frames.iter().all(|(name, ..)| name.is_none()) {
            return Vec::new();
        }
        let frame = |(name, file, line): (Option<Arc<str>>, _, _)| SourceFrame {
            function: name.unwrap_or_else(|| UNNAMED.into()),
            file,
            line,
        };
        frames.into_iter().map(frame).collect()
    }

    /// The lines of a function, which lies within one unit.
    pub fn lines(&self, range: Range<u64>) -> Vec<LineRow> {
        self.unit_holding(range.start)
            .map_or_else(Vec::new, |unit| unit.lines(self).rows(range))
    }

    fn unit_holding(&self, address: u64) -> Option<Arc<Unit>> {
        let find = |ranges: &RangeMap<u64>| {
            // A unit may claim the padding and foreign code between its own functions.
            let mut units = ranges
                .containing(address)
                .filter_map(|&(_, offset)| self.unit((Origin::Main, offset)));
            let first = units.next()?;
            let holds = |unit: &Arc<Unit>| unit.lines(self).covers(address);
            Some(if holds(&first) {
                first
            } else {
                units.find(holds).unwrap_or(first)
            })
        };
        let unlisted = || {
            self.main
                .unlisted_ranges(&self.listed, self.code_start, &self.binary.problems)
        };
        find(&self.listed).or_else(|| find(self.unlisted.get_or_init(unlisted)))
    }

    fn file(&self, origin: Origin) -> Option<&DwarfFile> {
        match origin {
            Origin::Main => Some(&self.main),
            Origin::Shared => self.shared.as_ref(),
        }
    }

    fn unit(&self, id: UnitId) -> Option<Arc<Unit>> {
        let mut units = self.units.borrow_mut();
        units
            .entry(id)
            .or_insert_with(|| Unit::load(self, id).map(Arc::new))
            .clone()
    }

    /// The entry at an offset from the start of a file's `.debug_info`.
    fn entry_at(&self, origin: Origin, offset: u64) -> Option<Die> {
        let start = self
            .file(origin)?
            .unit_start_before(offset, &self.binary.problems)?;
        Die::new(
            &self.unit((origin, start))?,
            gimli::UnitOffset((offset - start) as usize),
        )
    }

    /// Reports malformed DWARF, so that the caller can go on with what it has.
    fn check<T>(&self, result: gimli::Result<T>) -> Option<T> {
        self.binary
            .problems
            .check(result.map_err(|error| self.main.malformed(error)))
    }

    /// The ranges of an entry, without those of functions that the linker discarded.
    fn code_ranges(
        &self,
        unit: &Unit,
        entry: &gimli::DebuggingInformationEntry<Reader>,
    ) -> gimli::Result<Vec<Range<u64>>> {
        file::code_ranges(unit.entries().die_ranges(entry)?, self.code_start)
    }
}
