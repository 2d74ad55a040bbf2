//! Questions to a report's JSON. Figures are the first event's.

use serde_json::Value;

#[derive(Debug, PartialEq)]
pub struct Report(pub Value);

impl Report {
    pub fn status(&self) -> &str {
        self.0["status"].as_str().unwrap()
    }

    pub fn samples(&self) -> u64 {
        self.0["events"][0]["samples"].as_u64().unwrap()
    }

    pub fn rows(&self) -> &[Value] {
        self.0["rows"].as_array().unwrap()
    }

    pub fn warnings(&self) -> String {
        self.0["warnings"].to_string()
    }

    /// One of a row's figures, such as `total_samples`.
    pub fn figure(&self, row: &Value, figure: &str) -> u64 {
        let event = self.0["events"][0]["name"].as_str().unwrap();
        row["events"][event][figure].as_u64().unwrap_or(0)
    }

    /// A figure, summed over the rows whose `field` is `value`.
    pub fn sum(&self, field: &str, value: impl Into<Value>, figure: &str) -> u64 {
        let value = value.into();
        let rows = self.rows().iter().filter(|row| row[field] == value);
        rows.map(|row| self.figure(row, figure)).sum()
    }

    /// Of the samples, those in `function` and what it calls.
    pub fn total_percent(&self, function: &str) -> f64 {
        self.percent(self.sum("function", function, "total_samples"))
    }

    /// `kind` is `complete`, `inferred` or `truncated`.
    pub fn stack_percent(&self, kind: &str) -> f64 {
        self.percent(self.0["stacks"][kind].as_u64().unwrap())
    }

    pub fn percent(&self, samples: u64) -> f64 {
        assert!(self.samples() > 0, "no samples: {}", self.0);
        100.0 * samples as f64 / self.samples() as f64
    }

    #[track_caller]
    pub fn assert_total(&self, function: &str, percent: f64, within: f64) {
        let found = self.total_percent(function);
        assert!(
            (found - percent).abs() <= within,
            "{function} has {found:.1} %, not {percent} %"
        );
    }

    #[track_caller]
    pub fn assert_complete(&self, least_percent: f64) {
        assert!(
            self.stack_percent("complete") >= least_percent,
            "{}",
            self.0["stacks"]
        );
    }
}
