//! Symbol, relocation and dynamic tables, in one form for both ELF classes.

use std::sync::Arc;

use object::read::elf::{Dyn, FileHeader, Rela, Sym};
use object::{Endian, Endianness, elf};

use super::{Elf, Header32, Header64, SectionHeader, Strings, records, string_at};
use crate::Error;

/// A symbol table with its strings.
pub(crate) struct SymbolSection {
    symbols: Arc<[u8]>,
    pub strings: Strings,
    is_64: bool,
    endian: Endianness,
}

pub(crate) struct RawSymbol {
    pub name: u32,
    pub kind: elf::SymbolType,
    pub binding: elf::SymbolBind,
    /// Then it was global, even if the linker has made it local.
    pub is_hidden: bool,
    /// Zero if the symbol is undefined.
    pub section: u16,
    pub address: u64,
    pub size: u64,
}

pub(crate) struct Relocation {
    pub address: u64,
    pub symbol: u32,
    pub addend: i64,
}

/// The names by which a file is linked at run time.
#[derive(Default)]
pub(crate) struct Linkage {
    pub soname: Vec<u8>,
    pub needed: Vec<Vec<u8>>,
}

impl SymbolSection {
    pub fn get(&self, index: usize) -> Option<RawSymbol> {
        fn get<S: Sym>(table: &[u8], index: usize, endian: S::Endian) -> Option<RawSymbol> {
            records::<S>(table).get(index).map(|symbol| RawSymbol {
                name: symbol.st_name(endian),
                kind: symbol.st_type(),
                binding: symbol.st_bind(),
                is_hidden: symbol.st_visibility() == elf::STV_HIDDEN,
                section: symbol.st_shndx(endian).0,
                address: symbol.st_value(endian).into(),
                size: symbol.st_size(endian).into(),
            })
        }
        match self.is_64 {
            true => get::<elf::Sym64<Endianness>>(&self.symbols, index, self.endian),
            false => get::<elf::Sym32<Endianness>>(&self.symbols, index, self.endian),
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = RawSymbol> {
        (0..).map_while(|index| self.get(index))
    }

    /// For going through many of them.
    pub fn name(&self, symbol: &RawSymbol) -> &[u8] {
        string_at(self.strings.whole(), symbol.name as usize)
    }
}

impl Elf {
    /// `.symtab`, which stripping removes.
    pub fn full_symbols(&self) -> Result<Option<SymbolSection>, Error> {
        self.symbols_in_section(elf::SHT_SYMTAB)
    }

    /// `.dynsym`, found through the dynamic segment if the section headers are gone.
    pub fn dynamic_symbols(&self) -> Result<Option<SymbolSection>, Error> {
        if !self.sections.is_empty() {
            return self.symbols_in_section(elf::SHT_DYNSYM);
        }
        let dynamic = self.dynamic_entries()?;
        let value = |tag| value_of(&dynamic, tag);
        let (Some(start), Some(strings)) = (value(elf::DT_SYMTAB), value(elf::DT_STRTAB)) else {
            return Ok(None);
        };
        // Nothing records the table's size, but linkers put another of these right after it.
        let neighbours = [
            elf::DT_STRTAB,
            elf::DT_HASH,
            elf::DT_GNU_HASH,
            elf::DT_VERSYM,
        ];
        let end = neighbours
            .into_iter()
            .filter_map(value)
            .filter(|&at| at > start)
            .min();
        let symbols = self.read_address(start, end.unwrap_or(start) - start)?;
        let strings = self
            .read_address(strings, value(elf::DT_STRSZ).unwrap_or(0))?
            .into();
        Ok(Some(SymbolSection {
            symbols,
            strings,
            is_64: self.is_64,
            endian: self.endian,
        }))
    }

    /// Whether the GNU hash table proves it. That takes a few bytes, where a large library has
    /// megabytes of symbols.
    pub fn is_not_exported(&self, name: &str) -> bool {
        const MAX_CHAIN: u64 = 64;
        let Some(table) = (self.sections.iter()).find(|it| it.kind == elf::SHT_GNU_HASH) else {
            return false;
        };
        let words = |first: u64, count: u64| {
            let length = table.size.checked_sub(4 * first)?.min(4 * count);
            let bytes = (self.source).read(table.offset.checked_add(4 * first)?, length);
            let word = |&bytes| u64::from(self.endian.read_u32(bytes));
            Some(Vec::from_iter(bytes.ok()?.as_chunks().0.iter().map(word)))
        };
        let prove = || {
            let hash = u64::from(elf::gnu_hash(name.as_bytes()));
            let &[bucket_count, first_symbol, filter_size] = words(0, 3)?.first_chunk()?;
            let buckets = 4 + filter_size * u64::from(self.address_size() / 4);
            let symbol = *words(buckets + hash.checked_rem(bucket_count)?, 1)?.first()?;
            if symbol == 0 {
                return Some(true);
            }
            let start = buckets + bucket_count + symbol.checked_sub(first_symbol)?;
            // The lowest bit ends a chain.
            let mut chain = words(start, MAX_CHAIN)?.into_iter();
            Some(chain.find(|own| own | 1 == hash | 1 || own & 1 == 1)? | 1 != hash | 1)
        };
        prove() == Some(true)
    }

    fn symbols_in_section(&self, kind: elf::SectionType) -> Result<Option<SymbolSection>, Error> {
        let Some(table) = self.sections.iter().find(|section| section.kind == kind) else {
            return Ok(None);
        };
        let strings = self.sections.get(table.link as usize);
        let strings =
            strings.ok_or_else(|| self.source.malformed("a symbol table has no names"))?;
        let (symbols, strings) = (self.read_section(table)?, Strings::of(self, strings)?);
        Ok(Some(SymbolSection {
            symbols,
            strings,
            is_64: self.is_64,
            endian: self.endian,
        }))
    }

    /// The entries of a section of relocations with addends.
    pub fn relocations(&self, section: &SectionHeader) -> Result<Vec<Relocation>, Error> {
        fn convert<R: Rela>(table: &[u8], endian: R::Endian) -> Vec<Relocation> {
            let entries = records::<R>(table).iter().map(|entry| Relocation {
                address: entry.r_offset(endian).into(),
                symbol: entry.r_sym(endian, false),
                addend: entry.r_addend(endian).into(),
            });
            entries.collect()
        }
        let table = self.read_section(section)?;
        Ok(match self.is_64 {
            true => convert::<elf::Rela64<Endianness>>(&table, self.endian),
            false => convert::<elf::Rela32<Endianness>>(&table, self.endian),
        })
    }

    pub fn linkage(&self) -> Result<Linkage, Error> {
        const MAX_NAME: u64 = 256;
        let dynamic = self.dynamic_entries()?;
        let strings = value_of(&dynamic, elf::DT_STRTAB).unwrap_or(0);
        let name_at = |offset: u64| -> Result<Vec<u8>, Error> {
            Ok(string_at(
                &self.read_address(strings.wrapping_add(offset), MAX_NAME)?,
                0,
            )
            .to_vec())
        };
        let mut linkage = Linkage::default();
        for (tag, value) in dynamic {
            match tag {
                elf::DT_SONAME => linkage.soname = name_at(value)?,
                elf::DT_NEEDED => linkage.needed.push(name_at(value)?),
                _ => {}
            }
        }
        Ok(linkage)
    }

    fn dynamic_entries(&self) -> Result<Vec<(elf::DynamicTag, u64)>, Error> {
        fn convert<H: FileHeader>(table: &[u8], endian: H::Endian) -> Vec<(elf::DynamicTag, u64)> {
            records::<H::Dyn>(table)
                .iter()
                .map(|entry| (entry.d_tag(endian), entry.d_val(endian).into()))
                .take_while(|&(tag, _)| tag != elf::DT_NULL)
                .collect()
        }
        let Some(segment) = self.segment(elf::PT_DYNAMIC) else {
            return Ok(Vec::new());
        };
        let table = self.source.read(segment.offset, segment.file_size)?;
        Ok(match self.is_64 {
            true => convert::<Header64>(&table, self.endian),
            false => convert::<Header32>(&table, self.endian),
        })
    }
}

fn value_of(dynamic: &[(elf::DynamicTag, u64)], wanted: elf::DynamicTag) -> Option<u64> {
    dynamic
        .iter()
        .find(|&&(tag, _)| tag == wanted)
        .map(|&(_, value)| value)
}
