//! One function's samples by source line and by instruction, from what the result stores.

mod disassemble;
mod instructions;
mod loops;
mod source;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use pitot_result::{Diagnostic, ModuleKind, StoredResult, Tier, TierLevel, diagnostic};

use self::instructions::Hit;
pub use self::instructions::{Instruction, near_samples};
pub use self::loops::AnnotatedLoop;
pub use self::source::{SourceFile, SourceLine, SourceState};
use crate::call_tree::{Set, intern};
use crate::inclusive::InclusiveTotals;
use crate::{Figures, Profile, Site, Weight};

/// Here a figure's own part has all that was sampled in the function's machine code, what is
/// inlined into it included, so that lines and instructions add up to the same.
#[derive(Debug)]
pub struct Annotation {
    pub function: Arc<str>,
    pub module: u32,
    /// One for each of the overview's events.
    pub figures: Vec<Figures>,
    /// The file with most samples first.
    pub files: Vec<SourceFile>,
    pub loops: Vec<AnnotatedLoop>,
    pub instructions: Vec<Instruction>,
    pub warnings: Vec<Diagnostic>,
}

impl Annotation {
    /// Keeps at most `most` lines and as many instructions, the heaviest in `event`, in their order.
    pub fn keep_hottest(&mut self, most: usize, event: usize) {
        let keeper = |figures: &mut dyn Iterator<Item = &Vec<Figures>>| {
            let mut ranked: Vec<_> = figures
                .map(|figures| std::cmp::Reverse(figures[event].total))
                .zip(0..)
                .collect();
            ranked.sort_unstable();
            let mut is_kept = vec![false; ranked.len()];
            ranked
                .iter()
                .take(most)
                .for_each(|&(_, position): &(_, usize)| is_kept[position] = true);
            is_kept
        };
        let mut is_kept = keeper(
            &mut self
                .files
                .iter()
                .flat_map(|file| &file.lines)
                .map(|line| &line.figures),
        )
        .into_iter();
        for file in &mut self.files {
            file.lines.retain(|_| is_kept.next() == Some(true));
        }
        self.files.retain(|file| !file.lines.is_empty());

        let mut is_kept = keeper(
            &mut self
                .instructions
                .iter()
                .map(|instruction| &instruction.figures),
        )
        .into_iter();
        let mut has_previous = true;
        self.instructions.retain_mut(|instruction| {
            instruction.follows_gap |= !has_previous;
            has_previous = is_kept.next() == Some(true);
            has_previous
        });
    }
}

/// Gives a site's file and line, or its module and address.
type KeyOf<'a> = dyn Fn(Site) -> Option<(u32, u64)> + 'a;
/// Each key's figures, with one of its sites.
type Sums = Vec<((u32, u64), Site, Vec<Figures>)>;

impl Profile {
    /// `functions` are as [`Profile::find_function`] gives them. Source that has moved is looked
    /// for under `source_directories`.
    pub fn annotate(
        &self,
        result: &StoredResult,
        functions: &[u32],
        source_directories: &[PathBuf],
    ) -> Option<Annotation> {
        let sum_by = |key: &KeyOf| self.sum_by(functions, key);
        self.annotation(result, *functions.first()?, source_directories, &sum_by)
    }

    /// The lines and instructions of some sites of one function, as if each had one sample. It
    /// needs no walk of the tree.
    pub fn listing(
        &self,
        result: &StoredResult,
        sites: &[Site],
        source_directories: &[PathBuf],
    ) -> Option<Annotation> {
        let one = Weight {
            count: 1,
            samples: 1,
        };
        let sum_by = |key: &KeyOf| {
            let mut sums = BTreeMap::new();
            for (key, site) in sites.iter().filter_map(|&site| Some((key(site)?, site))) {
                let none = || {
                    (
                        key,
                        site,
                        vec![Figures::default(); self.overview.events.len()],
                    )
                };
                sums.entry(key).or_insert_with(none).2[0] += Figures {
                    own: one,
                    total: one,
                };
            }
            sums.into_values().collect()
        };
        self.annotation(result, sites.first()?.function, source_directories, &sum_by)
    }

    fn annotation(
        &self,
        result: &StoredResult,
        function: u32,
        source_directories: &[PathBuf],
        sum_by: &dyn Fn(&KeyOf) -> Sums,
    ) -> Option<Annotation> {
        let (tree, function) = (&self.tree, self.tree.function(function));
        let (_, site, figures) = sum_by(&|_| Some((0, 0))).pop()?;
        let mut warnings = Vec::new();

        let mut by_file = BTreeMap::<u32, BTreeMap<u32, Vec<Figures>>>::new();
        let line = |site: Site| {
            site.line
                .filter(|&(_, line)| line > 0)
                .map(|(file, line)| (file, line.into()))
        };
        for ((file, line), _, figures) in sum_by(&line) {
            by_file
                .entry(file)
                .or_default()
                .insert(line as u32, figures);
        }
        let finder = source::Finder {
            result,
            module: tree.module(function.module),
            directories: source_directories,
        };
        let mut files: Vec<SourceFile> = (by_file.into_iter())
            .map(|(file, lines)| finder.listing(tree.file(file), lines, &mut warnings))
            .collect();
        let samples = |file: &SourceFile| {
            file.lines
                .iter()
                .flat_map(|line| &line.figures)
                .map(|figures| figures.total.samples)
                .sum::<u64>()
        };
        files.sort_by_cached_key(|file| std::cmp::Reverse(samples(file)));
        if files.is_empty() {
            let warning = diagnostic!(
                NoLineNumbers,
                "{function} has no line numbers",
                function = function.name
            );
            warnings.push(warning.with_help(without_lines(site.module_kind, self.tree.tier(site))));
        }

        let address = |site: Site| {
            site.has_address()
                .then(|| (tree.function(site.function).module, site.address))
        };
        let hits = (sum_by(&address).into_iter()).map(|(address, site, figures)| {
            (
                address,
                Hit {
                    line: site.line,
                    is_inlined: site.is_inlined,
                    figures,
                },
            )
        });
        let instructions =
            instructions::lay_out(tree, &result.parts[0].manifest.machine.arch, hits.collect());
        if !instructions.is_empty()
            && instructions
                .iter()
                .all(|instruction| instruction.text.is_none())
        {
            let warning = diagnostic!(
                NoMachineCode,
                "the result has no machine code that pitot can show for {function}, so only its sampled addresses are listed",
                function = function.name
            );
            warnings.push(warning.with_help("code is kept for the functions of a binary that are hot themselves, on x86-64 and aarch64"));
        }

        Some(Annotation {
            function: function.name.clone(),
            module: function.module,
            figures,
            files,
            loops: loops::of(tree, sum_by),
            instructions,
            warnings,
        })
    }

    fn sum_by(&self, functions: &[u32], key: &KeyOf) -> Sums {
        const ELSEWHERE: u32 = 0;
        let (tree, mut keys) = (&self.tree, Set::from_iter([None]));
        let place = |site: Site| {
            intern(
                &mut keys,
                functions
                    .contains(&site.function)
                    .then(|| key(site))
                    .flatten(),
            )
        };
        let places: Vec<u32> = tree.sites().map(place).collect();
        let mut sums: Vec<Option<(Site, Vec<Figures>)>> = vec![None; keys.len()];
        let mut credit = |site: u32, event: u32, figures: Figures| {
            let new = || {
                (
                    tree.site(site),
                    vec![Figures::default(); self.overview.events.len()],
                )
            };
            sums[places[site as usize] as usize]
                .get_or_insert_with(new)
                .1[event as usize] += figures;
        };
        let mut inclusive = InclusiveTotals::default();
        for cells in self.cells.chunk_by(|a, b| a.event == b.event) {
            let event = cells[0].event;
            inclusive.totals(
                tree,
                cells,
                |site| places[site as usize],
                |site, total| {
                    credit(
                        site,
                        event,
                        Figures {
                            total,
                            ..Figures::default()
                        },
                    )
                },
            );
            for cell in cells {
                // The leaf, and the functions that it is inlined into.
                let is_last = |site: &u32| {
                    places[*site as usize] != ELSEWHERE || !tree.site(*site).is_inlined
                };
                if let Some(site) = tree.walk(cell.node).map(|node| node.site).find(is_last) {
                    credit(
                        site,
                        event,
                        Figures {
                            own: cell.weight,
                            ..Figures::default()
                        },
                    );
                }
            }
        }
        let joined = |(key, sum): (Option<_>, Option<(Site, Vec<Figures>)>)| {
            sum.zip(key)
                .map(|((site, figures), key)| (key, site, figures))
        };
        keys.into_iter().zip(sums).filter_map(joined).collect()
    }
}

/// The next step for code that has no lines.
fn without_lines(kind: ModuleKind, tier: Option<&Tier>) -> &'static str {
    use ModuleKind::{Anonymous, Binary, Jit, Kernel, Other, Unreadable};
    match (kind, tier.map(|tier| (&*tier.runtime, tier.level))) {
        (Binary | Unreadable, _) => {
            "build it with -g and record again, or install its debug symbols and run `pitot resolve`"
        }
        (Kernel, _) => {
            "pitot reads none for the kernel; `pitot report --callers` shows what runs it"
        }
        (Anonymous, _) | (_, Some((_, TierLevel::Stub))) => {
            "it is generated code without source; `pitot report --callers` shows what runs it"
        }
        (_, Some(("Java", _))) => {
            "compile its class with line numbers, as javac does without -g:none"
        }
        (Jit | Other, _) => {
            "its runtime announces none; `pitot report --callees` shows what it calls"
        }
    }
}
