//! How events are opened: their periods, their precision and their CPUs.

use pitot_testing::Report;

use crate::guest::{CPI, Guest, assert_near};

fn figure(report: &Report, event: usize, field: &str) -> f64 {
    report.0["events"][event][field].as_f64().unwrap()
}

#[test]
fn periods_are_fixed_and_ones_that_the_cpu_keeps_to() {
    let guest = Guest::new("nhm-ep").with("GUEST_RATES", "0x7f89:0=0.0001");
    let guest = guest.build("exact_shares", &[]);
    // Real time, because this driver can lose a short period at a context switch.
    guest.run(
        "pitot record -o usual -e cycles,L2_RQSTS.MISS,page-faults true
         pitot record -o asked -F 500 true
         chrt -f 90 pitot record -o least --stacks none -c 1 -e branch-misses:u ./exact_shares 200",
    );
    let info = guest.host().pitot(&["info", "usual"]).ok();
    info.prints("3,141,601")
        .prints("200,003")
        .prints("997 a second");
    assert!(guest.report("asked").warnings().contains("with -F"));
    assert!(!guest.report("usual").warnings().contains("with -F"));

    let least = guest.report("least");
    assert!(least.warnings().contains("a period of 1 was raised to 32"));
    assert_near("misses", figure(&least, 0, "count"), 20_000.0, 1.0);
}

#[test]
fn a_period_of_one_is_not_taken_for_what_the_cpu_counts_to() {
    let guest = Guest::new("zen3").with("GUEST_RATES", "0xc3:0=0.00001");
    let guest = guest.build("exact_shares", &[]);
    guest.run("pitot record -o least -c 1 -e branch-misses:u ./exact_shares 100");
    let count = figure(&guest.report("least"), 0, "count");
    assert_near("misses", count, 1000.0, 1.0);
}

#[test]
fn ibs_samples_or_says_why_not() {
    let guest = Guest::new("zen4").build("exact_shares", &[]);
    let ran = guest.run(
        "pitot record -o exact -e cycles:pp ./exact_shares 300
         pitot record -o best -e cycles:P -c 1000003 true
         unprivileged pitot record -o lowered -e cycles:P true
         pitot record -e instructions:pp true || true
         pitot record -e cycles:ppp true || true
         pitot record -e cycles:upp true || true
         unprivileged pitot record -e cycles:pp true || true",
    );
    ran.says("only cycles and retired micro-ops")
        .says("no third level")
        .says("cannot tell user mode from the kernel")
        .says("this user may not see the kernel");
    let exact = guest.report("exact");
    let sixty = exact.sum("function", "sixty", "count") as f64;
    assert_near("cycles in sixty", sixty, 0.6 * 300e6 * CPI, 3.0);
    assert!(!guest.report("best").warnings().contains("may land"));
    let lowered = guest.report("lowered").warnings();
    assert!(lowered.contains("may land some instructions after") && lowered.contains("IBS"));
}

#[test]
fn the_uncore_is_counted_once_for_as_long_as_any_rank_runs() {
    let guest = Guest::new("nhm-ep")
        .with("GUEST_MODULES", "intel-uncore")
        .with("GUEST_RATES", "0x0309:0=1");
    // The first rank to count ends early, and the last is in a container. The clock of the whole system is the same kind of event.
    guest.run(
        "rank() {
             index=$1 seconds=$2 within=; shift 2
             [ $index != 2 ] || within='unshare -n'
             OMPI_COMM_WORLD_RANK=$index OMPI_COMM_WORLD_SIZE=3 $within pitot stat -q \"$@\" sh -c \\
                 \"touch ready$index; while [ ! -e go ]; do sleep 0.01; done; date +%s%N >>times; sleep $seconds; date +%s%N >>times\" &
             while [ ! -e ready$index ]; do sleep 0.01; done
             [ $index != 0 ] || date +%s%N >>times
         }
         for rank in '0 0.5' '1 3' '2 3'; do rank $rank -a -o job -e uncore/event=0x09,umask=0x03/,cpu-clock,duration_time; done
         touch go; wait",
    );
    let times = guest.read("times");
    let times = Vec::from_iter(times.lines().map(|time| time.parse::<u64>().unwrap()));
    let span = (times.iter().max().unwrap() - times.iter().min().unwrap()) as f64;
    let job = guest.report("job");
    assert_near("the uncore's count", figure(&job, 0, "count"), span, 3.0);
    assert_near("the system's clock", figure(&job, 1, "count"), span, 3.0);
    assert!(figure(&job, 2, "count") < 1.03 * span);
}

/// The machine that runs the tests may have no Yama, and Debian's kernel has.
#[test]
fn under_yama_a_launched_programs_waits_have_stacks_and_an_attached_ones_have_times() {
    let guest = Guest::new("skx");
    guest.run(
        "echo 1 >/proc/sys/kernel/yama/ptrace_scope
         unprivileged pitot record -q --waits -o launched sleep 0.3
         unprivileged sh -c 'sleep 100 & pitot record -q --waits -o attached -p $! --duration 0.3; kill $!'",
    );
    for (result, function) in [
        ("launched", "clock_nanosleep"),
        ("attached", "[unseen waits]"),
    ] {
        let report = guest.host().report(&[result, "--event", "wait-time"]);
        assert!(report.sum("function", function, "total_count") > 290_000_000);
        let is_refused = report.warnings().contains("ptrace_scope is above 0");
        assert_eq!(is_refused, result == "attached");
    }
}

#[test]
fn events_are_opened_on_the_cpuset_and_not_just_on_the_affinity() {
    let guest = Guest::new("skx").with("GUEST_CPUS", "4");
    let guest = guest.build("exact_shares", &[]);
    guest.run(
        "count='ls -l /proc/$PPID/fd | grep -c perf_event'
         pitot record -q -o everywhere sh -c \"$count\" >everywhere.count
         taskset -c 0 pitot record -q -o moved -e instructions:u taskset -c 3 ./exact_shares 400
         mount -t cgroup2 none /sys/fs/cgroup; cd /sys/fs/cgroup
         echo +cpuset >cgroup.subtree_control; mkdir one; echo 2 >one/cpuset.cpus; echo $$ >one/cgroup.procs
         cd - >/dev/null
         pitot record -q -o confined sh -c \"$count\" >confined.count
         sleep 100 & pitot record -q -o attached -p $! sh -c \"$count\" >attached.count; kill $!
         pitot record -q -o escaped -e instructions:u:sa=100003 sh -c './exact_shares 100; echo $$ >/sys/fs/cgroup/cgroup.procs; exec taskset -c 0 ./exact_shares 100'",
    );
    let descriptors = |name: &str| guest.read(&format!("{name}.count")).trim().to_owned();
    // For each CPU two rings, a tracker and the event; and a clock, with one more to notice an escape.
    let found = ["everywhere", "confined", "attached"].map(descriptors);
    assert_eq!(found, ["17", "6", "5"]);
    let moved = figure(&guest.report("moved"), 0, "count");
    assert_near("instructions on another CPU", moved, 400e6, 1.0);
    assert!(!guest.report("confined").warnings().contains("cpuset"));
    let escaped = guest.report("escaped");
    assert!(escaped.warnings().contains("left the CPUs of its cpuset"));
    let sixty = escaped.sum("function", "sixty", "count") as f64;
    assert_near("instructions before the escape", sixty, 60e6, 1.0);
}

#[test]
fn a_pinned_event_never_takes_turns_and_a_lack_of_precision_is_said() {
    let guest = Guest::new("skx").with("GUEST_PRECISE", "off");
    let guest = guest.build("exact_shares", &[]);
    let others = Vec::from_iter((1..=16).map(|umask| format!("r{umask:02x}24"))).join(",");
    let ran = guest.run(&format!(
        "pitot stat -o pinned -e branches:uD,{others} ./exact_shares 100
         pitot record -o lowered -e cycles:P true
         pitot record -o again --branches -e cycles:u sh -c '[ -e seen ] || kill -SEGV $$' || touch seen
         pitot retry again
         pitot record -e cycles:pp true || true"
    ));
    ran.says("offers no precise sampling");
    assert!(guest.report("lowered").warnings().contains("may land"));
    // A run that is tried again asks for its branch stacks again.
    let again = guest.report("again");
    let names = [0, 1, 2].map(|event| &again.0["events"][event]["name"]);
    assert_eq!(again.status(), "complete");
    assert_eq!(
        names,
        ["cycles:u", "recorded-branches", "recorded-mispredictions"]
    );
    let pinned = guest.report("pinned");
    let share = |event: usize| pinned.0["events"][event]["share"].as_f64();
    assert_eq!(share(0), Some(1.0));
    assert!(share(1).unwrap() < 0.6);
}

#[test]
fn a_leaders_samples_carry_its_groups_counts() {
    let guest = Guest::new("spr").with("GUEST_RATES", "0xc4:0=0.5");
    let guest = guest.build("exact_shares", &[]);
    guest.run(
        "pitot record -o pair -e '{cycles:u,instructions:u}:S,branches:u:sa=500009' ./exact_shares 400
         pitot record -o slots -e '{slots,cycles,topdown-retiring}:S' ./exact_shares 400",
    );
    let in_sixty = |report: &Report, event: usize| {
        let row = report.rows().iter().find(|row| row["function"] == "sixty");
        let name = report.0["events"][event]["name"].as_str().unwrap();
        row.unwrap()["events"][name]["count"].as_f64().unwrap()
    };
    let (pair, slots) = (guest.report("pair"), guest.report("slots"));
    assert_eq!(figure(&pair, 0, "samples"), figure(&pair, 1, "samples"));
    assert_near("carried instructions", in_sixty(&pair, 1), 240e6, 1.0);
    let branches = 240e6 * 0.5;
    assert_near("an event beside them", in_sixty(&pair, 2), branches, 1.0);
    let retiring = in_sixty(&slots, 2) / in_sixty(&slots, 0);
    assert_near("carried top-down", retiring, 0.2, 1.0);
}
