//! A function's source and instructions, without figures: the page adds those of its selection.
//! The page asks by a function's number and never by a path, so only the files that the result
//! refers to are read.

use pitot_analysis::{Annotation, CallTree, Instruction, Profile, SourceFile};
use pitot_result::Diagnostic;
use serde::Serialize;

use crate::Subject;
use crate::stacks::Stacks;

#[derive(Serialize)]
pub(crate) struct Listing {
    pub files: Vec<File>,
    instructions: Vec<Row>,
    warnings: Vec<Diagnostic>,
}

#[derive(Serialize)]
pub(crate) struct File {
    pub path: String,
    pub lines: Vec<(u32, Option<String>)>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Row {
    /// In hexadecimal, since the page's numbers have 53 bits.
    address: String,
    text: Option<String>,
    line: Option<(String, u32)>,
    follows_gap: bool,
    /// The page's ids of the function's sites in this instruction.
    sites: Vec<usize>,
}

/// `function` is the page's id.
pub(crate) fn of(
    subject: &Subject,
    profile: &Profile,
    stacks: &Stacks,
    function: usize,
) -> Option<Listing> {
    let function = *stacks.functions.get_index(function)?;
    let annotation = profile.annotate(subject.result, &[function], subject.source_directories)?;
    Some(Listing::new(annotation, function, &profile.tree, stacks))
}

impl Listing {
    /// `function` is the tree's id.
    pub fn new(annotation: Annotation, function: u32, tree: &CallTree, stacks: &Stacks) -> Self {
        let mut by_address = Vec::from_iter(
            annotation
                .instructions
                .iter()
                .map(|own| own.address)
                .zip(0..),
        );
        by_address.sort_unstable();
        let mut instructions: Vec<Row> = annotation.instructions.into_iter().map(row).collect();
        for (id, &site) in stacks.sites.iter().enumerate() {
            let site = tree.site(site);
            if site.function == function && site.has_address() {
                let up_to = by_address
                    .partition_point(|&(address, _): &(u64, usize)| address <= site.address);
                if let Some(&(_, position)) = by_address[..up_to].last() {
                    instructions[position].sites.push(id);
                }
            }
        }
        let file = |SourceFile { path, lines, .. }| File {
            path,
            lines: Vec::from_iter(lines.into_iter().map(|line| (line.number, line.text))),
        };
        Self {
            files: annotation.files.into_iter().map(file).collect(),
            instructions,
            warnings: annotation.warnings,
        }
    }
}

fn row(instruction: Instruction) -> Row {
    Row {
        address: format!("{:x}", instruction.address),
        text: instruction.drawn(),
        line: (instruction.line).map(|(file, line)| (file.to_string(), line)),
        follows_gap: instruction.follows_gap,
        sites: Vec::new(),
    }
}
