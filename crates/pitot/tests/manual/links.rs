//! Every link and every mention of a page leads somewhere. Links to the web are not followed.

use std::fs;
use std::path::Path;

use crate::assert_none;
use crate::page::{Page, manual, root};

#[test]
fn links_and_their_anchors_exist() {
    let others = ["CONTRIBUTING.md", "CHANGELOG.md", "testbed/README.md"];
    let mut faults = Vec::new();
    for page in manual().into_iter().chain(others.map(Page::read)) {
        for link in page.links.iter().filter(|link| !link.contains("://")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = match file {
                "" => page.path.clone(),
                _ => page.path.parent().unwrap().join(file),
            };
            let has_anchor = || {
                let headings = Page::read(&target).headings;
                headings.iter().any(|heading| anchor_of(heading) == anchor)
            };
            if !(root().join(&target).exists() && (anchor.is_empty() || has_anchor())) {
                faults.push(format!("{}: {link} leads nowhere", page.path.display()));
            }
        }
    }
    assert_none(&faults);
}

#[test]
fn the_readme_lists_every_page() {
    let readme = Page::read("README.md");
    let is_listed = |page: &Page| readme.links.iter().any(|link| page.path == Path::new(link));
    let pages = manual().into_iter().filter(|page| page.path != readme.path);
    let faults: Vec<_> = pages
        .filter(|page| !is_listed(page))
        .map(|page| format!("README.md has no link to {}", page.path.display()))
        .collect();
    assert_none(&faults);
}

#[test]
fn pages_that_the_source_names_exist() {
    let mut faults = Vec::new();
    let mut paths = vec![root().join("examples")];
    for entry in fs::read_dir(root().join("crates")).unwrap() {
        paths.push(entry.unwrap().path().join("src"));
    }
    while let Some(path) = paths.pop() {
        if let Ok(entries) = fs::read_dir(&path) {
            paths.extend(entries.map(|entry| entry.unwrap().path()));
        }
        let text = fs::read_to_string(&path).unwrap_or_default();
        let words = text.split(|c: char| !c.is_alphanumeric() && !"/-.".contains(c));
        for word in words.map(|word| word.trim_end_matches('.')) {
            if word.starts_with("docs/") && !root().join(word).exists() {
                faults.push(format!("{}: there is no {word}", path.display()));
            }
        }
    }
    assert_none(&faults);
}

/// As GitHub makes it.
fn anchor_of(heading: &str) -> String {
    let mut anchor = heading.to_lowercase().replace(' ', "-");
    anchor.retain(|c| c.is_alphanumeric() || "-_".contains(c));
    anchor
}
