//! Walks that go on in the kernel's frame-pointer chain.

use pitot_unwind::{Arch, End, Frame, Method, Unwinder};

use super::recording::{Recording, Request, WHOLE_STACK};

const SMALL_COPY: Request = Request {
    copy: 512,
    chain: 1000,
};

/// A recording with the true frames of each sample, and with the caller of `main` as its base.
pub fn record(scene: &str, flags: &[&str]) -> (Recording, Vec<Vec<Frame>>) {
    let mut recording = Recording::make(scene, flags);
    let walks = recording.walk_all(Method::Auto, WHOLE_STACK);
    let truth: Vec<_> = walks.into_iter().map(|(frames, _)| frames).collect();
    let names = recording.space.names(&truth[0]);
    let base = truth[0][names.iter().position(|&name| name == "main").unwrap() + 1];
    recording.space.0[base.module as usize].module.thread_base = Some(base.address);
    (recording, truth)
}

fn reaches_main(recording: &Recording, frames: &[Frame]) -> bool {
    recording.space.names(frames).contains(&"main")
}

#[test]
fn frame_pointers_finish_a_deep_stack_at_every_instruction() {
    let (recording, truth) = record("deep", &["-fno-omit-frame-pointer"]);
    for method in [Method::Auto, Method::FramePointers] {
        for ((frames, end), all) in recording.walk_all(method, SMALL_COPY).iter().zip(&truth) {
            assert!(all.starts_with(frames) && reaches_main(&recording, frames));
            assert_eq!(*end, End::Root);
        }
    }
}

#[test]
fn a_deep_stack_ends_at_the_first_limit_of_its_method() {
    let (recording, truth) = record("deep", &["-fno-omit-frame-pointer"]);
    let deepest = (0..truth.len()).max_by_key(|&i| truth[i].len()).unwrap();
    for (method, copy, chain, expected) in [
        (Method::Auto, 512, 127, End::ChainLimit),
        (Method::Dwarf, 512, 127, End::CopyExhausted),
        // The copy reaches further than the chain.
        (Method::Auto, 1024, 10, End::CopyExhausted),
        (Method::FramePointers, 1024, 10, End::ChainLimit),
    ] {
        let (frames, end) = &recording.walk_all(method, Request { copy, chain })[deepest];
        assert!(truth[deepest].starts_with(frames));
        assert_eq!(*end, expected);
        assert_eq!(frames.len() >= 127, (method, chain) == (Method::Auto, 127));
    }
}

#[test]
fn the_chain_is_not_used_without_frame_pointers() {
    let (recording, truth) = record("deep", &[]);
    let deepest = (0..truth.len()).max_by_key(|&i| truth[i].len()).unwrap();
    let end = |method| recording.walk_all(method, SMALL_COPY)[deepest].1;
    assert_eq!(end(Method::Auto), End::CopyExhausted);
    assert_eq!(end(Method::FramePointers), End::NoFramePointer);
}

#[test]
fn a_splice_never_skips_or_invents_a_frame() {
    for scene in ["compiled", "assembly"] {
        let (recording, truth) = record(scene, &["-fno-omit-frame-pointer"]);
        for copy in [0, 16, 64, 512] {
            let walks = recording.walk_all(Method::Auto, Request { copy, chain: 127 });
            for ((frames, end), all) in walks.iter().zip(&truth) {
                assert!(all.starts_with(frames), "{frames:x?} {all:x?}");
                assert!(*end != End::Root || reaches_main(&recording, frames));
            }
        }
    }
}

#[test]
fn generated_code_in_the_chain_makes_the_stack_a_guess() {
    let (recording, truth) = record("generated", &["-fno-omit-frame-pointer"]);
    let walks = recording.walk_all(Method::Auto, SMALL_COPY);
    for ((frames, end), all) in walks.iter().zip(&truth) {
        assert!(all.starts_with(frames) && reaches_main(&recording, frames));
        assert_eq!(*end, End::RootByGuess);
    }
}

#[test]
fn a_chain_alone_gets_back_the_caller_that_it_skips_as_a_guess() {
    let (recording, truth) = record("deep", &["-fno-omit-frame-pointer"]);
    let mut unwinder = Unwinder::new(Arch::X86_64, Method::Auto);
    let mut ends = Vec::new();
    for (sample, all) in recording.samples.iter().zip(&truth) {
        let mut frames = Vec::new();
        let end = unwinder.walk_chain(&sample.chain(1000), false, &recording.space, &mut frames);
        assert!(frames[0] == all[0] && all[2..].starts_with(&frames[2..]));
        let [caller, true_caller] = [frames[1], all[1]].map(|frame| recording.space.name(&frame));
        // In a recursion, the code does not show whether the chain has skipped a frame.
        assert!(caller == true_caller || (caller == "?" && true_caller == "recurse"));
        assert!(end == End::RootByGuess || (end == End::Root && frames[1] == all[1]));
        ends.push(end);
    }
    assert!(ends.contains(&End::Root) && ends.contains(&End::RootByGuess));
}
