//! The loops of an annotated function.

use std::collections::BTreeMap;

use pitot_code::Nesting;

use super::{Instruction, KeyOf, Sums};
use crate::{CallTree, Figures, LoopRef, Site};

#[derive(Debug)]
pub struct AnnotatedLoop {
    /// At the loop's first instruction, for reading its fields.
    pub site: Site,
    /// The own part leaves out its inner loops, and the total has them and what it calls.
    pub figures: Vec<Figures>,
}

/// Those with samples, each followed by the loops in it.
pub(super) fn of(tree: &CallTree, sum_by: &dyn Fn(&KeyOf) -> Sums) -> Vec<AnnotatedLoop> {
    let key = |own: LoopRef| (own.module(), own.address);
    let path = |site: Site| match tree.loop_at(site) {
        Nesting::In(own) => Vec::from_iter(own.outwards().map(key))
            .into_iter()
            .rev()
            .collect(),
        Nesting::Outside | Nesting::Unknown => Vec::new(),
    };
    let mut loops = BTreeMap::<Vec<_>, AnnotatedLoop>::new();
    for level in 0.. {
        let sums = sum_by(&|site| path(site).get(level).copied());
        if sums.is_empty() {
            break;
        }
        for ((_, address), site, mut figures) in sums {
            figures
                .iter_mut()
                .for_each(|it| it.own = Default::default());
            let site = site.at(address);
            loops.insert(path(site), AnnotatedLoop { site, figures });
        }
    }
    for (_, site, sums) in sum_by(&|site| path(site).last().copied()) {
        let figures = loops
            .get_mut(&path(site))
            .into_iter()
            .flat_map(|it| &mut it.figures);
        figures
            .zip(sums)
            .for_each(|(figures, sum)| figures.own = sum.own);
    }
    loops.into_values().collect()
}

/// The innermost loop of an instruction.
#[derive(Debug, Clone)]
pub struct LoopMark {
    pub address: u64,
    level: usize,
    /// For the loop's first instruction.
    title: Option<String>,
}

impl LoopMark {
    pub(super) fn at(tree: &CallTree, module: u32, address: u64) -> Option<Self> {
        let Nesting::In(own) = tree.loop_at_address(module, address) else {
            return None;
        };
        let title = || match own.vector_bits {
            Some(0) => format!("{}, scalar", own.label()),
            Some(bits) => format!("{}, {bits} bits", own.label()),
            None => format!("{}, SVE", own.label()),
        };
        Some(Self {
            address: own.address,
            level: own.outwards().count() - 1,
            title: (own.address == address).then(title),
        })
    }
}

impl Instruction {
    /// Its text, after a line for each loop that it is in.
    pub fn drawn(&self) -> Option<String> {
        let text = self.text.as_ref()?;
        let Some(LoopMark { level, title, .. }) = &self.in_loop else {
            return Some(text.clone());
        };
        let outer = "│".repeat(*level);
        Some(match title {
            Some(title) => format!("{outer}┌ {text}  ; loop {title}"),
            None => format!("{outer}│ {text}"),
        })
    }
}
