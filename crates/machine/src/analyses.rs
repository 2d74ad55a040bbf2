//! Lists the analyses, and shows the events and metrics of one.

use std::io::{self, Write};

use pitot_events::{Catalogue, Event};
use pitot_export::printable;
use pitot_metrics::{
    AnalysisInfo, Chooser, Chosen, built_in_analyses, built_in_text, vendor_groups,
};
use pitot_report::message;
use pitot_report::output::{self, Format, SCHEMA};
use pitot_report::problem::Problem;
use pitot_report::table::{Align, Table};
use pitot_result::diagnostic;
use serde_json::{Value, json};

pub fn print_source(name: &str) -> Result<(), Problem> {
    let text = built_in_text(name).ok_or_else(|| {
        let what = format!("`{name}` is not a built-in analysis");
        Problem::new(what, "`pitot analyses` lists them")
    })?;
    output::to_stdout(|out| out.write_all(text.as_bytes()))
}

/// Lists them all unless one is named. On paper, no event is opened.
pub fn print(
    catalogue: &Catalogue,
    offline: bool,
    name: Option<&str>,
    format: Format,
) -> Result<(), Problem> {
    let chooser = Chooser::new(catalogue)
        .opening(&opens)
        .offline(offline)
        .sampling(true);
    let Some(name) = name else {
        return list(catalogue, &chooser, format);
    };
    // What it would hold is worth seeing on a machine that cannot measure it.
    let chosen = chooser.choose(name).or_else(|refusal| {
        let offline = Chooser::new(catalogue).offline(true).sampling(true);
        let mut chosen = offline.choose(name).map_err(|_| refusal.clone())?;
        let refusal = diagnostic!(AnalysisUnavailable, "{cause}", cause = refusal.message);
        chosen.warnings.insert(0, refusal);
        Ok::<_, Problem>(chosen)
    })?;
    message::warnings(&chosen.warnings);
    output::to_stdout(|out| show(&chosen, format, out))
}

#[cfg(target_os = "linux")]
fn opens(event: &Event) -> bool {
    pitot_collect::probe::access(event).is_ok()
}

#[cfg(not(target_os = "linux"))]
fn opens(_: &Event) -> bool {
    false
}

fn list(catalogue: &Catalogue, chooser: &Chooser<'_>, format: Format) -> Result<(), Problem> {
    let row = |offer: AnalysisInfo, source: &str, works: Option<bool>| json!({"name": offer.name, "source": source, "works": works, "description": offer.description});
    let built_in = built_in_analyses().into_iter().map(|offer| {
        let works = chooser.choose(&offer.name).is_ok();
        row(offer, "pitot", Some(works))
    });
    let built_in: Vec<Value> = built_in.collect();
    let vendors = vendor_groups(catalogue)?.into_iter();
    let vendors: Vec<Value> = vendors.map(|offer| row(offer, "vendor", None)).collect();
    let rows = || built_in.iter().chain(&vendors);
    output::to_stdout(|out| match format {
        Format::Json => {
            let cpu = catalogue.cpu().map(ToString::to_string);
            let all = json!({"schema": SCHEMA, "cpu": cpu, "analyses": Vec::from_iter(rows())});
            output::write_json(&all, out)
        }
        Format::Csv => write_csv(["name", "source", "works", "description"], rows(), out),
        Format::Table => {
            let titles = ["Analysis", "Works", "Shows"];
            write_table(titles, ["name", "works", "description"], &built_in, out)?;
            if !vendors.is_empty() {
                writeln!(out)?;
                write_table(
                    ["The vendor's", "Holds"],
                    ["name", "description"],
                    &vendors,
                    out,
                )?;
            }
            Ok(())
        }
    })?;
    if catalogue.is_for_this_machine() && !catalogue.has_core_pmu() {
        message::note(
            "this machine has no hardware counters; --cpu-model shows what works on a CPU that has",
        );
    }
    Ok(())
}

fn show(chosen: &Chosen, format: Format, out: &mut dyn Write) -> io::Result<()> {
    let metrics = chosen.metrics.iter().map(|own| {
        json!({"name": own.name, "formula": own.formula, "unit": own.unit, "description": own.description})
    });
    match format {
        Format::Json => output::write_json(
            &json!({
                "schema": SCHEMA,
                "name": chosen.name,
                "description": chosen.description,
                "events": chosen.events,
                "metrics": Vec::from_iter(metrics),
                "left_out": chosen.left_out,
                "warnings": message::texts(&chosen.warnings),
                "diagnostics": message::diagnostics(&chosen.warnings),
            }),
            out,
        ),
        Format::Csv => {
            let columns = ["name", "formula", "unit", "description"];
            write_csv(columns, Vec::from_iter(metrics).iter(), out)
        }
        Format::Table => write_text(chosen, out),
    }
}

fn write_text(chosen: &Chosen, out: &mut dyn Write) -> io::Result<()> {
    let mut lines = vec![match chosen.description.as_str() {
        "" => chosen.name.clone(),
        description => format!("{}: {description}", chosen.name),
    }];
    lines.extend([String::new(), "Events".into()]);
    lines.extend(chosen.events.iter().map(|event| format!("  {event}")));
    for metric in &chosen.metrics {
        let unit = Some(&metric.unit).filter(|unit| !unit.is_empty());
        let unit = unit.map_or(String::new(), |unit| format!(" ({unit})"));
        lines.extend([String::new(), format!("{}{unit}", metric.name)]);
        lines.extend(metric.description.lines().map(|line| format!("  {line}")));
        lines.push(format!("  = {}", metric.formula));
        let advice = metric.advice.iter();
        lines.extend(
            advice
                .clone()
                .map(|own| format!("  Above {}: {}", own.above, own.text)),
        );
        lines.extend(
            advice.clone().filter_map(|own| {
                Some(format!("  Its parts: --analysis {}", own.deeper.as_ref()?))
            }),
        );
        lines
            .extend(advice.filter_map(|own| Some(format!("  Where: -e {}", own.locate.as_ref()?))));
    }
    if !chosen.left_out.is_empty() {
        let names = chosen.left_out.join(", ");
        lines.extend([String::new(), format!("Not measured here: {names}")]);
    }
    lines
        .iter()
        .try_for_each(|line| writeln!(out, "{}", printable(line)))
}

fn write_csv<'a>(
    columns: [&str; 4],
    rows: impl Iterator<Item = &'a Value>,
    out: &mut dyn Write,
) -> io::Result<()> {
    let fields = |row: &Value| columns.map(|column| row[column].clone()).into();
    output::write_csv(columns, rows.map(fields), out)
}

fn write_table<const N: usize>(
    titles: [&str; N],
    columns: [&str; N],
    rows: &[Value],
    out: &mut dyn Write,
) -> io::Result<()> {
    let mut table = Table::new(titles.map(|title| (title, Align::Left)));
    for row in rows {
        table.push(columns.map(|column| match &row[column] {
            Value::Bool(works) => if *works { "yes" } else { "no" }.into(),
            other => other.as_str().unwrap_or_default().to_owned(),
        }));
    }
    table.write(output::stdout_width(), out)
}
