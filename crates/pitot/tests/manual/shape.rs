//! Compares output by its words, since the figures and the order of rows differ in each run.

/// Which of these a time gets depends on its size.
const UNITS: [&str; 4] = ["ns", "µs", "ms", "s"];

/// The lines of `shown` whose words are in no line of `printed`, in their order.
pub fn missing<'a>(shown: &'a str, printed: &str) -> Vec<&'a str> {
    let has = |line: &str, printed: &str| {
        let mut printed = words(printed);
        words(line).all(|word| printed.any(|other| other == word))
    };
    let lines = shown.lines().filter(|line| !line.starts_with("..."));
    lines
        .filter(|line| !printed.lines().any(|printed| has(line, printed)))
        .collect()
}

fn words(line: &str) -> impl Iterator<Item = &str> {
    line.split(|c: char| !c.is_alphanumeric() && !"_-.".contains(c))
        .map(|word| word.trim_matches(['-', '.']))
        .filter(|word| word.starts_with(|c: char| !c.is_numeric()) && !UNITS.contains(word))
}

#[test]
fn figures_may_differ_and_words_may_not() {
    let shown = " Self  Function\n72.5%  250.8 ms  solve\n... and 5 more rows\n";
    let printed = "Self  Total  Function\n9.0%  assemble\n3.0%  1.20 s  solve\n";
    assert!(missing(shown, printed).is_empty());
    let printed = "Function  Self\n72.5%  250.8 ms  solver\n";
    assert_eq!(
        missing(shown, printed),
        [" Self  Function", "72.5%  250.8 ms  solve"]
    );
}
