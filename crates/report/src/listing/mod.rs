//! A report's rows, flat or as a call tree, in each format.

mod data;
mod metric_table;
mod spread_columns;
mod table;
mod tree_lines;

pub use self::metric_table::{Legend, METRICS_WIDTH};
use pitot_analysis::{Branch, Field, Imbalance, Key, Order, Profile, Row, Spread};

pub struct Listing<'a> {
    pub profile: &'a Profile,
    pub keys: &'a [Key],
    pub rows: &'a Rows,
    /// How many were left out.
    pub more_rows: usize,
    pub order: Order,
}

pub enum Rows {
    Flat(Vec<Row>),
    Tree(Vec<Branch>),
}

impl Listing<'_> {
    fn rows(&self) -> impl Iterator<Item = (&Row, Option<&Branch>)> + Clone {
        let (rows, branches) = match self.rows {
            Rows::Flat(rows) => (&rows[..], &[][..]),
            Rows::Tree(branches) => (&[][..], &branches[..]),
        };
        (rows.iter().map(|row| (row, None)))
            .chain(branches.iter().map(|branch| (&branch.row, Some(branch))))
    }

    fn has_totals(&self) -> bool {
        self.keys.iter().any(|key| key.is_of_frames())
    }

    fn is_tree(&self) -> bool {
        matches!(self.rows, Rows::Tree(_))
    }

    /// The fields that a table has a column for. A line's column has its file too.
    fn table_fields(&self) -> Vec<Field> {
        let mut keys = self.keys.to_vec();
        let is_by_loop = keys.extract_if(.., |key| *key == Key::LOOP).count() > 0;
        let mut fields = Field::of(&keys);
        if is_by_loop {
            let own = [Field::LOOP, Field::LOOP_MODULE, Field::LOOP_FUNCTION].into_iter();
            let own = own.chain(self.profile.tree.loop_columns());
            fields.extend(Vec::from_iter(own.filter(|own| !fields.contains(own))));
        }
        let has_line = fields.contains(&Field::LINE);
        fields.retain(|&field| !(has_line && field == Field::FILE));
        // The column of its kind of sharing says as much.
        fields.retain(|&field| field != Field::FALSE_SHARING);
        fields.sort_by_key(|field| Field::ALL.iter().position(|own| own == field));
        fields
    }

    fn has_imbalances(&self) -> bool {
        !self.is_tree() && !self.profile.imbalances.is_empty()
    }

    fn imbalance(&self, row: &Row, event: usize) -> Option<Imbalance> {
        self.profile
            .imbalance(row, event)
            .filter(|_| self.has_imbalances())
    }

    fn spread(&self, row: &Row, event: usize, is_total: bool) -> Option<Spread> {
        let Imbalance { own, total } = self.imbalance(row, event)?;
        Some(if is_total { total } else { own })
    }
}
