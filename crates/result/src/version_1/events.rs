//! An event did not always say what it measures.

use serde::{Deserialize, Deserializer};

use crate::{Column, Event, Measure, Rate, Unit};

#[derive(Deserialize)]
struct Stored {
    name: String,
    unit: Unit,
    rate: Rate,
    user: bool,
    kernel: bool,
    measures: Option<Measure>,
    #[serde(default)]
    columns: Vec<Column>,
}

pub(crate) fn events<'a, D: Deserializer<'a>>(from: D) -> Result<Vec<Event>, D::Error> {
    let upgrade = |it: Stored| Event {
        measures: (it.measures).unwrap_or_else(|| Measure::of_name(&it.name, it.unit)),
        name: it.name,
        unit: it.unit,
        rate: it.rate,
        user: it.user,
        kernel: it.kernel,
        columns: it.columns,
    };
    Ok(Vec::deserialize(from)?.into_iter().map(upgrade).collect())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn what_is_stored_counts_before_the_name() {
        for (name, stored, measure) in [
            ("cycles:u", None, Measure::Cycles),
            ("task-clock", None, Measure::CpuTime),
            ("INST_RETIRED.ANY", None, Measure::Instructions),
            ("cycles-lost", None, Measure::Occurrences),
            ("r3c", Some("cycles"), Measure::Cycles),
            ("cycles", Some("of_a_later_pitot"), Measure::Other),
        ] {
            let mut event = json!({
                "name": name, "unit": "events", "rate": "counted", "user": true, "kernel": true
            });
            if let Some(stored) = stored {
                event["measures"] = stored.into();
            }
            assert_eq!(
                events(json!([event])).unwrap()[0].measures,
                measure,
                "{name}"
            );
        }
    }
}
