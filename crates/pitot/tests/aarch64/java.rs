//! `Chain.java`, whose stack is known, on Debian's JVM or the one in `$PITOT_TEST_ARM_JDK`.

use pitot_testing::TESTBED;

use crate::guest::Guest;

#[test]
#[ignore = "downloads a JVM for aarch64, and takes minutes"]
fn java_frames_are_walked() {
    let guest = Guest::new();
    let sources = guest.host().source("java");
    let prepare = format!(
        r#"cp -R "${{PITOT_TEST_ARM_JDK:-$({TESTBED}/jvm)}}" jdk && javac --release 17 -d . {}/{{Chain,CpuTime}}.java"#,
        sources.display()
    );
    guest.host().shell(&prepare).ok();
    // On one slow CPU, pitot may turn the flag on only after the methods are compiled.
    guest.run(
        "pitot record -o chain -e cpu-clock -F 300 jdk/bin/java -Xbatch \
         -XX:+UnlockDiagnosticVMOptions -XX:+DebugNonSafepoints Chain 2",
    );

    let chain = [
        &["call_stub", "Chain.main"][..],
        &["Chain.recurse"; 21],
        &["Chain.loop"],
    ]
    .concat();
    let (mut all, mut right, mut in_leaf) = (0, 0, 0);
    for (stack, samples) in guest.host().stacks(&["chain"]) {
        let has = |wanted: &str| u64::from(stack.iter().any(|name| name == wanted));
        let is_right =
            stack[0] != "[truncated]" && stack.windows(chain.len()).any(|it| it == chain);
        all += samples * has("Chain.loop");
        right += samples * u64::from(is_right);
        in_leaf += samples * has("Chain.leaf");
    }
    println!("{right} of {all} stacks are right, and {in_leaf} are in the leaf");
    assert!(all > 300 && 100 * right >= 99 * all && 2 * in_leaf > all);
    let kinds = guest.host().report(&["chain", "--by", "kind"]);
    for kind in ["interpreted", "c2", "inlined"] {
        assert!(kinds.sum("kind", kind, "total_samples") > 0, "no {kind}");
    }
}
