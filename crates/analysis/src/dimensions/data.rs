//! The keys and fields of the data that samples touch.

use pitot_result::DataColumn;

use super::key::{Field, Key, Read, SampleColumn, Source};
use super::origin::Origin;
use super::table::field;
use super::value::Value;
use super::value::ValueType::{Address, Flag, Number, Text};
use crate::data::{FALSE_SHARING, LINE_BYTES};
use crate::{glob, names};

impl Key {
    pub const OF_DATA: [Self; 11] = match Self::ALL.last_chunk::<11>() {
        Some(keys) if matches!(keys[0].name.as_bytes(), b"data") => *keys,
        _ => panic!("the keys of data come last, from `data` on"),
    };

    pub const DATA: Self = key(
        "data",
        (
            "NAME",
            "samples that touch this variable, field, heap block, file or kind of memory",
        ),
        &[Field::DATA, Field::FIELD, Field::DATA_KIND],
        |it, _, wanted| is_object(it, wanted) || is_field(it, wanted),
    );

    pub const DATA_OBJECT: Self = key(
        "data-object",
        (
            "NAME",
            "samples that touch this variable, heap block, file or kind of memory",
        ),
        &[Field::DATA, Field::DATA_KIND],
        |it, _, wanted| is_object(it, wanted),
    );

    pub const DATA_ADDRESS: Self = Self {
        name: "data-address",
        filter_help: ("ADDRESS", "samples that touch this address"),
        fields: &[Field::DATA_ADDRESS],
        source: Source::Sample {
            column: SampleColumn::DataAddress,
            matches: is_value,
        },
    };

    pub const DATA_NODE: Self = key(
        "data-node",
        ("N", "samples whose data is on this NUMA node"),
        &[Field::DATA_NODE],
        is_value,
    );

    pub const FIRST_TOUCH: Self = key(
        "first-touch",
        (
            "NAME|TID",
            "samples of the objects that this thread first touched",
        ),
        &[Field::FIRST_TOUCH, Field::DATA],
        |it, _, wanted| match it.detail(Field::FIRST_TOUCH.name) {
            Value::Text(own) => glob::matches(wanted, &own) || is_thread(&own, wanted),
            _ => false,
        },
    );

    pub const CACHE_LINE: Self = key(
        "cache-line",
        (
            "ADDRESS",
            "samples in the shared cache line that has this address",
        ),
        &[
            Field::CACHE_LINE,
            Field::DATA,
            Field::THREADS,
            Field::FALSE_SHARING,
            Field::SHARING,
            Field::OFFSETS,
            Field::WRITERS,
            Field::READERS,
        ],
        |it, _, wanted| match Address.parse(wanted) {
            Some(Value::Address(wanted)) => {
                it.detail(Field::CACHE_LINE.name) == Value::Address(wanted & !(LINE_BYTES - 1))
            }
            _ => false,
        },
    );

    pub const OFFSET: Self = key(
        "offset",
        ("N", "samples at this offset in a shared cache line"),
        &[Field::OFFSET, Field::FIELD],
        |it, _, wanted| it.detail(Field::OFFSET.name).is(wanted),
    );

    pub const SHARING: Self = key(
        "sharing",
        (
            "KIND",
            "samples in cache lines that are shared so, such as false-sharing",
        ),
        &[Field::SHARING],
        is_value,
    );

    pub const ACCESS: Self = key(
        "access",
        ("KIND", "samples that read, write or read-write their data"),
        &[Field::ACCESS],
        is_value,
    );

    pub const CACHE_LEVEL: Self = key(
        "cache-level",
        (
            "LEVEL",
            "samples whose data came from here, such as L2 or RAM",
        ),
        &[Field::CACHE_LEVEL],
        |_, value, wanted| matches!(value, Value::Text(own) if own.eq_ignore_ascii_case(wanted)),
    );

    pub const LATENCY: Self = key(
        "latency",
        ("RANGE", "loads that took so many cycles, such as 256-511"),
        &[Field::LATENCY],
        is_value,
    );
}

/// A field that has the detail of its own name.
macro_rules! detail {
    ($name:expr, $title:literal, $value_type:ident) => {
        field(
            $name,
            $title,
            $value_type,
            Read::Sample(|it| it.detail($name)),
        )
    };
}

impl Field {
    pub const DATA: Self = detail!(DataColumn::Name.name(), "Data", Text);
    pub const FIELD: Self = detail!(DataColumn::Field.name(), "Field", Text);
    pub const DATA_KIND: Self = detail!(DataColumn::Kind.name(), "Memory", Text);
    pub const DATA_NODE: Self = detail!(DataColumn::Node.name(), "Data node", Number);
    pub const ACCESS: Self = detail!(DataColumn::Access.name(), "Access", Text);
    pub const CACHE_LEVEL: Self = detail!(DataColumn::CacheLevel.name(), "Cache level", Text);
    pub const LATENCY: Self = detail!(DataColumn::Latency.name(), "Latency", Text);
    pub const FIRST_TOUCH: Self = detail!("first_touch", "First touch", Text);
    pub const CACHE_LINE: Self = detail!("cache_line", "Cache line", Address);
    pub const THREADS: Self = detail!("threads", "Threads", Number);
    pub const SHARING: Self = detail!("sharing", "Sharing", Text);
    pub const OFFSET: Self = detail!("offset", "Offset", Number);
    pub const OFFSETS: Self = detail!("offsets", "Offsets", Text);
    pub const WRITERS: Self = detail!("writers", "Writers", Text);
    pub const READERS: Self = detail!("readers", "Readers", Text);
    pub const DATA_ADDRESS: Self = field(
        DataColumn::Address.name(),
        "Data address",
        Address,
        Read::Sample(|it| it.data_address.map(Value::Address).into()),
    );
    pub const FALSE_SHARING: Self = field(
        "false_sharing",
        "False sharing",
        Flag,
        Read::Sample(|it| Value::Flag(it.detail("sharing") == FALSE_SHARING.into())),
    );

    pub fn is_of_data(&self) -> bool {
        Key::OF_DATA.iter().any(|key| key.fields.contains(self))
    }
}

const fn key(
    name: &'static str,
    filter_help: (&'static str, &'static str),
    fields: &'static [Field],
    matches: fn(&Origin, &Value, &str) -> bool,
) -> Key {
    let column = SampleColumn::Further;
    Key {
        name,
        filter_help,
        fields,
        source: Source::Sample { column, matches },
    }
}

fn is_value(_: &Origin, value: &Value, wanted: &str) -> bool {
    value.is(wanted)
}

/// By its whole name or its kind; a file by its own name; a variable without its scope; a heap
/// block by its function or its line.
fn is_object(origin: &Origin, wanted: &str) -> bool {
    let is_part = |name: &str| match name.strip_prefix("heap: ") {
        Some(site) => {
            let (function, line) = site.rsplit_once(' ').unwrap_or((site, site));
            glob::matches(wanted, line) || names::is_function(function, wanted) || site == wanted
        }
        None if name.starts_with('/') => {
            (name.rsplit('/').next()).is_some_and(|file| glob::matches(wanted, file))
        }
        None => names::is_abbreviation(wanted, name),
    };
    origin.detail(Field::DATA_KIND.name).is(wanted)
        || matches!(origin.detail(Field::DATA.name), Value::Text(name) if glob::matches(wanted, &name) || is_part(&name))
}

/// As `variable.field` or `Type.field`, which takes in the fields inside that one.
fn is_field(origin: &Origin, wanted: &str) -> bool {
    let (Some((variable, field)), Value::Text(own)) =
        (wanted.split_once('.'), origin.detail(Field::FIELD.name))
    else {
        return false;
    };
    let is_within = |outer| {
        let rest = own.strip_prefix(outer);
        rest.is_some_and(|it: &str| it.is_empty() || it.starts_with(['.', '[']))
            || glob::matches(outer, &own)
    };
    is_within(wanted) || (is_object(origin, variable) && is_within(field))
}

fn is_thread(name_and_id: &str, wanted: &str) -> bool {
    (name_and_id.rsplit_once(' ')).is_some_and(|(name, id)| {
        id.parse::<u32>().is_ok() && (id == wanted || names::is_task(name, wanted))
    })
}
