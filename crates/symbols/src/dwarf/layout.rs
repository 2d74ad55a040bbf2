//! Which field of a type lies at an offset.

use std::ops::Range;

use gimli::constants::*;

use super::die::Die;
use super::unit::{Language, Units};

/// Of one variable's type: how deep it is followed, and how many entries are read.
const MAX_DEPTH: usize = 32;
const MAX_ENTRIES: usize = 4096;
const POINTER_BYTES: u64 = 8;

pub(crate) struct Layout {
    pub size: u64,
    parts: Parts,
}

enum Parts {
    /// Also a union, of which it is not known which member is in use.
    None,
    Elements(Box<Layout>),
    Members(Vec<Member>),
}

struct Member {
    /// A base class has none.
    name: Option<String>,
    offset: u64,
    layout: Layout,
}

impl Layout {
    pub(super) fn of_variable(variable: Die, units: &Units) -> Option<Self> {
        let chain = variable.chain(units);
        let typed = chain.iter().find(|die| die.has(DW_AT_type))?;
        let mut reader = Reader {
            units,
            budget: MAX_ENTRIES,
        };
        reader.type_of(typed, 0)
    }

    /// The innermost field that holds all of `bytes`, as in `slots[].count`.
    pub fn field(&self, mut bytes: Range<u64>) -> Option<String> {
        let (mut layout, mut path, mut telling) = (self, String::new(), 0);
        while bytes.end <= layout.size {
            let start = match &layout.parts {
                Parts::None => break,
                Parts::Elements(element) => {
                    path += if path.is_empty() { "" } else { "[]" };
                    layout = element;
                    bytes.start - bytes.start.checked_rem(element.size)?
                }
                Parts::Members(members) => {
                    // A member may lie in the padding of a base, which comes before it.
                    let holds = |it: &&Member| {
                        it.offset <= bytes.start && bytes.end - it.offset <= it.layout.size
                    };
                    let Some(member) = members.iter().rfind(holds) else {
                        break;
                    };
                    if let Some(name) = &member.name {
                        path += if path.is_empty() { "" } else { "." };
                        path += name;
                        // The inside of a wrapper, such as an atomic's, tells nothing more.
                        telling = if members.len() > 1 {
                            path.len()
                        } else {
                            telling
                        };
                    }
                    layout = &member.layout;
                    member.offset
                }
            };
            bytes = bytes.start - start..bytes.end - start;
        }
        path.truncate(telling);
        (!path.is_empty()).then_some(path)
    }
}

struct Reader<'a> {
    units: &'a Units,
    budget: usize,
}

impl Reader<'_> {
    /// `None` if its size is not known.
    fn type_of(&mut self, owner: &Die, depth: usize) -> Option<Layout> {
        self.budget = self.budget.checked_sub(1).filter(|_| depth < MAX_DEPTH)?;
        let die = owner.follow(DW_AT_type, self.units)?;
        let size = die.number(DW_AT_byte_size);
        #[expect(non_upper_case_globals, reason = "DWARF's own names")]
        let (size, parts) = match die.tag() {
            DW_TAG_typedef | DW_TAG_const_type | DW_TAG_volatile_type | DW_TAG_restrict_type
            | DW_TAG_atomic_type => return self.type_of(&die, depth + 1),
            DW_TAG_pointer_type | DW_TAG_reference_type => {
                (size.unwrap_or(POINTER_BYTES), Parts::None)
            }
            DW_TAG_array_type => {
                let element = self.type_of(&die, depth + 1)?;
                let size = size.or_else(|| element_count(&die)?.checked_mul(element.size));
                (size?, Parts::Elements(element.into()))
            }
            DW_TAG_structure_type | DW_TAG_class_type => {
                let children = die.children();
                let members = children.iter().filter_map(|it| self.member(it, depth + 1));
                (size?, Parts::Members(members.collect()))
            }
            _ => (size?, Parts::None),
        };
        Some(Layout { size, parts })
    }

    /// Bit fields share their bytes, and an empty class has none of its own.
    fn member(&mut self, die: &Die, depth: usize) -> Option<Member> {
        let offset = die.number(DW_AT_data_member_location)?;
        let layout = self
            .type_of(die, depth)
            .filter(|_| !die.has(DW_AT_bit_size))?;
        let is_empty = matches!(&layout.parts, Parts::Members(all) if all.is_empty());
        (layout.size > u64::from(is_empty)).then(|| Member {
            name: die.name().and_then(own_name),
            offset,
            layout,
        })
    }
}

/// Nothing for the insides of a standard library. Rust's tuples have `__0` and so on.
fn own_name(name: String) -> Option<String> {
    match name.strip_prefix("__") {
        Some(rest) => rest.parse::<u32>().ok().map(|_| rest.into()),
        None => (!name.starts_with("_M_")).then_some(name),
    }
}

fn element_count(array: &Die) -> Option<u64> {
    let first = u64::from(array.unit.language == Some(Language::Fortran));
    let length = |range: &Die| {
        range.number(DW_AT_count).or_else(|| {
            let lower = match range.has(DW_AT_lower_bound) {
                true => range.number(DW_AT_lower_bound)?,
                false => first,
            };
            (range.number(DW_AT_upper_bound)?.checked_add(1)?).checked_sub(lower)
        })
    };
    (array.children().iter()).try_fold(1, |all: u64, range| all.checked_mul(length(range)?))
}
