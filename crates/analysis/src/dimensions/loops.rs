//! The key `loop`. Its `function`, `file` and `line` are the loop's, and not the sampled frame's.

use pitot_code::Nesting;

use super::key::{Field, Key, Read, Source};
use super::table::{field, is_path};
use super::value::Value;
use super::value::ValueType::{Address, Decimal, Number, Text};
use crate::{CallTree, LoopRef, Site};

impl Key {
    pub const LOOP: Self = Self {
        name: "loop",
        filter_help: (
            "FILE:LINE|ADDRESS",
            "samples taken in this loop, and in no loop inside it",
        ),
        fields: &[
            Field::LOOP,
            Field::LOOP_FUNCTION,
            Field::LOOP_MODULE,
            FILE,
            LINE,
            LAST_LINE,
            ADDRESS,
            Field::DEPTH,
            Field::VECTOR_BITS,
            Field::VECTOR_SHARE,
            Field::TRIPS,
        ],
        source: Source::Frame {
            place: |tree, site| match tree.loop_at(site) {
                Nesting::In(own) => (Some(own.module()), Value::Address(own.address)),
                Nesting::Outside => (None, Value::Number(0)),
                Nesting::Unknown => (None, Value::Null),
            },
            matches: |tree, site, wanted| matches!(tree.loop_at(site), Nesting::In(own) if is_meant(own, wanted)),
        },
    };
}

/// A field that has a value only in a loop.
macro_rules! of_loop {
    ($name:literal, $title:literal, $type:expr, $read:expr) => {
        field(
            $name,
            $title,
            $type,
            Read::Frame(|tree, site| read(tree, site, $read)),
        )
    };
}

const FILE: Field = of_loop!("file", "File", Text, |it, _| Some(
    (*it.get().lines.as_ref()?.0).into()
));
const LINE: Field = of_loop!("line", "Line", Number, |it, _| Some(
    it.lines.as_ref()?.1.into()
));
const LAST_LINE: Field = of_loop!("last_line", "Last line", Number, |it, _| Some(
    it.lines.as_ref()?.2.into()
));
const ADDRESS: Field = of_loop!("address", "Address", Address, |it, _| Some(Value::Address(
    it.address
)));

impl Field {
    pub const LOOP: Self = of_loop!("loop", "Loop", Text, |it, _| Some((*it.get().name).into()));
    pub const LOOP_FUNCTION: Self = of_loop!("function", "Function", Text, |it, _| Some(
        (**it.function()?).into()
    ));
    pub const LOOP_MODULE: Self = of_loop!("module", "Module", Text, |it, tree| Some(
        tree.module_name(it.module()).into()
    ));
    pub const VECTOR_BITS: Self = of_loop!("vector_bits", "Vector bits", Number, |it, _| Some(
        it.vector_bits?.into()
    ));
    pub const VECTOR_SHARE: Self = of_loop!("vector_share", "Vector share", Decimal, |it, _| Some(
        it.vector_share.into()
    ));
    pub const TRIPS: Self = of_loop!("trips", "Trips", Decimal, |it, _| Some(it.trips()?.into()));
    pub const DEPTH: Self = field(
        "depth",
        "Depth",
        Number,
        Read::Frame(|tree, site| match tree.loop_at(site) {
            Nesting::In(own) => own.depth.into(),
            Nesting::Outside => Value::Number(0),
            Nesting::Unknown => Value::Null,
        }),
    );
}

fn read<'a>(
    tree: &'a CallTree,
    site: Site,
    value: fn(LoopRef<'a>, &'a CallTree) -> Option<Value<'a>>,
) -> Value<'a> {
    match tree.loop_at(site) {
        Nesting::In(own) => value(own, tree).into(),
        Nesting::Outside | Nesting::Unknown => Value::Null,
    }
}

/// A table shows the last line too.
fn is_meant(own: LoopRef, wanted: &str) -> bool {
    match (wanted.rsplit_once(':'), &own.lines) {
        (Some((file, lines)), Some((path, first, _))) => {
            lines
                .split('-')
                .next()
                .is_some_and(|line| line.parse() == Ok(*first))
                && is_path(path, file)
        }
        _ => Value::Address(own.address).is(wanted),
    }
}

impl CallTree {
    /// The cell of a table in the column [`Field::LOOP`].
    pub fn loop_label(&self, site: Site) -> String {
        match self.loop_at(site) {
            Nesting::In(own) => own.label(),
            Nesting::Outside => "(no loop)".into(),
            Nesting::Unknown => "(unknown)".into(),
        }
    }

    /// What tables show of a loop before its name.
    pub fn loop_columns(&self) -> impl Iterator<Item = Field> + use<> {
        let always = [Field::DEPTH, Field::VECTOR_BITS, Field::VECTOR_SHARE];
        always
            .into_iter()
            .chain(self.has_branch_stacks().then_some(Field::TRIPS))
    }

    /// The cell of one of those.
    pub fn loop_cell(&self, column: Field, site: Site) -> String {
        match (column.of_frame(self, site), self.loop_at(site)) {
            (_, Nesting::Outside | Nesting::Unknown) => "-".into(),
            (Value::Number(0), _) if column == Field::VECTOR_BITS => "scalar".into(),
            (Value::Decimal(own), _) if column == Field::VECTOR_SHARE => {
                format!("{:.0}%", 100.0 * own.get())
            }
            (Value::Decimal(own), _) => format!("{:.1}", own.get()),
            (value, _) => value.to_string(),
        }
    }
}
