//! A view as lines of text, for the screen or for a pipe.

use std::ops::Range;

use pitot_export::printable;
use pitot_report::numbers;
use pitot_report::table::{Align, Table, shortened};
use ratatui_core::layout::Rect;
use ratatui_core::style::Style;
use ratatui_core::terminal::Frame;

use super::output::Output;
use super::rows::{By, Direction};
use super::snapshot::Snapshot;
use super::view::{Page, View};

const MAX_MODULE_WIDTH: usize = 20;
const MAX_STEP_WIDTH: usize = 30;
const MAX_STEPS_SHOWN: usize = 3;

const HELP: &str = "\
Up, Down, j, k   Select a row; also PgUp, PgDn, Home and End
Enter, Right     A function's callers, and then theirs; any other row's functions
c, d             The callers, or the callees, of the selected function
Left, Esc        Go back
Tab              Rows by function, module, thread or process
t                Order by total, or by self
/                Keep the rows that have this text
e                The next event
K, U             Hide the kernel's samples, or all others
Space, f         Freeze the figures, or let them go on
z                Forget the samples so far
o                What the program has written
Ctrl-L           Draw the screen again
q                Leave, and let a launched program run on
Ctrl-C           Leave, and interrupt it";

fn heading(view: &View, snapshot: &Snapshot) -> [String; 2] {
    let whole = view.rows.whole;
    let mut facts = Vec::new();
    if let Some((event, loss)) = snapshot.events.get(view.event) {
        facts.push(format!(
            "{}: {}, {} in the last {:.1} s",
            event.name,
            numbers::count(whole.count, event.unit),
            numbers::several(whole.samples, "sample"),
            snapshot.span.as_secs_f64()
        ));
        facts.extend((!event.kernel).then(|| "user mode only".into()));
        facts.extend((loss.lost > 0).then(|| format!("{} lost", numbers::grouped(loss.lost))));
        facts.extend((loss.thinned > 0).then(|| "rate lowered".into()));
        facts.extend((loss.throttled > 0).then(|| "throttled".into()));
    }
    let states = [
        (view.is_filtered, "filtered"),
        (view.hides_kernel, "kernel hidden"),
        (view.hides_user, "user mode hidden"),
        (view.is_frozen, "frozen"),
    ];
    facts.extend((states.iter().filter(|own| own.0)).map(|own| own.1.into()));
    [snapshot.title.clone(), facts.join("; ")].map(|line| printable(&line).into_owned())
}

/// What the rows are, unless that is all there is.
fn subtitle(view: &View) -> String {
    let mut parts = Vec::new();
    if let Some((direction, path)) = &view.question.path {
        let (noun, arrow) = match direction {
            Direction::Callers => ("Callers", " <- "),
            Direction::Callees => ("Callees", " -> "),
        };
        let mut steps = Vec::from_iter(path.iter().map(|it| shortened(&it.text, MAX_STEP_WIDTH)));
        if steps.len() > MAX_STEPS_SHOWN {
            steps.splice(1..=steps.len() - MAX_STEPS_SHOWN, ["...".into()]);
        }
        parts.push(format!("{noun} of {}", steps.join(arrow)));
    }
    let within = view.question.within.iter();
    parts.extend(within.map(|(_, name)| format!("Only {} {}", name.text, name.place)));
    parts.extend((!view.search.is_empty()).then(|| format!("Rows with {}", view.search)));
    printable(&parts.join("; ")).into_owned()
}

/// The titles, and then a line for each of these rows.
fn table(view: &View, rows: Range<usize>, width: Option<usize>) -> Vec<String> {
    let (place, name) = match view.question.by {
        By::Function => (Some(("Module", Align::Left)), ("Function", Align::Function)),
        By::Module => (None, ("Module", Align::Left)),
        By::Thread => (Some(("TID", Align::Right)), ("Thread", Align::Left)),
        By::Process => (Some(("PID", Align::Right)), ("Process", Align::Left)),
    };
    // As wide as their figures can be, so that the columns stand still.
    let figures = ["  Self", " Total", "Samples"].map(|title| (title, Align::Right));
    let mut table = Table::new(figures.into_iter().chain(place).chain([name]));
    for (name, figures) in view.rows.rows.iter().take(rows.end).skip(rows.start) {
        let shares = [figures.own, figures.total]
            .map(|own| numbers::percent(own.count, view.rows.whole.count));
        let samples = numbers::grouped(figures.part(view.sorts_by_total()).samples);
        let room = width.map_or(usize::MAX, |_| MAX_MODULE_WIDTH);
        let place = place.map(|_| shortened(&name.place, room));
        let cells = shares.into_iter().chain([samples]).chain(place);
        table.push(cells.chain([name.text.to_string()]));
    }
    let mut text = Vec::new();
    // Memory takes whatever it is given.
    let _ = table.write(width, &mut text);
    String::from_utf8_lossy(&text)
        .lines()
        .map(Into::into)
        .collect()
}

pub fn plain(view: &View, snapshot: &Snapshot, max_rows: usize, width: Option<usize>) -> String {
    let mut lines = Vec::from(heading(view, snapshot));
    lines.extend(Some(subtitle(view)).filter(|line| !line.is_empty()));
    lines.extend(table(view, 0..max_rows, width));
    lines.join("\n") + "\n\n"
}

fn footer(view: &View, output: Option<&Output>) -> String {
    let written = output.map(Output::total).filter(|&bytes| bytes > 0);
    let opens = match (view.question.by, &view.question.path) {
        (By::Function, Some((Direction::Callees, _))) => "callees",
        (By::Function, _) => "callers",
        _ => "functions",
    };
    match view.page {
        Page::Rows if view.is_searching => format!("/{}_", printable(&view.search)),
        Page::Rows => format!(
            "Enter {opens}  Left back  Tab by  / search  {}? keys  q quit",
            written.map_or("", |_| "o output  ")
        ),
        Page::Output | Page::Help => "Any key goes back  q quit".into(),
    }
}

pub fn page(frame: &mut Frame, view: &mut View, snapshot: &Snapshot, output: Option<&Output>) {
    let Rect { width, height, .. } = frame.area();
    let (plain, bold, reversed) = (Style::new(), Style::new().bold(), Style::new().reversed());
    let [title, facts] = heading(view, snapshot);
    let mut lines = vec![(title, bold), (facts, plain)];
    // Those two, the subtitle and the footer.
    let room = usize::from(height).saturating_sub(4);
    match view.page {
        Page::Help => lines.extend(
            [""].into_iter()
                .chain(HELP.lines())
                .map(|it| (it.into(), plain)),
        ),
        Page::Output => {
            lines.push(("The program's output".into(), bold));
            let written = output
                .into_iter()
                .flat_map(|output| output.last_lines(room));
            lines.extend(written.map(|line| (line, plain)));
        }
        Page::Rows => {
            let position = view.position();
            view.height = room.saturating_sub(1).max(1);
            view.scroll = (view.scroll).clamp(position.saturating_sub(view.height - 1), position);
            lines.push((subtitle(view), plain));
            let shown = view.scroll..view.scroll + view.height;
            for (number, line) in table(view, shown, Some(width.into()))
                .into_iter()
                .enumerate()
            {
                lines.push(match number {
                    0 => (line, bold),
                    _ if view.scroll + number - 1 == position => (line, reversed),
                    _ => (line, plain),
                });
            }
            let none = match view.question.path {
                _ if snapshot.is_empty() => "No samples yet.",
                Some(_) if view.search.is_empty() => "It has none in these samples.",
                _ => "No row fits.",
            };
            lines.extend(view.rows.rows.is_empty().then(|| (none.into(), plain)));
        }
    }
    lines.resize(
        usize::from(height).saturating_sub(1),
        (String::new(), plain),
    );
    lines.push((footer(view, output), reversed));
    let buffer = frame.buffer_mut();
    for (y, (line, style)) in (0..height).zip(lines) {
        buffer.set_style(Rect::new(0, y, width, 1), style);
        buffer.set_string(0, y, line, style);
    }
}
