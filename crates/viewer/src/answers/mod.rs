//! The answers in JSON. `page/source/answers.js` has their types. Both ends are in one binary, so
//! none of this is an interface.

pub(crate) mod comparison;
pub(crate) mod groupings;
pub(crate) mod listing;
mod loops;
pub(crate) mod result;
mod scope;
mod spans;
pub(crate) mod summary;
mod time;
mod waits;

use self::comparison::Question;
use self::scope::Scope;
use crate::Viewer;
use crate::index::Selection;

/// The answers that take no argument.
pub(crate) const DOCUMENTS: [&str; 8] = [
    "result",
    "names",
    "stacks",
    "findings",
    "threads",
    "groupings",
    "steady",
    "spans",
];

impl Viewer<'_> {
    /// In bytes. A selection has one for each cell and each track and a range for each run, and
    /// a scope names threads.
    pub(crate) fn max_argument(&self, question: &str) -> usize {
        (1 << 20)
            + match question {
                "weights" | "timeline" => {
                    self.samples.profile.cells.len()
                        + self.index().events().len()
                        + 16 * self.overview().runs.len()
                }
                _ => 8 * self.samples.threads.len(),
            }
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
            "findings" => summary::findings(profile, self.stacks()),
            "threads" => {
                let mut all = self.index().describe(
                    groupings::of_tracks(&self.samples, self.index()),
                    waits::of_tracks(&self.samples, self.index(), self.stacks()),
                );
                let span = time::span_us(subject.filter, &profile.overview, self.index().span_us());
                (all["startUs"], all["endUs"]) = (span.start.into(), span.end.into());
                all["dataKeys"] = groupings::data_keys(profile).map(|key| key.name).collect();
                all
            }
            "groupings" => groupings::of_code(profile, self.stacks()),
            "spans" => spans::bands(&self.samples),
            "steady" => Scope {
                steady: true,
                ..Scope::default()
            }
            .ranges(self),
            "ranges" => serde_json::from_slice::<Scope>(argument).ok()?.ranges(self),
            "listing" => {
                let function = serde_json::from_slice(argument).ok()?;
                serde_json::to_value(listing::of(subject, profile, self.stacks(), function)?)
                    .ok()?
            }
            "comparison" => serde_json::from_slice::<Question>(argument)
                .ok()?
                .answer(self)?,
            _ => return None,
        };
        Some(json.to_string().into_bytes())
    }
}
