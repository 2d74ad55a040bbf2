//! Groups a profile into rows, each with its own figures and those of all that it calls.

use crate::call_tree::{Set, intern};
use crate::{Profile, Site, Weight};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Key {
    Function,
    Line,
    Address,
    Module,
    Thread,
    Process,
    Cpu,
    Socket,
    Rank,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Figures {
    pub own: Weight,
    /// Of the samples that have the row anywhere in their stack, each counted once.
    pub total: Weight,
}

#[derive(Debug)]
pub struct Row {
    /// One of the sites in the row, if the keys say anything about code.
    pub site: Option<Site>,
    /// True for a line that several functions share, such as a template's.
    pub has_several_functions: bool,
    pub has_several_modules: bool,
    pub context: u32,
    /// One for each of the overview's events.
    pub figures: Vec<Figures>,
}

/// What the keys keep of a site.
#[derive(Default, PartialEq, Eq, Hash)]
struct Place {
    function: Option<u32>,
    line: Option<(u32, u32)>,
    address: Option<u64>,
    module: Option<u32>,
}

impl Profile {
    /// Hottest first. `keys` must be those that the profile was loaded for.
    pub fn rows(&self, keys: &[Key]) -> Vec<Row> {
        let mut distinct = Set::default();
        let places: Vec<u32> = self
            .tree
            .sites
            .iter()
            .map(|site| intern(&mut distinct, self.place(site, keys)))
            .collect();
        let is_by_code = keys
            .iter()
            .any(|key| matches!(key, Key::Function | Key::Line | Key::Address | Key::Module));

        let mut rows: Vec<Row> = Vec::new();
        // For each place: its latest row, and the last cell that was counted in it.
        let mut latest: Vec<Option<(usize, usize)>> = vec![None; distinct.len()];
        for (number, cell) in self.cells.iter().enumerate() {
            for (height, node) in
                self.tree
                    .walk(cell.node)
                    .enumerate()
                    .take(if is_by_code { usize::MAX } else { 1 })
            {
                let (site, latest) = (
                    self.tree.site(node.site),
                    &mut latest[places[node.site as usize] as usize],
                );
                let index = match *latest {
                    Some((_, last_cell)) if last_cell == number => continue,
                    Some((index, _)) if rows[index].context == cell.context => index,
                    _ => {
                        let figures = vec![Figures::default(); self.overview.events.len()];
                        let site = is_by_code.then_some(site);
                        rows.push(Row {
                            site,
                            has_several_functions: false,
                            has_several_modules: false,
                            context: cell.context,
                            figures,
                        });
                        rows.len() - 1
                    }
                };
                *latest = Some((index, number));
                let row = &mut rows[index];
                if let Some(first) = row.site.filter(|first| first.function != site.function) {
                    let module = |site: Site| self.tree.function(site.function).module;
                    row.has_several_functions = true;
                    row.has_several_modules |= module(first) != module(site);
                }
                let figures = &mut row.figures[cell.event as usize];
                figures.total += cell.weight;
                if height == 0 {
                    figures.own += cell.weight;
                }
            }
        }
        // Ties are settled by name, so that equal results print alike.
        let name = |site: Site| {
            let function = self.tree.function(site.function);
            (
                &function.name,
                self.tree.module_name(function.module),
                site.line.map(|(_, line)| line),
                site.address,
            )
        };
        let order = |row: &Row| (row.site.map(name), &self.contexts[row.context as usize]);
        rows.sort_by(|a, b| {
            let own = |figures: &Figures| figures.own;
            let by_own = b.figures.iter().map(own).cmp(a.figures.iter().map(own));
            by_own
                .then_with(|| b.figures.cmp(&a.figures))
                .then_with(|| order(a).cmp(&order(b)))
        });
        rows
    }

    fn place(&self, site: &Site, keys: &[Key]) -> Place {
        let module = Some(self.tree.function(site.function).module);
        let mut place = Place::default();
        for key in keys {
            match key {
                Key::Function => place.function = Some(site.function),
                Key::Line if site.line.is_some() => place.line = site.line,
                // Code without lines is still told apart by function.
                Key::Line => place.function = Some(site.function),
                Key::Address => (place.address, place.module) = (Some(site.address), module),
                Key::Module => place.module = module,
                Key::Thread | Key::Process | Key::Cpu | Key::Socket | Key::Rank => {}
            }
        }
        place
    }
}
