//! An ELF file, whose addresses are named, and unwound from with a stack that holds more of them.

#![no_main]

use pitot_process::Module;
use pitot_symbols::{Binary, Symbolizer};
use pitot_unwind::{AddressSpace, Arch, Method, Region, Registers, Snapshot, Unwinder};

const ADDRESSES_PER_SEGMENT: u64 = 48;
const STACK_WORDS: usize = 64;

pitot_fuzz::target!(read);

struct Space(Module);

impl AddressSpace for Space {
    type Module = Module;

    fn region(&self, address: u64) -> Option<Region<'_, Module>> {
        (address < u64::MAX).then_some(Region {
            start: 0,
            end: u64::MAX,
            bias: 0,
            module: &self.0,
        })
    }
}

fn addresses(binary: &Binary) -> Vec<u64> {
    let code = binary.segments().filter(|&(.., is_code)| is_code).take(2);
    let spread = |(start, size, _): (u64, u64, bool)| {
        let step = size / ADDRESSES_PER_SEGMENT;
        (0..ADDRESSES_PER_SEGMENT).map(move |number| start.wrapping_add(number * step))
    };
    code.flat_map(spread).collect()
}

fn read(input: &[u8]) {
    let Ok(binary) = Binary::from_image(input.into()) else {
        return;
    };
    let addresses = addresses(&binary);
    binary.exported(["main", "malloc"]);
    let space = Space(Module::with_binary(2, b"fuzzed", binary));
    let mut symbolizer = Symbolizer::new(space.0.binary.clone().unwrap());
    for &address in &addresses {
        symbolizer.note_call(address);
        symbolizer.relocation_at(address);
        if let Some(range) = symbolizer.lookup(address).function_range {
            symbolizer.scopes(range.start);
            symbolizer.lines(range);
        }
    }
    let words = addresses.iter().rev().take(STACK_WORDS);
    let stack = Vec::from_iter(words.flat_map(|word| word.to_le_bytes()));
    for arch in [Arch::X86_64, Arch::Aarch64] {
        let mut unwinder = Unwinder::new(arch, Method::Auto);
        for address in &addresses {
            let values = address.to_le_bytes().repeat(33);
            let snapshot = Snapshot {
                registers: &Registers::from_perf(arch, arch.perf_register_mask(), &values).unwrap(),
                stack: &stack,
                copy_was_full: true,
                chain: &addresses,
                chain_was_full: false,
                precise: None,
            };
            unwinder.walk(&snapshot, &space, &mut Vec::new());
        }
    }
}
