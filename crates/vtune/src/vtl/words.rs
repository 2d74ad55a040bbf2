//! The words of a call, verb by verb.

use std::collections::VecDeque;
use std::ffi::OsString;

use pitot_report::problem::Problem;

const VERBS: [&str; 8] = [
    "activity", "run", "show", "query", "view", "pack", "unpack", "delete",
];

pub struct Words(VecDeque<String>);

impl Words {
    pub fn new(words: Vec<OsString>) -> Result<Self, Problem> {
        let words: Result<_, _> = words.into_iter().map(OsString::into_string).collect();
        words.map(Self).map_err(|word| {
            Problem::new(
                format!("`{}` is not UTF-8", word.display()),
                "`pitot record` takes any bytes",
            )
        })
    }

    pub fn next(&mut self) -> Option<String> {
        self.0.pop_front()
    }

    pub fn is_next(&self, verb: &str) -> bool {
        self.0
            .front()
            .is_some_and(|word| word.eq_ignore_ascii_case(verb))
    }

    pub fn holds(&self, verb: &str) -> bool {
        self.0.iter().any(|word| word.eq_ignore_ascii_case(verb))
    }

    /// The next word, unless it is the next verb.
    pub fn argument(&mut self) -> Option<String> {
        self.argument_if(|_| true)
    }

    pub fn argument_if(&mut self, fits: impl Fn(&str) -> bool) -> Option<String> {
        let is_verb = VERBS.iter().any(|verb| self.is_next(verb));
        self.0.pop_front_if(|word| !is_verb && fits(word))
    }

    pub fn value(&mut self, option: &str) -> Result<String, Problem> {
        self.next().ok_or_else(|| {
            Problem::new(
                format!("{option} needs a value"),
                "`vtl help` shows what it takes",
            )
        })
    }
}

pub fn unknown(verb: &str, word: &str) -> Problem {
    Problem::new(
        format!("`vtl {verb}` does not take `{word}`"),
        "`vtl help` shows what it takes",
    )
}
