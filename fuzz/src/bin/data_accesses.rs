//! An ELF file, whose instructions are decoded as sampled ones and whose variables are named.

#![no_main]

use pitot_access::Finder;
use pitot_process::Module;
use pitot_symbols::{Binary, ThroughPointer};
use pitot_unwind::{Arch, Region, Registers};

/// Of each segment.
const MAX_BYTES: u64 = 1024;

pitot_fuzz::target!(read);

fn read(input: &[u8]) {
    let Ok(binary) = Binary::from_image(input.into()) else {
        return;
    };
    let segments = Vec::from_iter(binary.segments().take(8));
    let module = &Module::with_binary(2, b"fuzzed", binary);
    let region = Region {
        start: 0,
        end: u64::MAX,
        bias: 0,
        module,
    };
    for arch in [Arch::X86_64, Arch::Aarch64] {
        let mut finder = Finder::new(arch);
        for &(start, size, _) in &segments {
            for address in start..start.saturating_add(size.min(MAX_BYTES)) {
                let values = address.to_le_bytes().repeat(33);
                let registers = Registers::from_perf(arch, arch.perf_register_mask(), &values);
                let registers = registers.unwrap();
                finder.interrupted(&region, &registers);
                finder.pointers_before(&region, &registers);
                module.with_globals(|globals| {
                    let (bytes, offset) = (address..address.saturating_add(4), address % 64);
                    globals.find(bytes, Some(address));
                    globals.find_thread_local(offset..offset + 4, None);
                    globals.field_through(&ThroughPointer {
                        instruction: address,
                        register: (address % 8) as u16,
                        displacement: offset,
                        offset,
                        size: 4,
                    })
                });
            }
        }
    }
}
