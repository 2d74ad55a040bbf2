//! The difference between two results, in each format. Scripts depend on the JSON's names.

use std::io::{self, Write};

use pitot_analysis::{Change, Diff, DiffRow, Overview, Scaling};
use pitot_export::printable;
use pitot_result::{Diagnostic, DiagnosticCode, StoredResult};
use serde_json::{Value, json};

use crate::figures::object;
use crate::gate::Gate;
use crate::output::{self, SCHEMA};
use crate::table::{Align, Table};
use crate::{heading, message, numbers, overview, scaling};

const CHANGE_NAMES: [&str; 8] = [
    "before",
    "after",
    "significant",
    "percent",
    "margin",
    "p_value",
    "before_samples",
    "after_samples",
];

pub struct Comparison<'a> {
    pub sides: [(&'a StoredResult, &'a Overview); 2],
    pub diff: &'a Diff,
    pub gate: Option<&'a Gate<'a>>,
    pub scaling: Option<&'a Scaling>,
    pub max_rows: usize,
}

/// The percentage is null for a function that is new.
fn change_values(change: &Change) -> [Value; 8] {
    [
        json!(change.before.count),
        json!(change.after.count),
        json!(change.is_significant),
        json!(change.percent()),
        json!(change.margin),
        json!(change.p_value),
        json!(change.before.samples),
        json!(change.after.samples),
    ]
}

impl Comparison<'_> {
    /// Each result's own, under its name, and then those about the comparison.
    pub fn warnings(&self) -> Vec<Diagnostic> {
        let [(_, before), (_, after)] = self.sides;
        let own =
            |(result, own): (&StoredResult, &Overview), other: &Overview| -> Vec<Diagnostic> {
                let named = |note: &Diagnostic| {
                    note.clone()
                        .prefixed(&format!("{}: ", result.path.display()))
                };
                own.warnings
                    .iter()
                    .filter(|note| !other.warnings.contains(note))
                    .map(named)
                    .collect()
            };
        let shared = before
            .warnings
            .iter()
            .filter(|note| after.warnings.contains(note));
        let mut of_changes = self.diff.warnings.clone();
        if self.scaling.is_some_and(|own| !own.is_assumed) {
            // The user has said that the runs differ, and how.
            let expected = [
                DiagnosticCode::CommonFactor,
                DiagnosticCode::UnequalConditions,
            ];
            of_changes.retain(|note| !expected.contains(&note.code));
        }
        [
            shared.cloned().collect(),
            own(self.sides[0], after),
            own(self.sides[1], before),
            of_changes,
            (self.scaling).map_or(Vec::new(), |own| own.warnings.clone()),
            self.gate.map_or(Vec::new(), Gate::warnings),
        ]
        .concat()
    }

    fn rows(&self) -> impl Iterator<Item = &DiffRow> {
        self.diff.rows.iter().take(self.max_rows)
    }

    fn records(&self) -> impl Iterator<Item = Vec<Value>> {
        self.rows().map(|row| {
            let code = [json!(row.function), json!(row.module)].into_iter();
            (code.filter(|_| self.diff.is_by_function))
                .chain(row.values.iter().map(|value| json!(value)))
                .chain(change_values(&row.change))
                .collect()
        })
    }

    fn header(&self) -> impl Iterator<Item = &'static str> {
        (["function", "module"].into_iter())
            .filter(|_| self.diff.is_by_function)
            .chain(self.diff.fields.iter().map(|field| field.name))
            .chain(CHANGE_NAMES)
    }

    pub fn write_csv(&self, out: &mut dyn Write) -> io::Result<()> {
        match self.scaling.filter(|own| !own.is_assumed) {
            Some(own) => scaling::write_csv(own, self.max_rows, out),
            None => output::write_csv(self.header(), self.records(), out),
        }
    }

    pub fn write_json(&self, out: &mut dyn Write) -> io::Result<()> {
        let side = |(result, side): (&StoredResult, &Overview)| {
            json!({
                "result": result.path.to_string_lossy(),
                "status": side.status.as_str(),
                "steady": side.steady.as_ref().map(overview::steady_json),
            })
        };
        let warnings = self.warnings();
        let json = json!({
            "schema": SCHEMA,
            "event": self.diff.event,
            "unit": self.diff.unit,
            "inclusive": self.diff.is_inclusive,
            "runs": self.diff.runs,
            "warnings": message::texts(&warnings),
            "diagnostics": message::diagnostics(&warnings),
            "results": self.sides.map(side),
            "total": object(CHANGE_NAMES.into_iter().zip(change_values(&self.diff.total))),
            "gate": self.gate.map(Gate::to_json),
            "scaling": self.scaling.map(|own| scaling::to_json(own, self.max_rows)),
            "rows": self.records().map(|record| object(self.header().zip(record))).collect::<Value>(),
        });
        output::write_json(&json, out)
    }

    pub fn write_table(&self, width: Option<usize>, out: &mut dyn Write) -> io::Result<()> {
        self.write_titles(out)?;
        if self.scaling.is_none_or(|own| own.is_assumed) {
            self.write_changes(width, out)?;
        }
        if let Some(own) = self.scaling {
            writeln!(out)?;
            scaling::write_table(own, self.max_rows, width, out)?;
        }
        self.gate.map_or(Ok(()), |gate| gate.write_table(out))
    }

    fn write_titles(&self, out: &mut dyn Write) -> io::Result<()> {
        for (label, (result, overview)) in ["Before", "After"].into_iter().zip(self.sides) {
            let name = match result.path.to_string_lossy() {
                path if path.eq_ignore_ascii_case(label) => format!("{label}:"),
                path => format!("{label:6} {}:", printable(&path)),
            };
            writeln!(out, "{name:7} {}", heading::title(result, overview))?;
        }
        Ok(())
    }

    fn write_changes(&self, width: Option<usize>, out: &mut dyn Write) -> io::Result<()> {
        let total = &self.diff.total;
        let [before, after, difference, margin, percent] = self.cells(total);
        let verdict = match (total.margin, total.is_significant) {
            (None, _) => String::new(),
            (_, true) => format!(" {margin}, significant"),
            (_, false) => format!(" {margin}, not significant"),
        };
        writeln!(
            out,
            "  {}: {before} to {after} ({percent}), a change of {difference}{verdict}\n",
            printable(&self.diff.event)
        )?;
        if self.diff.rows.is_empty() {
            return Ok(());
        }

        if self.diff.is_inclusive {
            writeln!(out, "Each function is counted with all that it calls.")?;
        }
        let figures =
            ["Before", "After", "Change", "Noise", "%"].map(|title| (title, Align::Right));
        let is_by_function = self.diff.is_by_function;
        let labels = (self.diff.fields.iter().map(|field| field.title)).chain(
            ["Module", "Function"]
                .into_iter()
                .filter(|_| is_by_function),
        );
        let labels = [""].into_iter().chain(labels).map(|title| {
            (
                title,
                if title == "Function" {
                    Align::Function
                } else {
                    Align::Left
                },
            )
        });
        let mut table = Table::new(figures.into_iter().chain(labels));
        for row in self.rows() {
            let mark = if row.change.is_significant { "*" } else { "" };
            let values = (row.values.iter()).map(|value| value.as_deref().unwrap_or("-"));
            let code = [&*row.module, &row.function]
                .into_iter()
                .filter(|_| is_by_function);
            let labels = [mark].into_iter().chain(values).chain(code);
            table.push(
                self.cells(&row.change)
                    .into_iter()
                    .chain(labels.map(String::from)),
            );
        }
        table.write(width, out)?;
        output::write_more_rows(self.diff.rows.len().saturating_sub(self.max_rows), out)?;
        let noun = if self.diff.fields.is_empty() {
            "function"
        } else {
            "row"
        };
        let compared = numbers::several(self.diff.rows.len() as u64, noun);
        let noise = match self.diff.runs {
            [1, 1] => "sampling noise",
            _ => "the noise between runs",
        };
        match self
            .diff
            .rows
            .iter()
            .filter(|row| row.change.is_significant)
            .count()
        {
            0 => writeln!(out, "None of {compared} changed by more than {noise}."),
            changed => writeln!(
                out,
                "* {changed} of {compared} changed by more than {noise}."
            ),
        }
    }

    fn cells(&self, change: &Change) -> [String; 5] {
        let count = |count: u64| numbers::count(count, self.diff.unit);
        let (before, after) = (change.before.count, change.after.count);
        let sign = if after < before { "-" } else { "+" };
        [
            count(before),
            count(after),
            format!("{sign}{}", count(before.abs_diff(after))),
            change.margin.map_or("-".into(), |margin| {
                format!("±{}", count(margin.round() as u64))
            }),
            match change.percent() {
                f64::INFINITY => "new".into(),
                percent => format!("{percent:+.1}%"),
            },
        ]
    }
}
