//! What one run keeps for the next.

use pitot_testing::sandbox;

#[test]
#[ignore = "needs binutils, and 1 GiB free on the disk"]
fn inflated_debug_information_is_kept_and_only_used_while_it_is_right() {
    let sandbox = sandbox!();
    let large = r#"(echo 'enum {'; seq -f 'value%g,' 20000; echo '} large;') > large.h"#;
    sandbox.shell(large).ok();
    let header = sandbox.path("large.h");
    let flags = [
        "-gz",
        "-Wl,--build-id",
        "-include",
        header.to_str().unwrap(),
    ];
    let program = sandbox.build("busy_stack", &flags);
    let has_lines = |before: &str| {
        let record = format!("{before} XDG_CACHE_HOME=$PWD/cache $PITOT record -q -e cpu-clock:u");
        sandbox.shell(&format!("{record} {program} 0.1")).ok();
        let report = sandbox.report(&["--by", "function,line", "--function", "churn"]);
        report.rows()[0]["line"].is_u64()
    };
    assert!(has_lines("PITOT_NO_CACHE=1") && !sandbox.path("cache").exists());
    assert!(has_lines("") && has_lines(""));
    assert!(has_lines(
        "for entry in cache/pitot/symbols/*; do truncate -s -1 $entry; done;"
    ));

    let spoil = r#"at=$(objdump -h busy_stack | awk '$2 == ".debug_info" { print $6 }');
        touch -r busy_stack time; dd if=/dev/zero of=busy_stack conv=notrunc status=none bs=1 \
        seek=$((0x$at + 24)) count=99; touch -r time busy_stack;"#;
    assert!(has_lines(spoil), "they can only come from the cache");
    assert!(!has_lines("touch busy_stack;"));
}
