//! Tells the aliases of one function from different functions that share their code.
//!
//! Linkers (`--icf`) and compilers (gcc's `-fipa-icf`, LLVM's `mergefunc`) fold functions with
//! equal code into one. Nothing in that code says which of them was called, so it has all their
//! names. Leaving a function out could hide the one that ran, so an alias needs evidence.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use crate::demangle::{base_symbol, is_mangled, is_rust};
use crate::elf::Elf;

const SEPARATOR: &str = " | ";
/// A longer list is cut, though never to fewer than two names.
const MAX_NAMES: usize = 6;
const MAX_BYTES: usize = 400;

/// What these leave in `.comment`.
const FOLDING_TOOLS: [&[u8]; 4] = [b"LLD", b"mold", b"Wild", b"rustc"];
/// C libraries are full of aliases, such as `index` and `strchr`, and are linked without folding.
const C_LIBRARIES: [&[u8]; 12] = [
    b"libc.so",
    b"libc.musl",
    b"libm.so",
    b"libpthread.so",
    b"ld-linux",
    b"ld-musl",
    b"linux-vdso",
    // Files that are not called by their soname.
    b"libc-2.",
    b"libm-2.",
    b"libpthread-2.",
    b"ld-2.",
    b"[vdso]",
];

/// Which of a file's unmangled functions may have been folded.
#[derive(Clone, Copy, Default)]
pub(crate) enum Foldable {
    #[default]
    None,
    /// GNU ld folds nothing, and gcc gives each global function an address of its own.
    Local,
    All,
}

impl Foldable {
    pub fn of(elf: &Elf) -> Foldable {
        let mut soname = elf.linkage().unwrap_or_default().soname;
        // A debug file that stands in for its binary has only that one's file name.
        if elf.segments.is_empty() {
            soname = (elf
                .path()
                .file_name()
                .unwrap_or_default()
                .as_encoded_bytes())
            .into();
        }
        let comment = elf.read_named(".comment").unwrap_or_default();
        let mentions = |tool: &&[u8]| comment.windows(tool.len()).any(|text| text == *tool);
        if C_LIBRARIES.iter().any(|name| soname.starts_with(name)) {
            Foldable::None
        } else if comment.is_empty()
            || FOLDING_TOOLS.iter().any(mentions)
            || elf.section(".note.gnu.gold-version").is_some()
        {
            Foldable::All
        } else {
            Foldable::Local
        }
    }
}

/// One of the symbols at an address.
pub(crate) struct Candidate {
    pub symbol: String,
    pub name: Arc<str>,
    pub size: u64,
    pub is_local: bool,
    pub is_weak: bool,
    /// It has the address of its resolver.
    pub is_indirect: bool,
}

impl Candidate {
    fn is_mangled(&self) -> bool {
        is_mangled(self.symbol.as_bytes())
    }

    fn is_reserved(&self) -> bool {
        self.symbol.starts_with('_') && !self.is_mangled()
    }

    /// The same for `open`, `open64` and `__open`, and for Fortran's `SOLVE` and `solve_`.
    fn stem(&self) -> String {
        let name = base_symbol(&self.symbol).trim_matches('_');
        name.strip_suffix("64").unwrap_or(name).to_lowercase()
    }

    /// Whether it follows one of the conventions for a second name of `other`.
    fn is_named_after(&self, other: &Candidate) -> bool {
        let (own, theirs) = (self.stem(), other.stem());
        let is_prefixed = own.strip_suffix(&theirs).is_some_and(|prefix| {
            prefix.is_empty() || other.is_weak || (self.is_reserved() && prefix.ends_with('_'))
        });
        is_prefixed
            || (self.is_weak && other.is_reserved())
            || (self.symbol.contains('@') && !other.symbol.contains('@'))
    }

    fn is_alias_of(&self, other: &Candidate, foldable: Foldable) -> bool {
        if self.size != other.size || self.size == 0 || self.is_indirect || other.is_indirect {
            return true;
        }
        if self.is_mangled() && other.is_mangled() {
            return self.name == other.name;
        }
        let is_private = |each: &Candidate| each.is_local && !each.symbol.starts_with("__");
        let may_be_folded = match foldable {
            Foldable::None => false,
            Foldable::Local => is_private(self) || is_private(other),
            Foldable::All => true,
        };
        // Only functions of different source files can have one symbol twice.
        let are_namesakes = self.symbol == other.symbol && self.is_local && other.is_local;
        !may_be_folded
            || (!are_namesakes && (self.is_named_after(other) || other.is_named_after(self)))
    }
}

/// What the symbols at one address stand for.
#[derive(Clone)]
pub(crate) enum Sharing {
    OneFunction,
    /// Instances of one generic function of Rust's, which differ in what they inlined.
    Instances,
    /// The names of different functions, in order. Namesakes have only one.
    Functions(Arc<[Arc<str>]>),
}

impl Sharing {
    /// `candidates` come with the preferred name first.
    pub fn of(candidates: &[Candidate], foldable: Foldable) -> Sharing {
        // Aliases are few, so a crowd is not compared pair by pair.
        const MAX_COMPARED: usize = 64;
        // A library gives its function a reserved name, and any number of weak ones.
        let has_reserved = candidates.iter().any(Candidate::is_reserved);
        let is_new = |&(index, candidate): &(usize, &Candidate)| {
            let mut earlier = candidates[..index].iter().take(MAX_COMPARED);
            let is_nickname = |each: &Candidate| has_reserved && each.is_weak && !each.is_mangled();
            !earlier.any(|other| {
                (is_nickname(candidate) && is_nickname(other))
                    || candidate.is_alias_of(other, foldable)
            })
        };
        let functions = candidates.iter().enumerate().filter(is_new);
        let mut names: Vec<_> = functions.map(|(_, each)| each.name.clone()).collect();
        if names.len() > 1 {
            names.sort_unstable();
            names.dedup();
            return Sharing::Functions(names.into());
        }
        let mut hashed = (candidates.iter())
            .map(|each| base_symbol(&each.symbol))
            .filter(|symbol| is_rust(symbol));
        let first = hashed.next();
        match hashed.any(|other| Some(other) != first) {
            true => Sharing::Instances,
            false => Sharing::OneFunction,
        }
    }
}

/// Whether [`joined`] must leave some of these names out.
pub(crate) fn is_crowd(names: &[Arc<str>]) -> bool {
    fitting(names.iter()).len() < names.len()
}

/// One name for all of `names`, as in `dead | used`. If some are left out, `called` ones stay.
pub(crate) fn joined(names: &[Arc<str>], called: &FxHashSet<Arc<str>>) -> Arc<str> {
    let (first, rest): (Vec<_>, Vec<_>) = names.iter().partition(|name| called.contains(*name));
    let mut shown = fitting(first.into_iter().chain(rest));
    shown.sort_unstable();
    let list = shown.join(SEPARATOR);
    match names.len() - shown.len() {
        0 => list.into(),
        more => format!("{list}{SEPARATOR}[{more} more]").into(),
    }
}

fn fitting<'a>(names: impl Iterator<Item = &'a Arc<str>>) -> Vec<&'a str> {
    let (mut shown, mut bytes) = (Vec::new(), 0);
    for name in names.take(MAX_NAMES) {
        bytes += name.len();
        if shown.len() >= 2 && bytes > MAX_BYTES {
            break;
        }
        shown.push(&**name);
    }
    shown
}
