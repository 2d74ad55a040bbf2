//! What the single file holds, and what it leaves out.

use std::fs;

use pitot_testing::{Sandbox, sandbox};

use crate::results;

/// All that the page can read from the file.
fn contents(sandbox: &Sandbox, arguments: &[&str]) -> String {
    (sandbox.pitot(
        &[
            &["export", "known", "--to", "html", "-o", "page.html"],
            arguments,
        ]
        .concat(),
    ))
    .ok();
    let unpack = r#"sed -n 's/^<script type="application.gzip"[^>]*>\([^<]*\).*/\1/p' page.html |
        while read -r text; do echo "$text" | base64 -d | gzip -d; done"#;
    sandbox.shell(unpack).ok().stdout
}

#[test]
fn it_says_that_it_quotes_source_unless_told_not_to() {
    let sandbox = sandbox!();
    results::known(&sandbox);
    (sandbox.pitot(&["export", "known", "--to", "HTML"]).ok())
        .prints("<!doctype html>")
        .says("quotes lines of a source file; --no-source");
    assert!(contents(&sandbox, &[]).contains("statement_5"));
    let without = contents(&sandbox, &["--no-source"]);
    assert!(without.contains("solve") && !without.contains("statement_"));
}

#[test]
fn what_the_filters_drop_is_not_in_it() {
    let sandbox = sandbox!();
    results::known(&sandbox);
    let contents = contents(&sandbox, &["--thread", "worker"]);
    let has = |name| (contents.split(|c: char| !c.is_alphanumeric())).any(|word| word == name);
    assert!(has("walk") && !has("solve"));
}

#[test]
fn no_name_is_in_its_markup() {
    let sandbox = sandbox!();
    results::hostile(&sandbox);
    (sandbox.pitot(&["export", "<i>hostile", "--to", "html", "-o", "page.html"])).ok();
    let page = fs::read_to_string(sandbox.path("page.html")).unwrap();
    assert!(page.contains("connect-src 'none'") && !page.contains("onerror"));
}

#[test]
fn its_flags_are_refused_for_other_formats() {
    let sandbox = sandbox!();
    results::known(&sandbox);
    (sandbox.pitot(&["export", "known", "--to", "pprof", "--baseline", "before"]))
        .exits(2)
        .says("only for --to html");
}
