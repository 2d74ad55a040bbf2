//! Parquet, with a row for each sample. One row group is held at a time.

use std::io::{self, Write};
use std::sync::Arc;

use parquet::basic::Compression;
use parquet::data_type::{ByteArray, ByteArrayType, DataType, Int32Type, Int64Type};
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::KeyValue;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::writer::{SerializedFileWriter, SerializedRowGroupWriter};
use parquet::schema::parser::parse_message_type;
use parquet::schema::types::ColumnPath;
use pitot_analysis::{Sample, Samples, TRUNCATED};
use pitot_result::{Caller, StackEnd};

const GROUP_ROWS: usize = 1 << 17;
const BATCH_ROWS: usize = 512;

/// `Columns::write` follows this order.
const SCHEMA: &str = "message samples {
    required int64 time_us;
    optional int32 rank;
    required int32 run;
    required binary event (STRING);
    required int64 period;
    required int32 pid;
    required binary process (STRING);
    required int32 tid;
    required binary thread (STRING);
    optional int32 cpu;
    required binary function (STRING);
    required binary module (STRING);
    optional binary file (STRING);
    optional int32 line;
    required int64 address (INTEGER(64, false));
    required binary stack_end (STRING);
    required group stack (LIST) { repeated group list { required binary element (STRING); } }
}";

pub fn write_parquet(samples: &Samples, out: &mut dyn Write) -> io::Result<()> {
    let overview = &samples.profile.overview;
    let warnings: Vec<_> = overview
        .warnings
        .iter()
        .map(|warning| &warning.message)
        .collect();
    let properties = WriterProperties::builder()
        .set_compression(Compression::SNAPPY)
        .set_column_statistics_enabled(
            ColumnPath::new(["stack", "list", "element"].map(String::from).into()),
            EnabledStatistics::None,
        )
        .set_key_value_metadata(Some(vec![
            KeyValue::new("pitot.status".into(), overview.status.as_str().to_owned()),
            KeyValue::new("pitot.warnings".into(), serde_json::to_string(&warnings)?),
        ]));
    let schema = Arc::new(parse_message_type(SCHEMA)?);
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
    /// How the stack of each of the tree's nodes ends.
    ends: Vec<StackEnd>,
}

impl<'a> Columns<'a> {
    fn new(samples: &'a Samples<'a>) -> Self {
        let tree = &samples.profile.tree;
        let mut ends = Vec::new();
        for node in tree.nodes() {
            ends.push(match node.caller {
                Caller::Stack(caller) => ends[caller as usize],
                Caller::End(end) => end,
            });
        }
        let functions = tree
            .functions()
            .map(|function| (*function.name).into())
            .collect();
        Self {
            samples,
            functions,
            ends,
        }
    }

    fn write(&self, mut group: Group) -> Result<()> {
        let (tree, overview) = (&self.samples.profile.tree, &self.samples.profile.overview);
        let run = |row: &Sample| &overview.runs[row.run as usize];
        let thread = |row: &Sample| &self.samples.threads[row.thread as usize];
        let site = |row: &Sample| tree.site(tree.node(row.node).site);
        let signed = |value: u64| Some(i64::try_from(value).unwrap_or(i64::MAX));
        group.column::<Int64Type>(|row| signed(row.time_us))?;
        group.column::<Int32Type>(|row| run(row).rank.map(u32::cast_signed))?;
        group.column::<Int32Type>(|row| Some(run(row).run.id.cast_signed()))?;
        group.texts(|row| Some(&overview.events[row.event as usize].name))?;
        group.column::<Int64Type>(|row| signed(row.period))?;
        group.column::<Int32Type>(|row| Some(thread(row).process.id.cast_signed()))?;
        group.texts(|row| Some(&thread(row).process.name))?;
        group.column::<Int32Type>(|row| Some(thread(row).thread.id.cast_signed()))?;
        group.texts(|row| Some(&thread(row).thread.name))?;
        // An unknown CPU has the largest number.
        group.column::<Int32Type>(|row| row.cpu.try_into().ok())?;
        group.column::<ByteArrayType>(|row| {
            Some(self.functions[site(row).function as usize].clone())
        })?;
        group.texts(|row| Some(tree.module_name(tree.function(site(row).function).module)))?;
        group.texts(|row| site(row).line.map(|(file, _)| tree.file(file)))?;
        group.column::<Int32Type>(|row| site(row).line.map(|(_, line)| line.cast_signed()))?;
        group.column::<Int64Type>(|row| Some(site(row).address.cast_signed()))?;
        group.texts(|row| Some(self.ends[row.node as usize].as_str()))?;
        let truncated = ByteArray::from(TRUNCATED);
        group.lists::<ByteArrayType>(|row, names| {
            let start = names.len();
            let functions = tree
                .walk(row.node)
                .map(|node| tree.site(node.site).function);
            names.extend(functions.map(|function| self.functions[function as usize].clone()));
            names.extend(
                self.ends[row.node as usize]
                    .is_truncated()
                    .then(|| truncated.clone()),
            );
            names[start..].reverse();
        })?;
        group.writer.close().map(drop)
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

    fn texts<'t>(&mut self, text: impl Fn(&Sample) -> Option<&'t str>) -> Result<()> {
        // Neighbouring rows mostly have one text, and then share its allocation.
        let mut last = ByteArray::from("");
        self.column::<ByteArrayType>(|row| {
            let text = text(row)?;
            if last.data() != text.as_bytes() {
                last = text.into();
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
