//! VTune's names for what a row stands for.

use pitot_analysis::{CallTree, Field, Key, Nesting, Profile, Read, Row, Site, Source, Value};
use pitot_report::problem::Problem;

use super::Cell;
use crate::values::one_of;

/// Unlike pitot's own key, it takes all code without lines together, and its filter is a number.
const LINE_NUMBER: Key = Key {
    fields: &[Field::LINE],
    source: Source::Frame {
        place: |_, site| (None, site.line.map(|(_, line)| line).into()),
        matches: |_, site, wanted| {
            site.line
                .is_some_and(|(_, line)| wanted.parse() == Ok(line))
        },
    },
    ..Key::LINE
};

/// For `-loop-mode loop-and-function`: the sampled loop, or else the function.
const LOOP_OR_FUNCTION: Field = Field {
    read: Read::Frame(|tree, site| {
        loop_name(tree, site).unwrap_or_else(|| Field::FUNCTION.of_frame(tree, site))
    }),
    ..Field::LOOP
};
const BY_LOOP_OR_FUNCTION: Key = Key {
    fields: &[LOOP_OR_FUNCTION],
    source: Source::Frame {
        place: |tree, site| match loop_name(tree, site) {
            Some(name) => (None, name),
            None => (Some(site.function), Value::Null),
        },
        matches: |_, _, _| false,
    },
    ..Key::LOOP
};

/// For `-loop-mode loop-only`: the innermost loop on the stack.
const NEAREST_LOOP: Field = Field {
    read: Read::Stack(|tree, node, outer| {
        let outside = (*outer == Value::Null).then(|| "[Outside any loop]".into());
        loop_name(tree, tree.site(tree.node(node).site)).or(outside)
    }),
    ..Field::LOOP
};
const BY_NEAREST_LOOP: Key = Key {
    fields: &[NEAREST_LOOP],
    source: Source::Stack {
        matches: |_, _| false,
    },
    ..Key::LOOP
};

fn loop_name(tree: &CallTree, site: Site) -> Option<Value<'static>> {
    let Nesting::In(own) = tree.loop_at(site) else {
        return None;
    };
    let function = own.function().map_or("[Unknown]", |name| name);
    let name = match own.lines {
        Some((_, line, _)) => format!("[Loop at line {line} in {function}]"),
        None => format!("[Loop@{:#x} in {function}]", own.address),
    };
    Some(Value::Text(name.into()))
}

#[derive(Clone, Copy, PartialEq)]
pub struct Label {
    pub title: &'static str,
    pub key: Key,
    field: Field,
    /// What stands before a number.
    prefix: &'static str,
}

const fn label(title: &'static str, key: Key, field: Field) -> Label {
    Label {
        title,
        key,
        field,
        prefix: "",
    }
}

impl Label {
    pub const FUNCTION: Self = label("Function", Key::FUNCTION, Field::FUNCTION);
    pub const LOOP_OR_FUNCTION: Self = label("Function", BY_LOOP_OR_FUNCTION, LOOP_OR_FUNCTION);
    pub const NEAREST_LOOP: Self = label("Function", BY_NEAREST_LOOP, NEAREST_LOOP);
    pub const ADDRESS: Self = label("Address", Key::ADDRESS, Field::ADDRESS);
    pub const FILE: Self = label("Source File", Key::FILE, Field::FILE);
    /// A function's own, which does not split its row.
    pub const FUNCTION_FILE: Self = label("Source File", Key::FUNCTION, Field::FILE);
    pub const LINE: Self = label("Source Line", LINE_NUMBER, Field::LINE);
    pub const MODULE: Self = label("Module", Key::MODULE, Field::MODULE);
    pub const PROCESS: Self = label("Process", Key::PROCESS, Field::PROCESS);
    pub const PID: Self = label("PID", Key::PROCESS, Field::PID);
    pub const THREAD: Self = label("Thread", Key::THREAD, Field::THREAD);
    pub const TID: Self = label("TID", Key::THREAD, Field::TID);
    pub const OBJECT: Self = label("Sync Object", Key::OBJECT, Field::OBJECT);
    pub const WAIT: Self = label("Sync Object Type", Key::WAIT, Field::WAIT);

    /// By the names that options take.
    pub fn all() -> Vec<(&'static str, Self)> {
        let numbered = |prefix, label| Self { prefix, ..label };
        vec![
            ("function", Self::FUNCTION),
            ("source-function", Self::FUNCTION),
            ("source-file", Self::FILE),
            ("source-line", Self::LINE),
            ("address", Self::ADDRESS),
            ("module", Self::MODULE),
            ("process", Self::PROCESS),
            ("process-id", Self::PID),
            ("thread", Self::THREAD),
            ("thread-id", Self::TID),
            ("sync-obj", Self::OBJECT),
            ("sync-object", Self::OBJECT),
            ("sync-obj-type", Self::WAIT),
            (
                "memory-object",
                label("Memory Object", Key::DATA_OBJECT, Field::DATA),
            ),
            (
                "package",
                numbered("package_", label("Package", Key::SOCKET, Field::SOCKET)),
            ),
            (
                "cpuid",
                numbered("cpu_", label("Logical Core", Key::CPU, Field::CPU)),
            ),
            ("rank", label("Rank", Key::RANK, Field::RANK)),
        ]
    }

    pub fn named(what: &str, name: &str) -> Result<Self, Problem> {
        let all = Self::all();
        let titled = all
            .iter()
            .find(|(_, label)| label.title.eq_ignore_ascii_case(name.trim()));
        titled.map_or_else(|| one_of(what, name, &all), |&(_, label)| Ok(label))
    }

    pub fn is_of_waits(&self) -> bool {
        [Self::OBJECT, Self::WAIT].contains(self)
    }

    /// A cell's text, as pitot's filter takes it.
    pub fn filter_value(self, text: &str) -> &str {
        text.strip_prefix(self.prefix).unwrap_or(text)
    }

    pub fn cell(self, profile: &Profile, row: &Row) -> Cell {
        match profile.value(&self.field, row) {
            Value::Null => Cell::Text("[Unknown]".into()),
            Value::Number(number) if self.prefix.is_empty() => Cell::Count(number.into()),
            Value::Text(path) if self.field == Field::FILE => {
                Cell::Text(path.rsplit('/').next().unwrap_or_default().into())
            }
            value => Cell::Text(format!("{}{value}", self.prefix)),
        }
    }
}
