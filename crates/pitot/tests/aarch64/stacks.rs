use crate::guest::Guest;

/// For a program that is bound at once. glibc's unwind table is wrong at the last instruction of
/// its lazy resolver, which `shapes plt` covers.
fn check_split(guest: &Guest, result: &str) {
    let report = guest.report(result);
    for (function, percent) in [("sixty", 60.0), ("thirty", 30.0), ("ten", 10.0)] {
        // By cycles, since the kernel's first periods are short.
        let share = report.sum("function", function, "total_count") as f64
            / report.0["events"][0]["count"].as_f64().unwrap();
        println!("{result}: {function} has {:.1} %", 100.0 * share);
        assert!(
            (100.0 * share - percent).abs() <= 3.0,
            "{function}: {share}"
        );
    }
    report.assert_complete(100.0);
    for (stack, _) in guest.host().stacks(&[result]) {
        let count = |wanted: &str| stack.iter().filter(|name| *name == wanted).count();
        if count("sixty") > 0 {
            assert_eq!(
                (count("descend"), count("main"), &*stack[0]),
                (150, 1, "_start")
            );
        }
    }
}

#[test]
fn the_known_split_has_complete_stacks() {
    let guest = Guest::new().build("split", &[]);
    guest.run("LD_BIND_NOW=1 pitot record -o cycles split 1");
    assert_eq!(guest.report("cycles").0["events"][0]["name"], "cycles");
    check_split(&guest, "cycles");
}

#[test]
fn a_blocked_thread_has_its_callers_and_its_kind_of_wait() {
    let guest = Guest::new().build("waits", &[]);
    guest.run("pitot record -q --waits -o waits waits locks 0.2");
    let of = |kind| (guest.host()).stacks(&["waits", "--event", "wait-time", "--wait", kind]);
    let (sleeps, locks) = (of("sleep"), of("lock"));
    let is_whole =
        |(stack, _): &(Vec<String>, _)| stack[0] == "_start" && stack.contains(&"hold_long".into());
    assert!(sleeps.iter().any(is_whole), "{sleeps:?}");
    let callers = ["contend", "take_lock"].map(String::from);
    let has_callers = |(stack, _): &(Vec<String>, _)| stack.windows(2).any(|it| it == callers);
    assert!(locks.iter().any(has_callers), "{locks:?}");
}

#[test]
fn so_it_has_with_signed_return_addresses() {
    let flags = ["-mbranch-protection=standard", "-fno-omit-frame-pointer"];
    let guest = Guest::with_cpus("max,pauth-impdef=on", 1).build("split", &flags);
    guest.run(
        "grep -q paca /proc/cpuinfo
         LD_BIND_NOW=1 pitot record -o signed -e cpu-clock split 1
         echo 200 >/proc/sys/kernel/perf_event_max_stack
         pitot record -o by-chain -e cpu-clock:u --stacks fp split 1",
    );
    check_split(&guest, "signed");
    let by_chain = guest.host().stacks(&["by-chain"]);
    let (hottest, _) = by_chain.iter().max_by_key(|(_, samples)| samples).unwrap();
    assert_eq!(
        hottest.iter().filter(|name| *name == "descend").count(),
        150
    );
}

#[test]
fn unusual_stacks_are_right_or_say_that_they_are_cut() {
    let guest = Guest::new().build("shapes", &["-Wl,-z,lazy"]);
    guest.run(
        "for shape in handler vdso plt array; do pitot record -o $shape -F 300 -e cycles:u shapes $shape; done
         pitot record -o lazy -F 300 -e cycles:u env LD_BIND_NOT=1 shapes plt
         pitot record -o cut -F 300 -e cycles:u --no-infer shapes array",
    );
    for (result, function) in [
        ("handler", "handler"),
        ("vdso", "ask_the_time"),
        ("plt", "call_through_the_plt"),
        ("lazy", "call_through_the_plt"),
        ("array", "large_array"),
        ("cut", "large_array"),
    ] {
        let (mut whole, mut cut) = (0, 0);
        for (stack, samples) in guest.host().stacks(&[result]) {
            let has = |wanted: &str| stack.iter().any(|name| name == wanted);
            match (has(function), &*stack[0]) {
                (false, _) => {}
                (true, "[truncated]") => cut += samples,
                (true, root) => {
                    assert!(root == "_start" && has("main"), "{result}: {stack:?}");
                    whole += samples;
                }
            }
        }
        // The array is larger than the copy, and its function has no frame pointer.
        let (expected, other) = if result == "cut" {
            (cut, whole)
        } else {
            (whole, cut)
        };
        assert!(
            expected > 50 && other * 20 < expected,
            "{result}: {whole} whole, {cut} cut"
        );
    }
    assert!(guest.report("array").stack_percent("inferred") > 80.0);
}
