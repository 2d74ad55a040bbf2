//! The totals that `diff --fail-above` judges, and what it makes of them.

use std::io::{self, Write};

use pitot_analysis::{Diff, Quantity, Total, Verdict};
use pitot_export::printable;
use pitot_result::{Diagnostic, Unit, diagnostic};
use serde_json::{Value, json};

use crate::numbers;
use crate::problem::Problem;
use crate::table::{Align, Table};

pub struct Gate<'a> {
    diff: &'a Diff,
    limit: f64,
    judged: Vec<(&'a Total, Verdict)>,
}

impl<'a> Gate<'a> {
    pub fn new(diff: &'a Diff, limit: f64, with_times: bool) -> Self {
        let totals = diff.totals.iter();
        let totals = totals.filter(|total| with_times || total.quantity == Quantity::Event);
        let judge = |total: &'a Total| match &diff.obstacle {
            Some(obstacle) => (total, Verdict::Undecided(obstacle.clone())),
            None => (total, total.judge(limit)),
        };
        Self {
            diff,
            limit,
            judged: totals.map(judge).collect(),
        }
    }

    fn name(&self, total: &Total) -> &str {
        match total.quantity {
            Quantity::Event => &self.diff.event,
            Quantity::CpuTime => "CPU time",
            Quantity::KernelTime => "kernel time",
            Quantity::ElapsedTime => "elapsed time",
        }
    }

    fn amount(&self, total: &Total, amount: f64) -> String {
        let unit = match total.quantity {
            Quantity::Event => self.diff.unit,
            _ => Unit::Nanoseconds,
        };
        numbers::count(amount.round() as u64, unit)
    }

    fn word(total: &Total, verdict: &Verdict) -> Option<&'static str> {
        (total.quantity != Quantity::KernelTime).then_some(match verdict {
            Verdict::Passes => "passes",
            Verdict::Fails => "fails",
            Verdict::Undecided(_) => "undecided",
        })
    }

    pub fn write_table(&self, out: &mut dyn Write) -> io::Result<()> {
        let figures = ["Before", "After", "%", "Noise"].map(|title| (title, Align::Right));
        let columns = [("Total", Align::Left)].into_iter().chain(figures);
        let mut table = Table::new(columns.chain([("Verdict", Align::Left)]));
        for (total, verdict) in &self.judged {
            let word = Self::word(total, verdict);
            table.push([
                self.name(total).into(),
                self.amount(total, total.before),
                self.amount(total, total.after),
                match total.percent() {
                    f64::INFINITY => "new".into(),
                    percent => format!("{percent:+.1}%"),
                },
                word.map_or(String::new(), |_| self.amount(total, total.noise)),
                word.unwrap_or("in CPU time").into(),
            ]);
        }
        writeln!(out)?;
        table.write(None, out)
    }

    pub fn to_json(&self) -> Value {
        let row = |(total, verdict): &(&Total, Verdict)| {
            json!({
                "name": self.name(total),
                "before": total.before.round() as u64,
                "after": total.after.round() as u64,
                "percent": total.percent(),
                "noise": total.noise.round() as u64,
                "verdict": Self::word(total, verdict),
            })
        };
        self.judged.iter().map(row).collect()
    }

    /// For each total that has passed although it is above the limit.
    pub fn warnings(&self) -> Vec<Diagnostic> {
        let spared = self.judged.iter().filter(|(total, verdict)| {
            Self::word(total, verdict) == Some("passes") && total.percent() > self.limit.max(0.0)
        });
        let names = Vec::from_iter(spared.map(|(total, _)| self.name(total))).join(", ");
        let note = diagnostic!(
            WithinNoise,
            "above the limit, but by no more than noise or a busy machine explains: {names}",
            names
        )
        .with_help(
            "to see smaller changes, give the program more work, or record each with --repeat",
        );
        Vec::from_iter((!names.is_empty()).then_some(note))
    }

    pub fn outcome(&self) -> Result<(), Problem> {
        let failed = self
            .judged
            .iter()
            .find(|(_, verdict)| *verdict == Verdict::Fails);
        if let Some((total, _)) = failed {
            let change = match total.percent() {
                f64::INFINITY => "has grown from nothing".into(),
                percent => format!("has changed by {percent:+.1} %"),
            };
            let (name, limit) = (printable(self.name(total)), self.limit);
            let what = format!("{name} {change}, which is above the limit of {limit} %");
            return Err(Problem::new(what, self.advice(total)));
        }
        self.judged
            .iter()
            .try_for_each(|(total, verdict)| match verdict {
                Verdict::Undecided(Diagnostic { message, help, .. }) => Err(Problem::new(
                    format!(
                        "--fail-above cannot judge {}, because {message}",
                        self.name(total)
                    ),
                    help.clone().unwrap_or_default(),
                )),
                _ => Ok(()),
            })
    }

    fn advice(&self, failed: &Total) -> &'static str {
        let growth = |quantity| {
            let total = self
                .diff
                .totals
                .iter()
                .find(|total| total.quantity == quantity);
            total.map_or(0.0, |total| total.after - total.before)
        };
        let cpu = growth(Quantity::CpuTime);
        match failed.quantity {
            Quantity::ElapsedTime => "the program waits more, or runs on fewer CPUs at once",
            _ if cpu > 0.0 && growth(Quantity::KernelTime) > cpu / 2.0 => {
                "most of the added CPU time is in the kernel"
            }
            _ if self.diff.rows.is_empty() => "compare two results of `pitot record` to see where",
            _ => "the first rows show where",
        }
    }
}
