//! Runs a scene of `programs/scenes.c` and reads back a sample for each of its instructions.

use std::fs;
use std::path::Path;
use std::process::Command;

use iced_x86::{Decoder, DecoderOptions, Mnemonic};
use object::{Object, ObjectSegment};
use pitot_unwind::{AddressSpace, Arch, End, Frame, Method, Module, Registers, Snapshot, Unwinder};

use crate::modules::{Mapping, Space, TestModule};

pub struct Recording {
    pub space: Space,
    pub samples: Vec<Sample>,
}

pub struct Sample {
    pub registers: Registers,
    /// The same, in perf's order.
    pub words: [u64; 17],
    pub fp: u64,
    pub sp: u64,
    /// All of the stack.
    pub stack: Vec<u8>,
}

/// What the kernel would be asked for.
#[derive(Clone, Copy)]
pub struct Request {
    pub copy: usize,
    pub chain: usize,
}

pub const WHOLE_STACK: Request = Request {
    copy: usize::MAX,
    chain: 0,
};

impl Recording {
    pub fn make(scene: &str, flags: &[&str]) -> Recording {
        let directory = tempfile::tempdir().unwrap();
        let directory = directory.path();
        let sources = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/unwind/programs");
        let run = |command: &mut Command| {
            let status = command.current_dir(directory).status().unwrap();
            assert!(status.success(), "{command:?}: {status}");
        };
        run(Command::new("cc")
            .args(["-O2", "-pthread", "-fomit-frame-pointer", "-o", "scenes"])
            .args([sources.join("scenes.c"), sources.join("assembly.S")])
            .args(flags));
        run(Command::new(directory.join("scenes")).arg(scene));
        let samples = read_samples(&fs::read(directory.join("samples")).unwrap());
        assert!(samples.len() > 5);
        Recording {
            space: read_space(directory),
            samples,
        }
    }

    pub fn walk_all(&self, method: Method, request: Request) -> Vec<(Vec<Frame>, End)> {
        let mut unwinder = Unwinder::new(Arch::X86_64, method);
        let walk = |sample: &Sample| {
            let chain = sample.chain(request.chain);
            let snapshot = Snapshot {
                registers: &sample.registers,
                stack: &sample.stack[..request.copy.min(sample.stack.len())],
                copy_was_full: request.copy <= sample.stack.len(),
                chain: &chain,
                chain_was_full: chain.len() == request.chain,
                precise: None,
            };
            let mut frames = Vec::new();
            let end = unwinder.walk(&snapshot, &self.space, &mut frames);
            (frames, end)
        };
        self.samples.iter().map(walk).collect()
    }

    /// The true innermost frames of each sample, from watching the calls that the program made.
    /// They leave out the calls from before the first sample.
    pub fn watched_frames(&self) -> Vec<Vec<Frame>> {
        let mut calls: Vec<(u64, Frame)> = Vec::new();
        let frames_of = |sample: &Sample| {
            let pc = sample.registers.pc();
            calls.retain(|&(slot, _)| slot >= sample.sp);
            let callers = calls.iter().rev().map(|&(_, frame)| frame);
            let frames = [self.frame(pc)].into_iter().chain(callers).collect();
            let code =
                (self.space.region(pc).unwrap().module).read_code(self.frame(pc).address, 15);
            let instruction = Decoder::with_ip(64, &code, pc, DecoderOptions::NONE).decode();
            if instruction.mnemonic() == Mnemonic::Call {
                calls.push((sample.sp - 8, self.frame(instruction.next_ip() - 1)));
            }
            frames
        };
        self.samples.iter().map(frames_of).collect()
    }

    fn frame(&self, address: u64) -> Frame {
        let region = self.space.region(address).unwrap();
        Frame {
            module: region.module.id,
            address: address - region.bias,
        }
    }
}

impl Sample {
    /// Follows the frame pointer as the kernel does.
    pub fn chain(&self, limit: usize) -> Vec<u64> {
        let word = |address: u64| {
            let rest = self.stack.get(address.checked_sub(self.sp)? as usize..)?;
            Some(u64::from_le_bytes(*rest.first_chunk()?))
        };
        let records = std::iter::successors(Some(self.fp), |&fp| word(fp));
        let callers = records.map_while(|fp| word(fp).and(word(fp.checked_add(8)?)));
        let chain = [self.registers.pc()].into_iter().chain(callers);
        chain.take(limit).collect()
    }
}

fn read_samples(mut bytes: &[u8]) -> Vec<Sample> {
    let mut samples = Vec::new();
    while let Some((head, rest)) = bytes.split_at_checked(18 * 8) {
        let word = |index: usize| u64::from_le_bytes(head.as_chunks().0[index]);
        let (stack, rest) = rest.split_at(word(17) as usize);
        let mask = Arch::X86_64.perf_register_mask();
        samples.push(Sample {
            registers: Registers::from_perf(Arch::X86_64, mask, &head[..17 * 8]).unwrap(),
            words: std::array::from_fn(word),
            fp: word(6),
            sp: word(7),
            stack: stack.to_vec(),
        });
        bytes = rest;
    }
    samples
}

fn read_space(directory: &Path) -> Space {
    let mut mappings = Vec::new();
    for line in fs::read_to_string(directory.join("maps")).unwrap().lines() {
        let fields: Vec<_> = line.split_whitespace().collect();
        let hex = |text| u64::from_str_radix(text, 16).unwrap();
        let (start, end) = fields[0].split_once('-').unwrap();
        let (range, offset, id) = (hex(start)..hex(end), hex(fields[2]), mappings.len() as u32);
        let file = match fields.get(5) {
            _ if !fields[1].contains('x') => continue,
            Some(&"[vdso]") => fs::read(directory.join("vdso")).ok(),
            Some(path) => fs::read(path).ok(),
            None => None,
        };
        let (bias, module) = match file {
            Some(bytes) => {
                let elf = object::File::parse(&*bytes).unwrap();
                let is_code = |segment: &object::Segment| segment.permissions().executable();
                let code = elf.segments().find(is_code).unwrap();
                let bias = range.start - offset + code.file_range().0 - code.address();
                (bias, TestModule::from_elf(id, &bytes))
            }
            None => (
                0,
                TestModule {
                    id,
                    ..TestModule::default()
                },
            ),
        };
        mappings.push(Mapping {
            range,
            bias,
            module,
        });
    }
    Space(mappings)
}
