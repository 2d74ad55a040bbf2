//! What says which row is which, in every format.

use pitot_analysis::{Key, Profile, Row};
use serde_json::{Value, json};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Field {
    Rank,
    Socket,
    Cpu,
    Pid,
    Process,
    Tid,
    Thread,
    Module,
    Kind,
    Address,
    File,
    Line,
    Function,
}

impl Field {
    /// The keys' own fields, then those that they imply.
    pub fn of(keys: &[Key]) -> Vec<Self> {
        let of_key = |key: &Key| -> &[Self] {
            match key {
                Key::Function => &[Self::Function, Self::Module],
                Key::Line => &[Self::File, Self::Line, Self::Function, Self::Module],
                Key::Address => &[
                    Self::Address,
                    Self::Module,
                    Self::Function,
                    Self::File,
                    Self::Line,
                ],
                Key::Module => &[Self::Module],
                Key::Thread => &[Self::Thread, Self::Tid],
                Key::Process => &[Self::Process, Self::Pid],
                Key::Rank => &[Self::Rank],
                Key::Kind => &[Self::Kind],
                Key::Cpu => &[Self::Cpu],
                Key::Socket => &[Self::Socket],
            }
        };
        let mut fields = Vec::new();
        for field in keys.iter().flat_map(of_key) {
            if !fields.contains(field) {
                fields.push(*field);
            }
        }
        fields
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Socket => "socket",
            Self::Rank => "rank",
            Self::Kind => "kind",
            Self::Cpu => "cpu",
            Self::Pid => "pid",
            Self::Process => "process",
            Self::Tid => "tid",
            Self::Thread => "thread",
            Self::Module => "module",
            Self::Address => "address",
            Self::File => "file",
            Self::Line => "line",
            Self::Function => "function",
        }
    }

    /// Null where it is not known, or where the row has more than one.
    pub fn value(self, profile: &Profile, row: &Row) -> Value {
        let (tree, context) = (&profile.tree, &profile.contexts[row.context as usize]);
        let function = row.site.map(|site| tree.function(site.function));
        let line = row.site.and_then(|site| site.line);
        match self {
            Self::Socket => json!(context.socket),
            Self::Rank => json!(context.rank),
            Self::Kind => json!(row.site.map(|site| site.kind())),
            Self::Cpu => json!(context.cpu),
            Self::Pid => json!(context.process.as_ref().map(|process| process.id)),
            Self::Process => json!(context.process.as_ref().map(|process| &*process.name)),
            Self::Tid => json!(context.thread.as_ref().map(|thread| thread.id)),
            Self::Thread => json!(context.thread.as_ref().map(|thread| &*thread.name)),
            Self::Module => json!(
                function
                    .filter(|_| !row.has_several_modules)
                    .map(|function| tree.module_name(function.module))
            ),
            Self::Address => json!(
                row.site
                    .filter(|site| site.has_address())
                    .map(|site| format!("{:#x}", site.address))
            ),
            Self::File => json!(line.map(|(file, _)| tree.file(file))),
            Self::Line => json!(line.map(|(_, line)| line)),
            Self::Function => json!(
                function
                    .filter(|_| !row.has_several_functions)
                    .map(|function| &*function.name)
            ),
        }
    }
}
