//! Walks that stay inside the stack copy.

use pitot_unwind::{End, Method};

use super::recording::{Recording, Request, WHOLE_STACK};

/// Every sample must have the calls that were watched, then the same outer frames as the others.
fn assert_every_stack_is_exact(scene: &str, flags: &[&str]) {
    let recording = Recording::make(scene, flags);
    let walks = recording.walk_all(Method::Dwarf, WHOLE_STACK);
    // The first sample is in `start_stepping`, which the scene called.
    let outer = &walks[0].0[2..];
    let names = recording.space.names(outer);
    assert_eq!((names[0], names[names.len() - 1]), ("main", "_start"));
    for ((frames, end), watched) in walks.iter().zip(recording.watched_frames()) {
        let names = recording.space.names(frames);
        if names[0] != "start_stepping" {
            assert_eq!(*frames, [&watched, outer].concat(), "{names:?} {frames:x?}");
        }
        assert_eq!(*end, End::Root, "{names:?} {frames:x?}");
    }
}

#[test]
fn compiled_code_libc_the_plt_and_the_vdso() {
    assert_every_stack_is_exact("compiled", &["-Wl,-z,lazy"]);
}

#[test]
fn code_with_frame_pointers() {
    assert_every_stack_is_exact("compiled", &["-fno-omit-frame-pointer"]);
}

#[test]
fn a_module_without_a_search_table() {
    assert_every_stack_is_exact("compiled", &["-Wl,--no-eh-frame-hdr"]);
}

#[test]
fn code_without_cfi_and_its_plt() {
    let flags = [
        "-fno-asynchronous-unwind-tables",
        "-Wl,-z,lazy,--no-ld-generated-unwind-info",
    ];
    assert_every_stack_is_exact("compiled", &flags);
}

#[test]
#[ignore = "needs lld"]
fn a_program_linked_by_lld() {
    assert_every_stack_is_exact("compiled", &["-fuse-ld=lld", "-Wl,-z,lazy"]);
}

#[test]
fn debug_frame_serves_when_the_code_cannot_be_read() {
    let mut recording = Recording::make("deep", &["-g", "-fno-asynchronous-unwind-tables"]);
    let expected = recording.walk_all(Method::Dwarf, WHOLE_STACK);
    assert!(expected.iter().all(|(_, end)| *end == End::Root));
    for mapping in &mut recording.space.0 {
        mapping.module.segments.clear();
    }
    assert_eq!(recording.walk_all(Method::Dwarf, WHOLE_STACK), expected);
}

#[test]
fn deep_recursion() {
    assert_every_stack_is_exact("deep", &[]);
}

#[test]
fn hand_written_assembly() {
    assert_every_stack_is_exact("assembly", &[]);
}

#[test]
#[ignore = "needs libgmp-dev"]
fn the_assembly_of_gmp() {
    assert_every_stack_is_exact("gmp", &["-DWITH_GMP", "-lgmp"]);
}

#[test]
#[ignore = "needs libssl-dev"]
fn the_assembly_of_openssl() {
    assert_every_stack_is_exact("openssl", &["-DWITH_OPENSSL", "-lcrypto"]);
}

#[test]
fn signal_handlers_lead_to_the_interrupted_code() {
    for scene in ["signalled", "bare_signalled"] {
        let recording = Recording::make(scene, &[]);
        let walks = recording.walk_all(Method::Dwarf, WHOLE_STACK);
        let watched = recording.watched_frames();
        // The last two samples are the trampoline's two instructions.
        let trampoline = watched[watched.len() - 2][0];
        for (frames, end) in &walks {
            let names = recording.space.names(frames);
            let at = names.iter().position(|&name| name == "interrupted");
            let at = at.unwrap_or_else(|| panic!("{names:?}"));
            assert_eq!(names[at + 1..at + 3], [scene, "main"]);
            assert_eq!(*end, End::Root);
            if at > 1 {
                assert_eq!((names[at - 2], frames[at - 1]), ("handler", trampoline));
            }
            let module = &recording.space.0[frames[at].module as usize].module;
            let before = pitot_unwind::Module::read_code(module, frames[at].address - 2, 2);
            assert_eq!(
                before,
                [0x0f, 0x05],
                "the pc follows the system call exactly"
            );
        }
    }
}

#[test]
fn a_handler_on_its_own_stack_does_not_blame_the_copy() {
    let recording = Recording::make("other_stack", &[]);
    let copy = recording
        .samples
        .iter()
        .map(|s| s.stack.len())
        .min()
        .unwrap();
    for (frames, end) in recording.walk_all(Method::Auto, Request { copy, chain: 0 }) {
        assert_eq!(recording.space.names(&frames).last(), Some(&"interrupted"));
        assert_eq!(end, End::StackUnreadable);
    }
}

#[test]
fn a_thread_has_its_own_root() {
    let recording = Recording::make("threaded", &[]);
    for (frames, end) in recording.walk_all(Method::Dwarf, WHOLE_STACK) {
        let names = recording.space.names(&frames);
        assert!(names.contains(&"thread_main") && !names.contains(&"main"));
        assert_eq!(end, End::Root);
    }
}

#[test]
fn both_sides_of_clone_and_vfork() {
    let recording = Recording::make("cloned", &[]);
    let walks = recording.walk_all(Method::Dwarf, WHOLE_STACK);
    let mut in_child = 0;
    for ((frames, end), sample) in walks.iter().zip(&recording.samples) {
        let names = recording.space.names(frames);
        let is_child = sample.sp.abs_diff(recording.samples[0].sp) > 1 << 20;
        in_child += usize::from(is_child);
        assert_eq!(*end, End::Root, "{names:?} {frames:x?}");
        assert_eq!(names.windows(2).any(|w| w == ["cloned", "main"]), !is_child);
    }
    assert!(in_child > 5);
}

#[test]
fn generated_code_makes_the_stack_a_guess() {
    let recording = Recording::make("generated", &[]);
    for (method, expected, last) in [
        (Method::Auto, End::RootByGuess, "_start"),
        (Method::FramePointers, End::Root, "_start"),
        (Method::Dwarf, End::NoUnwindInfo, "?"),
    ] {
        for (frames, end) in recording.walk_all(method, WHOLE_STACK) {
            let names = recording.space.names(&frames);
            assert_eq!((end, names[names.len() - 1]), (expected, last));
            let whole = names
                .windows(4)
                .any(|w| w == ["deep", "?", "generated", "main"]);
            assert_eq!(whole, method != Method::Dwarf);
        }
    }
}

#[test]
fn a_cut_copy_gives_the_inner_frames_and_says_so() {
    let recording = Recording::make("compiled", &[]);
    let whole = recording.walk_all(Method::Auto, WHOLE_STACK);
    for copy in [0, 8, 60, 256] {
        let cut = recording.walk_all(Method::Auto, Request { copy, chain: 0 });
        for ((frames, end), (all, _)) in cut.iter().zip(&whole) {
            assert!(all.starts_with(frames));
            let expected = if frames == all {
                End::Root
            } else {
                End::CopyExhausted
            };
            assert_eq!(*end, expected);
        }
    }
}
