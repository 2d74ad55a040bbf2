//! Finds the table. A C linker merges its section into another, so the way to it is the runtime's
//! own: through the `moduledata` variable, which also says what the table's offsets count from.

use object::elf;

use super::table::{GoTable, Header};
use crate::Error;
use crate::elf::{Elf, SectionHeader};

/// Of `moduledata`, in words.
const FUNCTION_NAMES: usize = 1;
const FUNCTIONS: usize = 13;
const FIRST_PC: usize = 20;
const TEXT: usize = 22;
/// `gofunc` is among these, at a place that changes with the release.
const GOFUNC: std::ops::Range<usize> = 36..48;
const MAX_CANDIDATES: usize = 16;

pub(super) fn table(file: &Elf) -> Result<Option<GoTable>, Error> {
    let section = [".go.module", ".noptrdata", ".data"]
        .iter()
        .find_map(|name| file.section(name));
    let Some(section) = section.filter(|_| file.is_64) else {
        return Ok(None);
    };
    let words = relocated_words(file, section)?;
    let candidates = (0..words.len()).filter_map(|first| {
        let module = words.get(first..)?;
        let module = &module[..module.len().min(GOFUNC.end)];
        let [start, names] = [*module.first()?, *module.get(FUNCTION_NAMES)?];
        let is_likely = module.len() > GOFUNC.start
            && (Header::SIZE..4096).contains(&names.wrapping_sub(start))
            && module[FUNCTIONS] > names
            && module[TEXT] != 0
            && module[FIRST_PC].wrapping_sub(module[TEXT]) < 4096;
        is_likely.then_some(module)
    });
    for module in candidates.take(MAX_CANDIDATES) {
        let start = module[0];
        if Header::parse(&file.read_address(start, Header::SIZE)?).is_some() {
            let length = (module[FUNCTIONS] - start).saturating_add(module[FUNCTIONS + 1]);
            let table = GoTable::new(file.read_address(start, length)?, module[TEXT]);
            return Ok(table.map(|table| table.with_inlining(file, &module[GOFUNC.start..])));
        }
    }
    Ok(None)
}

/// As they are once the file is loaded at address 0. Some linkers leave a pointer to the loader.
fn relocated_words(file: &Elf, section: &SectionHeader) -> Result<Vec<u64>, Error> {
    let bytes = file.read_section(section)?;
    let words = bytes.as_chunks().0.iter();
    let mut words: Vec<u64> = words.map(|word| u64::from_le_bytes(*word)).collect();
    let tables = file.sections.iter().filter(|it| it.kind == elf::SHT_RELA);
    // Those that a linker keeps for its own tools are not loaded.
    for table in tables.filter(|table| table.address != 0).take(2) {
        for relocation in file.relocations(table)? {
            let index = relocation.address.wrapping_sub(section.address) / 8;
            if let (0, Some(word)) = (relocation.symbol, words.get_mut(index as usize)) {
                *word = relocation.addend as u64;
            }
        }
    }
    Ok(words)
}
