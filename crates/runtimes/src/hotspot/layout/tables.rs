//! The tables in which HotSpot describes its own structures for debuggers (`vmStructs.cpp`).

use rustc_hash::FxHashMap;

use super::exports;
use crate::hotspot::memory::{Field, Memory, PAGE, c_string, fixed};

const MAX_ENTRIES: u64 = 8192;

/// Why a JVM's frames cannot be walked.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Unsupported {
    Unreadable,
    /// It has yet to generate its interpreter; try again later.
    Starting,
    /// Its tables lack this entry.
    Lacks(String),
}

struct Member {
    type_name: String,
    offset: u64,
    /// Of a static member.
    address: u64,
}

/// Members go by `Type::member`. A look-up takes several names, since members move and are
/// renamed between releases, and gives the first that exists.
pub(in crate::hotspot) struct Tables {
    members: FxHashMap<String, Member>,
    sizes: FxHashMap<String, u64>,
    constants: FxHashMap<String, i64>,
}

/// The tables point at thousands of strings, which share a few pages.
struct Pages<'a> {
    memory: &'a Memory,
    pages: FxHashMap<u64, Option<Vec<u8>>>,
}

impl Pages<'_> {
    /// The bytes from `address` to the end of the next page.
    fn from(&mut self, address: u64) -> Option<&[u8]> {
        let start = address - address % PAGE;
        let page =
            (self.pages.entry(start)).or_insert_with(|| self.memory.some_bytes(start, 2 * PAGE));
        page.as_ref()?.get((address - start) as usize..)
    }

    fn word(&mut self, address: u64) -> Option<u64> {
        fixed(0, 8).of(self.from(address)?)
    }

    fn text(&mut self, address: u64) -> Option<String> {
        c_string(self.from(address)?).map(Into::into)
    }

    /// The named columns of each row of a table, up to the row whose first column is null.
    fn rows<const N: usize>(
        &mut self,
        exports: &FxHashMap<String, u64>,
        table: &str,
        columns: [&str; N],
    ) -> Result<Vec<[u64; N]>, Unsupported> {
        let mut variable = |name: String| match exports.get(&name) {
            Some(&address) => self.word(address).ok_or(Unsupported::Unreadable),
            None => Err(Unsupported::Lacks(format!("gHotSpotVM{name}"))),
        };
        let first = variable(format!("{table}s"))?;
        let stride = variable(format!("{table}EntryArrayStride"))?;
        let mut offsets = [0; N];
        for (offset, column) in offsets.iter_mut().zip(columns) {
            *offset = variable(format!("{table}Entry{column}Offset"))?;
        }
        let row = |index: u64| {
            let start = first.wrapping_add(index.wrapping_mul(stride));
            let row = offsets.map(|offset| self.word(start.wrapping_add(offset)).unwrap_or(0));
            (row[0] != 0).then_some(row)
        };
        let rows: Vec<_> = (0..MAX_ENTRIES).map_while(row).collect();
        // The library's constructors fill the tables.
        match rows.is_empty() || stride == 0 {
            true => Err(Unsupported::Starting),
            false => Ok(rows),
        }
    }
}

impl Tables {
    pub fn read(memory: &Memory, base: u64) -> Result<Tables, Unsupported> {
        let exports = exports::read(memory, base).ok_or(Unsupported::Unreadable)?;
        let mut pages = Pages {
            memory,
            pages: FxHashMap::default(),
        };
        let columns = ["TypeName", "FieldName", "TypeString", "Offset", "Address"];
        let members = (pages.rows(&exports, "Struct", columns)?.into_iter())
            .filter_map(|[holder, name, type_name, offset, address]| {
                let member = Member {
                    type_name: pages.text(type_name).unwrap_or_default(),
                    offset,
                    address,
                };
                Some((
                    format!("{}::{}", pages.text(holder)?, pages.text(name)?),
                    member,
                ))
            })
            .collect();
        let sizes = (pages
            .rows(&exports, "Type", ["TypeName", "Size"])?
            .into_iter())
        .filter_map(|[name, size]| Some((pages.text(name)?, size)))
        .collect();
        // The few long ones that are needed are small.
        let long = pages.rows(&exports, "LongConstant", ["Name", "Value"]);
        let constants = (long.unwrap_or_default().into_iter())
            .chain(pages.rows(&exports, "IntConstant", ["Name", "Value"])?)
            .filter_map(|[name, value]| Some((pages.text(name)?, i64::from(value as i32))))
            .collect();
        Ok(Tables {
            members,
            sizes,
            constants,
        })
    }

    fn find<T>(&self, names: &str, get: impl Fn(&str) -> Option<T>) -> Result<T, Unsupported> {
        (names.split(" or ").find_map(get)).ok_or_else(|| Unsupported::Lacks(names.into()))
    }

    pub fn offset(&self, names: &str) -> Result<u16, Unsupported> {
        self.find(names, |name| self.members.get(name)?.offset.try_into().ok())
    }

    pub fn field(&self, names: &str) -> Result<Field, Unsupported> {
        self.find(names, |name| {
            let member = self.members.get(name)?;
            let type_name =
                (member.type_name.trim_start_matches("volatile ")).trim_start_matches("const ");
            let size = match type_name {
                _ if type_name.contains('*') => 8,
                _ => *self.sizes.get(type_name)?,
            };
            let offset = member.offset.try_into().ok()?;
            (1..=8).contains(&size).then_some(fixed(offset, size as u8))
        })
    }

    /// Of a static member.
    pub fn address(&self, names: &str) -> Result<u64, Unsupported> {
        self.find(names, |name| Some(self.members.get(name)?.address))
    }

    pub fn size(&self, names: &str) -> Result<u64, Unsupported> {
        self.find(names, |name| {
            let size = u16::try_from(*self.sizes.get(name)?).ok()?;
            (size > 0).then_some(size.into())
        })
    }

    pub fn constant(&self, names: &str) -> Result<i64, Unsupported> {
        self.find(names, |name| self.constants.get(name).copied())
    }
}
