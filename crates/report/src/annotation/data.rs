//! An annotated function as JSON and CSV. Scripts depend on these names.

use std::io::{self, Write};

use pitot_analysis::{AnnotatedLoop, Field, Figures, Instruction, Key, SourceFile};
use serde_json::{Value, json};

use super::Annotated;
use crate::{figures, message, output, overview, truncation};

const FIELD_NAMES: [&str; 4] = ["file", "line", "text", "address"];

impl Annotated<'_> {
    fn lines(&self) -> impl Iterator<Item = (Vec<Value>, &[Figures])> {
        self.annotation.files.iter().flat_map(|file| {
            file.lines.iter().map(|line| {
                (
                    vec![json!(file.path), json!(line.number), json!(line.text)],
                    &line.figures[..],
                )
            })
        })
    }

    fn instructions(&self) -> impl Iterator<Item = (Vec<Value>, &[Figures])> {
        self.annotation.instructions.iter().map(
            |Instruction {
                 address,
                 text,
                 line,
                 figures,
                 ..
             }| {
                let (file, line) = line.as_ref().map(|(file, line)| (&**file, line)).unzip();
                (
                    vec![
                        json!(file),
                        json!(line),
                        json!(text),
                        json!(format!("{address:#x}")),
                    ],
                    &figures[..],
                )
            },
        )
    }

    pub fn write_json(&self, out: &mut dyn Write) -> io::Result<()> {
        let (profile, annotation) = (self.profile, &self.annotation);
        let row = |(fields, figures): (Vec<Value>, &[Figures])| {
            figures::json_row(profile, FIELD_NAMES.into_iter().zip(fields), figures)
        };
        let of_loop = |own: &AnnotatedLoop| {
            let named = |field: &Field| {
                (
                    field.name,
                    figures::json_value(field.of_frame(&profile.tree, own.site)),
                )
            };
            figures::json_row(profile, Key::LOOP.fields.iter().map(named), &own.figures)
        };
        let instruction = |(fields, own): (_, &Instruction)| {
            let mut json = row(fields);
            let address = own.in_loop.as_ref().map(|it| format!("{:#x}", it.address));
            json.insert("loop_address".into(), json!(address));
            json
        };
        let file = |file: &SourceFile| json!({"file": file.path, "state": file.state.as_str()});
        let warnings = [annotation.warnings.clone(), profile.overview.all_warnings()].concat();
        let mut json = overview::to_json(profile);
        json.extend(figures::object([
            ("warnings", message::texts(&warnings)),
            ("diagnostics", message::diagnostics(&warnings)),
            ("function", json!(&*annotation.function)),
            ("module", json!(profile.tree.module_name(annotation.module))),
            (
                "sum",
                figures::json_row(profile, [], &annotation.figures).into(),
            ),
            ("files", annotation.files.iter().map(file).collect()),
            ("lines", self.lines().map(row).collect()),
            ("loops", annotation.loops.iter().map(of_loop).collect()),
            (
                "instructions",
                self.instructions()
                    .zip(&annotation.instructions)
                    .map(instruction)
                    .collect(),
            ),
        ]));
        output::write_json(&json, out)
    }

    /// The lines, then the instructions.
    pub fn write_csv(&self, out: &mut dyn Write) -> io::Result<()> {
        let (truncated_titles, truncated) = truncation::csv_columns(self.profile);
        let header = ["kind"]
            .into_iter()
            .chain(FIELD_NAMES)
            .map(str::to_owned)
            .chain(figures::csv_header(self.profile))
            .chain(truncated_titles);
        let row = |kind: &str, (mut fields, figures): (Vec<Value>, &[Figures])| {
            fields.resize(FIELD_NAMES.len(), Value::Null);
            fields.insert(0, json!(kind));
            fields.extend(figures::csv_values(self.profile, figures));
            fields.extend_from_slice(&truncated);
            fields
        };
        let lines = self.lines().map(|line| row("line", line));
        output::write_csv(
            header,
            lines.chain(
                self.instructions()
                    .map(|instruction| row("instruction", instruction)),
            ),
            out,
        )
    }
}
