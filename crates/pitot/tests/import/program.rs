//! A compiled program, and made-up recordings of it. These give exact answers for real code.

use std::ops::Range;

use pitot_testing::{Ran, Sandbox};

use crate::writer::Recording;

pub const PID: u32 = 7;
const BASE: u64 = 0x5555_0000_0000;

pub struct Program {
    path: String,
    arch: &'static str,
    source: String,
    /// By address.
    pub functions: Vec<(String, Range<u64>)>,
    /// A linked address in the code, less its offset in the file.
    shift: u64,
}

fn hex(text: &str) -> u64 {
    u64::from_str_radix(text.trim_start_matches("0x"), 16).unwrap()
}

impl Program {
    /// `compiler` is a command line, and `source` a file in `tests/programs`.
    pub fn build(sandbox: &Sandbox, compiler: &str, source: &str) -> Self {
        let (source, path) = (sandbox.source(source), sandbox.path("program"));
        let words = Vec::from_iter(compiler.split(' '));
        let mut command = sandbox.command(words[0]);
        Ran::of(
            command
                .args(&words[1..])
                .args(["-g", "-o"])
                .args([&path, &source]),
        )
        .ok();
        let function = |line: &str| match Vec::from_iter(line.split(' '))[..] {
            [start, size, "t" | "T", name] => {
                Some((name.into(), hex(start)..hex(start) + hex(size)))
            }
            _ => None,
        };
        let symbols = sandbox.shell("nm -nS program").ok().stdout;
        let code = sandbox
            .shell("readelf -lW program | grep 'LOAD.* R E'")
            .ok()
            .stdout;
        let code = Vec::from_iter(code.split_whitespace());
        Self {
            path: path.display().to_string(),
            arch: if compiler.contains("aarch64") {
                "aarch64"
            } else {
                std::env::consts::ARCH
            },
            source: std::fs::read_to_string(source).unwrap(),
            functions: symbols.lines().filter_map(function).collect(),
            shift: hex(code[2]) - hex(code[1]),
        }
    }

    /// Of `cycles`, with the program mapped.
    pub fn recording(&self, sample_type: u64) -> Recording {
        let mut recording = Recording::of(&[0], sample_type);
        recording.arch(self.arch).map(1, PID, BASE, &self.path);
        recording
    }

    pub fn function(&self, name: &str) -> Range<u64> {
        let found = self.functions.iter().find(|(own, _)| own == name);
        found.unwrap().1.clone()
    }

    pub fn at_run_time(&self, address: u64) -> u64 {
        BASE + address - self.shift
    }

    /// The one that ends with `// MARK`.
    pub fn line(&self, mark: &str) -> u64 {
        let has_mark = |line: &str| line.ends_with(&format!("// {mark}"));
        self.source.lines().position(has_mark).unwrap() as u64 + 1
    }
}
