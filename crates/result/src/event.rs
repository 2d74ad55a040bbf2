//! An event as a run has stored it.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Event {
    pub name: String,
    pub unit: Unit,
    pub rate: Rate,
    pub user: bool,
    pub kernel: bool,
    /// Absent if the writer could not tell. Readers ask [`Self::measure`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub measures: Option<Measure>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Unit {
    Nanoseconds,
    Events,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Rate {
    /// Samples a second; the kernel adjusts the period.
    Frequency(u64),
    /// Events for each sample.
    Period(u64),
    /// No samples, only the counter's total.
    Counted,
}

/// What an event counts, however it was spelled or named.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Measure {
    CpuTime,
    ElapsedTime,
    /// Unhalted ones, of the core or of a reference clock.
    Cycles,
    /// Retired ones.
    Instructions,
    #[serde(other)]
    Other,
}

impl Event {
    /// Goes by the usual names where the result does not say.
    pub fn measure(&self) -> Measure {
        self.measures.unwrap_or_else(|| {
            let name = self.name.to_ascii_lowercase();
            match name.split(':').next().unwrap_or_default() {
                "cpu-clock" | "task-clock" => Measure::CpuTime,
                "duration_time" => Measure::ElapsedTime,
                "cycles" | "cpu-cycles" | "ref-cycles" | "clockticks" => Measure::Cycles,
                "cpu_clk_unhalted.thread" => Measure::Cycles,
                "instructions" => Measure::Instructions,
                name if name.starts_with("inst_retired") => Measure::Instructions,
                _ => Measure::Other,
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_stored_counts_before_the_name() {
        for (name, stored, measure) in [
            ("cycles:u", "", Measure::Cycles),
            ("task-clock", "", Measure::CpuTime),
            ("INST_RETIRED.ANY", "", Measure::Instructions),
            ("cycles-lost", "", Measure::Other),
            ("r3c", r#","measures":"cycles""#, Measure::Cycles),
            (
                "cycles",
                r#","measures":"of_a_later_pitot""#,
                Measure::Other,
            ),
        ] {
            let rest = r#""unit":"events","rate":"counted","user":true,"kernel":true"#;
            let json = format!(r#"{{"name":"{name}",{rest}{stored}}}"#);
            let event: Event = serde_json::from_str(&json).unwrap();
            assert_eq!(event.measure(), measure, "{json}");
        }
    }
}
