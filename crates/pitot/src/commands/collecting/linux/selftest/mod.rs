//! `pitot selftest`

mod bench;
mod checks;

use pitot_collect::workloads;
use serde_json::{Value, json};

use self::bench::Bench;
use self::checks::Check;
use super::super::args::{Selftest, Workload};
use crate::arguments::Format;
use crate::output::table::{Align, Table};
use crate::output::{self, SCHEMA, numbers};
use crate::problem::Problem;

const FIELDS: [&str; 6] = ["verdict", "name", "measured", "low", "high", "reason"];

pub fn selftest(args: &Selftest) -> Result<u8, Problem> {
    match args.workload {
        Some(Workload::Nothing) => {}
        Some(Workload::Split) => workloads::split(),
        Some(Workload::Loops) => workloads::loops(),
        Some(Workload::CoinFlips) => workloads::coin_flips(),
        Some(Workload::Pages) => workloads::pages(),
        None => report(&checks::all(&Bench::new()?), args.format)?,
    }
    Ok(0)
}

fn report(checks: &[Check], format: Format) -> Result<(), Problem> {
    let values = |check: &Check| {
        let reason = check.measured.as_ref().err().map(|why| &why.reason);
        vec![
            json!(check.verdict()),
            json!(check.name),
            json!(check.measured.as_ref().ok()),
            json!(check.right.start()),
            json!(check.right.end()),
            json!(reason),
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
            } in checks
            {
                let range = format!("{} to {}", right.start(), right.end());
                let [figure, what] = match measured {
                    Ok(figure) => [numbers::decimal(*figure), name.clone()],
                    Err(why) => ["-".into(), format!("{name} ({})", why.reason)],
                };
                table.push([check.verdict().into(), figure, range, what]);
            }
            table.write(None, out)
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
                "{} went wrong, so do not trust such figures on this machine",
                numbers::several(wrong as u64, "check")
            ),
            "try again when it is idle; if they still do, report this table with the output of `pitot doctor`",
        )),
    }
}
