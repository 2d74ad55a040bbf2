//! Real code and real CFI, read without the unwinder.

use std::fs;

use gimli::{BaseAddresses, CfaRule, CieOrFde, EhFrame, LittleEndian, UnwindSection, X86_64};
use iced_x86::{Decoder, DecoderOptions, Mnemonic};
use object::{Object, ObjectSection};
use pitot_unwind::Module;

use crate::modules::TestModule;

/// The file of the libc that this process runs on.
pub fn libc() -> Vec<u8> {
    let maps = fs::read_to_string("/proc/self/maps").unwrap();
    let path = maps
        .split_whitespace()
        .find(|word| word.contains("/libc.so"));
    fs::read(path.unwrap()).unwrap()
}

/// Each instruction whose CFA is sp plus an offset, with the index of its return address's word.
pub fn instructions(file: &[u8], module: &TestModule) -> Vec<(u64, u64)> {
    let elf = object::File::parse(file).unwrap();
    let section = elf.section_by_name(".eh_frame").unwrap();
    let eh_frame = EhFrame::new(section.data().unwrap(), LittleEndian);
    let bases = BaseAddresses::default().set_eh_frame(section.address());
    let mut context = gimli::UnwindContext::new();
    let mut found = Vec::new();
    for entry in eh_frame.entries(&bases) {
        let CieOrFde::Fde(partial) = entry.unwrap() else {
            continue;
        };
        let entry = partial.parse(EhFrame::cie_from_offset).unwrap();
        let mut rows = entry.rows(&eh_frame, &bases, &mut context).unwrap();
        while let Ok(Some(row)) = rows.next_row() {
            // Other rows need registers that agree with sp, which a made-up sample lacks.
            let &CfaRule::RegisterAndOffset {
                register: X86_64::RSP,
                offset: offset @ 8..8000,
            } = row.cfa()
            else {
                continue;
            };
            let (start, end) = (row.start_address(), row.end_address());
            let code = module.read_code(start, end.saturating_sub(start) as usize);
            let decoded = Decoder::with_ip(64, &code, start, DecoderOptions::NONE).into_iter();
            let running =
                decoded.filter(|op| !matches!(op.mnemonic(), Mnemonic::Nop | Mnemonic::Int3));
            found.extend(running.map(|op| (op.ip(), offset as u64 / 8 - 1)));
        }
    }
    found
}
