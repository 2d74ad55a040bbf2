//! What only all of a run's data addresses together can tell: which cache lines are shared, and
//! who first touched each object.
//!
//! Nearly every sample has an address of its own. So a first pass finds these things out, and
//! later ones keep only its verdicts, which few samples differ in.

mod findings;
mod first_touch;
mod index;
mod names;
mod overview;
mod sharing;

pub(crate) use self::index::DataIndex;
pub(crate) use self::names::DataNames;
pub use self::overview::{AddressSources, RunData};
pub(crate) use self::sharing::{FALSE_SHARING, LINE_BYTES};
