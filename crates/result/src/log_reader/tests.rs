use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde::Serialize;

use super::*;
use crate::chunk::Encoder;
use crate::{Loss, Measure, ModuleKind, Point, Rate, TierLevel, Unit};

const TYPES: [ColumnType; 3] = [ColumnType::Stack, ColumnType::Other, ColumnType::Number];

fn read_batches(chunks: &[(u32, Vec<u8>)], on_batch: &mut dyn FnMut(Batch)) -> Log {
    let (mut encoder, mut bytes) = (Encoder::new().unwrap(), Vec::new());
    for (kind, payload) in chunks {
        encoder.append(*kind, payload, &mut bytes).unwrap();
    }
    let event = Event {
        name: "e".into(),
        unit: Unit::Events,
        rate: Rate::Period(1),
        user: true,
        kernel: true,
        measures: Measure::Occurrences,
        columns: TYPES.map(|value_type| Column::new("c", value_type)).into(),
    };
    read(
        Ok(bytes.as_slice()),
        &[event.clone(), event],
        &LateNames::default(),
        on_batch,
    )
}

fn read_chunks(chunks: &[(u32, Vec<u8>)]) -> Log {
    read_batches(chunks, &mut |_| {})
}

fn bytes(value: impl Serialize) -> Vec<u8> {
    postcard::to_stdvec(&value).unwrap()
}

/// Few random payloads are whole rows, so these have the right shape around random numbers.
fn shaped_chunk() -> impl Strategy<Value = (u32, Vec<u8>)> {
    let cell = prop::option::of(prop_oneof![9 => -1..3i64, 1 => any::<i64>()]);
    let further = prop::collection::vec(prop::collection::vec(cell, 1..3).prop_map(bytes), 0..4);
    (
        any::<[bool; 2]>(),
        [0..3u32, 0..3],
        0..8u32,
        any::<u64>(),
        further,
    )
        .prop_map(|(choice, ids, number, large, further)| {
            let (ids, steps) = (&ids[..], &[large as i64; 2][..]);
            match choice {
                [false, false] => (
                    payload::SAMPLES,
                    bytes((ids, ids, ids, steps, steps, ids, further)),
                ),
                [false, true] => (
                    payload::SERIES,
                    bytes(vec![(
                        "s",
                        number,
                        ids[0],
                        ids[1],
                        vec![(steps[0], steps[1]); 2],
                    )]),
                ),
                _ => (
                    payload::SPANS,
                    bytes((
                        ("k", vec![("c", number)]),
                        ids,
                        steps,
                        vec![large >> ids[0]; 2],
                        further,
                    )),
                ),
            }
        })
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default()
    })]

    /// Small bytes make lengths and ids that often fit, so the decoders are reached.
    #[test]
    fn any_payload_with_a_good_checksum_leaves_valid_tables(
        chunks in prop::collection::vec(prop_oneof![
            4 => (0..18u32, prop::collection::vec(prop_oneof![9 => 0..4u8, 1 => any::<u8>()], 0..40)),
            1 => shaped_chunk(),
        ], 0..30)
    ) {
        let mut used = Vec::new();
        let log = read_batches(&chunks, &mut |batch| {
            let (types, cells) = match batch {
                Batch::Samples(samples, cells) => {
                    for sample in samples {
                        assert!(sample.event < 2);
                        used.extend([(ColumnType::Thread, sample.thread.into()), (ColumnType::Stack, sample.stack.into())]);
                    }
                    (TYPES.to_vec(), cells)
                }
                Batch::Spans(kind, spans, cells) => {
                    assert!(spans.iter().all(|span| span.start_us <= span.end_us));
                    used.extend(spans.iter().map(|span| (ColumnType::Thread, span.thread.into())));
                    (kind.columns.iter().map(|column| column.value_type).collect(), cells)
                }
            };
            for (value_type, cells) in types.into_iter().zip(&cells.0) {
                used.extend(cells.iter().flatten().map(|&value| (value_type, value)));
            }
        });
        let tables = log.tables;
        for (value_type, value) in used {
            let length = match value_type {
                ColumnType::Number | ColumnType::Address => continue,
                ColumnType::Text => tables.strings.len(),
                ColumnType::Thread => tables.threads.len(),
                ColumnType::Stack => tables.stacks.len(),
                ColumnType::Other => 0,
            };
            prop_assert!(value < length as u64);
        }
        for series in log.series.keys() {
            prop_assert!(series.subject < Subject::Event(2));
        }
        for frame in (0..tables.stacks.len() as u32).flat_map(|stack| tables.walk(stack)) {
            prop_assert!((tables.frames[frame as usize].module as usize) < tables.modules.len());
        }
        prop_assert_eq!(tables.names.len(), tables.frames.len());
    }
}

#[test]
fn a_few_bytes_do_not_become_millions_of_strings() {
    let mut strings = postcard::to_stdvec(&(0u32, 16u32 << 20)).unwrap();
    strings.extend(vec![0; 16 << 20]);
    let error = read_chunks(&[(payload::STRINGS, strings)]).read_error;
    assert!(error.unwrap().to_string().contains("limit of 8 MiB"));
}

#[test]
fn inlining_does_not_multiply_the_stacks_without_end() {
    const MANY: usize = 20_000;
    let frames = (0u32, vec![0u32], vec![0u64]);
    let stacks = (0u32, vec![0u64; MANY], vec![0u32; MANY]);
    let names = vec![payload::Name {
        frame_step: 0,
        function_offset: None,
        source: vec![(0, None, None); MANY],
    }];
    let log = read_chunks(&[
        (payload::FRAMES, postcard::to_stdvec(&frames).unwrap()),
        (payload::STACKS, postcard::to_stdvec(&stacks).unwrap()),
        (payload::NAMES, postcard::to_stdvec(&names).unwrap()),
    ]);
    assert!(log.read_error.is_some());
    assert!(log.tables.stacks.len() >= MANY);
    let name = log.tables.names.last().unwrap().as_ref().unwrap();
    assert_eq!(name.source.len(), 1);
}

#[test]
fn what_a_later_release_adds_is_kept_or_skipped_and_is_no_damage() {
    const NEW: u32 = 300;
    let tier = Some(("Lua", "trace", NEW));
    let module = (0u32, NEW, "[lua]", "", None::<u8>, tier);
    let (one, step) = (&[0u32][..], &[0i64][..]);
    let (strange, seven) = (vec![0xffu8; 9], bytes(vec![Some(7i64)]));
    let further = vec![bytes(vec![None::<i64>]), strange.clone(), seven.clone()];
    let kind = ("gpu", vec![("list", NEW), ("bytes", 0)]);
    let series = |subject: u32| ("watts", NEW, subject, 0u32, vec![(5i64, 6i64)]);
    let mut chunks = [
        (4000, Vec::new()),
        (payload::MODULES, bytes(vec![module])),
        (
            payload::THREADS,
            bytes(vec![(0u32, 0u32, 9u32, "t", Some("finalizer"))]),
        ),
        (payload::FRAMES, bytes((0u32, one, one))),
        (
            payload::STACKS,
            bytes((0u32, vec![29u64, 30], vec![0u32; 2])),
        ),
        (
            payload::SAMPLES,
            bytes((one, one, one, step, step, one, further)),
        ),
        (
            payload::SPANS,
            bytes((kind, one, step, one, vec![strange, seven])),
        ),
        (payload::SERIES, bytes(vec![series(NEW), series(0)])),
    ];
    for (_, payload) in &mut chunks {
        payload.extend(b"a further field");
    }
    let mut cells = Vec::new();
    let log = read_batches(&chunks, &mut |batch| match batch {
        Batch::Samples(_, own) => cells.push([own.get(1, 0), own.get(2, 0)]),
        Batch::Spans(_, _, own) => cells.push([own.get(0, 0), own.get(1, 0)]),
    });
    assert!(log.damage_offsets.is_empty() && log.read_error.is_none());
    assert_eq!(cells, [[None, Some(7)]; 2]);
    let Module { kind, tier, .. } = &log.tables.modules[1];
    let tier = tier.as_ref().unwrap();
    assert_eq!(
        (*kind, &*tier.name, tier.level),
        (ModuleKind::Other, "trace", TierLevel::Other)
    );
    assert_eq!(log.tables.threads[1].label(), "t [finalizer]");
    let is_truncated = |stack: usize| log.tables.stacks[stack].end.is_truncated();
    assert_eq!([1, 2].map(is_truncated), [true, false]);
    let kept = log
        .series
        .iter()
        .map(|(series, points)| (series.unit, points[0].value));
    assert_eq!(Vec::from_iter(kept), [(Unit::Other, 6)]);
}

#[test]
fn version_1_losses_become_series() {
    let one = &[0u32][..];
    let log = read_chunks(&[
        (
            3,
            br#"[{"lost":0,"throttled":0},{"lost":2,"throttled":0}]"#.into(),
        ),
        (
            payload::SAMPLES,
            bytes((one, one, one, vec![40i64], one, one)),
        ),
        (
            3,
            br#"[{"lost":0,"throttled":1},{"lost":5,"throttled":0}]"#.into(),
        ),
    ]);
    let losses = [0, 1].map(|event| Loss::latest(event, &log.series));
    assert_eq!(
        losses.map(|loss| (loss.lost, loss.throttled)),
        [(0, 1), (5, 0)]
    );
    let points = [(0, 2), (40, 5)].map(|(time_us, value)| Point { time_us, value });
    assert_eq!(log.series.values().next().unwrap(), &points);
}
