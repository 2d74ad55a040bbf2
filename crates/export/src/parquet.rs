//! Parquet, with a row for each sample. One row group is held at a time.

use std::io::{self, Write};
use std::sync::Arc;

use parquet::basic::Compression;
use parquet::data_type::{
    BoolType, ByteArray, ByteArrayType, DataType, DoubleType, Int32Type, Int64Type,
};
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::KeyValue;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::writer::{SerializedFileWriter, SerializedRowGroupWriter};
use parquet::schema::parser::parse_message_type;
use parquet::schema::types::ColumnPath;
use pitot_analysis::{Field, FieldReader, Sample, Samples, Site, TRUNCATED, Value, ValueType};
use serde_json::json;

const GROUP_ROWS: usize = 1 << 17;
const BATCH_ROWS: usize = 512;

/// Readers may go by position, so fields that are not named here come after these.
const FIRST_COLUMNS: [&str; 17] = [
    "time_us",
    "rank",
    "run",
    "event",
    "period",
    "pid",
    "process",
    "tid",
    "thread",
    "cpu",
    "function",
    "module",
    "file",
    "line",
    "address",
    "stack_end",
    "stack",
];

#[derive(Clone, Copy)]
enum Column {
    Time,
    Run,
    Event,
    Period,
    Stack,
    Field(&'static Field),
}

impl Column {
    fn all(samples: &Samples) -> Vec<(&'static str, Self)> {
        let has_data = samples.profile.overview.has_data();
        let mut all = vec![
            ("time_us", Self::Time),
            ("run", Self::Run),
            ("event", Self::Event),
            ("period", Self::Period),
            ("stack", Self::Stack),
        ];
        all.extend(
            Field::ALL
                .iter()
                .filter(|field| has_data || !field.is_of_data())
                .map(|field| (field.name, Self::Field(field))),
        );
        all.sort_by_key(|(name, _)| {
            FIRST_COLUMNS
                .iter()
                .position(|first| first == name)
                .unwrap_or(usize::MAX)
        });
        all
    }

    fn declaration(self, name: &str) -> String {
        match self {
            Self::Time | Self::Period => format!("required int64 {name};"),
            Self::Run => format!("required int32 {name};"),
            Self::Event => format!("required binary {name} (STRING);"),
            Self::Stack => format!(
                "required group {name} (LIST) {{ repeated group list {{ required binary element (STRING); }} }}"
            ),
            Self::Field(field) => match field.value_type {
                ValueType::Text => format!("optional binary {name} (STRING);"),
                ValueType::Number => format!("optional int32 {name};"),
                ValueType::Flag => format!("optional boolean {name};"),
                ValueType::Decimal => format!("optional double {name};"),
                // With a null among them, pandas would round addresses to floats.
                ValueType::Address => format!("required int64 {name} (INTEGER(64, false));"),
            },
        }
    }
}

pub fn write_parquet(samples: &Samples, out: &mut dyn Write) -> io::Result<()> {
    let overview = &samples.profile.overview;
    let warnings: Vec<_> = overview
        .warnings
        .iter()
        .map(|warning| &warning.message)
        .collect();
    let diagnostics = (overview.warnings.iter())
        .map(|own| json!({"code": own.code, "message": own.message, "help": own.help}));
    let properties = WriterProperties::builder()
        .set_compression(Compression::SNAPPY)
        .set_column_statistics_enabled(
            ColumnPath::new(["stack", "list", "element"].map(String::from).into()),
            EnabledStatistics::None,
        )
        .set_key_value_metadata(Some(vec![
            KeyValue::new("pitot.status".into(), overview.status.as_str().to_owned()),
            KeyValue::new("pitot.warnings".into(), serde_json::to_string(&warnings)?),
            KeyValue::new(
                "pitot.diagnostics".into(),
                serde_json::Value::from_iter(diagnostics).to_string(),
            ),
        ]));
    let declarations = String::from_iter(
        Column::all(samples)
            .iter()
            .map(|(name, own)| own.declaration(name)),
    );
    let schema = Arc::new(parse_message_type(&format!(
        "message samples {{ {declarations} }}"
    ))?);
    // The library wants a sink that may move between threads, which standard output's lock is not.
    let mut file = SerializedFileWriter::new(Vec::new(), schema, Arc::new(properties.build()))?;
    let (columns, mut rows) = (Columns::new(samples), Vec::new());
    let mut write_group = |rows: &mut Vec<Sample>| -> io::Result<()> {
        let writer = file.next_row_group()?;
        columns.write(Group { writer, rows })?;
        rows.clear();
        out.write_all(&std::mem::take(file.inner_mut()))
    };
    samples.try_for_each(|sample| {
        rows.push(sample);
        if rows.len() < GROUP_ROWS {
            Ok(())
        } else {
            write_group(&mut rows)
        }
    })?;
    if !rows.is_empty() {
        write_group(&mut rows)?;
    }
    out.write_all(&file.into_inner()?)
}

/// Texts that many rows share are made once.
struct Columns<'a> {
    samples: &'a Samples<'a>,
    functions: Vec<ByteArray>,
    reader: FieldReader,
}

impl<'a> Columns<'a> {
    fn new(samples: &'a Samples<'a>) -> Self {
        let tree = &samples.profile.tree;
        let functions = tree
            .functions()
            .map(|function| (*function.name).into())
            .collect();
        Self {
            samples,
            functions,
            reader: FieldReader::new(Field::ALL, tree),
        }
    }

    fn write(&self, mut group: Group) -> Result<()> {
        let (tree, overview) = (&self.samples.profile.tree, &self.samples.profile.overview);
        let signed = |value: u64| Some(i64::try_from(value).unwrap_or(i64::MAX));
        let truncated = ByteArray::from(TRUNCATED);
        let name = |site: Option<Site>| {
            site.map_or(&truncated, |site| &self.functions[site.function as usize])
                .clone()
        };
        for (_, column) in Column::all(self.samples) {
            match column {
                Column::Time => group.column::<Int64Type>(|row| signed(row.time_us)),
                Column::Period => group.column::<Int64Type>(|row| signed(row.period)),
                Column::Run => group.column::<Int32Type>(|row| {
                    Some(overview.runs[row.run as usize].run.id.cast_signed())
                }),
                Column::Event => {
                    group.texts(|row| (*overview.events[row.event as usize].name).into())
                }
                Column::Stack => group.lists::<ByteArrayType>(|row, names| {
                    let start = names.len();
                    names.extend(tree.stack(row.node).map(name));
                    names[start..].reverse();
                }),
                Column::Field(field) => self.write_field(field, &mut group),
            }?;
        }
        group.writer.close().map(drop)
    }

    fn write_field(&self, field: &Field, group: &mut Group) -> Result<()> {
        let value = |row: &Sample| {
            let origin = self.samples.origin_of(row);
            self.reader
                .read(field, &self.samples.profile.tree, row.node, &origin)
        };
        match field.value_type {
            ValueType::Text => group.texts(value),
            ValueType::Number => group.column::<Int32Type>(|row| match value(row) {
                Value::Number(number) => Some(number.cast_signed()),
                _ => None,
            }),
            ValueType::Flag => group.column::<BoolType>(|row| match value(row) {
                Value::Flag(flag) => Some(flag),
                _ => None,
            }),
            ValueType::Decimal => group.column::<DoubleType>(|row| match value(row) {
                Value::Decimal(number) => Some(number.get()),
                _ => None,
            }),
            ValueType::Address => group.column::<Int64Type>(|row| match value(row) {
                Value::Address(address) => Some(address.cast_signed()),
                _ => Some(0),
            }),
        }
    }
}

struct Group<'a> {
    writer: SerializedRowGroupWriter<'a, Vec<u8>>,
    rows: &'a [Sample],
}

impl Group<'_> {
    fn column<T: DataType>(
        &mut self,
        mut value: impl FnMut(&Sample) -> Option<T::T>,
    ) -> Result<()> {
        self.lists::<T>(|row, values| values.extend(value(row)))
    }

    fn texts<'t>(&mut self, value: impl Fn(&Sample) -> Value<'t>) -> Result<()> {
        // Neighbouring rows mostly have one text, and then share its allocation.
        let mut last = ByteArray::from("");
        self.column::<ByteArrayType>(|row| {
            let Value::Text(text) = value(row) else {
                return None;
            };
            if last.data() != text.as_bytes() {
                last = (*text).into();
            }
            Some(last.clone())
        })
    }

    /// Writes the next column, with the values that `push` adds for each row. None is a null.
    fn lists<T: DataType>(&mut self, mut push: impl FnMut(&Sample, &mut Vec<T::T>)) -> Result<()> {
        let column = self.writer.next_column()?;
        let mut column = column.ok_or(ParquetError::General("the schema lacks a column".into()))?;
        for rows in self.rows.chunks(BATCH_ROWS) {
            let (mut values, mut definitions, mut repetitions) =
                (Vec::new(), Vec::new(), Vec::new());
            for row in rows {
                let start = values.len();
                push(row, &mut values);
                let added = values.len() - start;
                definitions.extend(std::iter::repeat_n(i16::from(added > 0), added.max(1)));
                repetitions.extend((0..added.max(1)).map(|position| i16::from(position > 0)));
            }
            column
                .typed::<T>()
                .write_batch(&values, Some(&definitions), Some(&repetitions))?;
        }
        column.close()
    }
}
