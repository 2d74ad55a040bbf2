//! Maps a log's ids to positions in a table. After damage the ids have gaps; the table has none.

use crate::DAMAGED;

/// Consecutive ids that have consecutive positions. A whole log has one.
struct Stretch {
    first_id: u32,
    first_position: u32,
    length: u32,
}

#[derive(Default)]
pub(crate) struct Renumbering {
    stretches: Vec<Stretch>,
}

impl Renumbering {
    /// The position of an id, or [`DAMAGED`] if its definition was lost.
    #[inline]
    pub fn position(&self, id: u32) -> u32 {
        self.positions()(id)
    }

    /// The same, for many ids. Those before any damage need no search.
    #[inline]
    pub fn positions(&self) -> impl Fn(u32) -> u32 {
        let first = self.stretches.first().filter(|first| first.first_id == 0);
        let (start, length) = first.map_or((0, 0), |first| (first.first_position, first.length));
        move |id| match id < length {
            true => start + id,
            false => self.search(id),
        }
    }

    #[cold]
    fn search(&self, id: u32) -> u32 {
        let after = self
            .stretches
            .partition_point(|stretch| stretch.first_id <= id);
        match self.stretches[..after].last() {
            Some(stretch) if id - stretch.first_id < stretch.length => {
                stretch.first_position + (id - stretch.first_id)
            }
            _ => DAMAGED,
        }
    }

    /// Appends the value of an id that is higher than all before it, and ignores any other.
    pub fn append<T>(&mut self, table: &mut Vec<T>, id: u32, value: T) {
        match self.stretches.last_mut() {
            Some(last) if id < last.first_id || id - last.first_id < last.length => return,
            Some(last) if id - last.first_id == last.length => last.length += 1,
            _ => self.stretches.push(Stretch {
                first_id: id,
                first_position: table.len() as u32,
                length: 1,
            }),
        }
        table.push(value);
    }

    pub fn append_or_replace<T>(&mut self, table: &mut Vec<T>, id: u32, value: T) {
        match self.position(id) {
            DAMAGED => self.append(table, id, value),
            position => table[position as usize] = value,
        }
    }
}
