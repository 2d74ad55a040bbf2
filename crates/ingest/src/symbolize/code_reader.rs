//! Reads a hot function's code from its binary, with all that finding its loops will need.

use std::ops::Range;

use pitot_code::{Arch, Image, Part, Pointer, Surveyor};
use pitot_result::{Code, CodeFlow, CodeLine, CodeScope};
use pitot_symbols::{Binary, LineRow, Relocated, Symbolizer};
use rustc_hash::FxHashSet;

/// For one binary.
pub(crate) struct CodeReader<'a> {
    file: File<'a>,
    surveyor: Option<Surveyor>,
    /// Where the parts so far start.
    given: FxHashSet<u64>,
}

struct File<'a> {
    binary: &'a Binary,
    symbolizer: &'a Symbolizer,
}

impl<'a> CodeReader<'a> {
    pub fn new(binary: &'a Binary, symbolizer: &'a Symbolizer) -> Self {
        Self {
            file: File { binary, symbolizer },
            surveyor: binary.arch().and_then(Arch::named).map(Surveyor::new),
            given: FxHashSet::default(),
        }
    }

    /// Gives every part of the function, but for those that it has given before.
    pub fn read(&mut self, module: u32, range: &Range<u64>) -> Vec<Code> {
        let known = Part {
            address: range.start,
            bytes: self
                .file
                .read(range.start, range.end.saturating_sub(range.start) as usize),
        };
        if known.bytes.is_empty() || self.given.contains(&known.address) {
            return Vec::new();
        }
        let (parts, exits) = match &mut self.surveyor {
            Some(surveyor) => {
                let survey = surveyor.survey(&self.file, known);
                (survey.parts, Some(survey.exits))
            }
            None => (vec![known], None),
        };
        let entry = parts[0].address;
        let code = |part: Part| {
            let offset = |address: u64| address.wrapping_sub(part.address).cast_signed();
            let exit = |(&from, targets): (&u64, &Vec<u64>)| {
                (
                    offset(from) as u32,
                    targets.iter().copied().map(offset).collect(),
                )
            };
            let flow = exits.as_ref().map(|exits| CodeFlow {
                entry: offset(entry),
                exits: exits.range(part.addresses()).map(exit).collect(),
            });
            let code = Code {
                module,
                address: part.address,
                bytes: part.bytes,
                flow,
                ..Code::default()
            };
            with_source(code, part.address, self.file.symbolizer)
        };
        let new = parts
            .into_iter()
            .filter(|part| self.given.insert(part.address));
        new.map(code).collect()
    }
}

/// `start` is the code's address in the binary.
pub(crate) fn with_source(code: Code, start: u64, symbolizer: &Symbolizer) -> Code {
    let line = |row: LineRow| CodeLine {
        offset: row.address.saturating_sub(start) as u32,
        file: row.file,
        line: row.line,
        discriminator: row.discriminator,
        scope: row.scope,
    };
    let scope = |scope: pitot_symbols::Scope| CodeScope {
        function: scope.function,
        symbol: scope.symbol,
        first_line: scope.first_line,
        call: scope.call.map(line),
    };
    let rows = symbolizer.lines(start..start.saturating_add(code.bytes.len() as u64));
    let has_entry = code.flow.as_ref().is_none_or(|flow| flow.entry == 0);
    let scopes = has_entry.then(|| symbolizer.scopes(start));
    Code {
        lines: rows.into_iter().map(line).collect(),
        scopes: scopes.into_iter().flatten().map(scope).collect(),
        ..code
    }
}

impl Image for File<'_> {
    fn read(&self, address: u64, length: usize) -> Vec<u8> {
        self.binary.read_code(address, length)
    }

    fn function_at(&self, address: u64) -> Option<Range<u64>> {
        Some(self.symbolizer.function_at(address)?.0)
    }

    fn name_at(&self, address: u64) -> Option<String> {
        Some(self.symbolizer.function_at(address)?.1?.to_string())
    }

    fn relocation_at(&self, address: u64) -> Option<Pointer> {
        Some(match self.symbolizer.relocation_at(address)? {
            Relocated::Address(address) => Pointer::Address(address),
            Relocated::Symbol(name) => Pointer::Symbol(name.to_string()),
        })
    }
}
