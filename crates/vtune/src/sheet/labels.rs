//! VTune's names for what a row stands for.

use pitot_analysis::{Key, Profile, Row};
use pitot_report::fields::Field;
use pitot_report::problem::Problem;
use serde_json::Value;

use super::Cell;
use crate::values::one_of;

#[derive(Clone, Copy, PartialEq)]
pub struct Label {
    pub title: &'static str,
    /// The name to `pitot report --by`.
    pub by: &'static str,
    pub key: Key,
    field: Field,
}

const fn label(title: &'static str, by: &'static str, key: Key, field: Field) -> Label {
    Label {
        title,
        by,
        key,
        field,
    }
}

impl Label {
    pub const FUNCTION: Self = label("Function", "function", Key::Function, Field::Function);
    pub const ADDRESS: Self = label("Address", "address", Key::Address, Field::Address);
    pub const FILE: Self = label("Source File", "line", Key::Line, Field::File);
    /// A function's own, which does not split its row.
    pub const FUNCTION_FILE: Self = label("Source File", "function", Key::Function, Field::File);
    pub const LINE: Self = label("Source Line", "line", Key::Line, Field::Line);
    pub const MODULE: Self = label("Module", "module", Key::Module, Field::Module);
    pub const PROCESS: Self = label("Process", "process", Key::Process, Field::Process);
    pub const PID: Self = label("PID", "process", Key::Process, Field::Pid);
    pub const THREAD: Self = label("Thread", "thread", Key::Thread, Field::Thread);
    pub const TID: Self = label("TID", "thread", Key::Thread, Field::Tid);

    pub fn named(what: &str, name: &str) -> Result<Self, Problem> {
        let all = [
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
            (
                "package",
                label("Package", "socket", Key::Socket, Field::Socket),
            ),
            ("cpuid", label("Logical Core", "cpu", Key::Cpu, Field::Cpu)),
            ("rank", label("Rank", "rank", Key::Rank, Field::Rank)),
        ];
        let titled = all
            .iter()
            .find(|(_, label)| label.title.eq_ignore_ascii_case(name.trim()));
        titled.map_or_else(|| one_of(what, name, &all), |&(_, label)| Ok(label))
    }

    pub fn text(self, profile: &Profile, row: &Row) -> String {
        match self.field.value(profile, row) {
            Value::Null => "[Unknown]".into(),
            Value::String(path) if self.field == Field::File => {
                path.rsplit('/').next().unwrap_or_default().into()
            }
            Value::String(text) => text,
            number if self.field == Field::Socket => format!("package_{number}"),
            number if self.field == Field::Cpu => format!("cpu_{number}"),
            number => number.to_string(),
        }
    }

    pub fn cell(self, text: String) -> Cell {
        let is_number = matches!(
            self.field,
            Field::Line | Field::Pid | Field::Tid | Field::Rank
        );
        text.parse()
            .ok()
            .filter(|_| is_number)
            .map_or(Cell::Text(text), Cell::Count)
    }
}
