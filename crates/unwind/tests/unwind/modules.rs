//! Modules, address spaces and registers for the tests.

use std::ops::Range;
use std::sync::Arc;

use object::{Object, ObjectSection, ObjectSegment, ObjectSymbol, SymbolKind};
use pitot_unwind::{AddressSpace, Arch, Frame, Module, Region, Registers, Section, Tables};

#[derive(Default)]
pub struct TestModule {
    pub id: u32,
    pub eh_frame: Option<Tables>,
    pub debug_frame: Option<Tables>,
    pub segments: Vec<(u64, Vec<u8>)>,
    pub entry_point: Option<u64>,
    pub functions: Vec<(Range<u64>, String)>,
    /// An address in the function that counts as the base of a thread.
    pub thread_base: Option<u64>,
}

pub fn words(values: impl IntoIterator<Item = u64>) -> Vec<u8> {
    values.into_iter().flat_map(u64::to_le_bytes).collect()
}

/// Only the given registers, by their rising bits in perf's mask.
pub fn registers(arch: Arch, values: &[(u8, u64)]) -> Registers {
    let mask = values.iter().map(|(bit, _)| 1 << bit).sum();
    Registers::from_perf(arch, mask, &words(values.iter().map(|pair| pair.1))).unwrap()
}

/// A `.debug_frame` with an entry for each function's addresses and CFI instructions.
/// Code is counted in bytes, and data in words downward.
pub fn debug_frame(arch: Arch, functions: &[(Range<u64>, &[u8])]) -> Vec<u8> {
    let column_and_rules: &[u8] = match arch {
        Arch::X86_64 => &[16, 0x0c, 7, 8, 0x90, 1],
        Arch::Aarch64 => &[30, 0x0c, 31, 0],
    };
    let common = [&[0xff, 0xff, 0xff, 0xff, 1, 0, 1, 0x78], column_and_rules].concat();
    let entries = functions.iter().map(|(range, rules)| {
        [
            &[0; 4][..],
            &words([range.start, range.end - range.start]),
            rules,
        ]
        .concat()
    });
    let with_length = |body: Vec<u8>| [&(body.len() as u32).to_le_bytes(), &body[..]].concat();
    [common]
        .into_iter()
        .chain(entries)
        .flat_map(with_length)
        .collect()
}

pub fn section(address: u64, bytes: &[u8]) -> Section {
    let bytes = Arc::new(bytes.to_vec());
    Section { address, bytes }
}

pub fn elf_section(elf: &object::File, name: &str) -> Option<Section> {
    let found = elf.section_by_name(name)?;
    Some(section(found.address(), found.data().unwrap()))
}

impl TestModule {
    pub fn from_elf(id: u32, bytes: &[u8]) -> TestModule {
        let elf = object::File::parse(bytes).unwrap();
        let header = elf_section(&elf, ".eh_frame_hdr");
        let symbols = elf.symbols().chain(elf.dynamic_symbols());
        TestModule {
            id,
            eh_frame: elf_section(&elf, ".eh_frame").map(|s| Tables::from_eh_frame(s, header)),
            debug_frame: elf_section(&elf, ".debug_frame").map(Tables::from_debug_frame),
            segments: (elf.segments())
                .map(|segment| (segment.address(), segment.data().unwrap().to_vec()))
                .collect(),
            entry_point: Some(elf.entry()),
            functions: symbols
                .filter(|symbol| symbol.kind() == SymbolKind::Text)
                .map(|s| {
                    (
                        s.address()..s.address() + s.size(),
                        s.name().unwrap().into(),
                    )
                })
                .collect(),
            thread_base: None,
        }
    }
}

impl Module for TestModule {
    fn id(&self) -> u32 {
        self.id
    }

    fn eh_frame(&self) -> Option<&Tables> {
        self.eh_frame.as_ref()
    }

    fn debug_frame(&self) -> Option<&Tables> {
        self.debug_frame.as_ref()
    }

    fn read_code(&self, address: u64, len: usize) -> Vec<u8> {
        let mut holders = self.segments.iter().filter_map(|(start, bytes)| {
            let rest = bytes.get(address.checked_sub(*start)? as usize..)?;
            (!rest.is_empty()).then(|| rest[..len.min(rest.len())].to_vec())
        });
        holders.next().unwrap_or_default()
    }

    fn entry_point(&self) -> Option<u64> {
        self.entry_point
    }

    fn is_thread_base(&self, function: Range<u64>) -> bool {
        self.thread_base.is_some_and(|at| function.contains(&at))
    }
}

pub struct Mapping {
    pub range: Range<u64>,
    pub bias: u64,
    pub module: TestModule,
}

/// Mappings, each at the index of its module's id.
pub struct Space(pub Vec<Mapping>);

impl Space {
    /// One module, at its own addresses.
    pub fn of(range: Range<u64>, module: TestModule) -> Space {
        Space(vec![Mapping {
            range,
            bias: 0,
            module,
        }])
    }

    pub fn name(&self, frame: &Frame) -> &str {
        let mapping = self.0.get(frame.module as usize);
        let mut functions = mapping.into_iter().flat_map(|each| &each.module.functions);
        let function = functions.find(|(range, _)| range.contains(&frame.address));
        function.map_or("?", |(_, name)| name)
    }

    pub fn names(&self, frames: &[Frame]) -> Vec<&str> {
        frames.iter().map(|frame| self.name(frame)).collect()
    }
}

impl AddressSpace for Space {
    type Module = TestModule;

    fn region(&self, address: u64) -> Option<Region<'_, TestModule>> {
        let mapping = self.0.iter().find(|each| each.range.contains(&address))?;
        Some(Region {
            start: mapping.range.start,
            end: mapping.range.end,
            bias: mapping.bias,
            module: &mapping.module,
        })
    }
}
