//! Compares output by its words, since the figures and the order of rows differ in each run.

/// Which of these a time gets depends on its size.
const UNITS: [&str; 4] = ["ns", "µs", "ms", "s"];

/// The lines of `shown` whose words are in no line of `printed`, in their order.
pub fn missing<'a>(shown: &'a str, printed: &str) -> Vec<&'a str> {
    let lines = shown.lines().filter(|line| !line.starts_with("..."));
    lines
        .filter(|line| !printed.lines().any(|printed| has(line, printed)))
        .collect()
}

/// The lines of a heading in `printed` that `shown` passes over with no `...`.
pub fn omitted<'a>(shown: &str, printed: &'a str) -> Vec<&'a str> {
    let [shown, printed_lines] = [shown, printed].map(|text| Vec::from_iter(text.lines()));
    let starts_alike = |one: &str, other: &str| words(one).next() == words(other).next();
    let mut omitted = Vec::new();
    let mut is_in_heading = false;
    for (above, line) in printed_lines.iter().zip(printed.lines().skip(1)) {
        // A heading is a title with the elapsed time, and the indented lines under it.
        is_in_heading = (is_in_heading || (above.contains(" elapsed") && above.ends_with(')')))
            && line.starts_with("  ")
            && !line.starts_with("  help: ");
        let is_above = |own: &&str| starts_alike(own, above) && has(own, above);
        if let Some(at) = shown.iter().position(is_above).filter(|_| is_in_heading) {
            let next = shown.get(at + 1).unwrap_or(&"");
            if !next.starts_with("...") && !starts_alike(next, line) {
                omitted.push(line);
            }
        }
    }
    omitted
}

fn has(line: &str, printed: &str) -> bool {
    let mut printed = words(printed);
    words(line).all(|word| printed.any(|other| other == word))
}

fn words(line: &str) -> impl Iterator<Item = &str> {
    line.split(|c: char| !c.is_alphanumeric() && !"_-.".contains(c))
        .map(|word| word.trim_matches(['-', '.']))
        .filter(|word| word.starts_with(|c: char| !c.is_numeric()) && !UNITS.contains(word))
        // A plural follows its figure.
        .map(|word| word.strip_suffix('s').unwrap_or(word))
}

#[test]
fn figures_may_differ_and_words_may_not() {
    let shown = " Self  Function\n72.5%  250.8 ms  solve\n... and 5 more rows\n";
    let printed = "Self  Total  Function\n9.0%  assemble\n3.0%  1.20 s  solve\n";
    assert!(missing(shown, printed).is_empty());
    assert!(missing("1 source file", "2 source files").is_empty());
    let printed = "Function  Self\n72.5%  250.8 ms  solver\n";
    assert_eq!(
        missing(shown, printed),
        [" Self  Function", "72.5%  250.8 ms  solve"]
    );
}

#[test]
fn a_heading_is_whole_or_marked_as_cut() {
    let (title, time, table) = (
        "r: sim (1 s elapsed)\n",
        "  time: 1 s user",
        "Self  Function\n",
    );
    let printed = format!("{title}  cpu-clock  1 s\n{time}\n\n{table}  9%  solve\n");
    for (rest, expected) in [
        (format!("{time}\n{table}"), &[][..]),
        (format!("...\n{table}"), &[]),
        (table.into(), &[time]),
        (String::new(), &[time]),
    ] {
        let shown = format!("{title}  cpu-clock  2 s\n{rest}");
        assert_eq!(omitted(&shown, &printed), expected, "{shown}");
    }
}
