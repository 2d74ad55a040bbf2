//! Which function or task a user means by a name, and which function stands for a stack.

use pitot_result::ModuleKind;

use crate::call_tree::namesakes::{Home, split_label};
use crate::diff::names::stable_function;
use crate::glob::{self, Glob, is_word};
use crate::{CallTree, Function, Site};

/// Between the names of functions that a linker or a compiler folded into one.
pub(crate) const FOLDED_SEPARATOR: &str = " | ";
const SCOPE_ENDS: [char; 3] = [':', '.', ' '];

/// `wanted` may lack the scope, the parameters, and whatever changes from build to build.
pub fn is_function(name: &str, wanted: &str) -> bool {
    let is_meant = |name: &str| {
        name == wanted || is_abbreviation(wanted, name) || stable_function(name, true) == wanted
    };
    name == wanted || name.split(FOLDED_SEPARATOR).any(is_meant)
}

/// Filters are applied before all namesakes are known, so a label counts even if it is not shown.
pub(crate) fn is_meant(function: &Function, wanted: &str) -> bool {
    let is_labelled = matches!(split_label(wanted), (name, Some(label))
        if Home::of(function).fits(label) && is_function(&function.source_name, name));
    is_labelled || is_function(&function.source_name, wanted)
}

/// The innermost function that does more than pass a wait or a wake-up on to the kernel.
pub(crate) fn programs_function(tree: &CallTree, leaf: u32) -> Option<&str> {
    let site = tree
        .stack(leaf)
        .flatten()
        .find(|it| is_programs(tree, it))?;
    Some(&tree.function(site.function).name)
}

/// False for the kernel, and for the standard library or runtime of a language.
fn is_programs(tree: &CallTree, site: &Site) -> bool {
    const LIBRARIES: [&str; 14] = [
        "libc.",
        "libc-",
        "libpthread",
        "libstdc++",
        "libc++",
        "libgomp",
        "libomp",
        "libjvm.",
        "libjava.",
        "libjli.",
        "libnet.",
        "libnio.",
        "libzip.",
        "ld-",
    ];
    const SCOPES: [&str; 10] = [
        "std::",
        "core::",
        "__gthread",
        "futex_",
        "java.",
        "javax.",
        "jdk.",
        "sun.",
        "Java_",
        "runtime.",
    ];
    let function = tree.function(site.function);
    let (module, name) = (
        tree.module(function.module).name(),
        function.name.trim_start_matches('<'),
    );

    !matches!(site.module_kind, ModuleKind::Kernel | ModuleKind::Anonymous)
        && tree.kind(*site) != "stub"
        && !LIBRARIES.iter().any(|start| module.starts_with(start))
        && !SCOPES.iter().any(|start| name.starts_with(start))
}

pub fn is_task(name: &str, wanted: &str) -> bool {
    // The kernel keeps 15 bytes of a task's name.
    glob::matches(wanted, name) || (name.len() == 15 && wanted.starts_with(name))
}

/// `wanted` must not start or end within a word, so that `job 1` is not `job 10`.
pub(crate) fn has_words(text: &str, wanted: &str) -> bool {
    let is_gap = |c: char| !is_word(c);
    Glob::parse(wanted).is_some_and(|glob| glob.matches_part(text, is_gap, is_gap))
        || text.match_indices(wanted).any(|(at, _)| {
            let is_start = !(text[..at].ends_with(is_word) && wanted.starts_with(is_word));
            is_start
                && !(text[at + wanted.len()..].starts_with(is_word) && wanted.ends_with(is_word))
        })
}

pub(crate) fn is_abbreviation(short: &str, name: &str) -> bool {
    let fits = |glob: Glob| {
        glob.matches(name) || glob.matches_ending(&bare(without_file(name)), &SCOPE_ENDS)
    };
    if Glob::parse(short).is_some_and(fits) {
        return true;
    }
    let ((short, wanted_label), (name, label)) = (split_label(short), split_label(name));
    (wanted_label.is_none() || wanted_label == label)
        && (short == name || is_short_for(short, name) || is_short_for(short, without_file(name)))
}

fn is_short_for(short: &str, name: &str) -> bool {
    bare(name)
        .strip_suffix(short)
        .is_some_and(|scope| scope.is_empty() || scope.ends_with(SCOPE_ENDS))
}

/// A script's function is named as in `solve grid.py`, and one of several as in `scan [lexer.c]`.
pub fn without_file(name: &str) -> &str {
    let (name, _) = split_label(name);
    name.rsplit_once(' ')
        .filter(|(_, file)| {
            (file.contains('.') && !file.contains(')')) || file.starts_with("node:")
        })
        .map_or(name, |(function, _)| function)
}

/// Without parameters and template arguments: `ns::Grid<3>::solve(int) const` is `ns::Grid::solve`.
pub(crate) fn bare(name: &str) -> String {
    let mut depth = 0u32;
    let is_outside = |c: &char| {
        match c {
            '<' | '(' => depth += 1,
            '>' | ')' if depth > 0 => depth -= 1,
            _ => return depth == 0,
        }
        false
    };
    let bare: String = name.chars().filter(is_outside).collect();
    bare.trim_end_matches(" const")
        .trim_end_matches("::")
        .into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_may_lack_its_scope_and_parameters() {
        for name in [
            "solve",
            "ns::Grid<3>::solve(int) const",
            "void solve<int>(int)",
            "pkg.Grid.solve",
            "<G as T>::solve::<u8>",
        ] {
            assert!(is_short_for("solve", name), "{name}");
        }
        for name in ["presolve", "solve_all", "run(solve)", "solve::inner"] {
            assert!(!is_short_for("solve", name), "{name}");
        }
    }
}
