//! An annotated function for a terminal: each source file, then the instructions.

use std::io::{self, Write};

use pitot_analysis::{
    AnnotatedLoop, CallTree, Figures, Instruction, SourceFile, SourceState, near_samples,
};
use pitot_export::printable;

use super::Annotated;
use crate::columns::Columns;
use crate::table::{Align, Table};
use crate::{numbers, truncation};

/// What the shares, the line's number and its text take of a terminal.
const OTHER_WIDTH: usize = 70;
/// Of a longer function, only the instructions this near to a sample are shown.
const MAX_WHOLE: usize = 80;
const CONTEXT: usize = 4;

struct Sections<'a> {
    columns: Columns<'a>,
    event: usize,
    /// The function's total count, which shares are of.
    whole: u64,
    width: Option<usize>,
}

impl Annotated<'_> {
    pub fn write_table(
        &self,
        shows_all: bool,
        width: Option<usize>,
        out: &mut dyn Write,
    ) -> io::Result<()> {
        let (profile, annotation) = (self.profile, &self.annotation);
        let order = profile.default_order();
        let (event, room) = (
            profile.event_of(order),
            width.map(|width| width.saturating_sub(OTHER_WIDTH)),
        );
        let (Figures { own, total }, overview) =
            (annotation.figures[event], &profile.overview.events[event]);
        let whole = profile.overview.whole_count(event);
        let title = format!(
            "{} in {}: {} of {} in its own code and what is inlined into it, and {} with what it calls",
            annotation.function,
            profile.tree.module_name(annotation.module),
            numbers::percent(own.count, whole),
            overview.name,
            numbers::percent(total.count, whole),
        );
        writeln!(
            out,
            "{}\nThe shares below are of the latter.",
            printable(&title)
        )?;
        truncation::write_line(profile, event, out)?;

        let lines = annotation
            .files
            .iter()
            .flat_map(|file| &file.lines)
            .map(|line| &line.figures[..]);
        let rows = lines.chain(
            annotation
                .instructions
                .iter()
                .map(|instruction| &instruction.figures[..]),
        );
        let sections = Sections {
            columns: Columns::new(profile, order, rows, room, self.shows_raw_events),
            event,
            whole: total.count,
            width,
        };
        for file in &annotation.files {
            sections.write_source(file, out)?;
        }
        if !annotation.loops.is_empty() {
            sections.write_loops(&profile.tree, &annotation.loops, out)?;
        }
        if !annotation.instructions.is_empty() {
            sections.write_instructions(&annotation.instructions, shows_all, out)?;
        }
        sections.columns.write_legend(out)
    }
}

impl Sections<'_> {
    fn table(&self, last: &[(&str, Align)]) -> Table {
        let shares = [("Self", Align::Right), ("Total", Align::Right)];
        Table::new(
            shares
                .into_iter()
                .chain(self.columns.titles())
                .chain(last.iter().copied()),
        )
    }

    /// Blank without samples, so that the eye finds the rest.
    fn cells(&self, figures: &[Figures]) -> Vec<String> {
        let mut cells = Vec::new();
        if figures.iter().any(|figures| figures.total.samples > 0) {
            let Figures { own, total } = figures[self.event];
            cells.extend([own, total].map(|weight| numbers::percent(weight.count, self.whole)));
            cells.extend(self.columns.cells(figures));
        }
        cells.resize(2 + self.columns.titles().count(), String::new());
        cells
    }

    fn gap(&self) -> impl Iterator<Item = String> {
        self.cells(&[]).into_iter().chain(["...".into()])
    }

    fn write_source(&self, file: &SourceFile, out: &mut dyn Write) -> io::Result<()> {
        let remark = match file.state {
            SourceState::Found => "",
            SourceState::Changed => " (changed since it was built)",
            SourceState::Missing => " (not found)",
        };
        writeln!(out, "\n{}{remark}", printable(&file.path))?;
        let mut table = self.table(&[("Line", Align::Right), ("Source", Align::Left)]);
        let mut previous = None;
        for line in &file.lines {
            if line.text.is_some() && previous.is_some_and(|previous| previous < line.number - 1) {
                table.push(self.gap());
            }
            previous = Some(line.number);
            let text = line
                .text
                .as_deref()
                .unwrap_or_default()
                .replace('\t', "    ");
            table.push(
                self.cells(&line.figures)
                    .into_iter()
                    .chain([line.number.to_string(), text]),
            );
        }
        table.write(self.width, out)
    }

    fn write_loops(
        &self,
        tree: &CallTree,
        loops: &[AnnotatedLoop],
        out: &mut dyn Write,
    ) -> io::Result<()> {
        let titles = tree
            .loop_columns()
            .map(|column| (column.title, Align::Right));
        let last = [("Address", Align::Right), ("Loop", Align::Left)];
        let mut table = self.table(&Vec::from_iter(titles.chain(last)));
        for &AnnotatedLoop { site, ref figures } in loops {
            let cells = tree
                .loop_columns()
                .map(|column| tree.loop_cell(column, site));
            let last = [format!("{:#x}", site.address), tree.loop_label(site)];
            table.push(self.cells(figures).into_iter().chain(cells).chain(last));
        }
        writeln!(out)?;
        table.write(self.width, out)
    }

    fn write_instructions(
        &self,
        instructions: &[Instruction],
        shows_all: bool,
        out: &mut dyn Write,
    ) -> io::Result<()> {
        let mut is_shown = near_samples(instructions, CONTEXT);
        if shows_all || instructions.len() <= MAX_WHOLE {
            is_shown.fill(true);
        }
        let mut table = self.table(&[
            ("Address", Align::Right),
            ("Line", Align::Left),
            ("Instruction", Align::Left),
        ]);
        let mut previous = None;
        for (index, instruction) in instructions
            .iter()
            .enumerate()
            .filter(|&(index, _)| is_shown[index])
        {
            if index > 0 && (instruction.follows_gap || !is_shown[index - 1]) {
                table.push(self.gap());
                previous = None;
            }
            let line = instruction.line.as_ref();
            let place = line
                .filter(|_| line != previous)
                .map(|(file, line)| pitot_analysis::file_and_line(file, *line));
            previous = line;
            let last = [
                format!("{:#x}", instruction.address),
                place.unwrap_or_default(),
                instruction.drawn().unwrap_or_default(),
            ];
            table.push(self.cells(&instruction.figures).into_iter().chain(last));
        }
        writeln!(out)?;
        table.write(self.width, out)?;
        match is_shown.iter().filter(|&&is_shown| !is_shown).count() {
            0 => Ok(()),
            more => writeln!(
                out,
                "... and {} far from any sample; --limit 0 shows all",
                numbers::several(more as u64, "instruction")
            ),
        }
    }
}
