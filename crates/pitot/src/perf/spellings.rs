//! perf's options, and what each means to pitot. Those that both have are not here.

use self::Meaning::{Default, Each, First, Lacking, Optional, Timeout, With, Words};
use super::values::{self, Translate};

pub struct Spelling {
    /// With blanks between them. A last `=` says that each takes a value, and `?` that it may have
    /// one in the same word.
    pub names: &'static str,
    pub meaning: Meaning,
}

#[derive(Clone, Copy)]
pub enum Meaning {
    /// pitot does it anyway, or it changes nothing that is measured.
    Default,
    Words(&'static str),
    /// This option, with the same value.
    Option(&'static str),
    /// This option, for each item of a list.
    Each(&'static str),
    /// The first positional argument.
    First,
    Timeout,
    With(Translate),
    /// The next word is its value only if it passes the test.
    Optional(fn(&str) -> bool, Translate),
    /// With pitot's way.
    Lacking(&'static str),
}

impl Spelling {
    pub fn each_name(&self) -> impl Iterator<Item = &'static str> {
        self.names.trim_end_matches(['=', '?']).split(' ')
    }

    pub fn has_name(&self, name: &str) -> bool {
        self.each_name().any(|own| own == name)
    }

    pub fn needs_value(&self) -> bool {
        self.names.ends_with('=')
    }

    pub fn may_have_value(&self) -> bool {
        self.names.ends_with(['=', '?'])
    }
}

const fn perf(names: &'static str, meaning: Meaning) -> Spelling {
    Spelling { names, meaning }
}

const NAMES: &str = "`pitot resolve --debug-dir DIR` names a result from the files under DIR, and `pitot import` takes --symfs and --kallsyms";
const INFO: &str = "`pitot info` shows how a result was recorded";
const ONE_THREAD: &str = "-p takes the thread's whole process; then choose the thread with --thread TID in `pitot report`, or add --per-thread to `pitot stat`";
const SYNTAX: &str = "pitot disassembles by itself, in Intel's syntax for x86-64";

/// For `record`, `stat` and `top`.
#[rustfmt::skip]
const COLLECTING: &[Spelling] = &[
    perf("--cpu=", Meaning::Option("--cpus")),
    perf("-v --verbose", Default),
    perf("-G --cgroup", Lacking("attach to its first process with -p PID --children, or take the whole system with -a")),
    perf("-i --no-inherit", Lacking("children always count; --process NAME keeps one process in `pitot report` and `pitot top`")),
    perf("--all-user --all-kernel", Lacking("give each event :u or :k, as in -e cycles:u")),
    perf("--group", Lacking("put the events in braces, as in -e '{cycles,instructions}'")),
];

/// For `record` and `stat`.
#[rustfmt::skip]
const TIMING: &[Spelling] = &[
    perf("-t --tid", Lacking(ONE_THREAD)),
    perf("-D=", With(values::delay)),
    perf("--control", Lacking("start with --paused, and use `pitot control resume` and `pitot control pause`")),
    perf("--filter", Lacking("pitot reads no tracepoint's fields; record every hit, and filter the report")),
];

/// For `record` and `top`.
#[rustfmt::skip]
const SAMPLING: &[Spelling] = &[
    perf("-g", Default),
    perf("--call-graph=", With(values::call_graph)),
    perf("-F --freq=", With(values::frequency)),
    perf("--count=", Meaning::Option("--period")),
    perf("-m --mmap-pages --proc-map-timeout=", Default),
    perf("-u --uid", Lacking("attach to that user's processes, as in -p $(pgrep -d, -u USER)")),
    perf("-r --realtime", Lacking("pitot's readers take that priority by themselves where they may; `pitot record --repeat N` runs a program N times")),
];

#[rustfmt::skip]
const RECORD: &[Spelling] = &[
    perf("-b --branch-any", Words("--branches")),
    perf("-j --branch-filter=", With(values::branch_filter)),
    perf("-d -W --weight --phys-data", Words("--data")),
    perf("--off-cpu --switch-events", Words("--waits")),
    perf("-T --timestamp -P --sample-cpu -R --raw-samples --per-thread", Default),
    perf("-B --no-buildid -N --no-buildid-cache --buildid-all --buildid-mmap --no-bpf-event", Default),
    perf("--user-callchains --kernel-callchains", Default),
    perf("-z --compression-level --aio --threads?", Default),
    perf("-k --clockid", Lacking("a sample's time is from the start of its run, by CLOCK_MONOTONIC")),
    perf("-s --stat -n --no-samples", Lacking("`pitot stat` counts, and with --per-thread does so for each thread")),
    perf("--switch-output --overwrite --max-size", Lacking("a sample takes a few bytes, and a result can be read while it is recorded; --since and --until choose a part")),
    perf("--timestamp-filename", Lacking("without -o, each result gets a new name")),
    perf("--debuginfod --vmlinux --kcore", Lacking(NAMES)),
];

#[rustfmt::skip]
const STAT: &[Spelling] = &[
    perf("-x --field-separator=", With(values::separator)),
    perf("-j --json-output", Words("--format=json")),
    perf("-M --metrics=", Meaning::Option("--analysis")),
    perf("--topdown", Words("--analysis=topdown")),
    perf("-n --null", Words("--event=duration_time")),
    perf("--timeout=", Timeout),
    perf("-B --big-num --no-big-num --scale --summary --no-csv-summary", Default),
    perf("-g", Lacking("put the events in braces, as in -e '{cycles,instructions}'")),
    perf("-A --no-aggr --per-core --per-die --per-socket --per-node", Lacking("-C chooses the CPUs to count on; after `pitot record`, `pitot report --by cpu` or `--by socket` has a row for each")),
    perf("--td-level", Lacking("name the share to divide, as in --analysis topdown:memory-bound")),
    perf("--append --log-fd", Lacking("the counts go to standard error, so write 2>>FILE")),
    perf("--pre --post", Lacking("put the commands in a script, start with --paused, and call `pitot control resume` and `pitot control pause` around the work")),
    perf("--table", Lacking("--format json has each run's count, under `repeats`")),
    perf("--metric-only", Lacking("the metrics follow the events; in --format csv, their kind is `metric`")),
];

#[rustfmt::skip]
const TOP: &[Spelling] = &[
    perf("-d --delay=", Meaning::Option("--refresh")),
    perf("-E --entries=", Meaning::Option("--limit")),
    perf("-s --sort=", With(values::sort_of_top)),
    perf("-t --tid=", With(values::threads)),
    perf("-z --zero", Words("--window=0")),
    perf("--hide_kernel_symbols", Words("--hide-kernel")),
    perf("--hide_user_symbols", Words("--hide-user")),
    perf("--comms --comm=", Each("--thread")),
    perf("--dsos --dso=", Each("--module")),
    perf("--symbols=", Each("--function")),
    perf("-n --show-nr-samples --no-children --tui --force --demangle-kernel", Default),
    perf("--percent-limit", Lacking("--limit N keeps the first N rows")),
    perf("--sym-annotate", Lacking("run `pitot record`, and then `pitot annotate FUNCTION`")),
    perf("--vmlinux --kallsyms", Lacking("pitot names the running kernel from /proc/kallsyms")),
];

/// For all the commands that read a result.
#[rustfmt::skip]
const READING: &[Spelling] = &[
    perf("--cpu=", With(values::cpus)),
    perf("--dsos --dso=", Each("--module")),
    perf("--comms --comm=", Each("--thread")),
    perf("--symbols=", Each("--function")),
    perf("--pid=", Each("--process")),
    perf("--tid=", Each("--thread")),
    perf("--time=", With(values::time)),
    perf("-f --force -v --verbose -q --quiet --demangle --demangle-kernel", Default),
    perf("-k --vmlinux --kallsyms --symfs", Lacking(NAMES)),
    perf("-D --dump-raw-trace", Lacking("`pitot script` prints each sample")),
];

/// For `report`, `annotate` and `diff`.
#[rustfmt::skip]
const TABLES: &[Spelling] = &[
    perf("-d=", Each("--module")),
    perf("--stdio --stdio2 -n --show-nr-samples --show-total-period --group --no-group", Default),
    perf("--tui --gtk", Lacking("`pitot view` explores a result in the browser")),
    perf("-t --field-separator=", With(values::separator)),
    perf("-M --disassembler-style --objdump", Lacking(SYNTAX)),
];

#[rustfmt::skip]
const REPORT: &[Spelling] = &[
    perf("-s --sort=", With(values::sort)),
    perf("-g --call-graph?", Optional(values::is_graph, values::graph)),
    perf("-G --inverted", Words("--tree")),
    perf("--children", Words("--sort=total")),
    perf("--no-children --header --inline --skip-empty", Default),
    perf("--hierarchy", Lacking("--by takes several keys, as in --by module,function, and --tree --by thread has a tree for each thread")),
    perf("-c=", Each("--thread")),
    perf("-S --symbol=", Each("--function")),
    perf("-C=", With(values::cpus)),
    perf("--symbol-filter=", With(values::part_of_function)),
    perf("--socket-filter=", Meaning::Option("--socket")),
    perf("--percent-limit=", Meaning::Option("--min-percent")),
    perf("-T --threads", Words("--by=thread")),
    perf("--mem-mode", Words("--by=data")),
    perf("--header-only -I --show-info --stats", Lacking(INFO)),
    perf("--tasks --mmaps", Lacking("--by process,thread lists the tasks, and --by module their files")),
    perf("-F --fields -w --column-widths", Lacking("--by chooses the rows' keys, and --format csv has every column")),
    perf("-p --parent --ignore-callees", Lacking("--callees FUNCTION shows the tree under a function, and --callers FUNCTION the one above it")),
    perf("--max-stack --no-inline", Lacking("--min-percent thins a tree, and `pitot script` takes this option")),
    perf("-U --hide-unresolved", Lacking("--module chooses what to show, and `pitot resolve` names what has no name")),
    perf("--percentage", Lacking("shares are of the samples that pass the filters")),
    perf("-b --branch-stack --branch-history", Lacking("after `pitot record --branches`, give --event recorded-branches")),
];

#[rustfmt::skip]
const ANNOTATE: &[Spelling] = &[
    perf("-s --symbol=", First),
    perf("-C=", With(values::cpus)),
    perf("--no-source", Words("--only=instructions")),
    perf("--prefix=", Meaning::Option("--source-dir")),
    perf("-l --print-line -P --full-paths --source --skip-missing", Default),
    perf("--percent-limit", Lacking("--limit N keeps the N heaviest lines and instructions")),
    perf("--asm-raw", Lacking("the addresses are those of `objdump -d`, which shows the bytes")),
];

#[rustfmt::skip]
const DIFF: &[Spelling] = &[
    perf("-s --sort=", With(values::sort_of_diff)),
    perf("-c --compute=", With(values::computation)),
    perf("--children", Words("--total")),
    perf("--no-children -p --period", Default),
    perf("-C=", Each("--thread")),
    perf("-S=", Each("--function")),
    perf("-b --baseline-only -o --order -F --formula", Lacking("the significant changes come first; --format csv has every row, to sort or sift")),
    perf("--percentage", Lacking("pitot compares counts, and not shares")),
];

#[rustfmt::skip]
const SCRIPT: &[Spelling] = &[
    perf("-c=", Each("--thread")),
    perf("-S=", Each("--function")),
    perf("-C=", With(values::cpus)),
    perf("--inline --reltime -a --all-cpus --show-kernel-path", Default),
    perf("--header-only -I --show-info", Lacking(INFO)),
    perf("-s --script -g --gen-script -l --list --dlfilter", Lacking("`pitot export --to parquet` has a row for each sample, for pandas or DuckDB")),
    perf("--show-task-events --show-mmap-events --show-lost-events", Lacking("a result keeps samples alone; `pitot report --by process,module` and `pitot info` sum up the rest")),
    perf("--show-switch-events", Lacking("after `pitot record --waits`, the samples of wait-time are the time off the CPU")),
];

const LIST: &[Spelling] = &[perf(
    "-v --long-desc -d --desc --no-desc --details --deprecated",
    Lacking("`pitot list` lists results; `pitot events [PATTERN]` lists events, and explains one"),
)];

pub const COMMANDS: [(&str, &[&[Spelling]]); 8] = [
    ("record", &[RECORD, SAMPLING, TIMING, COLLECTING]),
    ("stat", &[STAT, TIMING, COLLECTING]),
    ("top", &[TOP, SAMPLING, COLLECTING]),
    ("report", &[REPORT, TABLES, READING]),
    ("annotate", &[ANNOTATE, TABLES, READING]),
    ("diff", &[DIFF, TABLES, READING]),
    ("script", &[SCRIPT, READING]),
    ("list", &[LIST]),
];

/// perf's commands that pitot lacks, each with pitot's way.
#[rustfmt::skip]
pub const OTHER_COMMANDS: [(&str, &str); 10] = [
    ("mem", "run `pitot record --data`, and then `pitot report --by data`"),
    ("c2c", "run `pitot record --data`, and then `pitot report --by cache-line`"),
    ("sched,lock,timechart", "run `pitot record --waits`, and then `pitot report --by wait,object` or `pitot view`"),
    ("archive", "a result holds its own names, and `pitot pack` makes one file of it"),
    ("inject,buildid-cache", "JIT code is named while it is recorded, and `pitot resolve` names the rest later"),
    ("evlist,buildid-list", INFO),
    ("data", "`pitot export` writes other formats, and `pitot import` reads perf.data"),
    ("probe,trace,ftrace", "pitot does not trace; `pitot record --waits` shows the calls that block"),
    ("stat record,stat report", "`pitot stat -o RESULT` keeps the counts, and `pitot report RESULT` shows them; put -- before a program of that name"),
    ("test", "`pitot selftest` checks pitot on this machine"),
];

pub fn of(command: &str) -> impl Iterator<Item = &'static Spelling> {
    let own = COMMANDS
        .into_iter()
        .filter(move |(name, _)| *name == command);
    own.flat_map(|(_, tables)| tables.iter().copied().flatten())
}

pub fn way_for_command(command: &str) -> Option<&'static str> {
    let is_it = |(names, _): &(&str, _)| names.split(',').any(|name| name == command);
    OTHER_COMMANDS.into_iter().find(is_it).map(|(_, way)| way)
}
