//! Files that are cut short, damaged or something else.

use std::io::Write;

use pitot_import::{Input, Options};
use pitot_ingest::sample_field::*;
use pitot_result::{Condition, Located};
use pitot_testing::sandbox;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::import;
use crate::writer::{BASIC, Recording, USER_MARKER, padded, plain, record, words};

#[test]
fn what_comes_before_damage_is_imported_as_partial() {
    let whole = plain().file();
    let tail = 28 + 100 * plain().records.last().unwrap().len();
    let (mut killed, mut spoiled) = (whole[..whole.len() - tail].to_vec(), whole.clone());
    killed[48..56].fill(0);
    spoiled[whole.len() - tail..][..8].fill(0);
    let pipe = plain().pipe();
    for (bytes, samples, cause) in [
        (
            &whole[..whole.len() - tail + 20],
            225,
            "the file is cut short",
        ),
        (&whole[..whole.len() - 1], 300, "the file is cut short"),
        (
            &pipe[..pipe.len() - 90],
            299,
            "its last record is cut short",
        ),
        (&killed, 225, "perf was killed"),
        (&spoiled, 225, "its records are damaged at byte"),
        (
            &plain().sample(9, 5, 7, 0, &[0]).file(),
            300,
            "1 of its samples fit none",
        ),
    ] {
        let sandbox = sandbox!();
        import(&sandbox, bytes, &[]).ok().says(cause);
        let report = sandbox.report(&[]);
        assert_eq!(
            (report.status(), report.samples()),
            ("partial", samples),
            "{cause}"
        );
        assert!(report.warnings().contains(cause));
    }
}

#[test]
fn what_cannot_be_imported_is_named_and_leaves_no_result() {
    let sandbox = sandbox!();
    for (bytes, cause) in [
        (&b""[..], "is empty"),
        (b"# perf script output", "is not a perf.data file"),
        (b"\x1f\x8b\x08", "is a compressed file"),
        (b"2ELIFREP", "big-endian"),
        (&plain().file()[..50], "its header is cut short"),
        (&plain().file()[..200], "its list of events is cut short"),
        (
            &Recording::of(&[0], BASIC).exec(1, 7, "true").file(),
            "holds no samples",
        ),
        (
            &Recording::of(&[0; 4097], BASIC).pipe(),
            "more than 4,096 events",
        ),
    ] {
        import(&sandbox, bytes, &[])
            .exits(1)
            .says(cause)
            .says("help:");
    }
    sandbox
        .pitot(&["import", "/dev/zero"])
        .exits(1)
        .says("is not a perf.data file");
    sandbox
        .pitot(&["import", "absent"])
        .exits(1)
        .says("absent cannot be read");
    assert_eq!(sandbox.shell("ls").stdout, "perf.data\n");
}

#[test]
fn a_few_bytes_cannot_expand_without_limit() {
    let (sandbox, mut recording) = (sandbox!(), plain());
    let mut encoder = zstd::Encoder::new(Vec::new(), 1).unwrap();
    // These bytes are an endless row of well-formed records.
    let block = [68, 0, 0, 0, 0, 0, 0, 0x80].repeat(1 << 17);
    (0..2000).for_each(|_| encoder.write_all(&block).unwrap());
    let stream = encoder.finish().unwrap();
    recording
        .records
        .extend(stream.chunks(60_000).map(|piece| record(81, 0, piece)));
    import(&sandbox, &recording.file(), &[])
        .exits(1)
        .says("64 MiB plus 10,000 times its size");
}

/// Has every field that the decoder must step over, and every feature that is read.
fn rich() -> Recording {
    let fields = BASIC | READ | CALLCHAIN | RAW | BRANCH_STACK | REGS_USER | STACK_USER;
    let mut recording = Recording::of(&[0, 1], fields);
    for attr in &mut recording.attrs {
        (attr[4], attr[9], attr[10], attr[11]) = (0b1100, 1 << 17, 0x1c0, 16);
    }
    let string = |text| [&8u32.to_le_bytes()[..], &padded(text)].concat();
    let list = |text| [&1u32.to_le_bytes()[..], &string(text)].concat();
    recording.features = vec![
        (6, string("x86_64")),
        (7, words(&[2])),
        (11, list("perf")),
        (
            12,
            [&words(&[1])[..], &list("first"), &words(&[1])].concat(),
        ),
        (13, [list("0-1"), list("0,1"), words(&[0, 1])].concat()),
        (14, [words(&[1, 0, 0]), string("0-1")].concat()),
        (29, words(&[1, 99, 9])),
    ];
    recording
        .build_id("/absent/a", &[1; 20])
        .kernel_at("_text", 1 << 63)
        .exec(1, 7, "sim")
        .map(2, 7, 4096, "/absent/a");
    recording
        .other((7, 0), 3, 1, &words(&[7 << 32 | 8, 7 << 32 | 8, 3]))
        .other((2, 0), 4, 1, &words(&[1, 5]));
    for time in 5..9 {
        let further: [&[u64]; 6] = [
            &[2, time, 1, time, 2],
            &[2, USER_MARKER, 4096],
            &[4],
            &[1, 0, 1, 2, 3],
            &[2, 64, 64, 4096],
            &[16, 0, 4100, 16],
        ];
        recording.sample(1, time, 8, 4096, &further.concat());
    }
    recording
}

/// Gives the samples of the result, which must be sound, or `None` for a refusal.
fn import_in_process(bytes: &[u8]) -> Option<(Condition, u64)> {
    let directory = tempfile::tempdir().unwrap();
    let result = directory.path().join("r");
    let imported = Input::from_stream("test", bytes)
        .and_then(|input| pitot_import::import(&input, Some(&result), &Options::default()));
    if let Err(error) = imported {
        assert!(
            matches!(error, pitot_import::Error::Input { .. }) && !result.exists(),
            "{error}"
        );
        return None;
    }
    let inspection = Located::at(&result).unwrap().results[0].inspect();
    assert_eq!(inspection.damage, []);
    Some((inspection.condition, inspection.samples))
}

#[test]
fn a_file_cut_anywhere_is_never_complete() {
    let whole = rich().file();
    // Each of the 8 samples has a branch.
    assert_eq!(import_in_process(&whole), Some((Condition::Complete, 16)));
    for end in (0..whole.len()).step_by(7) {
        if let Some((condition, samples)) = import_in_process(&whole[..end]) {
            assert!(
                condition == Condition::Partial && samples <= 16,
                "cut at {end}"
            );
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 600, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn any_change_gives_a_refusal_or_a_sound_result(
        form in 0..3,
        changes in prop::collection::vec(
            (any::<prop::sample::Index>(), prop_oneof![0..20u64, Just(u64::MAX), any::<u64>()], prop::sample::select(&[1, 2, 4, 8][..])),
            1..5,
        ),
    ) {
        let mut bytes = match form {
            0 => rich().file(),
            1 => rich().pipe(),
            _ => rich().compressed(83).file(),
        };
        for (place, value, size) in changes {
            let at = place.index(bytes.len() / size) * size;
            bytes[at..at + size].copy_from_slice(&value.to_le_bytes()[..size]);
        }
        import_in_process(&bytes);
    }
}
