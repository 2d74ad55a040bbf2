//! The page as one file, with no script, to mail or to print.

use std::io::{self, Write};

use pitot_analysis::{Finding, Profile, Sheet, Summary, seconds};
use pitot_export::{escape_markup, printable};
use pitot_result::StoredResult;

use crate::{cpu_time, findings, heading};

const HEAD: &str = r#"<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
:root { color-scheme: light dark; }
body { font: 15px/1.5 system-ui, sans-serif; max-width: 56em; margin: 2em auto; padding: 0 1em; overflow-wrap: anywhere; }
h1 { font-size: 1.2em; margin: 0; }
h2 { font-size: 1em; margin: 1.6em 0 0.3em; }
.verdict { font-size: 1.25em; }
.dim, th { opacity: 0.7; font-weight: normal; }
li { margin: 0.6em 0; }
code { display: block; opacity: 0.8; }
table { border-collapse: collapse; }
th, td { padding: 0.15em 1.2em 0.15em 0; text-align: left; border-bottom: 1px solid #8884; }
.figure { text-align: right; white-space: nowrap; font-variant-numeric: tabular-nums; }
</style>"#;

fn escaped(text: &str) -> String {
    escape_markup(&printable(text))
}

pub(super) fn write(
    result: &StoredResult,
    profile: &Profile,
    summary: &Summary,
    out: &mut dyn Write,
) -> io::Result<()> {
    let title = escaped(&heading::title(result, &profile.overview));
    writeln!(out, "{HEAD}\n<title>{title}</title>\n<h1>{title}</h1>")?;
    let time = cpu_time::line(&profile.overview).unwrap_or_default();
    writeln!(out, "<div class=\"dim\">{}</div>", escaped(&time))?;
    writeln!(
        out,
        "<p class=\"verdict\">{}</p>\n<ol>",
        escaped(&summary.verdict)
    )?;
    let item = |Finding { text, next }: &Finding| {
        let command = next.as_ref().map(|next| findings::command(next, result));
        format!(
            "{}<code>{}</code>",
            escaped(text),
            escaped(&command.unwrap_or_default())
        )
    };
    for gain in &summary.gains {
        let amount = gain
            .seconds
            .map(|own| format!("<b>Up to {}:</b> ", seconds(own)));
        writeln!(
            out,
            "<li>{}{}</li>",
            amount.unwrap_or_default(),
            item(&gain.finding)
        )?;
    }
    writeln!(out, "</ol>")?;
    for finding in &summary.advice {
        writeln!(out, "<p>{}</p>", item(finding))?;
    }
    (summary.sheets.iter()).try_for_each(|sheet| write_sheet(sheet, out))?;
    for warning in &profile.overview.warnings {
        writeln!(
            out,
            "<p class=\"dim\">Warning: {}</p>",
            escaped(&warning.message)
        )?;
    }
    writeln!(out, "</html>")
}

fn write_sheet(sheet: &Sheet, out: &mut dyn Write) -> io::Result<()> {
    let row = |tag: &str, cells: Vec<&str>| {
        let cell = |(column, text): (usize, &str)| {
            let class = if column < sheet.figure_columns {
                " class=\"figure\""
            } else {
                ""
            };
            format!("<{tag}{class}>{}</{tag}>", escaped(text))
        };
        format!(
            "<tr>{}</tr>",
            String::from_iter(cells.into_iter().enumerate().map(cell))
        )
    };
    writeln!(
        out,
        "<h2>{}</h2>\n<table>{}",
        escaped(&sheet.title),
        row("th", sheet.columns.clone())
    )?;
    for cells in &sheet.rows {
        writeln!(
            out,
            "{}",
            row("td", cells.iter().map(String::as_str).collect())
        )?;
    }
    writeln!(out, "</table>")
}
