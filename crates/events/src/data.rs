//! Reads the files under `data/`: rows of columns, in optional `[sections]`.

pub(crate) type Row = Vec<&'static str>;

/// A bar divides columns only after a blank, so that patterns can hold bars of their own.
pub(crate) fn rows(text: &'static str) -> impl Iterator<Item = Row> {
    let is_row = |line: &&str| !line.trim().is_empty() && !line.starts_with('#');
    text.lines()
        .filter(is_row)
        .map(|line| line.split(" |").map(str::trim).collect())
}

pub(crate) fn section(text: &'static str, name: &str) -> impl Iterator<Item = Row> + use<> {
    let after = text
        .split_once(&format!("\n[{name}]"))
        .map_or("", |(_, after)| after);
    rows(after.split_once("\n[").map_or(after, |(inside, _)| inside))
}

pub(crate) fn sections(text: &'static str) -> impl Iterator<Item = (&'static str, Vec<Row>)> {
    let sections = text.split("\n[").skip(1);
    let named = sections.filter_map(|section| section.split_once(']'));
    named.map(|(name, inside)| (name, rows(inside).collect()))
}
