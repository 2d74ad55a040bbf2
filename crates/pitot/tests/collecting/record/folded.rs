//! Functions that the linker folded into one.

use pitot_testing::sandbox;

#[test]
#[ignore = "needs gold and lld"]
fn the_row_names_the_function_that_ran() {
    for linker in ["-fuse-ld=gold", "-fuse-ld=lld"] {
        let sandbox = sandbox!();
        let program = sandbox.build("twins", &["-ffunction-sections", linker, "-Wl,--icf=all"]);
        sandbox.record(&[&program]);
        let report = sandbox.report(&[]);
        let crowd =
            "crowd_000 | crowd_001 | crowd_002 | crowd_003 | crowd_004 | crowd_173 | [194 more]";
        let hottest = [0, 1].map(|index| report.rows()[index]["function"].as_str().unwrap());
        assert_eq!(hottest, [crowd, "asleep | awake"], "{linker}");
        for (wanted, row) in [
            ("awake", hottest[1]),
            ("asleep", hottest[1]),
            ("crowd_173", crowd),
        ] {
            let callers = sandbox
                .pitot(&["report", "--callers", wanted, "--format", "csv"])
                .ok();
            assert!(callers.stdout.contains(row) && callers.stdout.contains("main"));
        }
    }
}
