//! The page as one file, with its answers inside.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};

use pitot_analysis::Key;

use crate::answers::listing::Listing;
use crate::answers::{DOCUMENTS, comparison};
use crate::{Viewer, page};

/// A browser holds them all in memory, and as text before that.
pub const MAX_FILE_SAMPLES: u64 = 30_000_000;
/// So many of the hottest functions have their source and instructions in the file.
const LISTINGS: usize = 400;

pub struct FileContents {
    answers: Vec<(&'static str, Vec<u8>)>,
    /// How many files it quotes lines of.
    pub source_files: usize,
}

impl FileContents {
    pub fn new(viewer: &Viewer, has_source: bool) -> Self {
        let document = |name| Some((name, viewer.answer(name, &[])?));
        let mut answers = Vec::from_iter(DOCUMENTS.into_iter().filter_map(document));
        answers.push(("samples", viewer.index().encode()));
        let compare = |event| comparison::of_whole(viewer, event);
        let comparisons =
            serde_json::Value::from_iter((0..viewer.overview().events.len()).map(compare));
        answers.push(("comparisons", comparisons.to_string().into()));

        let mut listings = listings(viewer);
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

fn listings(viewer: &Viewer) -> BTreeMap<usize, Listing> {
    let (profile, stacks, subject) = (&viewer.samples.profile, viewer.stacks(), &viewer.subject);
    let of_function = |function: u32| {
        let sites = stacks.sites.iter().map(|&site| profile.tree.site(site));
        let sites = Vec::from_iter(sites.filter(|site| site.function == function));
        let annotation = profile.listing(subject.result, &sites, subject.source_directories)?;
        let id = stacks.functions.get_index_of(&function)?;
        Some((
            id,
            Listing::new(annotation, function, &profile.tree, stacks),
        ))
    };
    hottest(viewer)
        .into_iter()
        .filter_map(of_function)
        .collect()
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
