//! The kernel's perf records: their layout, and what each driver means by them.

pub(crate) mod branches;
pub(crate) mod decoder;
pub(crate) mod driver;
pub(crate) mod fields;
pub(crate) mod heap;
pub(crate) mod layout;
pub(crate) mod memory;
pub mod record;
pub(crate) mod scheduling;
