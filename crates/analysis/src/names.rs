//! Which function or task a user means by a name.

use crate::diff::names::stable_function;

/// Between the names of functions that a linker or a compiler folded into one.
pub(crate) const FOLDED_SEPARATOR: &str = " | ";

/// `wanted` may lack the scope, the parameters, and whatever changes from build to build.
pub(crate) fn is_function(name: &str, wanted: &str) -> bool {
    let is_meant = |name: &str| {
        name == wanted || is_abbreviation(wanted, name) || stable_function(name, true) == wanted
    };
    name == wanted || name.split(FOLDED_SEPARATOR).any(is_meant)
}

pub(crate) fn is_task(name: &str, wanted: &str) -> bool {
    // The kernel keeps 15 bytes of a task's name.
    name == wanted || (name.len() == 15 && wanted.starts_with(name))
}

pub(crate) fn is_abbreviation(short: &str, name: &str) -> bool {
    is_short_for(short, name) || is_short_for(short, without_file(name))
}

fn is_short_for(short: &str, name: &str) -> bool {
    bare(name)
        .strip_suffix(short)
        .is_some_and(|scope| scope.is_empty() || scope.ends_with([':', '.', ' ']))
}

/// A script's function is named as in `solve grid.py`.
fn without_file(name: &str) -> &str {
    name.rsplit_once(' ')
        .filter(|(_, file)| file.contains('.') || file.starts_with("node:"))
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
