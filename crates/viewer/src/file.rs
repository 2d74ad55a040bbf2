//! The page as one file, with its answers inside.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};

use pitot_analysis::{Cell, Key, Weight};

use crate::answers::comparison::{self, Scope};
use crate::answers::listing::{self, Listing};
use crate::viewer::DOCUMENTS;
use crate::{Viewer, page};

/// A browser holds them all in memory, and as text before that.
pub const MOST_FILE_SAMPLES: u64 = 30_000_000;
/// So many of the hottest functions have their source and instructions in the file.
const LISTINGS: usize = 400;

pub struct FileContents {
    answers: Vec<(&'static str, Vec<u8>)>,
    /// How many files it quotes lines of.
    pub source_files: usize,
}

impl FileContents {
    pub fn new(mut viewer: Viewer, has_source: bool) -> Self {
        let document = |name| Some((name, viewer.answer(name, &[])?));
        let mut answers = Vec::from_iter(DOCUMENTS.into_iter().filter_map(document));
        answers.push(("samples", viewer.index().encode()));
        let compare = |event| {
            comparison::of(
                &viewer,
                Scope {
                    event,
                    ..Scope::default()
                },
            )
        };
        let comparisons =
            serde_json::Value::from_iter((0..viewer.overview().events.len()).map(compare));
        answers.push(("comparisons", comparisons.to_string().into()));

        let mut listings = listings(&mut viewer);
        let mut quoted = BTreeSet::new();
        for file in listings.values_mut().flat_map(|listing| &mut listing.files) {
            if !has_source {
                file.lines.iter_mut().for_each(|(_, text)| *text = None);
            } else if file.lines.iter().any(|(_, text)| text.is_some()) {
                quoted.insert(file.path.clone());
            }
        }
        answers.push(("listings", serde_json::json!(listings).to_string().into()));
        Self {
            answers,
            source_files: quoted.len(),
        }
    }

    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        page::write(&self.answers, out)
    }
}

/// Spoils the profile's cells.
fn listings(viewer: &mut Viewer) -> BTreeMap<usize, Listing> {
    let wanted = hottest(viewer);
    let (Some(stacks), profile) = (viewer.stacks.get(), &mut viewer.samples.profile) else {
        return BTreeMap::new();
    };
    let mut listings = BTreeMap::new();
    for function in wanted {
        // A listing's text depends only on which sites were sampled. One sample in each gives it
        // without a walk of the whole tree for every function.
        let nodes = (stacks.sites.iter().zip(&stacks.witnesses))
            .filter(|&(&site, _)| profile.tree.site(site).function == function);
        let cell = |(_, &node)| Cell {
            context: 0,
            event: 0,
            node,
            weight: Weight {
                count: 1,
                samples: 1,
            },
        };
        profile.cells = nodes.map(cell).collect();
        if let Some(id) = stacks.functions.get_index_of(&function) {
            listings.extend(listing::of(&viewer.subject, profile, stacks, id).map(|own| (id, own)));
        }
    }
    listings
}

/// By their highest share of any event: half by their own, and the rest with what they call.
fn hottest(viewer: &Viewer) -> BTreeSet<u32> {
    let profile = &viewer.samples.profile;
    let (mut rows, mut chosen) = (profile.rows(&[Key::FUNCTION]), BTreeSet::new());
    for (is_total, room) in [(false, LISTINGS / 2), (true, LISTINGS)] {
        rows.sort_by_cached_key(|row| {
            let shares =
                (row.figures.iter().zip(&profile.overview.events)).map(|(figures, event)| {
                    (u128::from(figures.part(is_total).count) << 32)
                        / u128::from(event.weight.count.max(1))
                });
            std::cmp::Reverse(shares.max())
        });
        for site in rows.iter().filter_map(|row| row.site) {
            if chosen.len() < room {
                chosen.insert(site.function);
            }
        }
    }
    chosen
}
