//! Groups a profile into rows, each with its own figures and those of all that it calls.

use crate::call_tree::{Set, intern};
use crate::inclusive::InclusiveTotals;
use crate::{
    CallTree, Field, Figures, Imbalance, Key, Profile, Read, Site, Source, TRUNCATED, Value, Weight,
};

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

impl Row {
    pub(crate) fn new(site: Option<Site>, context: u32, events: usize) -> Self {
        Self {
            site,
            has_several_functions: false,
            has_several_modules: false,
            context,
            figures: vec![Figures::default(); events],
        }
    }

    pub fn has_own_samples(&self) -> bool {
        self.figures.iter().any(|figures| figures.own.samples > 0)
    }

    /// An address goes by the innermost function that is inlined there, whose site comes last.
    fn take_in(&mut self, site: Site, tree: &CallTree, is_by_address: bool) {
        if is_by_address && site.has_address() {
            self.site = Some(site);
        }
        if let Some(first) = self.site.filter(|first| first.function != site.function) {
            let module = |site: Site| tree.function(site.function).module;
            self.has_several_functions = true;
            self.has_several_modules |= module(first) != module(site);
        }
    }
}

impl Profile {
    /// `field` must be of the keys that the row was made by.
    pub fn value(&self, field: &Field, row: &Row) -> Value<'_> {
        let Read::Frame(read) = field.read else {
            let position = self.context_fields.iter().position(|own| own == field);
            return position
                .map(|at| self.contexts[row.context as usize][at].borrowed())
                .into();
        };
        match row.site {
            None => (*field == Field::FUNCTION).then_some(TRUNCATED).into(),
            Some(_) if row.has_several_functions && *field == Field::FUNCTION => Value::Null,
            Some(_) if row.has_several_modules && *field == Field::MODULE => Value::Null,
            Some(site) => read(&self.tree, site),
        }
    }

    /// For a row of [`Self::rows`], and not of a tree view.
    pub fn imbalance(&self, row: &Row, event: usize) -> Option<Imbalance> {
        (self.imbalances).of(&self.tree, row, (event, &self.overview.events[event]))
    }

    /// Hottest first. `keys` must be those that the profile was loaded for.
    pub fn rows(&self, keys: &[Key]) -> Vec<Row> {
        self.sorted_rows(keys, &mut |_| {})
    }

    /// `thin` may remove rows. It is called now and then, when all so far are finished.
    pub(crate) fn sorted_rows(
        &self,
        keys: &[Key],
        thin: &mut dyn FnMut(&mut Vec<Row>),
    ) -> Vec<Row> {
        let mut rows = match keys.iter().any(|key| key.is_of_frames()) {
            true => self.rows_of_code(keys, thin),
            false => self.rows_of_contexts(),
        };
        // Ties are settled by name, so that equal results print alike.
        let name = |site: Site| {
            let function = self.tree.function(site.function);
            (
                &function.name,
                self.tree.module_name(function.module),
                site.line.map(|(_, line)| line),
                site.address,
                self.tree.kind(site),
            )
        };
        let order = |row: &Row| (row.site.map(name), &self.contexts[row.context as usize]);
        rows.sort_unstable_by(|a, b| {
            let own = |figures: &Figures| figures.own;
            let by_own = b.figures.iter().map(own).cmp(a.figures.iter().map(own));
            by_own
                .then_with(|| b.figures.cmp(&a.figures))
                .then_with(|| order(a).cmp(&order(b)))
        });
        rows
    }

    fn rows_of_contexts(&self) -> Vec<Row> {
        let row = |cells: &[crate::Cell]| {
            let mut row = Row::new(None, cells[0].context, self.overview.events.len());
            for cell in cells {
                let figures = &mut row.figures[cell.event as usize];
                figures.own += cell.weight;
                figures.total += cell.weight;
            }
            row
        };
        self.cells
            .chunk_by(|a, b| a.context == b.context)
            .map(row)
            .collect()
    }

    fn rows_of_code(&self, keys: &[Key], thin: &mut dyn FnMut(&mut Vec<Row>)) -> Vec<Row> {
        let (tree, is_by_address) = (&self.tree, keys.contains(&Key::ADDRESS));
        let is_by_loop = keys.contains(&Key::LOOP);
        let (places, place_count) = places(tree, keys);
        let (mut rows, mut inclusive) = (Vec::<Row>::new(), InclusiveTotals::default());
        // For each place, its row in the latest context that had it.
        let mut latest = vec![usize::MAX; place_count];
        // For each place, a function that its row has taken in and its total, in one group of
        // cells. These are small, so that a walk over a million nodes stays in the cache.
        let (mut sums, mut touched) = (vec![(None, Weight::default()); place_count], Vec::new());
        let mut kept = 0;
        for cells in self
            .cells
            .chunk_by(|a, b| (a.context, a.event) == (b.context, b.event))
        {
            let (context, event) = (cells[0].context, cells[0].event as usize);
            if rows.len() > 2 * kept + latest.len()
                && rows.last().is_some_and(|row| row.context != context)
            {
                thin(&mut rows);
                kept = rows.len();
                latest.fill(usize::MAX);
            }
            let place_of = |site: u32| places[site as usize];
            inclusive.totals(tree, cells, place_of, |site, total| {
                let place = place_of(site) as usize;
                let (function, sum) = &mut sums[place];
                *sum += total;
                match function.replace(tree.function_of(site)) {
                    None => touched.push(place),
                    earlier if earlier == *function && !is_by_address => return,
                    Some(_) => {}
                }
                let (index, site) = (&mut latest[place], tree.site(site));
                if rows.get(*index).is_none_or(|row| row.context != context) {
                    *index = rows.len();
                    rows.push(Row::new(Some(site), context, self.overview.events.len()));
                }
                // A loop has one function, whatever is inlined into it.
                if is_by_address || !is_by_loop {
                    rows[*index].take_in(site, tree, is_by_address);
                }
            });
            for place in touched.drain(..) {
                rows[latest[place]].figures[event].total += std::mem::take(&mut sums[place]).1;
            }
            for cell in cells {
                let index = latest[place_of(tree.node(cell.node).site) as usize];
                rows[index].figures[event].own += cell.weight;
            }
        }
        rows
    }
}

/// For each site a number, which is equal where the keys put two in one row, and how many there are.
fn places(tree: &CallTree, keys: &[Key]) -> (Vec<u32>, usize) {
    let (mut places, mut count) = (vec![0; tree.sites.len()], 1);
    for key in keys {
        if let Source::Frame { place, .. } = key.source {
            let mut distinct = Set::default();
            for (id, site) in places.iter_mut().zip(tree.sites()) {
                *id = intern(&mut distinct, (*id, place(tree, site)));
            }
            count = distinct.len();
        }
    }
    (places, count)
}
