//! Machine code and its jump tables, surveyed as a hot function is and then searched for loops.

#![no_main]

use std::ops::Range;

use pitot_code::{Arch, Function, Image, Part, Pointer, Run, Surveyor};

/// The input is cut into functions of this size.
const FUNCTION_BYTES: u64 = 512;

pitot_fuzz::target!(read);

struct Memory<'a>(&'a [u8]);

impl Image for Memory<'_> {
    fn read(&self, address: u64, length: usize) -> Vec<u8> {
        let rest = self.0.get(address as usize..).unwrap_or_default();
        rest[..length.min(rest.len())].into()
    }

    fn function_at(&self, address: u64) -> Option<Range<u64>> {
        let (start, size) = (address - address % FUNCTION_BYTES, self.0.len() as u64);
        (address < size).then(|| start..size.min(start + FUNCTION_BYTES))
    }

    fn name_at(&self, address: u64) -> Option<String> {
        let names = ["f", "f.cold", "abort", "g"];
        Some((*names.get((address / FUNCTION_BYTES) as usize)?).into())
    }

    fn relocation_at(&self, _: u64) -> Option<Pointer> {
        None
    }
}

fn read(input: &[u8]) {
    let memory = Memory(input);
    for arch in [Arch::X86_64, Arch::Aarch64]
        .into_iter()
        .filter(|_| !input.is_empty())
    {
        let bytes = memory.read(0, FUNCTION_BYTES as usize);
        let survey = Surveyor::new(arch).survey(&memory, Part { address: 0, bytes });
        let function = Function::new(arch, &survey.parts, Some(&survey.exits));
        for instruction in function.instructions() {
            function.nesting(instruction.address);
        }
        let run = |&[start, branch, target, count]: &[u8; 4]| Run {
            start: start.into(),
            branch: branch.into(),
            target: Some(target.into()),
            count: 1 << (count % 64),
        };
        function.executions(input.as_chunks().0.iter().map(run));
    }
}
