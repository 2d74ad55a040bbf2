//! What is known about an address.

use std::ops::Range;
use std::sync::Arc;

/// What is known about one address.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Location {
    /// The physical function, from its symbol or else its unwind entry.
    pub function_range: Option<Range<u64>>,
    /// The innermost inlined function first, the physical one last. Empty if nothing has a name.
    pub frames: Vec<SourceFrame>,
    /// More functions were folded into this code than its name lists.
    /// [`crate::Symbolizer::note_call`] decides which it does.
    pub is_abridged: bool,
}

/// A function and the place in it: the address's own line, or that of the inlined call.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SourceFrame {
    pub function: Arc<str>,
    pub file: Option<Arc<str>>,
    pub line: Option<u32>,
    /// For a function that only its own file can call, that file. It tells namesakes apart.
    pub local_to: Option<Arc<str>>,
}

/// The source line of the code from `address` up to the next row.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LineRow {
    pub address: u64,
    pub file: Arc<str>,
    /// Zero for code that belongs to no line.
    pub line: u32,
    pub discriminator: u32,
    /// A position in [`crate::Symbolizer::scopes`].
    pub scope: u32,
}

/// A function, or a call that is inlined into it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Scope {
    pub function: Arc<str>,
    /// Its linkage name, or else its name.
    pub symbol: Arc<str>,
    /// Of its declaration, or 0.
    pub first_line: u32,
    /// Where it is inlined. The address means nothing here.
    pub call: Option<LineRow>,
}

/// What the loader puts in a word.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Relocated {
    Address(u64),
    Symbol(Arc<str>),
}
