//! The dimensions by which samples are grouped and filtered. `table.rs` lists them all.

mod data;
mod key;
mod loops;
mod origin;
mod reader;
mod table;
mod value;

pub use key::{Field, Key, Place, Read, SampleColumn, Source};
pub(crate) use origin::Details;
pub use origin::{Origin, Task};
pub use reader::FieldReader;
pub use table::is_module;
pub use value::{Decimal, Value, ValueType};
