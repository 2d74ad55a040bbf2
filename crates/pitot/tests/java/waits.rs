//! `--waits` on a JVM. See `Waits.java`, `Turns.java` and `Stops.java`.

use pitot_testing::Report;
use serde_json::Value;

use crate::jdk::Jdk;

const BLOCKED: &[&str] = &["wait-time"];
const OFF_CPU: &[&str] = &["wait-time", "queue-time"];
const COLLECTION: &str = "[garbage collection]";

/// Gives the number that the program printed, if any.
fn record(jdk: &Jdk, arguments: &str) -> f64 {
    let java = jdk.tool("java");
    let words = ["--waits", "--", &java]
        .into_iter()
        .chain(arguments.split_whitespace());
    let printed = jdk.record(&Vec::from_iter(words)).stdout;
    printed.trim().parse().unwrap_or(f64::NAN)
}

fn by(jdk: &Jdk, keys: &str) -> Report {
    jdk.report(&["--by", keys, "--limit", "0"])
}

/// With what the rows' functions call.
fn seconds(report: &Report, events: &[&str], is_wanted: impl Fn(&Value) -> bool) -> f64 {
    let figures = (report.rows().iter().filter(|row| is_wanted(row)))
        .flat_map(|row| events.iter().map(move |&event| &row["events"][event]));
    let count = |figures: &Value| {
        figures["total_count"]
            .as_f64()
            .or(figures["count"].as_f64())
    };
    figures.filter_map(count).sum::<f64>() / 1e9
}

fn object(row: &Value) -> &str {
    row["object"].as_str().unwrap_or_default()
}

fn assert_described(jdk: &Jdk, arguments: &str, is_interpreted: bool) {
    jdk.shell("rm -f fifo; mkfifo fifo").ok();
    record(jdk, arguments);
    let report = jdk.report(&[
        "--by",
        "function,wait,object",
        "--limit",
        "0",
        "--thread",
        "waiter",
    ]);
    for (function, kind, name) in [
        ("Waits$Account.inMethod", "lock", "Waits$Account"),
        (
            "Waits$Account.inStatic",
            "lock",
            "java.lang.Class<Waits$Account>",
        ),
        ("Waits.inBlock", "lock", "Waits$Ledger"),
        ("Waits.inWait", "lock", "Waits$Mailbox"),
        ("Waits.inSleep", "sleep", ""),
        ("Waits.inPark", "lock", "Waits$Ticket"),
        ("Waits.inBarePark", "lock", ""),
        (
            "Waits.inLock",
            "lock",
            "java.util.concurrent.locks.ReentrantLock$NonfairSync",
        ),
        (
            "Waits.inCondition",
            "lock",
            "AbstractQueuedSynchronizer$ConditionObject",
        ),
        (
            "Waits.inLatch",
            "lock",
            "java.util.concurrent.CountDownLatch$Sync",
        ),
        ("Waits.inFuture", "lock", "java.util.concurrent.FutureTask"),
        (
            "Waits.inQueue",
            "lock",
            "java.util.concurrent.SynchronousQueue$Transfer",
        ),
        ("Waits.inJoin", "child", "napper"),
        ("Waits.inSocket", "network", "127.0.0.1"),
        ("Waits.inFifo", "pipe", "/fifo"),
    ] {
        // Compiled code does not keep a blocker that it has no more use for.
        let may_be_unknown = function == "Waits.inPark" && !is_interpreted;
        let is_right = |row: &Value| match object(row) {
            "" => name.is_empty() || may_be_unknown,
            found => !name.is_empty() && found.contains(name),
        };
        let rows = Vec::from_iter(
            report
                .rows()
                .iter()
                .filter(|row| row["function"] == function),
        );
        let all = seconds(&report, BLOCKED, |row| rows.contains(&row));
        let right = seconds(&report, BLOCKED, |row| {
            rows.contains(&row) && row["wait"] == kind && is_right(row)
        });
        assert!(
            all > 0.1 && right > 0.9 * all,
            "{function}, {arguments}: {rows:#?}"
        );
    }
    let stacks = jdk.folded(&["--event", "wait-time", "--thread", "waiter"]);
    let stacks = stacks.only(|stack| stack.last().is_some_and(|leaf| leaf != "[unseen waits]"));
    stacks.assert_share(99.0, |stack| {
        stack.iter().any(|name| name == "java.lang.Thread.run")
    });
}

fn interpreted_waits_have_their_kind_and_object(jdk: &Jdk) {
    assert_described(jdk, "-Xint Waits 10 40 3", true);
}
on_each_jdk!(interpreted_waits_have_their_kind_and_object);

fn compiled_waits_have_their_kind_and_object(jdk: &Jdk) {
    for compiler in ["-XX:TieredStopAtLevel=1", "-XX:-TieredCompilation"] {
        let early = "-Xbatch -XX:CompileThreshold=100 -XX:Tier3InvocationThreshold=100";
        assert_described(jdk, &format!("{compiler} {early} Waits 20 40 400"), false);
        let kinds = jdk.report(&[
            "--by",
            "function,kind",
            "--limit",
            "0",
            "--thread",
            "waiter",
        ]);
        let compiled = seconds(&kinds, BLOCKED, |row| {
            row["function"] == "Waits.inBlock" && row["kind"] != "interpreted"
        });
        assert!(compiled > 0.1, "{compiler}");
    }
}
on_each_jdk!(compiled_waits_have_their_kind_and_object);

#[test]
#[ignore = "needs JDKs 8, 17, 21 and 25"]
fn classes_are_read_from_every_layout_of_objects() {
    for option in [
        "+UseCompactObjectHeaders",
        "-UseCompressedOops",
        "+UseZGC",
        "+UseShenandoahGC",
    ] {
        assert_described(
            &Jdk::new(25),
            &format!("-XX:{option} -Xint Waits 10 40 3"),
            true,
        );
    }
}

fn locks_that_take_turns_are_told_apart(jdk: &Jdk) {
    let jdk = jdk.unprivileged();
    for (kind, classes) in [
        ("monitors", ["Turns$Left", "Turns$Right"]),
        ("locks", ["$FairSync", "ReentrantLock$NonfairSync"]),
    ] {
        let truth = record(&jdk, &format!("Turns {kind} 2500"));
        let report = by(&jdk, "function,object");
        let under = |function: &str, class: &str| {
            seconds(&report, OFF_CPU, |row| {
                row["function"] == function && object(row).ends_with(class)
            })
        };
        let [left, right] = classes.map(|class| under("Turns.pass", class));
        let wrong = under("Turns.passLeft", classes[1]) + under("Turns.passRight", classes[0]);
        let all = seconds(&report, BLOCKED, |row| {
            row["function"] == "Turns.passLeft" || row["function"] == "Turns.passRight"
        });
        let figures = format!("{kind}: {left} and {right} of {all}, {wrong} wrong, for {truth}");
        assert!(
            wrong < 0.01 * (left + right) && left + right > 0.5 * all,
            "{figures}"
        );
        // The program's clock also runs while it spins for the lock, or is pre-empted in that.
        let in_callers = |events| {
            ["Turns.passLeft", "Turns.passRight"].map(|caller| {
                seconds(&report, events, |row| {
                    row["function"] == caller && !object(row).contains("Semaphore")
                })
            })
        };
        let [left, right] = in_callers(&["wait-time", "queue-time", "cpu-clock"]);
        // The kernel gives only the sum of the time in the queue, which may be either's.
        let queued: f64 = in_callers(&["queue-time"]).iter().sum();
        assert!(
            (left / (left + right) - truth).abs() < 0.03 + queued / 2.0 / (left + right),
            "{left} and {right}; {figures}"
        );
    }
}
on_each_jdk!(locks_that_take_turns_are_told_apart);

fn locks_keep_their_classes_while_the_collector_runs(jdk: &Jdk) {
    record(jdk, "-XX:+UseSerialGC -Xmn4m Turns monitors 2000 garbage");
    let report = by(jdk, "function,object");
    for (function, own, other) in [
        ("Turns.passLeft", "Turns$Left", "Turns$Right"),
        ("Turns.passRight", "Turns$Right", "Turns$Left"),
    ] {
        let under = |is_wanted: &dyn Fn(&str) -> bool| {
            seconds(&report, BLOCKED, |row| {
                row["function"] == function && is_wanted(object(row))
            })
        };
        let (right, unknown) = (under(&|name| name == own), under(&str::is_empty));
        let is_foreign = |name: &str| {
            name == other
                || !(name.is_empty()
                    || name == own
                    || name.starts_with('[')
                    || name.contains("Semaphore"))
        };
        let wrong = under(&is_foreign);
        assert!(
            right > 2.0 * unknown && wrong < 0.01 * right,
            "{right}, {unknown}, {wrong}"
        );
    }
}
on_each_jdk!(locks_keep_their_classes_while_the_collector_runs);

fn a_stopped_thread_says_why(jdk: &Jdk) {
    let of = |report: &Report, thread: &str, name: &str| {
        seconds(report, OFF_CPU, |row| {
            row["thread"] == thread && object(row) == name
        })
    };
    let truth = record(jdk, "-Xms256m -Xmn128m Stops collections");
    let report = by(jdk, "thread,object");
    let [collecting, other] = [COLLECTION, "[safepoint]"].map(|name| of(&report, "spinner", name));
    assert!(
        (0.8..1.5).contains(&(collecting / truth)) && other < 0.2 * truth,
        "{collecting} and {other} for {truth}"
    );
    assert!(of(&report, "main", COLLECTION) > 0.8 * truth);
    assert!(of(&report, "parked", "Stops$Ticket") > truth);

    record(jdk, "-Xms256m -Xmn128m Stops dumps");
    let report = by(jdk, "thread,object");
    assert!(of(&report, "spinner", "[safepoint]") > 0.0);
    assert_eq!(of(&report, "spinner", COLLECTION), 0.0);
}
on_each_jdk!(a_stopped_thread_says_why);

fn the_jvms_timers_take_no_idle_time(jdk: &Jdk) {
    for collector in [
        "Serial",
        "Parallel",
        "G1",
        "Z",
        "Shenandoah",
        "ConcMarkSweep",
    ] {
        let options = format!("-XX:+Use{collector}GC -XX:+UseStringDeduplication");
        if jdk
            .shell(&format!(
                "{} {options} -version || echo no",
                jdk.tool("java")
            ))
            .stdout
            .contains("no\n")
        {
            continue;
        }
        record(jdk, &format!("{options} Nap"));
        let report = by(jdk, "function,wait");
        let asleep = seconds(&report, &["elapsed-time"], |row| {
            row["function"] == "Nap.doze" && row["wait"] == "sleep"
        });
        assert!(asleep > 0.9 * 1.5, "{collector}: {asleep}");
    }
}
on_each_jdk!(the_jvms_timers_take_no_idle_time);

fn the_summary_names_the_programs_own_method(jdk: &Jdk) {
    let java = jdk.tool("java");
    jdk.record(&["--waits", "--", &java, "Nap"])
        .says("Nap.doze waits for");
    let writer = "rm ready; (until [ -e ready ]; do sleep 0.1; done; sleep 1.5)";
    let script = format!("{writer} | $PITOT record -e cpu-clock --waits -- {java} Nap input");
    jdk.shell(&script).ok().says("Nap.listen waits for");
}
on_each_jdk!(the_summary_names_the_programs_own_method);
