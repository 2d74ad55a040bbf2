//! One result, loaded, with the answers that the page asks for by name.

use std::path::PathBuf;
use std::sync::OnceLock;

use pitot_analysis::{Key, Overview, Query, QueryError, Samples};
use pitot_result::{StoredResult, Tables};
use serde_json::Value;

use crate::answers::{comparison, groupings, listing, result, summary};
use crate::index::{Index, Selection};
use crate::stacks::Stacks;

/// What the page is about.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub result: &'a StoredResult,
    /// An earlier result to compare it with.
    pub baseline: Option<&'a StoredResult>,
    /// The command that was recorded, as a shell would take it.
    pub title: &'a str,
    /// The page's own filters work within this one.
    pub filter: &'a pitot_analysis::Filter,
    pub recover_names: &'a (dyn Fn(&mut Tables) + Sync),
    pub source_directories: &'a [PathBuf],
}

impl<'a> Subject<'a> {
    pub(crate) fn query(&self) -> Query<'a> {
        Query {
            filter: self.filter,
            keys: &[Key::FUNCTION],
            recover_names: self.recover_names,
        }
    }
}

/// What takes long is made when it is first asked for, so that the page need not wait for it.
pub struct Viewer<'a> {
    pub(crate) subject: Subject<'a>,
    pub(crate) samples: Samples<'a>,
    stacks: OnceLock<Stacks>,
    index: OnceLock<Index>,
    steady: OnceLock<Value>,
}

/// The answers that take no argument.
pub(crate) const DOCUMENTS: [&str; 7] = [
    "result",
    "names",
    "stacks",
    "findings",
    "threads",
    "groupings",
    "steady",
];

impl<'a> Viewer<'a> {
    pub fn open(subject: Subject<'a>) -> Result<Self, QueryError> {
        Ok(Self {
            samples: Samples::open(subject.result, &subject.query())?,
            subject,
            stacks: OnceLock::new(),
            index: OnceLock::new(),
            steady: OnceLock::new(),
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

    pub(crate) fn steady(&self) -> &Value {
        self.steady.get_or_init(|| summary::steady(&self.subject))
    }

    /// Absent if there is no such question, or the argument does not fit it.
    pub(crate) fn answer(&self, question: &str, argument: &[u8]) -> Option<Vec<u8>> {
        let (subject, profile) = (&self.subject, &self.samples.profile);
        let json = match question {
            "stacks" => return Some(self.stacks().encode(profile)),
            "weights" => return Some(self.index().weigh(&Selection::decode(argument)?)),
            "timeline" => return self.index().timeline(&Selection::decode(argument)?),
            "result" => result::describe(subject, profile),
            "names" => self.stacks().names(&profile.tree),
            "findings" => summary::findings(profile),
            "threads" => self
                .index()
                .describe(groupings::of_tracks(&self.samples, self.index())),
            "groupings" => groupings::of_code(profile, self.stacks()),
            "steady" => self.steady().clone(),
            "listing" => {
                let function = serde_json::from_slice(argument).ok()?;
                serde_json::to_value(listing::of(subject, profile, self.stacks(), function)?)
                    .ok()?
            }
            "comparison" => comparison::of(self, serde_json::from_slice(argument).ok()?)?,
            _ => return None,
        };
        Some(json.to_string().into_bytes())
    }
}
