//! Checks the programs whose functions are named after the bytes that they allocate.

use std::collections::BTreeMap;

use crate::Sandbox;

/// Those of `heap exact`.
const EXACT_SITES: &str = "malloc_1001 calloc_1002 realloc_1003 memalign_1004 posix_memalign_1005 \
    aligned_alloc_1024 strdup_1006 large_5000000 mmap_4194304 mremap_8388608 reserve_0 fail_0 thread_1007 \
    handler_1008 fork_1009 vfork_1010 exec_1011 deep_1012";

impl Sandbox {
    /// Each function's own bytes of an event, without its scope.
    pub fn bytes(&self, result: &str, event: &str) -> BTreeMap<String, u64> {
        let (report, mut all) = (self.report(&[result, "--event", event]), BTreeMap::new());
        for row in report.rows() {
            let name = row["function"].as_str().unwrap().rsplit(':').next();
            let bytes = all.entry(name.unwrap().trim_end_matches('_').into());
            *bytes.or_default() += report.figure(row, "count");
        }
        all
    }

    #[track_caller]
    pub fn assert_allocated(&self, result: &str, functions: &str) {
        let found = self.bytes(result, "allocated-bytes");
        for function in functions.split(' ') {
            let named: u64 = function.rsplit('_').next().unwrap().parse().unwrap();
            let own = found.get(function).copied().unwrap_or(0);
            assert_eq!(own, named, "{function} in {result}: {found:?}");
        }
    }

    /// For a result of `heap exact`.
    #[track_caller]
    pub fn assert_exact_heap(&self, result: &str) {
        self.assert_allocated(result, EXACT_SITES);
        let peak = self.bytes(result, "peak-bytes");
        for (function, bytes) in [
            ("mremap_8388608", 6 << 20),
            ("last_1000000", 3_000_000),
            ("realloc_1003", 1003),
            ("vfork_1010", 1010),
            ("malloc_1001", 0),
            ("mmap_4194304", 0),
            ("large_5000000", 0),
            ("thread_1007", 0),
        ] {
            let own = peak.get(function).copied().unwrap_or(0);
            assert_eq!(own, bytes, "{function} in {result}: {peak:?}");
        }
        let stacks = self.stacks(&[result]);
        let (deep, _) = (stacks.iter().find(|(_, bytes)| *bytes == 1012)).unwrap();
        let depth = deep.iter().filter(|name| *name == "deep_1012").count();
        assert!(depth == 129 && deep.contains(&"main".into()), "{deep:?}");
    }
}
