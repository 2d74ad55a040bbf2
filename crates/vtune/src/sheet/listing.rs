//! `-source-object`: one function by source line, or by instruction.

use pitot_analysis::{Annotation, Weight};

use super::{Cell, Figures, Sheet};

fn sheet(figures: &Figures, keys: &[&str], rows: Vec<Vec<Cell>>) -> Sheet {
    let header = keys
        .iter()
        .map(|&title| title.into())
        .chain(figures.titles());
    Sheet {
        header: header.chain(["Source File".into()]).collect(),
        rows,
        key_columns: keys.len(),
    }
}

fn row<const KEYS: usize>(
    figures: &Figures,
    keys: [Cell; KEYS],
    sums: &[pitot_analysis::Figures],
    file: &str,
) -> Vec<Cell> {
    let own: Vec<Weight> = sums.iter().map(|sum| sum.own).collect();
    let file = Cell::Text(file.rsplit('/').next().unwrap_or_default().into());
    Vec::from_iter(keys.into_iter().chain(figures.cells(&own)).chain([file]))
}

pub fn source_lines(annotation: &Annotation, figures: &Figures) -> Sheet {
    let mut rows = Vec::new();
    for file in &annotation.files {
        rows.extend(file.lines.iter().map(|line| {
            let text = line
                .text
                .as_deref()
                .unwrap_or_default()
                .replace('\t', "    ");
            let keys = [Cell::Count(line.number.into()), Cell::Text(text)];
            row(figures, keys, &line.figures, &file.path)
        }));
    }
    sheet(figures, &["Source Line", "Source"], rows)
}

pub fn instructions(annotation: &Annotation, figures: &Figures) -> Sheet {
    let rows = annotation.instructions.iter().map(|it| {
        let (file, line) = (it.line.as_ref())
            .map_or(("", Cell::Text(String::new())), |(file, line)| {
                (&**file, Cell::Count((*line).into()))
            });
        let text = Cell::Text(it.text.clone().unwrap_or_default());
        let keys = [Cell::Text(format!("{:#x}", it.address)), line, text];
        row(figures, keys, &it.figures, file)
    });
    sheet(
        figures,
        &["Address", "Source Line", "Assembly"],
        rows.collect(),
    )
}
