//! A JVM that runs no Java until long after it is loaded. See `late_jvm.c`.

use crate::chain::is_the_chain;
use crate::jdk::Jdk;
use crate::stacks::holds;

fn build(jdk: &Jdk, flags: &[&str]) -> String {
    let includes = ["", "/linux"].map(|more| format!("-I{}/include{more}", jdk.home));
    jdk.build(
        "late_jvm",
        &[&[&*includes[0], &includes[1]], flags].concat(),
    )
}

fn assert_java_is_named(jdk: &Jdk, caller: &str) {
    let stacks = jdk.folded(&[]);
    let unknown = stacks.holding(&["[unknown]"]);
    let named = stacks.count(|stack| is_the_chain(stack) && holds(stack, &[caller]));
    assert!(named > 100 && 20 * unknown < named, "{named} {unknown}");
}

#[test]
#[ignore = "needs JDKs 8 and 17"]
fn an_embedded_jvm_is_walked() {
    let jdk = &Jdk::new(17);
    let server = format!("{}/lib/server", jdk.home);
    let host = build(
        jdk,
        &[
            &format!("-L{server}"),
            &format!("-Wl,-rpath,{server}"),
            "-ljvm",
        ],
    );
    jdk.record(&[&host]);
    assert_java_is_named(jdk, "main");
}

#[test]
#[ignore = "needs JDKs 8 and 25"]
fn a_slow_jvm_is_walked() {
    let jdk = &Jdk::new(25);
    let agent = jdk.path(build(jdk, &["-DAGENT", "-shared", "-fPIC"]));
    jdk.record_java(&[&format!("-agentpath:{}", agent.display()), "Chain", "0.3"]);
    assert_java_is_named(jdk, "Chain.main");
}
