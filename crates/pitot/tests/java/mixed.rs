//! Stacks that cross stubs, JNI, the JVM and the kernel, and the threads that they run in.

use std::fs;

use pitot_testing::Ran;

use crate::jdk::Jdk;
use crate::stacks::holds;

/// Whether `Calls.java` has such a call between its own methods.
fn is_in_source(caller: &str, callee: &str) -> bool {
    const FROM_MAIN: [&str; 7] = [
        "fibonacci",
        "dispatch",
        "copy",
        "calculate",
        "recover",
        "allocate",
        "read",
    ];
    match (caller, callee) {
        (".main", _) => FROM_MAIN.contains(&&callee[1..]),
        (".fibonacci", ".fibonacci") | (".recover" | ".fail", ".fail") => true,
        (".dispatch", "$$Lambda.sides") => true,
        ("$$Lambda.sides", _) => callee.starts_with(".lambda$"),
        _ => false,
    }
}

on_each_jdk!(calls);
fn calls(jdk: &Jdk) {
    jdk.record(&["-F", "3000", "--", &jdk.tool("java"), "Calls", "1"]);
    let own = |stack: &[String]| -> Vec<String> {
        stack
            .iter()
            .filter_map(|name| Some(name.strip_prefix("Calls")?.into()))
            .collect()
    };
    let stacks = jdk.steady();
    stacks.assert_share(99.0, |stack| {
        holds(stack, &["call_stub", "Calls.main"])
            && stack[0] != "[truncated]"
            && own(stack)
                .windows(2)
                .all(|pair| is_in_source(&pair[0], &pair[1]))
    });
    // Some builds' JNI function ends in a jump to its helper.
    let through_jni = ["Java_java_io_FileInputStream_readBytes", "readBytes"].map(|function| {
        stacks.holding(&[
            "java.io.FileInputStream.read",
            "java.io.FileInputStream.readBytes",
            function,
        ])
    });
    assert_ne!(through_jni, [0, 0]);
    assert!(stacks.holding(&["Calls.copy", "StubRoutines"]) > 0);
    let in_jvm = |stack: &[String]| {
        holds(stack, &["Calls.allocate"])
            && stack.iter().any(|name| name.contains("multi_allocate"))
    };
    assert!(stacks.count(in_jvm) > 0);
    let kinds = jdk.report(&["--by", "kind"]);
    for kind in ["jni", "stub", "native", "c1", "interpreted"] {
        assert!(kinds.sum("kind", kind, "total_samples") > 0, "no {kind}");
    }
}

on_each_jdk!(javac);
fn javac(jdk: &Jdk) {
    let source = Ran::of(jdk.command(jdk.tool("java")).args(["LargeSource", "30"]))
        .ok()
        .stdout;
    fs::write(jdk.path("Large.java"), source).unwrap();
    jdk.record(&["--", &jdk.tool("javac"), "Large.java"]);
    let is_compiling = |name: &String| name.contains(".javac.") || name.ends_with("Java code]");
    let stacks = jdk.folded(&[]).only(|stack| stack.iter().any(is_compiling));
    stacks.assert_share(95.0, |stack| {
        holds(stack, &["com.sun.tools.javac.Main.main"])
    });
}

fn assert_threads(jdk: &Jdk, options: &[&str], marks: &[&str]) {
    jdk.record_java(&[options, &["-Xmx64m", "Threads"]].concat());
    let report = jdk.report(&["--by", "thread"]);
    let names: Vec<&str> = report
        .rows()
        .iter()
        .map(|row| row["thread"].as_str().unwrap())
        .collect();
    for name in ["main", "a-long-name-for-worker-1", "a-long-name-for-工人"] {
        assert!(
            names.contains(&name),
            "no {name} in {names:?} with {options:?}"
        );
    }
    for mark in marks {
        assert!(
            names.iter().any(|name| name.ends_with(mark)),
            "no {mark} in {names:?}"
        );
    }
}

on_each_jdk!(threads);
fn threads(jdk: &Jdk) {
    assert_threads(jdk, &["-XX:+UseG1GC"], &[" [compiler]", " [gc]"]);
}

#[test]
#[ignore = "needs JDK 25"]
fn threads_have_their_names_however_objects_are_laid_out() {
    let jdk = Jdk::new(25);
    for option in [
        "-XX:+UseZGC",
        "-XX:+UseCompactObjectHeaders",
        "-XX:-UseCompressedOops",
    ] {
        assert_threads(&jdk, &[option], &[]);
    }
}
