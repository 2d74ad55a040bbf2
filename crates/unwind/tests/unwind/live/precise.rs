//! Makes of each instruction the sample that PEBS or IBS would give, with the interrupt `skid`
//! instructions late, and compares its stack with the one that the instruction ran under.

use pitot_unwind::RegistersOf::{Either, Instruction, Interrupt};
use pitot_unwind::{
    Arch, End, Frame, Method, Module, Precise, Registers, RegistersOf, Snapshot, Unwinder,
};

use super::chain::record;
use super::recording::{Recording, Sample, WHOLE_STACK};
use crate::modules::words;

const FRAME_POINTERS: &[&str] = &["-fno-omit-frame-pointer", "-Wl,-z,now"];

#[derive(Clone, Copy, Debug)]
struct Hardware {
    /// When the registers are taken, and what the unwinder is told of that.
    registers: [RegistersOf; 2],
    has_chain: bool,
    /// `None` for a sample without registers.
    copy: Option<usize>,
}

const PEBS: Hardware = Hardware {
    registers: [Instruction; 2],
    has_chain: true,
    copy: Some(usize::MAX),
};
const IBS: Hardware = Hardware {
    registers: [Interrupt; 2],
    ..PEBS
};
/// `perf record --call-graph dwarf`.
const PERF_DWARF: Hardware = Hardware {
    registers: [Interrupt, Either],
    has_chain: false,
    ..PEBS
};
/// `perf record -g`.
const PERF_CHAIN: Hardware = Hardware { copy: None, ..IBS };

/// Percentages of the samples. A wrong one has a function that was not there. After a late
/// interrupt, how deep `recurse` was is left aside.
#[derive(Debug, Default)]
struct Score {
    complete: f64,
    whole: f64,
    wrong: f64,
    wrong_and_complete: f64,
}

/// The stack's bytes from `sp` up, after the last of `samples`. Dead frames keep theirs.
fn memory(samples: &[Sample], sp: u64) -> Vec<u8> {
    let mut bytes = vec![0; (samples[0].sp + samples[0].stack.len() as u64 - sp) as usize];
    for sample in samples {
        let length = sample.stack.len().min(bytes.len());
        let (own, theirs) = (bytes.len() - length, sample.stack.len() - length);
        bytes[own..].copy_from_slice(&sample.stack[theirs..]);
    }
    bytes
}

/// `samples` runs from the sampled instruction to the interrupt.
fn walk(
    recording: &Recording,
    unwinder: &mut Unwinder,
    hardware: Hardware,
    samples: &[Sample],
) -> (Vec<Frame>, End) {
    let (pc, interrupt) = (samples[0].registers.pc(), &samples[samples.len() - 1]);
    let source = match hardware.registers[0] {
        Instruction => &samples[1],
        _ => interrupt,
    };
    let precise = Precise {
        is_exact: true,
        registers: hardware.registers[1],
    };
    let chain = interrupt.chain(if hardware.has_chain { 500 } else { 0 });
    let (space, mut frames) = (&recording.space, Vec::new());
    let Some(copy) = hardware.copy else {
        let end = unwinder.walk_precise_chain((pc, precise), &chain, false, space, &mut frames);
        return (frames, end);
    };
    let mut values = source.words;
    values[8] = pc;
    let (arch, stack) = (Arch::X86_64, memory(samples, source.sp));
    let snapshot = Snapshot {
        registers: &Registers::from_perf(arch, arch.perf_register_mask(), &words(values)).unwrap(),
        stack: &stack[..copy.min(stack.len())],
        copy_was_full: copy <= stack.len(),
        chain: &chain,
        chain_was_full: false,
        precise: Some(precise),
    };
    let end = unwinder.walk(&snapshot, space, &mut frames);
    (frames, end)
}

#[expect(clippy::print_stdout, reason = "the manual quotes these figures")]
fn score(recording: &Recording, method: Method, hardware: Hardware, skid: usize) -> Score {
    let truths = recording.walk_all(Method::Dwarf, WHOLE_STACK);
    let (mut unwinder, mut score) = (Unwinder::new(Arch::X86_64, method), Score::default());
    // Stepping misses the instruction after a system call, so its own sample cannot be made.
    let windows = recording.samples.windows(skid + 2).zip(&truths);
    let windows: Vec<_> = windows
        .filter(|(_, (truth, _))| {
            let module = &recording.space.0[truth[0].module as usize].module;
            module.read_code(truth[0].address, 2) != [0x0f, 0x05]
        })
        .collect();
    let each = 100.0 / windows.len() as f64;
    for (samples, (truth, _)) in windows {
        let (frames, end) = walk(recording, &mut unwinder, hardware, samples);
        assert_eq!(frames[0], truth[0]);
        let [names, true_names] = [&frames, truth].map(|frames| {
            let mut names = recording.space.names(frames);
            names.dedup_by(|a, b| skid > 0 && (*a, *b) == ("recurse", "recurse"));
            names
        });
        let is_whole = matches!(end, End::Root | End::RootByTiming | End::RootByGuess);
        // With no delay even the lines must be right. A chain alone may skip a caller, and says so.
        let is_right = match (end, skid) {
            (End::RootByGuess, _) if hardware.copy.is_none() => {
                let mut rest = true_names.iter();
                let mut known = names.iter().filter(|&&name| name != "?");
                known.all(|name| rest.any(|other| other == name))
            }
            (End::Root, 0) => truth.starts_with(&frames),
            _ => true_names.starts_with(&names),
        };
        if !is_right {
            let pcs = samples.iter().map(|sample| sample.registers.pc() & 0xfff);
            println!(
                "{end:?} at {:x?}: {names:?}, not {true_names:?}",
                Vec::from_iter(pcs)
            );
        }
        let add = |share: &mut f64, is_so: bool| *share += each * f64::from(u8::from(is_so));
        add(&mut score.complete, end == End::Root);
        add(&mut score.whole, is_whole && names.contains(&"main"));
        add(&mut score.wrong, !is_right);
        let is_complete = end == End::Root;
        let lacks_frames = hardware.copy == PEBS.copy && names != true_names;
        add(
            &mut score.wrong_and_complete,
            is_complete && (!is_right || lacks_frames),
        );
    }
    println!("{method:?} {hardware:?}, skid {skid}: {score:.1?}");
    score
}

#[test]
fn a_prompt_interrupt_gives_every_instruction_its_own_stack() {
    for (scene, flags) in [
        ("tiny_calls", &[][..]),
        ("compiled", &["-Wl,-z,lazy"]),
        ("compiled", FRAME_POINTERS),
        ("assembly", &[]),
    ] {
        let recording = Recording::make(scene, flags);
        for hardware in [PEBS, IBS] {
            let score = score(&recording, Method::Auto, hardware, 0);
            assert!(
                score.whole > 99.9 && score.wrong == 0.0,
                "{scene} {score:?}"
            );
        }
    }
}

#[test]
fn a_late_interrupt_gives_no_tiny_function_a_wrong_caller() {
    let recording = Recording::make("tiny_calls", &["-Wl,-z,now"]);
    for skid in [1, 2, 3, 5, 8, 13, 21] {
        let score = |hardware| score(&recording, Method::Auto, hardware, skid);
        assert_eq!([PEBS, IBS].map(|hardware| score(hardware).wrong), [0.0; 2]);
        assert_eq!(score(PERF_DWARF).wrong_and_complete, 0.0);
    }
}

#[test]
fn a_shared_function_does_not_get_the_caller_of_its_next_call() {
    let recording = Recording::make("taking_turns", &[]);
    for hardware in [PEBS, IBS] {
        for skid in [0, 2, 8, 16, 24, 40, 60, 100] {
            let score = score(&recording, Method::Auto, hardware, skid);
            // What slips through comes before the first sample that shows a new call.
            assert!(score.wrong < 1.0, "{score:?}");
            assert!(skid > 2 || score.whole > 90.0, "{score:?}");
        }
    }
}

#[test]
fn a_late_interrupt_leaves_most_stacks_of_ordinary_code_whole() {
    let recording = Recording::make("compiled", &["-Wl,-z,lazy"]);
    for skid in [1, 4, 16] {
        let [pebs, ibs, imported] =
            [PEBS, IBS, PERF_DWARF].map(|hardware| score(&recording, Method::Auto, hardware, skid));
        assert!(pebs.whole > 95.0 && pebs.wrong == 0.0, "{pebs:?}");
        assert!(ibs.whole > 80.0 && ibs.wrong < 0.1, "{ibs:?}");
        assert_eq!(ibs.wrong_and_complete, 0.0);
        // Without the interrupt's pc, a second call of `leaf` cannot be told from the first.
        assert!(imported.wrong_and_complete < 0.1, "{imported:?}");
    }
}

#[test]
fn frame_pointers_go_on_where_a_small_copy_ends() {
    let (recording, _) = record("deep", FRAME_POINTERS);
    for hardware in [PEBS, IBS] {
        let small = Hardware {
            copy: Some(128),
            ..hardware
        };
        let score = score(&recording, Method::FramePointers, small, 0);
        assert!(score.whole > 99.9 && score.wrong == 0.0, "{score:?}");
    }
    let (recording, _) = record("tiny_calls", FRAME_POINTERS);
    for skid in [0, 1, 3, 8] {
        for hardware in [PEBS, IBS] {
            let small = Hardware {
                copy: Some(96),
                ..hardware
            };
            let score = score(&recording, Method::FramePointers, small, skid);
            assert!(score.wrong == 0.0, "{score:?}");
        }
    }
}

#[test]
fn what_perf_records_is_enough_after_a_prompt_interrupt() {
    for (hardware, flags) in [
        (PERF_DWARF, &["-Wl,-z,now"][..]),
        (PERF_CHAIN, FRAME_POINTERS),
    ] {
        let (recording, _) = record("tiny_calls", flags);
        let score = score(&recording, Method::Auto, hardware, 0);
        assert!(score.whole > 99.0 && score.wrong == 0.0, "{score:?}");
    }
}
