//! Checks pitot against programs whose answer is known.

mod checks;
mod figures;
mod runner;

use pitot_report::numbers;
use pitot_report::output::{self, Format, SCHEMA};
use pitot_report::problem::Problem;
use pitot_report::table::{Align, Table};
use serde_json::{Value, json};

use self::checks::Check;
use self::runner::Runner;

const FIELDS: [&str; 7] = [
    "verdict", "name", "measured", "low", "high", "reason", "kind",
];

/// Each kind of figure, under the worst verdict of its checks. One that is right in part is right.
fn kinds_with(verdict: &str, checks: &[Check]) -> Vec<&'static str> {
    let of_kind = |kind: &[Check]| {
        let has = |verdict: &&str| kind.iter().any(|check| check.verdict() == *verdict);
        let worst = ["wrong", "ok", "skipped"].into_iter().find(has);
        (worst == Some(verdict)).then(|| kind[0].kind)
    };
    let kinds = checks.chunk_by(|one, next| one.kind == next.kind);
    kinds.filter_map(of_kind).collect()
}

pub fn run(format: Format) -> Result<(), Problem> {
    let checks = &checks::all(&Runner::new()?);
    let values = |check: &Check| {
        let reason = check.measured.as_ref().err().map(|why| &why.reason);
        vec![
            json!(check.verdict()),
            json!(check.name),
            json!(check.measured.as_ref().ok()),
            json!(check.right.start()),
            json!(check.right.end()),
            json!(reason),
            json!(check.kind),
        ]
    };
    output::to_stdout(|out| match format {
        Format::Csv => output::write_csv(FIELDS, checks.iter().map(values), out),
        Format::Json => {
            let checks = checks
                .iter()
                .map(|check| Value::from_iter(FIELDS.into_iter().zip(values(check))));
            output::write_json(
                &json!({"schema": SCHEMA, "checks": Value::from_iter(checks)}),
                out,
            )
        }
        Format::Table => {
            let mut table = Table::new([
                ("Verdict", Align::Left),
                ("Measured", Align::Right),
                ("Right", Align::Right),
                ("Check", Align::Left),
            ]);
            for check @ Check {
                name,
                measured,
                right,
                ..
            } in checks
            {
                let range = format!("{} to {}", right.start(), right.end());
                let [figure, what] = match measured {
                    Ok(figure) => [numbers::decimal(*figure), name.clone()],
                    Err(why) => ["-".into(), format!("{name} ({})", why.reason)],
                };
                table.push([check.verdict().into(), figure, range, what]);
            }
            table.write(None, out)?;
            writeln!(out)?;
            for (verdict, heading) in [
                ("ok", "Can be trusted here"),
                ("wrong", "Cannot be trusted here"),
                ("skipped", "Not available here"),
            ] {
                let kinds = kinds_with(verdict, checks);
                if !kinds.is_empty() {
                    writeln!(out, "{heading}: {}", kinds.join(", "))?;
                }
            }
            Ok(())
        }
    })?;
    match checks
        .iter()
        .filter(|check| check.verdict() == "wrong")
        .count()
    {
        0 => Ok(()),
        wrong => Err(Problem::new(
            format!(
                "{} went wrong, so do not trust these on this machine: {}",
                numbers::several(wrong as u64, "check"),
                kinds_with("wrong", checks).join(", ")
            ),
            "try again when it is idle; if they still do, report this table with the output of `pitot doctor`",
        )),
    }
}
