//! What the user has chosen to see, and what each key does to that.

use std::cmp::Reverse;

use super::Options;
use super::keys::Key;
use super::rows::{By, Direction, Question, Rows};
use super::snapshot::{Entry, Name, Snapshot, Wanted};

const MAX_SEARCH_BYTES: usize = 256;
const MAX_STEPS: usize = 1000;

#[derive(Clone, Copy, PartialEq)]
pub enum Page {
    Rows,
    Output,
    Help,
}

/// What a key asks of more than the view.
#[derive(Debug, PartialEq)]
pub enum Outcome {
    Nothing,
    Quit,
    Interrupt,
    Suspend,
    Redraw,
    Clear,
}

pub struct View {
    pub page: Page,
    pub question: Question,
    pub rows: Rows,
    pub event: usize,
    pub is_by_total: bool,
    /// By the command line.
    pub is_filtered: bool,
    pub hides_kernel: bool,
    pub hides_user: bool,
    pub is_frozen: bool,
    pub search: String,
    pub is_searching: bool,
    pub max_rows: usize,
    /// How many rows the screen had room for, and the first of them.
    pub height: usize,
    pub scroll: usize,
    /// It changes whenever the screen should.
    pub version: u64,
    /// It follows its row as the order changes. Without it, the first row is selected.
    selected: Option<Name>,
    earlier: Vec<(Question, Option<Name>, String)>,
}

impl View {
    pub fn new(options: &Options) -> Self {
        Self {
            is_by_total: options.is_by_total,
            is_filtered: options.wanted != Wanted::default(),
            hides_kernel: options.hides_kernel,
            hides_user: options.hides_user,
            max_rows: options.limit.unwrap_or(usize::MAX),
            ..Self::by(options.by)
        }
    }

    fn by(by: By) -> Self {
        Self {
            page: Page::Rows,
            question: Question {
                by,
                within: None,
                path: None,
            },
            rows: Rows::default(),
            event: 0,
            is_by_total: false,
            is_filtered: false,
            hides_kernel: false,
            hides_user: false,
            is_frozen: false,
            search: String::new(),
            is_searching: false,
            max_rows: usize::MAX,
            height: 1,
            scroll: 0,
            version: 0,
            selected: None,
            earlier: Vec::new(),
        }
    }

    pub fn sorts_by_total(&self) -> bool {
        self.is_by_total || self.question.path.is_some()
    }

    pub fn update(&mut self, snapshot: &Snapshot) {
        let keeps = |entry: &Entry| {
            let is_hidden = if entry.is_in_kernel {
                self.hides_kernel
            } else {
                self.hides_user
            };
            entry.event == self.event && !is_hidden
        };
        self.rows = self.question.answer(snapshot, keeps);
        let (is_by_total, search) = (self.sorts_by_total(), self.search.to_lowercase());
        let is_found = |text: &str| search.is_empty() || text.to_lowercase().contains(&search);
        self.rows.rows.retain(|(name, figures)| {
            let has_samples = figures.part(is_by_total || !search.is_empty()).samples > 0;
            has_samples && (is_found(&name.text) || is_found(&name.place))
        });
        (self.rows.rows).sort_by_cached_key(|(name, figures)| {
            (Reverse((figures.part(is_by_total), *figures)), name.clone())
        });
        self.rows.rows.truncate(self.max_rows);
        self.version += 1;
    }

    pub fn position(&self) -> usize {
        let mut names = self.rows.rows.iter().map(|(name, _)| Some(name));
        (names.position(|name| name == self.selected.as_ref())).unwrap_or(0)
    }

    pub fn press(&mut self, key: Key, snapshot: &Snapshot) -> Outcome {
        self.version += 1;
        let page = self.height as isize;
        match key {
            Key::Char('\x03') => return Outcome::Interrupt,
            Key::Char('\x1a') => return Outcome::Suspend,
            Key::Char('\x0c') => return Outcome::Redraw,
            Key::Char(_) | Key::Escape if self.is_searching => self.edit_search(key),
            Key::Char('q') => return Outcome::Quit,
            _ if self.page != Page::Rows => self.page = Page::Rows,
            Key::Char('z') => return Outcome::Clear,
            Key::Up | Key::Char('k') => return self.step(-1),
            Key::Down | Key::Char('j') => return self.step(1),
            Key::PageUp => return self.step(-page),
            Key::PageDown => return self.step(page),
            Key::Home => self.selected = None,
            Key::End => return self.step(isize::MAX),
            Key::Right | Key::Char('\n') => self.open(None),
            Key::Char('c') => self.open(Some(Direction::Callers)),
            Key::Char('d') => self.open(Some(Direction::Callees)),
            Key::Escape if !self.search.is_empty() => self.search.clear(),
            Key::Left | Key::Escape | Key::Char('\x7f') => {
                if let Some(earlier) = self.earlier.pop() {
                    (self.question, self.selected, self.search) = earlier;
                }
            }
            Key::Char('\t') => {
                let all = [By::Function, By::Module, By::Thread, By::Process];
                let next = all
                    .iter()
                    .cycle()
                    .skip_while(|&&by| by != self.question.by)
                    .nth(1);
                (self.question.by, self.question.path) = (*next.unwrap_or(&all[0]), None);
                self.selected = None;
            }
            Key::Char('t') => self.is_by_total ^= true,
            Key::Char('e') => self.event = (self.event + 1) % snapshot.events.len().max(1),
            Key::Char('K') => (self.hides_kernel, self.hides_user) = (!self.hides_kernel, false),
            Key::Char('U') => (self.hides_user, self.hides_kernel) = (!self.hides_user, false),
            Key::Char(' ' | 'f') => self.is_frozen ^= true,
            Key::Char('/') => (self.is_searching, self.selected) = (true, None),
            Key::Char('o') => self.page = Page::Output,
            Key::Char('?' | 'h') => self.page = Page::Help,
            Key::Char(_) => return Outcome::Nothing,
        }
        self.update(snapshot);
        Outcome::Nothing
    }

    fn edit_search(&mut self, key: Key) {
        match key {
            Key::Char('\n') => self.is_searching = false,
            Key::Char('\x7f') => _ = self.search.pop(),
            Key::Char(c) if c.is_control() || self.search.len() >= MAX_SEARCH_BYTES => {}
            Key::Char(c) => self.search.push(c),
            _ => (self.is_searching, self.search) = Default::default(),
        }
    }

    fn step(&mut self, rows: isize) -> Outcome {
        let last = self.rows.rows.len().saturating_sub(1);
        let position = self.position().saturating_add_signed(rows).min(last);
        self.selected = self.rows.rows.get(position).map(|(name, _)| name.clone());
        Outcome::Nothing
    }

    /// Goes to a function's callers or callees, or into any other row. Without a `direction`, it
    /// keeps to the way that it has come.
    fn open(&mut self, direction: Option<Direction>) {
        let row = self.rows.rows.get(self.position());
        let Some((name, _)) = row.filter(|_| self.earlier.len() < MAX_STEPS) else {
            return;
        };
        let search = std::mem::take(&mut self.search);
        (self.earlier).push((self.question.clone(), Some(name.clone()), search));
        let (question, name) = (&mut self.question, name.clone());
        match &mut question.path {
            _ if question.by != By::Function => {
                question.within = Some((std::mem::replace(&mut question.by, By::Function), name));
            }
            Some((way, path)) if direction.is_none_or(|own| own == *way) => path.push(name),
            path => *path = Some((direction.unwrap_or(Direction::Callers), vec![name])),
        }
        self.selected = None;
    }
}

#[cfg(test)]
mod tests {
    use pitot_analysis::Weight;

    use super::super::keys;
    use super::*;

    /// Each has a thread, a stack and its samples. A name in capitals is the kernel's.
    fn snapshot(stacks: &[(&str, &str, u64)]) -> Snapshot {
        let mut snapshot = Snapshot::default();
        for &(thread, stack, samples) in stacks {
            let (mut node, mut is_in_kernel) = (None, false);
            for function in stack.split(';') {
                is_in_kernel = function.starts_with(char::is_uppercase);
                let module = if is_in_kernel { "[kernel]" } else { "sim" };
                let names = (snapshot.name(function, module), snapshot.name(module, ""));
                node = Some(snapshot.call(node, names.0, names.1));
            }
            let (thread, count) = (snapshot.name(thread, "1"), samples);
            snapshot.entries.push(Entry {
                event: 0,
                node: node.unwrap(),
                thread,
                process: thread,
                is_in_kernel,
                weight: Weight { count, samples },
            });
        }
        snapshot
    }

    #[test]
    fn each_key_leads_to_its_rows() {
        let snapshot = snapshot(&[
            ("one", "main;load;copy", 50),
            ("one", "main;solve;walk;visit;walk;walk;copy", 20),
            ("one", "main;solve", 9),
            ("two", "start;load;copy;FAULT", 4),
        ]);
        for (keys, expected) in [
            ("", "copy 70/74, solve 9/29, FAULT 4/4"),
            ("\n", "load 50/54, walk 20/20"),
            ("\n\n", "main 50/50, start 0/4"),
            ("\nj\n", "visit 20/20"),
            ("\nj\n\x1b[D\x1b[D", "copy 70/74, solve 9/29, FAULT 4/4"),
            ("/WAL\n", "walk 0/20"),
            ("/wal\nc", "solve 0/20"),
            ("/wal\nd", "copy 20/20"),
            ("td", "load 0/50, solve 9/29"),
            ("td\n", "copy 50/50"),
            ("\t", "sim 79/83, [kernel] 4/4"),
            ("\t\t", "one 79/79, two 4/4"),
            ("\t\tjjj\n", "FAULT 4/4"),
            ("K", "copy 70/70, solve 9/29"),
            ("KU", "FAULT 4/4"),
        ] {
            let mut view = View::by(By::Function);
            view.update(&snapshot);
            for key in keys::parse(keys) {
                assert_eq!(view.press(key, &snapshot), Outcome::Nothing);
            }
            let rows = (view.rows.rows.iter())
                .map(|(name, it)| format!("{} {}/{}", name.text, it.own.samples, it.total.samples));
            assert_eq!(Vec::from_iter(rows).join(", "), expected, "{keys:?}");
        }
    }

    #[test]
    fn the_selection_follows_its_function() {
        let (mut view, first) = (
            View::by(By::Function),
            snapshot(&[("t", "f", 9), ("t", "g", 1)]),
        );
        view.update(&first);
        view.press(Key::Down, &first);
        view.update(&snapshot(&[("t", "f", 9), ("t", "g", 1), ("t", "h", 5)]));
        assert_eq!(view.position(), 2);
    }
}
