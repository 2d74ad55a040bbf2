//! The model of a result, and its format on disk. `docs/format.md` is the specification.
//!
//! A result is a directory of parts. A part has a [`Manifest`] and one log for each run.
//! [`PartWriter`] and [`LogWriter`] write them; [`StoredResult`] reads all that survives,
//! from a directory or from inside a pack.

mod appender;
mod archive;
mod chunk;
mod command;
mod data;
mod delete;
mod directory;
mod error;
mod event;
mod folder;
mod held;
mod inspect;
mod late_names;
mod layout;
mod liveness;
mod locate;
mod log_reader;
mod log_writer;
mod machine;
mod manifest;
mod model;
mod module;
mod outlined;
mod pack;
mod part_writer;
mod payload;
mod pending;
mod portable_names;
mod ranks;
mod read_ahead;
mod recipe;
mod renumber;
mod rows;
mod run;
mod secrets;
mod series;
mod sources;
mod stored;
mod tables;
mod varints;
mod version_1;

pub use command::{Command, OsText};
pub use data::{DataCells, DataColumn};
pub use delete::delete;
pub use directory::{is_inside_a_part, newest_result};
pub use error::Error;
pub use event::{Event, Measure, Rate, Unit};
pub use inspect::{Condition, Inspection};
pub use late_names::{LateNotes, ModuleNames};
pub use liveness::{HEARTBEAT_INTERVAL, Recorder, unix_now_ms};
pub use locate::{Located, Location, is_perf_data};
pub use log_reader::LogTail;
pub use log_writer::LogWriter;
pub use machine::{Cpu, Machine};
pub use manifest::{Advice, FORMAT_VERSION, JournalEntry, Manifest, Metric, Rank, Scale};
pub use model::{
    Caller, Code, CodeFlow, CodeLine, CodeScope, Frame, FrameName, Process, Sample, SourceFrame,
    StackEnd, Thread,
};
pub use module::{FileVersion, Module, ModuleKind, Tier, TierLevel};
pub use outlined::{host_of_outlined, is_outlined};
pub use pack::{Arrival, PackOptions, Transfer, copy, pack, unpack};
pub use part_writer::{FinishedPart, PartWriter};
pub use pitot_diagnostic::{Diagnostic, DiagnosticCode, diagnostic};
pub use recipe::{FailedCall, Fingerprint, Input, PostMortem, Recipe, Scope, Setup, Timing};
pub use rows::{Batch, Cell, Cells, Column, ColumnType, Span, SpanKind};
pub use run::{CpuTime, Exit, Mark, Outcome, Queued, Run, RunStatus, Stacks, Totals, Window};
pub use secrets::Secrets;
pub use series::{AllSeries, Loss, Point, Series, Subject};
pub use sources::SourceText;
pub use stored::{Part, RunContents, StoredResult};
pub use tables::{DAMAGED, Stack, Tables};
