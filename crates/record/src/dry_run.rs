//! The plan, for `--dry-run`.

use std::io::{self, Write};

use pitot_collect::Plan;
use pitot_export::printable;
use pitot_report::output::{self, Format, SCHEMA};
use pitot_report::problem::{Problem, WRAPPER_FAILURE};
use pitot_report::{message, numbers};
use pitot_result::Run;
use serde_json::{Value, json};

pub fn print(plan: &Plan, format: Format) -> Result<(), Problem> {
    let runs: Vec<&Run> = plan.runs.iter().map(|planned| &planned.run).collect();
    let written = output::to_stdout(|out| match format {
        Format::Table => write_text(plan, &runs, out),
        Format::Csv => output::write_csv(
            ["run", "group", "event"],
            runs.iter().flat_map(|run| csv_rows(run)),
            out,
        ),
        Format::Json => {
            let run = |run: &&Run| json!({"events": Value::from_iter(run.events.iter().map(|event| &*event.name)), "groups": groups(run)});
            let plan = json!({
                "schema": SCHEMA,
                "runs": Value::from_iter(runs.iter().map(run)),
                "multiplexed": plan.is_multiplexed,
                "calibration_launches": plan.calibration.len(),
                "warnings": message::texts(&plan.notes),
                "diagnostics": message::diagnostics(&plan.notes),
            });
            output::write_json(&plan, out)
        }
    });
    message::warnings(&plan.notes);
    written.map_err(|problem| problem.failing_with(WRAPPER_FAILURE))
}

fn groups(run: &Run) -> Vec<Vec<&str>> {
    let names = |group: &Vec<usize>| {
        group
            .iter()
            .map(|&index| &*run.events[index].name)
            .collect()
    };
    run.setup.groups.iter().map(names).collect()
}

fn csv_rows(run: &Run) -> Vec<Vec<Value>> {
    let rows = (1..).zip(groups(run)).flat_map(|(group, names)| {
        names
            .into_iter()
            .map(move |name| vec![json!(run.id), json!(group), json!(name)])
    });
    rows.collect()
}

fn write_text(plan: &Plan, runs: &[&Run], out: &mut dyn Write) -> io::Result<()> {
    let counted = |count: usize, noun| numbers::several(count as u64, noun);
    write!(
        out,
        "{} in {}",
        counted(plan.event_names.len(), "event"),
        counted(runs.len(), "run")
    )?;
    if !plan.calibration.is_empty() {
        write!(
            out,
            ", after {}",
            counted(plan.calibration.len(), "calibration run")
        )?;
    }
    writeln!(out)?;
    plan.counters
        .iter()
        .try_for_each(|counters| writeln!(out, "Counters: {counters}"))?;
    for run in runs {
        writeln!(out, "\nRun {}", run.id)?;
        for (number, names) in (1..).zip(groups(run)) {
            writeln!(out, "  group {number}: {}", printable(&names.join(", ")))?;
        }
    }
    if plan.is_multiplexed {
        writeln!(
            out,
            "\nThe groups take turns on the counters, so the counts are estimates; --multi-run gives each a run."
        )?;
    }
    Ok(())
}
