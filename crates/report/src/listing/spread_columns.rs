//! A table's columns for how each row is spread over the ranks of a job.

use std::io::{self, Write};

use pitot_analysis::{Row, Spread};

use super::Listing;
use crate::numbers;
use crate::table::Align;

/// In a narrower terminal the counts would leave the names no room.
const MIN_WIDTH_FOR_COUNTS: usize = 110;
const COLUMN_WIDTH: usize = 11;

pub(super) struct SpreadColumns<'a> {
    listing: &'a Listing<'a>,
    event: usize,
    has_counts: bool,
    has_low_ranks: bool,
}

impl<'a> SpreadColumns<'a> {
    pub fn new(listing: &'a Listing, width: Option<usize>) -> Self {
        let mut columns = Self {
            listing,
            event: listing.profile.event_of(listing.order),
            has_counts: width.is_none_or(|width| width >= MIN_WIDTH_FOR_COUNTS),
            has_low_ranks: false,
        };
        columns.has_low_ranks = listing.has_imbalances()
            && (listing.rows().filter_map(|(row, _)| columns.spread(row)))
                .any(|spread| spread.is_min_outlier);
        columns
    }

    fn spread(&self, row: &Row) -> Option<Spread> {
        (self.listing).spread(row, self.event, self.listing.order.is_by_total)
    }

    pub fn titles(&self) -> Vec<(&'static str, Align)> {
        let counts = ["Min", "Mean", "Max"].map(|title| (title, Align::Right));
        (counts.into_iter().filter(|_| self.has_counts))
            .chain([("Max/mean", Align::Left)])
            .chain(self.has_low_ranks.then_some(("Low", Align::Left)))
            .filter(|_| self.listing.has_imbalances())
            .collect()
    }

    pub fn width(&self) -> usize {
        COLUMN_WIDTH * self.titles().len()
    }

    pub fn cells(&self, row: &Row) -> Vec<String> {
        if !self.listing.has_imbalances() {
            return Vec::new();
        }
        let event = &self.listing.profile.overview.events[self.event];
        let spread = self.spread(row);
        let counts = spread.map_or([0; 3], |own| [own.min, own.mean.round() as u64, own.max]);
        let low = (spread.filter(|own| own.is_min_outlier))
            .map_or(String::new(), |own| format!("rank {}", own.min_rank));
        (counts.into_iter().filter(|_| self.has_counts))
            .map(|count| numbers::amount(count, event))
            .chain([self.listing.imbalance_cell(row, self.event)])
            .chain(self.has_low_ranks.then_some(low))
            .collect()
    }

    pub fn write_legend(&self, out: &mut dyn Write) -> io::Result<()> {
        if self.listing.has_imbalances() && !self.has_counts {
            writeln!(
                out,
                "No room for the ranks' min, mean and max: widen the terminal, or use --format csv"
            )?;
        }
        Ok(())
    }
}

impl Listing<'_> {
    /// Names the highest rank only where sampling alone would not explain it.
    pub(super) fn imbalance_cell(&self, row: &Row, event: usize) -> String {
        let spread = self.spread(row, event, self.order.is_by_total);
        match spread.and_then(|spread| Some((spread.ratio()?, spread))) {
            Some((ratio, spread)) if spread.is_significant => {
                format!("{ratio:.2} rank {}", spread.max_rank)
            }
            Some((ratio, _)) => format!("{ratio:.2}"),
            None => "-".into(),
        }
    }
}
