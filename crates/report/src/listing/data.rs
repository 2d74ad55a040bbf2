//! A report as JSON and CSV. Scripts depend on these names.

use std::io::{self, Write};

use pitot_analysis::{Branch, Field, Row, Spread};
use serde::{Serialize, Serializer};
use serde_json::{Map, Value, json};

use super::Listing;
use crate::{figures, output, overview, truncation};

const TREE_NAMES: [&str; 2] = ["depth", "parent"];
const SPREAD_NAMES: [&str; 8] = [
    "min",
    "mean",
    "max",
    "max_rank",
    "ratio",
    "significant",
    "min_rank",
    "min_outlier",
];

fn tree_values(branch: &Branch) -> [Value; 2] {
    [json!(branch.depth), json!(branch.parent)]
}

fn spread_values(spread: Spread) -> [Value; 8] {
    let [min_rank, max_rank] =
        [spread.min_rank, spread.max_rank].map(|rank| (spread.max > 0).then_some(rank));
    [
        json!(spread.min),
        json!(spread.mean),
        json!(spread.max),
        json!(max_rank),
        json!(spread.ratio()),
        json!(spread.is_significant),
        json!(min_rank),
        json!(spread.is_min_outlier),
    ]
}

#[derive(Serialize)]
struct Report<'a> {
    #[serde(flatten)]
    overview: Map<String, Value>,
    rows: JsonRows<'a>,
}

/// Made one at a time as they are written, since there can be millions.
struct JsonRows<'a>(&'a Listing<'a>);

impl Serialize for JsonRows<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let fields = Field::of(self.0.keys);
        serializer.collect_seq(
            self.0
                .rows()
                .map(|(row, branch)| self.0.json_row(&fields, row, branch)),
        )
    }
}

impl Listing<'_> {
    pub fn write_json(&self, out: &mut dyn Write) -> io::Result<()> {
        output::write_json(
            &Report {
                overview: overview::to_json(self.profile),
                rows: JsonRows(self),
            },
            out,
        )
    }

    fn json_value(&self, field: &Field, row: &Row) -> Value {
        figures::json_value(self.profile.value(field, row))
    }

    fn json_row(&self, fields: &[Field], row: &Row, branch: Option<&Branch>) -> Map<String, Value> {
        let named = fields
            .iter()
            .map(|&field| (field.name, self.json_value(&field, row)));
        let place = TREE_NAMES
            .into_iter()
            .zip(branch.into_iter().flat_map(tree_values));
        let mut json = figures::json_row(self.profile, named.chain(place), &row.figures);
        for (index, event) in self.profile.sampled_events() {
            if let Some(imbalance) = self.imbalance(row, index) {
                for (name, spread) in [
                    ("imbalance", imbalance.own),
                    ("total_imbalance", imbalance.total),
                ] {
                    json["events"][&event.name][name] = SPREAD_NAMES
                        .into_iter()
                        .zip(spread_values(spread))
                        .collect();
                }
            }
        }
        json
    }

    pub fn write_csv(&self, out: &mut dyn Write) -> io::Result<()> {
        let events = || self.profile.sampled_events();
        if events().next().is_none() {
            return overview::write_csv(self.profile, None, out);
        }
        let fields = Field::of(self.keys);
        let uneven = || events().filter(|_| self.has_imbalances());
        let (truncated_titles, truncated) = match self.has_totals() {
            true => truncation::csv_columns(self.profile),
            false => Default::default(),
        };
        let header = (fields.iter().map(|field| field.name))
            .chain(TREE_NAMES.into_iter().filter(|_| self.is_tree()))
            .map(str::to_owned)
            .chain(figures::csv_header(self.profile))
            .chain(uneven().flat_map(|(_, event)| {
                SPREAD_NAMES.map(|name| format!("{}:imbalance_{name}", event.name))
            }))
            .chain(truncated_titles)
            .chain(uneven().flat_map(|(_, event)| {
                SPREAD_NAMES.map(|name| format!("{}:total_imbalance_{name}", event.name))
            }));
        let row = |(row, branch): (&Row, Option<&Branch>)| {
            let spreads = |is_total| {
                uneven().flat_map(move |(event, _)| {
                    let spread = self.spread(row, event, is_total);
                    spread.map(spread_values).unwrap_or_default()
                })
            };
            (fields.iter().map(|field| self.json_value(field, row)))
                .chain(branch.into_iter().flat_map(tree_values))
                .chain(figures::csv_values(self.profile, &row.figures))
                .chain(spreads(false))
                .chain(truncated.iter().cloned())
                .chain(spreads(true))
                .collect()
        };
        output::write_csv(header, self.rows().map(row), out)
    }
}
