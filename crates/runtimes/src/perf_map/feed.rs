//! One file of a process, and the code that it has announced so far.

use super::leftover::Leftover;
use super::source::{Owner, Source};
use super::table::Table;
use crate::context::Context;

#[derive(Default)]
pub(super) struct Feed {
    /// `None` for the map.
    pub dump_path: Option<Vec<u8>>,
    pub source: Option<Source>,
    leftover: Option<Leftover>,
    pub table: Table,
}

impl Feed {
    pub fn of_dump(path: &[u8]) -> Self {
        Self {
            dump_path: Some(path.to_vec()),
            ..Self::default()
        }
    }

    /// `times` are those of the last read and of this one.
    pub fn read(&mut self, owner: &Owner, (last, now): (u64, u64), context: &Context) {
        if self.source.is_none() {
            let opened = Source::open(owner, self.dump_path.as_deref(), &mut self.leftover);
            self.source = opened.unwrap_or_else(|warning| {
                context.warn(warning);
                self.table.distrust_from(last);
                None
            });
        }
        if let Some(source) = &mut self.source
            && let Err(warning) = source.read(&mut self.table, now, context)
        {
            context.warn(warning);
        }
    }

    /// Whether the JIT may still be holding code from before `time` in a buffer.
    pub fn lags(&self, time: u64) -> bool {
        (self.source.as_ref()).is_some_and(|source| time >= source.whole_until())
    }
}
