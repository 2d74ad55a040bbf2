//! Where the interpreter is, and the few stretches of it in which the frame pointer does not lead
//! to a whole frame of the running method. Registers go by their numbers in DWARF.

mod aarch64;
mod x86_64;

use std::ops::Range;

use pitot_unwind::Arch;

use super::layout::Layout;
use super::memory::Memory;

/// The last codelet that the JVM generates: in Java 8, and since.
const LAST_CODELETS: [&str; 2] = ["_shouldnotreachhere", "deoptimization entry points"];

/// Where a value is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Held {
    In(u8),
    /// This many bytes above sp.
    OnStack(u64),
}

/// What the interpreter is doing at a pc, other than running in a whole frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Phase {
    /// The frame pointer is still the caller's.
    Entering { return_address: Held },
    /// It is the new frame's, which lacks its method, and perhaps the caller's sp.
    Building { has_caller_sp: bool },
    /// Nothing is left of the frame but the record that it points at.
    Unlinking { caller_sp: u8 },
    /// It is the caller's again.
    Leaving { return_address: Held, caller_sp: u8 },
}

#[derive(Clone, Copy)]
pub(super) struct Registers {
    /// These two hold while a method is entered,
    pub method: u8,
    pub caller_sp: u8,
    /// and this one while it runs.
    pub bytecode: u8,
}

pub(super) struct Interpreter {
    pub code: Range<u64>,
    pub registers: Registers,
    /// Sorted.
    phases: Vec<(Range<u64>, Phase)>,
}

impl Interpreter {
    fn new(code: Range<u64>, arch: Arch) -> Interpreter {
        Interpreter {
            code,
            registers: match arch {
                Arch::X86_64 => x86_64::REGISTERS,
                Arch::Aarch64 => aarch64::REGISTERS,
            },
            phases: Vec::new(),
        }
    }

    /// `None` until the JVM has generated all of it.
    pub fn read(memory: &Memory, layout: &Layout) -> Option<Interpreter> {
        let arch = layout.arch;
        let layout = &layout.interpreter;
        let queue = memory.word(layout.queue)?;
        let start = memory.field(queue, layout.buffer)?;
        let bytes = memory.bytes(start, memory.field(queue, layout.used)?)?;
        let mut interpreter = Interpreter::new(start..start + bytes.len() as u64, arch);
        let (mut rest, mut awaited) = (&bytes[..], Vec::from(LAST_CODELETS));
        while !rest.is_empty() {
            let address = interpreter.code.end - rest.len() as u64;
            let size = layout.codelet_size.of(rest).filter(|&size| size > 0)?;
            let codelet = rest.split_off(..size as usize)?;
            let name = memory
                .text(layout.codelet_name.of(codelet)?)
                .unwrap_or_default();
            awaited.retain(|last| name != *last);
            let is_entry = name.starts_with("method entry");
            match arch {
                Arch::X86_64 => interpreter.study_x86_64(codelet, address, is_entry),
                Arch::Aarch64 => interpreter.study_aarch64(codelet, address, is_entry),
            }
        }
        interpreter.phases.sort_by_key(|(range, _)| range.start);
        awaited.is_empty().then_some(interpreter)
    }

    pub fn phase(&self, pc: u64) -> Option<Phase> {
        let index = self.phases.partition_point(|(range, _)| range.start <= pc);
        let (range, phase) = self.phases[..index].last()?;
        range.contains(&pc).then_some(*phase)
    }

    fn add(&mut self, code: Range<u64>, phase: Phase) {
        match self.phases.last_mut() {
            Some((range, last)) if range.end == code.start && *last == phase => {
                range.end = code.end
            }
            _ => self.phases.push((code, phase)),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;

    #[test]
    #[ignore = "needs JDKs 8, 17, 21 and 25"]
    fn no_jvm_generates_a_codelet_after_the_awaited_ones() {
        for version in [8, 17, 21, 25] {
            let jdk = std::env::var(format!("PITOT_TEST_JDK_{version}")).unwrap();
            let listing = Command::new(format!("{jdk}/bin/java"))
                .args(["-XX:+UnlockDiagnosticVMOptions", "-XX:+PrintInterpreter"])
                .arg("-version")
                .output()
                .unwrap();
            let listing = String::from_utf8_lossy(&listing.stdout);
            let codelets: Vec<&str> = (listing.lines())
                .filter(|line| line.contains("  [0x") && line.ends_with(" bytes"))
                .collect();
            let place = |name| codelets.iter().position(|line| line.starts_with(name));
            let places = LAST_CODELETS.map(|name| place(name).unwrap());
            assert_eq!(
                places.into_iter().max(),
                Some(codelets.len() - 1),
                "{version}"
            );
        }
    }
}
