//! `-format html`: tables on a page that has no scripts.

use std::io::{self, Write};

use pitot_export::printable;

use super::Sheet;

const HEAD: &str = r#"<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
:root { color-scheme: light dark; font-family: system-ui, sans-serif; }
table { border-collapse: collapse; }
th, td { padding: 0.2em 0.8em; border-bottom: 1px solid #8884; text-align: left; white-space: pre-wrap; }
.number { text-align: right; font-variant-numeric: tabular-nums; }
</style>"#;

pub fn write_page(title: &str, tables: &[(&str, Sheet)], out: &mut dyn Write) -> io::Result<()> {
    let title = escaped(title);
    writeln!(
        out,
        "{HEAD}\n<title>{title}</title>\n</head>\n<body>\n<h1>{title}</h1>"
    )?;
    for (name, sheet) in tables {
        writeln!(out, "<h2>{}</h2>\n<table>", escaped(name))?;
        let class = |column| {
            if sheet.is_numeric(column) {
                r#" class="number""#
            } else {
                ""
            }
        };
        let classes = Vec::from_iter((0..sheet.header.len()).map(class));
        let mut write_row = |tag: &str, cells: &mut dyn Iterator<Item = String>| {
            write!(out, "<tr>")?;
            for (text, class) in cells.zip(&classes) {
                write!(out, "<{tag}{class}>{}</{tag}>", escaped(&text))?;
            }
            writeln!(out, "</tr>")
        };
        write_row("th", &mut sheet.header.iter().cloned())?;
        for row in &sheet.rows {
            write_row("td", &mut row.iter().map(|cell| cell.for_people()))?;
        }
        writeln!(out, "</table>")?;
    }
    writeln!(out, "</body>\n</html>")
}

fn escaped(text: &str) -> String {
    (printable(text).replace('&', "&amp;"))
        .replace('<', "&lt;")
        .replace('>', "&gt;")
}
