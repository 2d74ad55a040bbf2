//! Fits the functions and command lines of a column to its width, so that they stay distinct.
//!
//! A text is a row of pieces, each with a rank. The highest ranks give way to `...` first.

use rustc_hash::{FxHashMap, FxHashSet};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use crate::table::{Align, shortened};

const GAP: &str = "...";
const ANONYMOUS: &str = "(anonymous namespace)";
/// What is in brackets ranks after this many scopes.
const BRACKETS_RANK: usize = 1000;

type Pieces<'a> = Vec<(&'a str, usize)>;

/// The short form of each cell that is wider than `room`.
pub fn column<'a>(
    kind: Align,
    cells: impl Iterator<Item = &'a str>,
    room: usize,
) -> FxHashMap<&'a str, String> {
    let long = Vec::from_iter(FxHashSet::from_iter(
        cells.filter(|cell| cell.width() > room),
    ));
    let short = match kind {
        Align::Function => functions(&long, room),
        Align::Command => commands(&long, room),
        Align::Left | Align::Right => long.iter().map(|cell| shortened(cell, room)).collect(),
    };
    long.into_iter().zip(short).collect()
}

/// A name loses what is in its innermost brackets, and then its outer scopes. Names that would
/// then read alike keep the words in which they differ.
fn functions(names: &[&str], room: usize) -> Vec<String> {
    let all = Vec::from_iter(names.iter().map(|name| function_pieces(name)));
    let mut short = Vec::from_iter(all.iter().map(|pieces| fit(pieces, room)));
    let mut alike = FxHashMap::<String, Vec<usize>>::default();
    (short.iter().enumerate())
        .for_each(|(at, name)| alike.entry(name.clone()).or_default().push(at));
    for group in alike.into_values().filter(|group| group.len() > 1) {
        let mut pieces = Vec::from_iter(group.iter().map(|&at| all[at].clone()));
        keep_differences(&mut pieces);
        (group.iter().zip(pieces)).for_each(|(&at, pieces)| short[at] = fit(&pieces, room));
    }
    short
}

/// A command keeps its program's name and the words in which it first differs from the others,
/// and then as much of its start as fits.
fn commands(commands: &[&str], room: usize) -> Vec<String> {
    let mut all = Vec::from_iter(commands.iter().map(|command| command_pieces(command)));
    keep_differences(&mut all);
    all.iter().map(|pieces| fit(pieces, room)).collect()
}

fn command_pieces(command: &str) -> Pieces<'_> {
    let program = command.split(' ').next().unwrap_or_default();
    let (directory, rest) = command.split_at(program.rfind('/').map_or(0, |slash| slash + 1));
    let directory = (directory, usize::MAX);
    [directory]
        .into_iter()
        .chain(rest.split_inclusive([' ', '/']).zip(0..))
        .collect()
}

fn function_pieces(name: &str) -> Pieces<'_> {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    // A tree's lines come before the name, and a file after it.
    let (lines, name) = name.split_at(name.find(|c| !" │├└─".contains(c)).unwrap_or(0));
    let (mut rest, file) = name.split_at(pitot_analysis::without_file(name).len());
    // Each piece with the depth of its brackets and the number of its scope.
    let (mut pieces, mut depth, mut scope, mut is_conversion) = (Vec::new(), 0usize, 0, false);
    while let Some(first) = rest.chars().next() {
        let word = rest.len() - rest.trim_start_matches(is_word).len();
        let length = match &rest[..word] {
            "operator" if rest[word..].starts_with("()") => word + 2,
            "operator" => rest.len() - rest[word..].trim_start_matches(['<', '>', '-', '=']).len(),
            "" => ([ANONYMOUS, "::", "->"]
                .iter()
                .find(|whole| rest.starts_with(**whole)))
            .map_or(first.len_utf8(), |whole| whole.len()),
            _ => word,
        };
        let piece;
        (piece, rest) = rest.split_at(length);
        depth = depth.saturating_sub(matches!(piece, ">" | ")").into());
        if depth == 0 {
            is_conversion =
                (is_conversion && piece != "(") || (piece == "operator" && rest.starts_with(' '));
        }
        pieces.push((piece, depth, scope));
        let is_before_name =
            || rest.starts_with(|c: char| !c.is_ascii_digit() && c != '<' && c != '_');
        scope += usize::from(
            depth == 0
                && !is_conversion
                && ((piece == "::" && !rest.starts_with('<'))
                    || (piece == "." && is_before_name())),
        );
        depth += usize::from(matches!(piece, "<" | "("));
    }
    let rank = |(piece, depth, own): (_, usize, usize)| {
        (
            piece,
            depth * BRACKETS_RANK + (scope - own).min(BRACKETS_RANK - 1),
        )
    };
    [(lines, 0)]
        .into_iter()
        .chain(pieces.into_iter().map(rank))
        .chain([(file, 0)])
        .collect()
}

/// Gives the first rank to each piece at which texts that began alike part.
fn keep_differences(texts: &mut [Pieces]) {
    // A trie, with the number of each node's children.
    let (mut nodes, mut children) = (FxHashMap::<(usize, &str), usize>::default(), vec![0]);
    let mut step = |parent: &mut usize, piece| {
        let child = *nodes.entry((*parent, piece)).or_insert_with(|| {
            children[*parent] += 1;
            children.push(0);
            children.len() - 1
        });
        std::mem::replace(parent, child)
    };
    let mut parents = Vec::new();
    for pieces in texts.iter() {
        let mut node = 0;
        parents.push(Vec::from_iter(
            pieces.iter().map(|&(piece, _)| step(&mut node, piece)),
        ));
        step(&mut node, "");
    }
    for (pieces, parents) in texts.iter_mut().zip(parents) {
        for ((_, rank), parent) in pieces.iter_mut().zip(parents) {
            // A directory tells programs apart no better than their names and ids do.
            if children[parent] > 1 && *rank != usize::MAX {
                *rank = 0;
            }
        }
    }
}

fn fit(pieces: &Pieces, room: usize) -> String {
    let mut ranks = Vec::from_iter(pieces.iter().map(|&(_, rank)| rank));
    ranks.sort_unstable();
    ranks.dedup();
    match ranks.partition_point(|&rank| join(pieces, rank).width() <= room) {
        0 => without_middle(&join(pieces, 0), room),
        count => join(pieces, ranks[count - 1]),
    }
}

fn join(pieces: &Pieces, max_rank: usize) -> String {
    let stretch = |pieces: &[(&str, usize)]| match String::from_iter(
        pieces.iter().map(|&(piece, _)| piece),
    ) {
        text if pieces[0].1 <= max_rank || text.len() <= GAP.len() => text,
        _ => GAP.into(),
    };
    pieces
        .chunk_by(|a, b| (a.1 <= max_rank) == (b.1 <= max_rank))
        .map(stretch)
        .collect()
}

fn without_middle(text: &str, room: usize) -> String {
    let mut used = 0;
    let fits = |(_, c): &(usize, char)| {
        used += c.width().unwrap_or(0);
        used <= room / 2
    };
    let end = text.char_indices().rev().take_while(fits).last();
    let (start, end) = text.split_at(end.map_or(text.len(), |(at, _)| at));
    shortened(start, room - end.width()) + end
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_function_keeps_its_own_name_and_its_file() {
        let names = [
            "std::vector<std::pair<int, long>, std::allocator<int> >::push_back(int const&)",
            "solver::detail::run(std::vector<long>&)::{lambda(long)#2}::operator()(long) const",
            "geo::Writer<std::basic_ostream<char> >::operator<<(geo::Point const&)",
            "a_long_namespace::of_many_classes::Text::operator std::string() const",
            "└─ (anonymous namespace)::scan(char const*, unsigned long) [lexer.cpp]",
        ];
        let short = [
            "std::vector<...>::push_back(int const&)",
            "...{lambda(...)#2}::operator()(...) const",
            "geo::Writer<...>::operator<<(...)",
            "...Text::operator std::string() const",
            "└─ ...scan(...) [lexer.cpp]",
        ];
        assert_eq!(functions(&names, 41), short);
    }

    #[test]
    fn names_that_differ_only_deep_inside_stay_distinct() {
        let name = |(key, value)| {
            format!(
                "app::Table<std::hash_map<app::model::{key}, app::model::{value}> >::find(long)"
            )
        };
        let names = [("User", "Cart"), ("User", "Order"), ("Shop", "Cart")].map(name);
        let short = [
            "...User...Cart...find(...)",
            "...User...Order...find(...)",
            "...Shop...find(...)",
        ];
        assert_eq!(functions(&names.each_ref().map(String::as_str), 27), short);
    }

    #[test]
    fn a_command_keeps_the_words_that_the_others_lack() {
        let command = |file| {
            format!(
                "/usr/lib/gcc/cc1 -quiet -imultiarch x86_64-linux-gnu src/{file} -O2 -o /tmp/x.s"
            )
        };
        let long = ["lexer.c", "index.c"].map(command);
        let short = [
            "...cc1 -quiet ...lexer.c ...",
            "...cc1 -quiet ...index.c ...",
        ];
        assert_eq!(commands(&long.each_ref().map(String::as_str), 30), short);
    }
}
