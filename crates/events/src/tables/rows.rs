//! A JSON list of limited length. `{},` is three bytes in a file, and hundreds as a row.

use std::fmt;
use std::marker::PhantomData;

use serde::Deserialize;
use serde::de::{Deserializer, Error, SeqAccess, Visitor};

/// Several times what any vendor has for one CPU.
pub(crate) const MAX_ROWS: usize = 50_000;

pub struct TableRows<Row>(pub Vec<Row>);

impl<'de, Row: Deserialize<'de>> Deserialize<'de> for TableRows<Row> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_seq(Limited(PhantomData))
    }
}

struct Limited<Row>(PhantomData<Row>);

impl<'de, Row: Deserialize<'de>> Visitor<'de> for Limited<Row> {
    type Value = TableRows<Row>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a sequence")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Self::Value, A::Error> {
        let mut rows = Vec::new();
        while let Some(row) = list.next_element()? {
            if rows.len() == MAX_ROWS {
                return Err(Error::custom(format!("it has more than {MAX_ROWS} rows")));
            }
            rows.push(row);
        }
        Ok(TableRows(rows))
    }
}
