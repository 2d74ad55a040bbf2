//! Every key and field. `--by`, the filters, tables, CSV, JSON, Parquet and the viewer all read
//! `Key::ALL` and `Field::ALL`, so a new key needs only its entries here.

use pitot_result::{Caller, Module, SpanKind};

use super::key::{Field, Key, Read, SampleColumn, Source};
use super::origin::Origin;
use super::value::ValueType::{Address, Number, Text};
use super::value::{Value, ValueType};
use crate::glob::{self, Glob};
use crate::{Activity, CallTree, Ranks, Site, names};

impl Key {
    pub const ALL: &[Self] = &[
        Self::FUNCTION,
        Self::LINE,
        Self::FILE,
        Self::ADDRESS,
        Self::LOOP,
        Self::MODULE,
        Self::KIND,
        Self::THREAD,
        Self::PROCESS,
        Self::PROGRAM,
        Self::COMMAND,
        Self::CPU,
        Self::SOCKET,
        Self::RANK,
        Self::STACK_END,
        Self::WAIT,
        Self::OBJECT,
        Self::WAKER,
        Self::ACTIVITY,
        Self::REGION,
        Self::FRAME,
        Self::DATA,
        Self::DATA_OBJECT,
        Self::DATA_ADDRESS,
        Self::DATA_NODE,
        Self::FIRST_TOUCH,
        Self::CACHE_LINE,
        Self::OFFSET,
        Self::SHARING,
        Self::ACCESS,
        Self::CACHE_LEVEL,
        Self::LATENCY,
    ];

    pub const FUNCTION: Self = Self {
        name: "function",
        filter_help: ("NAME", "samples taken in this function itself"),
        fields: &[Field::FUNCTION, Field::MODULE],
        source: Source::Frame {
            place: |_, site| (None, site.function.into()),
            matches: |tree, site, wanted| names::is_meant(tree.function(site.function), wanted),
        },
    };

    pub const LINE: Self = Self {
        name: "line",
        filter_help: ("FILE:LINE", "samples taken on this source line"),
        fields: &[Field::FILE, Field::LINE, Field::FUNCTION, Field::MODULE],
        source: Source::Frame {
            place: |_, site| match site.line {
                Some((file, line)) => (Some(file), line.into()),
                // Code without lines is still told apart by function.
                None => (None, site.function.into()),
            },
            matches: |tree, site, wanted| {
                let both = site.line.zip(wanted.rsplit_once(':'));
                both.is_some_and(|((_, own), (file, line))| {
                    line.parse() == Ok(own) && is_in_file(tree, site, file)
                })
            },
        },
    };

    pub const FILE: Self = Self {
        name: "file",
        filter_help: ("NAME|PATH", "samples taken in this source file"),
        fields: &[Field::FILE],
        source: Source::Frame {
            place: |_, site| (site.line.map(|(file, _)| file), Value::Null),
            matches: is_in_file,
        },
    };

    pub const ADDRESS: Self = Self {
        name: "address",
        filter_help: ("ADDRESS", "samples taken at this address in a module"),
        fields: &[
            Field::ADDRESS,
            Field::MODULE,
            Field::FUNCTION,
            Field::FILE,
            Field::LINE,
        ],
        source: Source::Frame {
            place: |tree, site| (Some(tree.module_of(site)), Value::Address(site.address)),
            matches: |_, site, wanted| address(site).is(wanted),
        },
    };

    pub const MODULE: Self = Self {
        name: "module",
        filter_help: ("NAME|PATH", "samples taken in this executable or library"),
        fields: &[Field::MODULE],
        source: Source::Frame {
            place: |tree, site| (Some(tree.module_of(site)), Value::Null),
            matches: |tree, site, wanted| is_module(tree.module(tree.module_of(site)), wanted),
        },
    };

    pub const KIND: Self = Self {
        name: "kind",
        filter_help: (
            "KIND",
            "samples taken in this kind of code, such as kernel or c2",
        ),
        fields: &[Field::KIND],
        source: Source::Frame {
            place: |tree, site| (None, tree.kind(site).into()),
            matches: |tree, site, wanted| glob::matches(wanted, tree.kind(site)),
        },
    };

    pub const THREAD: Self = Self {
        name: "thread",
        filter_help: ("NAME|TID", "this thread, by name or id"),
        fields: &[Field::THREAD, Field::TID],
        source: Source::Sample {
            column: SampleColumn::Thread,
            matches: |it, value, wanted| {
                is_task(value, wanted) || names::is_task(&it.thread.name, wanted)
            },
        },
    };

    pub const PROCESS: Self = Self {
        name: "process",
        filter_help: ("NAME|PID", "this process, by name or id"),
        fields: &[Field::PROCESS, Field::PID, Field::COMMAND],
        source: Source::Sample {
            column: SampleColumn::Thread,
            matches: |it, _, wanted| {
                names::is_task(it.process, wanted) || Value::from(it.pid).is(wanted)
            },
        },
    };

    pub const PROGRAM: Self = Self {
        name: "program",
        filter_help: ("NAME", "the processes of this name"),
        fields: &[Field::PROCESS],
        source: Source::Sample {
            column: SampleColumn::Thread,
            matches: |_, value, wanted| is_task(value, wanted),
        },
    };

    pub const COMMAND: Self = Self {
        name: "command",
        filter_help: ("TEXT", "processes with these words in their command line"),
        fields: &[Field::COMMAND],
        source: Source::Sample {
            column: SampleColumn::Thread,
            matches: |_, value, wanted| matches!(value, Value::Text(command) if names::has_words(command, wanted)),
        },
    };

    pub const CPU: Self = Self {
        name: "cpu",
        filter_help: ("N", "samples taken on this CPU"),
        fields: &[Field::CPU],
        source: Source::Sample {
            column: SampleColumn::Cpu,
            matches: |_, value, wanted| value.is(wanted),
        },
    };

    pub const SOCKET: Self = Self {
        name: "socket",
        filter_help: ("N", "samples taken on this socket"),
        fields: &[Field::SOCKET],
        source: Source::Sample {
            column: SampleColumn::Cpu,
            matches: |_, value, wanted| value.is(wanted),
        },
    };

    pub const RANK: Self = Self {
        name: "rank",
        filter_help: ("LIST", "these ranks of a parallel job, such as 0,4-7"),
        fields: &[Field::RANK],
        source: Source::Sample {
            column: SampleColumn::Part,
            matches: |it, _, list| it.rank().is_some_and(|rank| Ranks::is_listed(rank, list)),
        },
    };

    pub const STACK_END: Self = Self {
        name: "stack-end",
        filter_help: ("END", "stacks that end in this way, such as root"),
        fields: &[Field::STACK_END],
        source: Source::Stack {
            matches: |value, wanted| value.is(wanted),
        },
    };

    pub const ACTIVITY: Self = Self {
        name: "activity",
        filter_help: (
            "KIND",
            "time of this kind: compute, openmp, mpi, io, lock or idle",
        ),
        fields: &[Field::ACTIVITY],
        source: Source::Stack {
            matches: |value, wanted| value.is(&wanted.to_ascii_lowercase()),
        },
    };

    pub const REGION: Self = Self {
        name: "region",
        filter_help: ("NAME|FILE:LINE", "time in this ITT task or parallel region"),
        fields: &[Field::REGION],
        source: Source::Stack { matches: is_region },
    };

    pub const WAIT: Self = Self {
        name: "wait",
        filter_help: ("KIND", "waits of this kind, such as lock or file"),
        fields: &[Field::WAIT],
        source: Source::Sample {
            column: SampleColumn::Further,
            matches: |_, value, wanted| value.is(&wanted.to_ascii_lowercase()),
        },
    };

    pub const OBJECT: Self = Self {
        name: "object",
        filter_help: ("NAME", "waits for this lock, file, peer or child"),
        fields: &[Field::OBJECT],
        source: Source::Sample {
            column: SampleColumn::Further,
            matches: |origin, value, wanted| value.is(wanted) || origin.detail("object").is(wanted),
        },
    };

    pub const FRAME: Self = Self {
        name: "frame",
        filter_help: ("DOMAIN", "samples taken during an ITT frame of this domain"),
        fields: &[Field::FRAME],
        source: Source::Sample {
            column: SampleColumn::Further,
            matches: |_, value, wanted| value.is(wanted),
        },
    };

    pub const WAKER: Self = Self {
        name: "waker",
        filter_help: ("NAME", "waits that this function ended"),
        fields: &[Field::WAKER],
        source: Source::Sample {
            column: SampleColumn::Further,
            matches: |_, value, wanted| matches!(value, Value::Text(name) if names::is_function(name, wanted)),
        },
    };
}

impl Field {
    /// As a table orders them: a tree is drawn in the last, and the long names come late.
    pub const ALL: &[Self] = &[
        Self::RANK,
        Self::SOCKET,
        Self::CPU,
        Self::PID,
        Self::PROCESS,
        Self::COMMAND,
        Self::TID,
        Self::THREAD,
        Self::STACK_END,
        Self::ACTIVITY,
        Self::REGION,
        Self::FRAME,
        Self::WAIT,
        Self::OBJECT,
        Self::WAKER,
        Self::CACHE_LINE,
        Self::FALSE_SHARING,
        Self::SHARING,
        Self::THREADS,
        Self::OFFSETS,
        Self::WRITERS,
        Self::READERS,
        Self::DATA_ADDRESS,
        Self::OFFSET,
        Self::ACCESS,
        Self::CACHE_LEVEL,
        Self::LATENCY,
        Self::DATA_NODE,
        Self::FIRST_TOUCH,
        Self::DATA_KIND,
        Self::DATA,
        Self::FIELD,
        Self::MODULE,
        Self::KIND,
        Self::DEPTH,
        Self::VECTOR_BITS,
        Self::VECTOR_SHARE,
        Self::TRIPS,
        Self::LOOP,
        Self::ADDRESS,
        Self::FILE,
        Self::LINE,
        Self::FUNCTION,
    ];

    pub const RANK: Self = field("rank", "Rank", Number, Read::Sample(|it| it.rank().into()));
    pub const SOCKET: Self = field(
        "socket",
        "Socket",
        Number,
        Read::Sample(|it| it.socket().into()),
    );
    pub const CPU: Self = field(
        "cpu",
        "CPU",
        Number,
        Read::Sample(|it| (it.cpu != u32::MAX).then_some(it.cpu).into()),
    );
    pub const PID: Self = field("pid", "PID", Number, Read::Sample(|it| it.pid.into()));
    pub const PROCESS: Self = field(
        "process",
        "Process",
        Text,
        Read::Sample(|it| it.process.into()),
    );
    pub const COMMAND: Self = field(
        "command",
        "Command",
        Text,
        Read::Sample(|it| it.command.into()),
    );
    pub const TID: Self = field(
        "tid",
        "TID",
        Number,
        Read::Sample(|it| it.thread.tid.into()),
    );
    pub const THREAD: Self = field(
        "thread",
        "Thread",
        Text,
        Read::Sample(|it| Value::Text(it.thread.label())),
    );
    pub const STACK_END: Self = field(
        "stack_end",
        "Stack end",
        Text,
        Read::Stack(|tree, node, _| match tree.node(node).caller {
            Caller::End(end) => Some(end.as_str().into()),
            Caller::Stack(_) => None,
        }),
    );
    pub const ACTIVITY: Self = field(
        "activity",
        "Activity",
        Text,
        Read::Stack(|tree, node, _| Some(tree.activity(node).map(Activity::as_str).into())),
    );
    pub const REGION: Self = field(
        "region",
        "Region",
        Text,
        Read::Stack(|tree, node, outer| {
            let own = Value::from(tree.region(node).map(|name| &**name));
            (own != *outer).then(|| own.into_owned())
        }),
    )
    .after_column(SpanKind::TASK);
    pub const FRAME: Self = field(
        "frame",
        "Frame",
        Text,
        Read::Sample(|it| it.detail(SpanKind::FRAME)),
    );
    pub const WAIT: Self = field("wait", "Wait", Text, Read::Sample(|it| it.detail("wait")));
    pub const OBJECT: Self = field("object", "Object", Text, Read::Sample(object));
    pub const WAKER: Self = field(
        "waker",
        "Waker",
        Text,
        Read::Sample(|it| it.detail("waker")),
    );
    pub const MODULE: Self = field(
        "module",
        "Module",
        Text,
        Read::Frame(|tree, site| tree.module_name(tree.module_of(site)).into()),
    );
    pub const KIND: Self = field(
        "kind",
        "Kind",
        Text,
        Read::Frame(|tree, site| tree.kind(site).into()),
    );
    pub const ADDRESS: Self = field(
        "address",
        "Address",
        Address,
        Read::Frame(|_, site| address(site)),
    );
    pub const FILE: Self = field(
        "file",
        "File",
        Text,
        Read::Frame(|tree, site| site.line.map(|(file, _)| tree.file(file)).into()),
    );
    pub const LINE: Self = field(
        "line",
        "Line",
        Number,
        Read::Frame(|_, site| site.line.map(|(_, line)| line).into()),
    );
    pub const FUNCTION: Self = field(
        "function",
        "Function",
        Text,
        Read::Frame(|tree, site| (*tree.function(site.function).name).into()),
    );
}

pub(super) const fn field(
    name: &'static str,
    title: &'static str,
    value_type: ValueType,
    read: Read,
) -> Field {
    Field {
        name,
        title,
        value_type,
        read,
        first_column: None,
    }
}

fn object<'a>(origin: &Origin<'a>) -> Value<'a> {
    match (origin.detail("object"), origin.detail("first_wait")) {
        (Value::Text(address), Value::Text(function)) => {
            Value::Text(format!("{address} (first in {function})").into())
        }
        (object, _) => object,
    }
}

fn address(site: Site) -> Value<'static> {
    (site.has_address().then_some(Value::Address(site.address))).into()
}

fn is_in_file(tree: &CallTree, site: Site, wanted: &str) -> bool {
    (site.line).is_some_and(|(file, _)| is_path(tree.file(file), wanted))
}

/// Whole, or by the last of its components.
pub(super) fn is_path(path: &str, wanted: &str) -> bool {
    (path.strip_suffix(wanted)).is_some_and(|start| start.is_empty() || start.ends_with('/'))
        || Glob::parse(wanted).is_some_and(|glob| is_globbed_path(path, wanted, &glob))
}

/// A glob without a `/` is for the file's name alone, or `lib*` would be all under `/usr/lib`.
fn is_globbed_path(path: &str, wanted: &str, glob: &Glob) -> bool {
    match wanted.contains('/') {
        true => glob.matches_ending(path, &['/']),
        false => glob.matches(path.rsplit('/').next().unwrap_or(path)),
    }
}

pub fn is_module(module: &Module, wanted: &str) -> bool {
    let path = module.path_text();
    wanted == module.name()
        || wanted == path
        || Glob::parse(wanted).is_some_and(|glob| is_globbed_path(&path, wanted, &glob))
}

/// By its whole name, its function or its line. A task's name may have spaces too.
fn is_region(value: &Value, wanted: &str) -> bool {
    let is_part = |(function, line): (&str, &str)| {
        let has_number = (line.rsplit_once(':')).is_some_and(|(_, own)| own.parse::<u32>().is_ok());
        has_number && (glob::matches(wanted, line) || names::is_function(function, wanted))
    };
    value.is(wanted)
        || matches!(value, Value::Text(name) if name.rsplit_once(' ').is_some_and(is_part))
}

fn is_task(value: &Value, wanted: &str) -> bool {
    match value {
        Value::Text(name) => names::is_task(name, wanted),
        id => id.is(wanted),
    }
}
