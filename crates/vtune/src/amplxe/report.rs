//! `-report`

use std::path::Path;

use pitot_report::problem::Problem;
use pitot_report::{message, output};

use super::options::Options;
use super::{result_name, summary};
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
}

const KINDS: [(&str, Kind); 6] = [
    ("summary", Kind::Summary),
    ("hotspots", Kind::Hotspots),
    ("wait-time", Kind::Waits),
    ("hw-events", Kind::Events),
    ("top-down", Kind::TopDown),
    ("callstacks", Kind::CallStacks),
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
    let (query, delimiter) = (query(kind, options, console)?, delimiter(options)?);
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
        .map_or(usize::MAX, |limit| limit as usize);

    let path = result_name::for_reading(options)?;
    let mut call = query.to_call(&path);
    call.args(matches!(kind, Kind::TopDown | Kind::CallStacks).then_some("--tree"));
    if limit < usize::MAX {
        call.option("--limit", limit.to_string());
    }
    console.announce(call.args(delimiter.as_ref().map(|_| "--format=csv")));
    let (result, profile) = query.load(&path)?;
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
        Kind::Summary | Kind::Hotspots | Kind::Waits | Kind::Events => {
            sheet::flat(&query, &figures)
        }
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
    if kind != Kind::CallStacks {
        sheet.truncate(limit);
    }
    let mut tables = Vec::new();
    if kind == Kind::Summary && figures.has_waits() {
        let by_object = query.by_object();
        let profile = by_object.load_from(&result)?;
        let mut figures = Figures::of(&profile, shown_or_values, false, console);
        figures.keep_only_waits();
        tables.push(("Top Waiting Objects", sheet::flat(&by_object, &figures)));
    }
    output::to_file_or_stdout(
        options.value("report-output").map(Path::new),
        |out| match kind {
            Kind::Summary => {
                tables.insert(0, ("Top Hotspots", sheet));
                summary::write(&result, &figures, tables, delimiter.as_deref(), out)
            }
            _ => sheet.write(delimiter.as_deref(), out),
        },
    )
}

fn query(kind: Kind, options: &Options, console: &mut Console) -> Result<Query, Problem> {
    let mut query = Query::default();
    for name in options.list("group-by") {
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
    options
        .text("time-filter")
        .map(|range| query.limit_time(&range))
        .transpose()?;

    if matches!(kind, Kind::TopDown | Kind::CallStacks) {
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

fn delimiter(options: &Options) -> Result<Option<String>, Problem> {
    let format = options
        .text("format")
        .map(|text| one_of("-format", &text, &[("text", false), ("csv", true)]))
        .transpose()?;
    let given = options
        .text("csv-delimiter")
        .filter(|text| !text.is_empty());
    let is_csv = format.unwrap_or(given.is_some());
    Ok(is_csv.then(|| sheet::delimiter(given.as_deref().unwrap_or(","))))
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
            if matches!(kind, Kind::TopDown | Kind::CallStacks) {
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
        sheet.keep_columns(&wanted);
    }
    Ok(())
}
