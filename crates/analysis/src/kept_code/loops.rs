//! A loop as reports show it: where it is in the source, and how it uses vectors.

use std::ops::Deref;
use std::sync::Arc;

use pitot_code::{Instruction, Width};
use pitot_result::{CodeLine, CodeScope};

use super::{KeptCode, KeptFunction, Place};
use crate::{CallTree, file_and_line};

/// Of calls that are inlined into each other.
const MAX_SCOPES: usize = 128;

#[derive(Debug, Clone)]
pub struct Loop {
    /// As `sim.c:23`, or else its address.
    pub name: String,
    /// Of the instruction that each round starts with.
    pub address: u64,
    /// 1 for the outermost loop of a function in machine code.
    pub depth: Option<u32>,
    /// The file, the line that controls the loop, and its last line.
    pub lines: Option<(Arc<str>, u32, u32)>,
    /// 0 for scalar code. Absent for SVE on a CPU whose length is not known.
    pub vector_bits: Option<u32>,
    pub vector_share: f64,
    pub(crate) has_call: bool,
    pub(crate) follows_pointers: bool,
    pub(crate) is_innermost: bool,
    /// The function that it is written in, if that is inlined.
    inlined: Option<Arc<str>>,
}

#[derive(Clone, Copy)]
pub struct LoopRef<'a> {
    tree: &'a CallTree,
    kept: &'a KeptFunction,
    id: usize,
}

impl<'a> LoopRef<'a> {
    pub(super) fn new(tree: &'a CallTree, kept: &'a KeptFunction, id: usize) -> Self {
        Self { tree, kept, id }
    }

    pub fn get(self) -> &'a Loop {
        &self.kept.loops[self.id]
    }

    pub fn module(self) -> u32 {
        self.kept.entry.0
    }

    /// Itself, and then the loops around it.
    pub fn outwards(self) -> impl Iterator<Item = Self> {
        std::iter::successors(Some(self), |own| {
            let id = own.kept.flow.loops()[own.id].parent?;
            Some(Self { id, ..*own })
        })
    }

    /// All the loops of its function in machine code.
    pub(crate) fn neighbours(self) -> &'a [Loop] {
        &self.kept.loops
    }

    /// The one that it is written in.
    pub fn function(self) -> Option<&'a Arc<str>> {
        let start = |address| self.tree.starts.get(&(self.module(), address));
        let part = self.tree.code.part_at(self.module(), self.address);
        let own = start(self.kept.entry.1).or_else(|| start(part?.address));
        (self.get().inlined.as_ref()).or_else(|| Some(&self.tree.function(*own?).name))
    }

    /// From branch stacks: the mean number of rounds before it is left.
    pub fn trips(self) -> Option<f64> {
        let code = &self.tree.code;
        (!code.branches.is_empty()).then(|| code.executions(self.kept).trips[self.id])?
    }
}

impl Deref for LoopRef<'_> {
    type Target = Loop;

    fn deref(&self) -> &Loop {
        self.get()
    }
}

impl Loop {
    /// As `sim.c:23-26`.
    pub fn label(&self) -> String {
        match &self.lines {
            Some((_, first, last)) if last > first => format!("{}-{last}", self.name),
            _ => self.name.clone(),
        }
    }
}

/// A line, and then the calls by which it was inlined.
pub(super) fn inlined_at<'a>(
    scopes: &'a [CodeScope],
    line: &'a CodeLine,
) -> impl Iterator<Item = &'a CodeLine> {
    let call = |own: &&'a CodeLine| {
        (scopes.get(own.scope as usize)?.call.as_ref()).filter(|call| call.scope < own.scope)
    };
    std::iter::successors(Some(line), call).take(MAX_SCOPES)
}

/// The innermost scope that holds all of `lines`. A caller's number is the lower.
fn common_scope(scopes: &[CodeScope], lines: &[&CodeLine]) -> Option<u32> {
    let (first, rest) = lines.split_first()?;
    let mut shared = Vec::from_iter(inlined_at(scopes, first).map(|line| line.scope));
    for line in rest {
        let is_shared = |own: &CodeLine| shared.binary_search_by(|it| own.scope.cmp(it)).ok();
        shared.drain(..inlined_at(scopes, line).find_map(is_shared)?);
    }
    shared.first().copied()
}

pub(super) fn describe(code: &KeptCode, entry: Place, flow: &pitot_code::Function) -> Vec<Loop> {
    let scopes = code.scopes(entry);
    let line_of = |it: &Instruction| {
        code.line_at(entry.0, it.address)
            .filter(|_| !it.is_filler())
    };
    // By loop, the last lines of the loops in it, which stand for all of theirs.
    let mut inner = vec![Vec::<&CodeLine>::new(); flow.loops().len()];
    let describe = |(id, own): (usize, &pitot_code::Loop)| {
        let blocks = own
            .blocks
            .iter()
            .map(|&block| flow.blocks()[block].instructions.clone());
        let mut lines = std::mem::take(&mut inner[id]);
        lines.extend(
            blocks
                .flat_map(|block| &flow.instructions()[block])
                .filter_map(line_of),
        );
        let scope = common_scope(scopes, &lines);
        let in_scope =
            |line| inlined_at(scopes, line).find(|own| Some(own.scope) == scope && own.line > 0);
        let lines = Vec::from_iter(lines.into_iter().filter_map(in_scope));
        // A `for` comes before any `break`.
        let controls = flow.controls(id).filter_map(line_of).filter_map(in_scope);
        let first =
            (controls.min_by_key(|it| it.line)).or(lines.iter().copied().min_by_key(|it| it.line));
        let last = first.and_then(|first| {
            (lines.iter().copied().filter(|it| it.file == first.file)).max_by_key(|it| it.line)
        });
        if let Some(parent) = own.parent {
            inner[parent].extend(last);
        }
        Loop {
            name: first.map_or_else(
                || format!("{:#x}", own.address),
                |it| file_and_line(&it.file, it.line),
            ),
            address: own.address,
            depth: own.depth,
            lines: (first.zip(last))
                .map(|(first, last)| (first.file.clone(), first.line, last.line)),
            vector_bits: match own.vectors.width {
                None => Some(0),
                Some(Width::Bits(bits)) => Some(bits.into()),
                Some(Width::Scalable) => code.cpu_vector_bits,
            },
            vector_share: own.vectors.share,
            has_call: own.has_call,
            follows_pointers: own.follows_pointers,
            is_innermost: own.is_innermost,
            inlined: (scope.filter(|&scope| scope > 0))
                .and_then(|scope| Some(scopes.get(scope as usize)?.function.clone())),
        }
    };
    let mut loops = Vec::from_iter(flow.loops().iter().enumerate().rev().map(describe));
    loops.reverse();
    loops
}
