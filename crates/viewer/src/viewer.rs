//! One result, loaded for the page.

use std::sync::OnceLock;

use pitot_analysis::{Overview, QueryError, Samples};

use crate::Subject;
use crate::index::Index;
use crate::stacks::Stacks;

/// What takes long is made when it is first asked for, so that the page need not wait for it.
pub struct Viewer<'a> {
    pub(crate) subject: Subject<'a>,
    pub(crate) samples: Samples<'a>,
    stacks: OnceLock<Stacks>,
    index: OnceLock<Index>,
}

impl<'a> Viewer<'a> {
    pub fn open(subject: Subject<'a>) -> Result<Self, QueryError> {
        Ok(Self {
            samples: Samples::open(subject.result, &subject.query())?,
            subject,
            stacks: OnceLock::new(),
            index: OnceLock::new(),
        })
    }

    pub fn overview(&self) -> &Overview {
        &self.samples.profile.overview
    }

    pub(crate) fn stacks(&self) -> &Stacks {
        self.stacks
            .get_or_init(|| Stacks::new(&self.samples.profile))
    }

    pub(crate) fn index(&self) -> &Index {
        self.index.get_or_init(|| Index::new(&self.samples))
    }
}
