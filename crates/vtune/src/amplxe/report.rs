//! `-report`

use std::path::Path;

use pitot_report::problem::Problem;
use pitot_report::{heading, message, output};

use super::options::{LoopMode, Options};
use super::source_object::SourceObject;
use super::{result_name, summary};
use crate::call::Call;
use crate::console::{Console, print};
use crate::sheet::{self, Figures, Label, Query, Sheet, Shown};
use crate::values::{number, one_of};

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Summary,
    Hotspots,
    Waits,
    Events,
    TopDown,
    CallStacks,
    CallGraph,
}

impl Kind {
    /// Whether a row means something only among its neighbours.
    fn is_of_stacks(self) -> bool {
        matches!(self, Self::TopDown | Self::CallStacks | Self::CallGraph)
    }
}

#[derive(PartialEq)]
enum Format {
    Text,
    /// With its delimiter.
    Csv(String),
    Html,
}

const KINDS: [(&str, Kind); 7] = [
    ("summary", Kind::Summary),
    ("hotspots", Kind::Hotspots),
    ("wait-time", Kind::Waits),
    ("hw-events", Kind::Events),
    ("top-down", Kind::TopDown),
    ("callstacks", Kind::CallStacks),
    ("gprof-cc", Kind::CallGraph),
];

pub fn run(options: &Options, console: &mut Console) -> Result<(), Problem> {
    let kind = one_of(
        "-report",
        &options.text("report").unwrap_or_default(),
        &KINDS,
    )?;
    if options.texts("result-dir").count() > 1 {
        return Err(Problem::new(
            "-report takes one result",
            "`pitot diff BEFORE AFTER` compares two",
        ));
    }
    if ["group-by", "filter"]
        .iter()
        .any(|name| options.list(name) == ["?"])
    {
        let names = Label::all()
            .into_iter()
            .map(|(name, _)| format!("{name}\n"));
        return print(&String::from_iter(names));
    }
    let (mut query, format) = (query(kind, options, console)?, format(options, console)?);
    let object = SourceObject::of(options, &mut query, console)?;
    show_loops(
        options.loop_mode()?,
        !kind.is_of_stacks() && object.is_none(),
        &mut query,
        console,
    );
    if object.is_some() && (kind.is_of_stacks() || kind == Kind::Summary) {
        return Err(Problem::new(
            "this report cannot show a -source-object",
            "use -report hotspots or hw-events",
        ));
    } else if object.is_none() && options.value("source-search-dir").is_some() {
        console.ignore("-source-search-dir", "has no effect without -source-object");
    }
    let delimiter = match &format {
        Format::Csv(delimiter) => Some(delimiter.as_str()),
        _ => None,
    };
    let choices = [
        ("values", Shown::Values),
        ("samples", Shown::Samples),
        ("percent", Shown::Percent),
    ];
    let shown = options
        .text("show-as")
        .map(|text| one_of("-show-as", &text, &choices))
        .transpose()?;
    let limit = options
        .text("limit")
        .map(|text| number("-limit", &text))
        .transpose()?
        .map(|limit| limit as usize);

    let path = result_name::for_reading(options)?;
    let search_dirs = options.search_dirs(console);
    let named = search_dirs.name(&path, console)?;
    let mut call = query.to_call(&path);
    if let Some(object) = &object {
        call = Call::new("annotate");
        query.add_filters(call.arg(&object.function).arg(&path));
    }
    call.args(kind.is_of_stacks().then_some("--tree"));
    if let Some(limit) = limit {
        call.option("--limit", limit.to_string());
    }
    console.announce(call.args(delimiter.map(|_| "--format=csv")));
    let limit = limit.unwrap_or(match kind {
        Kind::Summary => summary::TOP_ROWS,
        _ => usize::MAX,
    });
    let (result, profile) = query.load(&named.path)?;
    message::warnings(&profile.overview.warnings);
    let shown_or_values = shown.unwrap_or(Shown::Values);
    let mut figures = Figures::of(&profile, shown_or_values, kind == Kind::Events, console);
    let is_of_waits = kind == Kind::Waits || query.groups.iter().any(Label::is_of_waits);
    if is_of_waits && !figures.has_waits() {
        return Err(Problem::new(
            format!("{} has no waits", path.display()),
            "record them with -collect threading",
        ));
    }
    if is_of_waits {
        figures.keep_only_waits();
    } else if matches!(kind, Kind::TopDown | Kind::CallStacks) {
        figures.lead_with_waits();
    }
    let mut sheet = match kind {
        Kind::Summary | Kind::Hotspots | Kind::Waits | Kind::Events => match &object {
            Some(object) => object.sheet(&result, &profile, &figures, &search_dirs.sources)?,
            None => sheet::flat(&query, &figures),
        },
        Kind::CallGraph => sheet::call_graph(&figures, limit),
        Kind::TopDown => sheet::top_down(&figures, shown),
        Kind::CallStacks => sheet::call_stacks(&figures, limit),
    };
    if options.list("column") == ["?"] {
        return print(
            &sheet
                .header
                .iter()
                .map(|title| format!("{}\n", pitot_export::printable(title)))
                .collect::<String>(),
        );
    }
    arrange(&mut sheet, kind, options, console)?;
    if !matches!(kind, Kind::CallStacks | Kind::CallGraph) {
        sheet.truncate(limit);
    }
    let mut tables = Vec::new();
    if kind == Kind::Summary && figures.has_waits() {
        let by_object = query.by_object();
        let profile = by_object.load_from(&result)?;
        let mut figures = Figures::of(&profile, shown_or_values, false, console);
        figures.keep_only_waits();
        let mut objects = sheet::flat(&by_object, &figures);
        objects.truncate(limit);
        tables.push(("Top Waiting Objects", objects));
    }
    output::to_file_or_stdout(options.value("report-output").map(Path::new), |out| {
        let title = heading::subject(&result.parts[0].manifest);
        match (kind, format == Format::Html) {
            (Kind::Summary, true) => {
                let totals = ("Summary", summary::sheet(&result, &figures));
                tables.splice(..0, [totals, ("Top Hotspots", sheet)]);
                sheet::write_page(&title, &tables, out)
            }
            (Kind::Summary, false) => {
                tables.insert(0, ("Top Hotspots", sheet));
                summary::write(&result, &figures, tables, delimiter, out)
            }
            (_, true) => {
                let name = options.text("report").unwrap_or_default();
                sheet::write_page(&title, &[(&name, sheet)], out)
            }
            (_, false) => sheet.write(delimiter, out),
        }
    })
}

/// Loops take the place of functions.
fn show_loops(mode: LoopMode, is_flat: bool, query: &mut Query, console: &mut Console) {
    let functions = (query.groups.iter_mut()).find(|label| is_flat && **label == Label::FUNCTION);
    match (mode, functions) {
        (LoopMode::Functions, _) => {}
        (_, None) => console.warn("-loop-mode is passed over, since this is no flat report by function; `-report hotspots` has the loops"),
        (LoopMode::Both, Some(label)) => {
            *label = Label::LOOP_OR_FUNCTION;
            query.details.retain(|label| *label != Label::FUNCTION_FILE);
        }
        (LoopMode::Loops, Some(label)) => {
            *label = Label::NEAREST_LOOP;
            // They are the sampled frame's, which may be a callee.
            (query.details).retain(|label| ![Label::FUNCTION_FILE, Label::MODULE].contains(label));
        }
    }
}

fn query(kind: Kind, options: &Options, console: &mut Console) -> Result<Query, Problem> {
    let mut query = Query::default();
    // That has rows of its own.
    let has_object = options.value("source-object").is_some();
    for name in options.list("group-by").into_iter().filter(|_| !has_object) {
        let label = Label::named("-group-by", &name)?;
        // A line's number means nothing without its file.
        let labels = (label == Label::LINE)
            .then_some(Label::FILE)
            .into_iter()
            .chain([label]);
        query.groups.extend(Vec::from_iter(
            labels.filter(|label| !query.groups.contains(label)),
        ));
    }
    if query.groups.is_empty() {
        query.groups.push(Label::FUNCTION);
    }
    for filter in options.texts("filter") {
        let Some((name, value)) = filter.split_once('=') else {
            console.warn(format!("-filter {filter} has no `=`, and is passed over"));
            continue;
        };
        let (name, is_equal) = name
            .strip_suffix('!')
            .map_or((name, true), |name| (name, false));
        query.require(
            Label::named("a column of -filter", name)?,
            is_equal,
            value.trim().trim_matches('"'),
        );
    }
    if options.texts("time-filter").count() > 1 {
        return Err(Problem::new(
            "pitot takes one -time-filter, and the figures would mean something else without the others",
            "make a report for each range",
        ));
    }
    options
        .text("time-filter")
        .map(|range| query.limit_time(&range))
        .transpose()?;

    if kind.is_of_stacks() {
        if let Some(label) = query.groups.iter().find(|&&own| own != Label::FUNCTION) {
            return Err(Problem::new(
                format!("pitot cannot group this report by {}", label.title),
                "-filter works here; so do `pitot report --tree --by thread` and --callers",
            ));
        }
        return Ok(query);
    }
    let implied = [
        (Label::FUNCTION, Label::MODULE),
        (Label::ADDRESS, Label::MODULE),
        (Label::THREAD, Label::TID),
        (Label::PROCESS, Label::PID),
        (Label::PID, Label::PROCESS),
        (Label::OBJECT, Label::WAIT),
    ];
    for (group, detail) in implied {
        if query.groups.contains(&group) && query.labels().all(|label| label != detail) {
            query.details.push(detail);
        }
    }
    if kind != Kind::Summary
        && query.groups.contains(&Label::FUNCTION)
        && !query.groups.contains(&Label::FILE)
    {
        query.details.push(Label::FUNCTION_FILE);
    }
    Ok(query)
}

fn format(options: &Options, console: &mut Console) -> Result<Format, Problem> {
    let given = (options.text("csv-delimiter")).filter(|text| !text.is_empty());
    let default = if given.is_some() { "csv" } else { "text" };
    let name = options.text("format").unwrap_or(default.into());
    let format = match one_of(
        "-format",
        &name,
        &["text", "csv", "html"].map(|it| (it, it)),
    )? {
        "csv" => {
            return Ok(Format::Csv(sheet::delimiter(
                given.as_deref().unwrap_or(","),
            )));
        }
        "html" => Format::Html,
        _ => Format::Text,
    };
    if given.is_some() {
        console.ignore(
            "-csv-delimiter",
            &format!("has no effect with -format {name}"),
        );
    }
    Ok(format)
}

fn arrange(
    sheet: &mut Sheet,
    kind: Kind,
    options: &Options,
    console: &mut Console,
) -> Result<(), Problem> {
    for (option, is_descending) in [("sort-asc", false), ("sort-desc", true)] {
        // The sort is stable, so the first column decides if it comes last.
        for title in options.list(option).iter().rev() {
            if kind.is_of_stacks() {
                console.warn(format!(
                    "-{option} is passed over, since the rows of a stack must stay together"
                ));
                break;
            }
            let exact = sheet
                .header
                .iter()
                .position(|known| known.eq_ignore_ascii_case(title));
            let column = exact.or(sheet.columns_like(title).first().copied());
            let missing = || {
                Problem::new(
                    format!("there is no column `{title}` to sort by"),
                    format!("this report has {}", sheet.header.join(", ")),
                )
            };
            sheet.sort(column.ok_or_else(missing)?, is_descending);
        }
    }
    let (titles, mut wanted) = (options.list("column"), Vec::new());
    for title in &titles {
        match sheet.columns_like(title) {
            found if found.is_empty() => console.warn(format!(
                "this report has no column `{title}`; -column=? lists those that it has"
            )),
            found => wanted.extend(found),
        }
    }
    if !titles.is_empty() {
        // Without its names, a call graph would say nothing.
        wanted.extend(
            sheet
                .columns_like("Name")
                .iter()
                .filter(|_| kind == Kind::CallGraph),
        );
        sheet.keep_columns(&wanted);
    }
    Ok(())
}
