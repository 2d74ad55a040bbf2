//! Keeps of the likeliest call path what nearly all the others have too.

use std::ops::Range;

/// The chance of being wrong that is accepted for one frame, and for all of a path's.
pub(super) const MAX_RISK: f64 = 0.01;
const MAX_TOTAL_RISK: f64 = 0.03;

/// The ids of a path's functions, innermost first. `None` stands for any frames.
pub(super) type Path = Vec<Option<u64>>;

/// The paths that fit what has been kept so far, each with its chance and its unmatched frames.
struct Vote<'a> {
    paths: Vec<(&'a Path, f64, Range<usize>)>,
    risk: f64,
}

/// The places in `best` of the frames to keep, with `None` for each gap. The chances add up to 1.
pub(super) fn of(best: &Path, paths: &[(Path, f64)]) -> Vec<Option<usize>> {
    let paths = (paths.iter()).map(|(path, chance)| (path, *chance, 0..path.len()));
    let mut vote = Vote {
        paths: paths.collect(),
        risk: 0.0,
    };
    let mut rest = 0..best.len();
    while !rest.is_empty() && vote.has(best[rest.start], |_, rest| rest.next()) {
        rest.start += 1;
    }
    let mut kept = Vec::from_iter((0..rest.start).map(Some));
    if rest.is_empty() && vote.carries(|_, rest| Range::is_empty(rest)) {
        return kept;
    }
    while !rest.is_empty() && vote.has(best[rest.end - 1], |_, rest| rest.next_back()) {
        rest.end -= 1;
    }
    kept.push(None);
    // A function whose depth is unknown still counts towards its total.
    for index in rest.clone() {
        let function = best[index];
        if kept.last() != Some(&None) {
            let is_next = vote.has(function, |_, rest| rest.next());
            kept.push(is_next.then_some(index));
            if is_next {
                continue;
            }
        }
        let mut shown = kept.iter().flatten().copied().chain(rest.end..best.len());
        if shown.all(|other| best[other] != function)
            && vote.has(function, |path, rest| rest.find(|&at| path[at] == function))
        {
            kept.push(Some(index));
        }
    }
    kept.push(None);
    kept.dedup();
    kept.extend((rest.end..best.len()).map(Some));
    kept
}

impl Vote<'_> {
    /// Whether the paths have a function at the place that `take` uses up.
    fn has(
        &mut self,
        function: Option<u64>,
        take: impl Fn(&Path, &mut Range<usize>) -> Option<usize>,
    ) -> bool {
        function.is_some()
            && self.carries(|path, rest| take(path, rest).is_some_and(|at| path[at] == function))
    }

    /// If a claim carries, the paths that do not fit it have no further say.
    fn carries(&mut self, fits: impl Fn(&Path, &mut Range<usize>) -> bool) -> bool {
        let against = (self.paths.iter()).filter(|(path, _, rest)| !fits(path, &mut rest.clone()));
        let risk: f64 = against.map(|(_, chance, _)| chance).sum();
        let is_carried = risk <= MAX_RISK && self.risk + risk <= MAX_TOTAL_RISK;
        if is_carried {
            self.risk += risk;
            self.paths.retain_mut(|(path, _, rest)| fits(path, rest));
        }
        is_carried
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A letter is a function, and `?` a gap. The first path is the likeliest.
    fn kept(paths: &[(&str, f64)]) -> String {
        let path =
            |text: &str| Path::from_iter(text.chars().map(|c| (c != '?').then_some(c as u64)));
        let all = Vec::from_iter(paths.iter().map(|&(text, chance)| (path(text), chance)));
        let letter = |at: usize| char::from(paths[0].0.as_bytes()[at]);
        let kept = of(&all[0].0, &all).into_iter();
        kept.map(|at| at.map_or('?', letter)).collect()
    }

    #[test]
    fn only_what_nearly_all_paths_have_is_kept() {
        assert_eq!(kept(&[("abc", 0.995), ("axc", 0.005)]), "abc");
        assert_eq!(kept(&[("abc", 0.98), ("axc", 0.02)]), "a?c");
        assert_eq!(kept(&[("ab", 0.6), ("abc", 0.4)]), "ab?");
        assert_eq!(kept(&[("abc", 0.9), ("a?", 0.1)]), "a?");
        assert_eq!(kept(&[("axfgyz", 0.5), ("afgvwz", 0.5)]), "a?fg?z");
        assert_eq!(kept(&[("axfgz", 0.5), ("aygfz", 0.5)]), "a?f?z");
    }

    #[test]
    fn small_risks_add_up() {
        let rare = ["axcde", "abxde", "abcxe", "abcdx"].map(|path| (path, 0.009));
        assert_eq!(kept(&[&[("abcde", 0.964)], &rare[..]].concat()), "abcd?");
    }
}
