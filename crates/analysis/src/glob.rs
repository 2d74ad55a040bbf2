//! Globs in the filters. Names have `*` and `[` of their own, as `operator*`, `f(char*)` and
//! `[unknown]` do, so in such places they do not make a name a glob.

use std::ops::RangeInclusive;

pub(crate) struct Glob(Vec<Token>);

enum Token {
    Literal(char),
    /// `*`
    Any,
    /// One character of the ranges or, if it is negated, of none. `?` is that with no range.
    Set(Vec<RangeInclusive<char>>, bool),
}

/// Whether `text` is `wanted`, or fits it as a glob.
pub(crate) fn matches(wanted: &str, text: &str) -> bool {
    text == wanted || Glob::parse(wanted).is_some_and(|glob| glob.matches(text))
}

pub(crate) fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

impl Glob {
    /// Absent for a plain name.
    pub fn parse(pattern: &str) -> Option<Self> {
        if !pattern.contains(['*', '?', '[']) {
            return None;
        }
        let guessed = Self::parse_with(pattern, is_wildcard)?;
        // Beside a wildcard, `*operator*` and `*(*char*)` mean what they would to a shell.
        match guessed.0.iter().all(|it| matches!(it, Token::Literal(_))) {
            true => Some(guessed),
            false => Self::parse_with(pattern, |before, after, _| !is_receiver(before, after)),
        }
    }

    fn parse_with(pattern: &str, is_wildcard: fn(&str, &str, u32) -> bool) -> Option<Self> {
        let (mut tokens, mut depth, mut is_plain) = (Vec::new(), 0u32, true);
        let mut chars = pattern.chars();
        loop {
            let before = &pattern[..pattern.len() - chars.as_str().len()];
            let Some(c) = chars.next() else {
                return (!is_plain).then_some(Self(tokens));
            };
            let after = chars.as_str();
            let special = match c {
                '\\' if after.starts_with(['*', '?', '[']) => chars.next().map(Token::Literal),
                '*' if is_wildcard(before, after, depth) => Some(Token::Any),
                '?' => Some(Token::Set(Vec::new(), true)),
                '[' if depth == 0 => set(before, after).map(|(token, rest)| {
                    chars = rest.chars();
                    token
                }),
                _ => None,
            };
            match c {
                '(' | '<' => depth += 1,
                ')' | '>' => depth = depth.saturating_sub(1),
                _ => {}
            }
            is_plain &= special.is_none();
            tokens.push(special.unwrap_or(Token::Literal(c)));
        }
    }

    pub fn matches(&self, text: &str) -> bool {
        self.matches_ending(text, &[])
    }

    /// Whether it matches all of `text`, or all that follows one of the `separators` in it.
    pub fn matches_ending(&self, text: &str, separators: &[char]) -> bool {
        self.matches_part(text, |c| separators.contains(&c), |_| false)
    }

    /// Whether it matches a part that lies between such characters, or the ends of `text`.
    pub fn matches_part(
        &self,
        text: &str,
        may_precede: impl Fn(char) -> bool,
        may_follow: impl Fn(char) -> bool,
    ) -> bool {
        // For each number of tokens, whether so many can match up to here.
        let (count, mut chars) = (self.0.len(), text.chars());
        let mut reached = vec![false; count + 1];
        reached[0] = true;
        loop {
            for (at, token) in self.0.iter().enumerate() {
                reached[at + 1] |= reached[at] && matches!(token, Token::Any);
            }
            let Some(c) = chars.next() else {
                return reached[count];
            };
            if reached[count] && may_follow(c) {
                return true;
            }
            for (at, token) in self.0.iter().enumerate().rev() {
                reached[at + 1] = match token {
                    Token::Any => reached[at + 1],
                    Token::Literal(own) => reached[at] && *own == c,
                    Token::Set(ranges, is_negated) => {
                        reached[at] && ranges.iter().any(|own| own.contains(&c)) != *is_negated
                    }
                };
            }
            reached[0] = may_precede(c);
        }
    }
}

/// Among parameters and template arguments, a star is a pointer's unless it is a whole one.
fn is_wildcard(before: &str, after: &str, depth: u32) -> bool {
    let is_operator = (before.trim_end_matches("->").strip_suffix("operator"))
        .is_some_and(|scope| !scope.ends_with(is_word));
    let is_argument =
        before.trim_end().ends_with(['(', '<', ',', ':']) && after.starts_with([')', '>', ',']);
    !is_operator && (depth == 0 || after.is_empty() || is_argument)
}

/// The star of a Go method's name, as in `main.(*Grid).Solve`.
fn is_receiver(before: &str, after: &str) -> bool {
    before.ends_with(".(") && after.starts_with(is_word)
}

/// The set that starts between `before` and `after`, and what follows it. A whole word in
/// brackets is none, unless it has a range of digits or is negated.
fn set<'a>(before: &str, after: &'a str) -> Option<(Token, &'a str)> {
    let (inside, rest) = after.split_once(']')?;
    let members = inside.strip_prefix(['!', '^']);
    let (is_negated, mut members) = (members.is_some(), members.unwrap_or(inside).chars());
    let mut ranges = Vec::new();
    while let Some(first) = members.next() {
        let has_range = members.as_str().starts_with('-') && members.as_str() != "-";
        let last = if has_range { members.nth(1)? } else { first };
        ranges.push(first..=last);
    }
    let is_of_digits = |own: &RangeInclusive<char>| {
        own.start() < own.end() && own.start().is_ascii_digit() && own.end().is_ascii_digit()
    };
    let is_whole_word = (before.is_empty() || before.ends_with(' '))
        && (rest.is_empty() || rest.starts_with(' '))
        && !is_negated
        && !ranges.iter().any(is_of_digits);
    (!ranges.is_empty() && !is_whole_word && !inside.contains(['*', '?']))
        .then_some((Token::Set(ranges, is_negated), rest))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wildcards_match_as_a_shells_do() {
        for (wanted, yes, no) in [
            ("sol*", "solve", "resolve"),
            ("*a*b", "xaxbxb", "xaxbx"),
            ("gr??e", "größe", "große!"),
            ("worker-[0-35]", "worker-5", "worker-4"),
            ("worker [0-9]", "worker 7", "worker x"),
            ("[kv]*", "vfs_read", "read"),
            ("f[!a-c]", "fd", "fb"),
            ("[k*]", "[kernel]", "k"),
            (r"a\*", "a*", "ab"),
            ("vector<*>::at(*)", "vector<int>::at(long)", "vector::at()"),
            ("vector<int*", "vector<int>::at", "vector<long>::at"),
            ("*operator*", "V::operator+(V)", "V::operate()"),
            (
                "Box<*pair*>::put*",
                "Box<std::pair<A, B> >::put()",
                "Box<A>::put()",
            ),
            ("Box<std::*>::put", "Box<std::string>::put", "Box<A>::put"),
            ("*(*char*)", "f(int, char const*)", "f(int)"),
            (r"*operator\*", "V::operator*", "V::operator+"),
            ("main.(*Grid).*", "main.(*Grid).Step", "main.(*MyGrid).Step"),
            ("main.(*).Step", "main.(*Grid).Step", "main.(*Grid).Stop"),
            ("my_operator*", "my_operators", "operator*"),
        ] {
            assert!(matches(wanted, yes) && !matches(wanted, no), "{wanted}");
        }
    }

    #[test]
    fn a_name_with_such_characters_is_no_glob() {
        for name in [
            "operator*",
            "Vec::operator*=(double)",
            "operator->*",
            "operator[]",
            "f(char*, int const**)",
            "map<char*, int>::find",
            "main.(*Grid).Solve",
            "<*const T as Debug>::fmt",
            "<[u8] as Hash>::hash",
            "[unknown]",
            "[stale JIT code]",
            "scan [lexer-2.c]",
            "unclosed[",
        ] {
            assert!(Glob::parse(name).is_none(), "{name}");
        }
    }

    #[test]
    fn any_text_matches_itself_and_stars_match_what_they_replace() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut text = |alphabet: &str| -> String {
            let length = random.usize(..12);
            let pick = |_| random.choice(Vec::from_iter(alphabet.chars())).unwrap();
            (0..length).map(pick).collect()
        };
        for _ in 0..5000 {
            let odd = text(r"aé*?[]!-\(<> ");
            assert!(matches(&odd, &odd) && matches("*", &odd));
            let [start, end] = [text("ab"), text("ab")];
            assert!(matches(
                &format!("{start}*{end}"),
                &format!("{start}{odd}{end}")
            ));
            assert_eq!(matches(&format!("{start}*"), &end), end.starts_with(&start));
            matches(&odd, &start);
        }
    }
}
