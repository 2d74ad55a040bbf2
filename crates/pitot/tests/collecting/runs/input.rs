//! Every launch gets the same input.

use pitot_testing::sandbox;

#[test]
fn a_file_is_rewound_to_where_it_was() {
    let script = "printf 'skipped\nkept\n' > input; { read; $PITOT stat --repeat 3 cat; } < input";
    assert_eq!(sandbox!().shell(script).ok().stdout, "kept\n".repeat(3));
}

#[test]
fn a_pipe_is_replayed() {
    let ran = sandbox!()
        .shell("seq 200000 | cksum; seq 200000 | $PITOT stat --repeat 3 cksum")
        .ok();
    assert_eq!(
        ran.stdout,
        format!("{}\n", ran.stdout.lines().next().unwrap()).repeat(4)
    );
}

#[test]
fn a_pipe_without_end_does_no_harm() {
    assert_eq!(
        sandbox!()
            .shell("seq inf | $PITOT stat --repeat 2 head -2")
            .ok()
            .stdout,
        "1\n2\n1\n2\n"
    );
}
