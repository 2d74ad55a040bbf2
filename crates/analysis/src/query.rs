//! What is asked of a result.

use pitot_result::Tables;

use crate::{Filter, Key};

#[derive(Clone, Copy)]
pub struct Query<'a> {
    pub filter: &'a Filter,
    /// What rows will be grouped by. Contexts keep apart only what these need.
    pub keys: &'a [Key],
    /// Fills in names that a log lacks because its recorder was killed or is still at work.
    pub recover_names: &'a (dyn Fn(&mut Tables) + Sync),
}
