//! The answers in JSON. `page/source/answers.js` has their types. Both ends are in one binary, so
//! none of this is an interface.

pub(crate) mod comparison;
pub(crate) mod groupings;
pub(crate) mod listing;
pub(crate) mod result;
pub(crate) mod summary;
