//! A report's rows, flat or as a call tree, in each format.

mod data;
mod metric_table;
mod rank_counts;
mod table;
mod tree_lines;

use pitot_analysis::{Branch, Imbalance, Key, Order, Profile, Row, TRUNCATED};
use serde_json::{Value, json};

pub use self::metric_table::{Legend, METRICS_WIDTH};
pub use self::rank_counts::RankCounts;
use crate::fields::Field;

pub struct Listing<'a> {
    pub profile: &'a Profile,
    pub keys: &'a [Key],
    pub rows: Rows<'a>,
    pub order: Order,
}

#[derive(Clone, Copy)]
pub enum Rows<'a> {
    Flat(&'a [Row]),
    Tree(&'a [Branch]),
}

impl Listing<'_> {
    fn rows(&self) -> impl Iterator<Item = (&Row, Option<&Branch>)> + Clone {
        let (rows, branches) = match self.rows {
            Rows::Flat(rows) => (rows, &[][..]),
            Rows::Tree(branches) => (&[][..], branches),
        };
        (rows.iter().map(|row| (row, None)))
            .chain(branches.iter().map(|branch| (&branch.row, Some(branch))))
    }

    fn has_totals(&self) -> bool {
        self.keys.iter().any(|key| key.is_about_code())
    }

    fn is_tree(&self) -> bool {
        matches!(self.rows, Rows::Tree(_))
    }

    fn value(&self, field: Field, row: &Row) -> Value {
        match (field, row.site) {
            (Field::Function, None) => json!(TRUNCATED),
            _ => field.value(self.profile, row),
        }
    }

    fn has_imbalances(&self) -> bool {
        !self.is_tree() && !self.profile.imbalances.is_empty()
    }

    fn imbalance(&self, row: &Row, event: usize) -> Option<Imbalance> {
        self.profile
            .imbalance(row, event)
            .filter(|_| self.has_imbalances())
    }
}
