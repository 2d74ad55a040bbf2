//! Stacks of hardware events, precise or not. A boot is slow, so each CPU's also serves `periods`.

use std::fs;

use crate::guest::Guest;
use crate::periods;

/// Every path of calls in `call_tree.c`. libc's functions are left out.
const PATHS: [&str; 8] = [
    "main steady long_loop",
    "main bursts burst",
    "main bursts between_calls",
    "main tiny pushes",
    "main tiny leaves innermost",
    "main tiny jumps",
    "main tiny jumped_to",
    "main tiny pointed_at",
];
const STEADY: &[&str] = &["steady", "long_loop"];
const BURSTS: &[&str] = &["bursts", "burst", "between_calls", "getppid", "getppid@plt"];
const TINY: &[&str] = &[
    "tiny",
    "pushes",
    "leaves",
    "innermost",
    "jumps",
    "jumped_to",
    "pointed_at",
];
/// The period is a prime, so that samples fall on each instruction of a loop.
const DENSE: &str = "-e cycles:pp -c 100003";

/// The functions of `call_tree.c` in a stack, root first. A system call counts as one.
fn own_functions(stack: &[String]) -> Vec<&str> {
    let is_own = |name: &&str| {
        PATHS
            .iter()
            .any(|path| path.split(' ').any(|own| own == *name))
    };
    let names = stack.iter().map(String::as_str);
    let mut own: Vec<&str> = names.filter(is_own).collect();
    own.extend(
        stack
            .iter()
            .any(|name| name.ends_with("getppid"))
            .then_some("getppid"),
    );
    own
}

/// Fails on any wrong stack. Counts the truncated and the whole ones in each kind of work.
fn count_stacks(guest: &Guest, result: &str) -> [[u64; 2]; 3] {
    let stacks = guest.host().stacks(&[result]);
    let paths = PATHS.iter().chain(&["main bursts getppid"]);
    let paths: Vec<Vec<&str>> = paths.map(|path| path.split(' ').collect()).collect();
    let mut counts = [[0; 2]; 3];
    for (stack, samples) in &stacks {
        let (own, is_whole) = (own_functions(stack), stack[0] != "[truncated]");
        let Some(last) = own.last() else { continue };
        let is_right = paths.iter().any(|path| match is_whole {
            true => path.starts_with(&own),
            false => path.windows(own.len()).any(|part| part == own),
        });
        assert!(is_right, "{result}: {samples} samples have {stack:?}");
        if let Some(kind) = [STEADY, BURSTS, TINY]
            .iter()
            .position(|kind| kind.contains(last))
        {
            counts[kind][usize::from(is_whole)] += samples;
        }
    }
    println!(
        "{result}: truncated and whole stacks of steady work, bursts and tiny calls: {counts:?}"
    );
    assert!(
        counts
            .iter()
            .all(|[truncated, whole]| truncated + whole >= 10)
    );
    counts
}

/// Of less than a hundred, one may be truncated: the kernel gives no registers as it returns.
fn assert_whole(guest: &Guest, result: &str) {
    for [truncated, whole] in count_stacks(guest, result) {
        assert!(truncated <= ((truncated + whole) / 100).max(1), "{result}");
    }
}

/// Each of the eight instructions of `pushes` has samples, and all of them alike. That holds
/// only in user mode, where no interrupt shifts the period against the loop.
fn assert_each_instruction_is_sampled(guest: &Guest, result: &str) {
    let report = guest.host().report(&[result, "--by", "function,address"]);
    let rows = report.rows().iter();
    let samples: Vec<u64> = (rows.filter(|row| row["function"] == "pushes"))
        .map(|row| report.figure(row, "samples"))
        .collect();
    let (least, most) = (samples.iter().min(), samples.iter().max());
    assert!(
        samples.len() == 8 && most.unwrap() - least.unwrap() <= 2,
        "{result}: {samples:?}"
    );
}

/// A caller that is lost shows in `getppid`'s short path, and one too many as a repeated name.
fn assert_kernels_callers_are_right(guest: &Guest) {
    let mut checked = 0;
    for (stack, samples) in guest.host().stacks(&["kernel"]) {
        let Some(first) = stack.iter().position(|name| name == "between_calls") else {
            continue;
        };
        for pair in stack[first..].windows(2) {
            let is_inner = pair[1] == "__task_pid_nr_ns";
            let is_right = pair[0] != pair[1] && (!is_inner || pair[0].ends_with("sys_getppid"));
            assert!(is_right, "{stack:?}");
            checked += u64::from(is_inner) * samples;
        }
    }
    assert!(checked >= 10);
    assert!(guest.report("kernel").stack_percent("truncated") <= 1.0);
}

/// `./framed` is `./call_tree` with frame pointers.
fn guest(cpu: &str) -> Guest {
    let guest = Guest::new(cpu).build("call_tree", &["-fno-omit-frame-pointer"]);
    fs::rename(guest.host().path("call_tree"), guest.host().path("framed")).unwrap();
    let guest = guest.build("call_tree", &[]).build("bursts", &[]);
    guest.build("short_tasks", &[])
}

/// Root's recordings take longer, as they read the kernel's names. Only root may use IBS.
fn user(cpu: &str) -> &str {
    if cpu.starts_with("zen") {
        ""
    } else {
        "unprivileged"
    }
}

fn record(cpu: &str, more: &str) -> Guest {
    let (guest, user) = (guest(cpu), user(cpu));
    guest.run(&format!(
        "unprivileged pitot record -q -o plain -- ./call_tree 20
         {user} pitot record -q -o precise -e cycles:pp -- ./call_tree 20
         {more}"
    ));
    assert_whole(&guest, "plain");
    assert_whole(&guest, "precise");
    guest
}

fn record_densely(cpu: &str, more: &str) -> Guest {
    let user = user(cpu);
    let dense = format!("{user} pitot record -q -o dense {DENSE} -- ./call_tree 10");
    let guest = record(cpu, &format!("{dense}\n{more}"));
    assert_whole(&guest, "dense");
    guest
}

#[test]
fn nehalem() {
    record("nhm-ep", "");
}

#[test]
fn sandy_bridge() {
    record_densely("snb-ep", "");
}

#[test]
fn skylake() {
    let guest = record_densely("skx", &[periods::FIXED, periods::FREQUENCY].join("\n"));
    assert_each_instruction_is_sampled(&guest, "dense");
    periods::assert_halves(&guest, "fixed");
    periods::assert_halves(&guest, "frequency");
}

#[test]
fn sapphire_rapids() {
    let more = format!(
        "unprivileged pitot record -q -o fp --stacks fp {DENSE} -- ./framed 6
         unprivileged pitot record -q -o dwarf --stacks dwarf {DENSE} -- ./call_tree 6
         pitot record -q -o kernel {DENSE} -- ./bursts 50
         {}",
        periods::GROUP
    );
    let guest = record_densely("spr", &more);
    assert_whole(&guest, "fp");
    assert_whole(&guest, "dwarf");
    assert_kernels_callers_are_right(&guest);
    periods::assert_members_are_charged(&guest);
}

#[test]
fn alder_lake() {
    periods::assert_short_threads_have_a_third(&record_densely("adl", periods::SHORT_THREADS));
}

#[test]
fn zen_3() {
    periods::assert_halves(&record("zen3", periods::FREQUENCY), "frequency");
}

#[test]
fn zen_4() {
    let guest = record_densely("zen4", periods::FIXED);
    periods::assert_halves(&guest, "fixed");
}

/// As on a real CPU, the program runs on before it is interrupted.
#[test]
fn a_late_interrupt_makes_no_stack_wrong() {
    for (cpu, least_percent) in [("spr", [99, 99, 80]), ("zen4", [99, 95, 50])] {
        let (guest, user) = (guest(cpu).with("GUEST_SKID", "7"), user(cpu));
        guest.run(&format!(
            "{user} pitot record -q -o late {DENSE} -- ./call_tree 12"
        ));
        for ([truncated, whole], least) in
            count_stacks(&guest, "late").into_iter().zip(least_percent)
        {
            assert!(100 * whole >= least * (truncated + whole), "{cpu}");
        }
    }
}

/// By so late an interrupt, the function has often returned and been called by the other.
#[test]
fn a_shared_function_gets_its_own_caller_or_none() {
    for cpu in ["spr", "zen4"] {
        let guest = Guest::new(cpu)
            .build("taking_turns", &[])
            .with("GUEST_SKID", "40");
        let user = user(cpu);
        guest.run(&format!(
            "{user} pitot record -q -o late {DENSE} -- ./taking_turns 100"
        ));
        let stacks = guest.host().stacks(&["late"]);
        let count = |names: &[&str]| -> u64 {
            let has_all = |stack: &[String]| {
                names
                    .iter()
                    .all(|name| stack.iter().any(|each| each == name))
            };
            (stacks.iter().filter(|(stack, _)| has_all(stack)))
                .map(|(_, samples)| samples)
                .sum()
        };
        let wrong = count(&["light", "for_heavy"]) + count(&["heavy", "for_light"]);
        let all = count(&["for_heavy"]) + count(&["for_light"]);
        println!("{cpu}: {wrong} of {all} stacks are wrong");
        assert!(all >= 500 && 100 * wrong < all, "{cpu}: {stacks:?}");
    }
}

#[test]
#[ignore = "needs perf"]
fn what_perf_records_imports_rightly() {
    for cpu in ["skx", "zen3"] {
        let guest = guest(cpu);
        let perf = "perf record -q -N --no-bpf-event";
        guest.run(&format!(
            "{perf} -o copies.data {DENSE} --call-graph dwarf,4096 ./call_tree 30
             unprivileged {perf} -o frequency.data {}
             chmod a+r *.data",
            periods::BY_PERF
        ));
        for result in ["copies", "frequency"] {
            let file = format!("{result}.data");
            guest.host().pitot(&["import", &file, "-o", result]).ok();
        }
        assert_whole(&guest, "copies");
        periods::assert_halves(&guest, "frequency");
    }
}
