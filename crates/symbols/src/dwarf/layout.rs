//! Which field of a type lies at an offset.

use std::ops::Range;

use gimli::constants::*;

use super::die::Die;
use super::unit::{Language, Units};

/// Of one variable's type: how deep it is followed, and how many entries are read.
const MAX_DEPTH: usize = 32;
const MAX_ENTRIES: usize = 4096;
const POINTER_BYTES: u64 = 8;
const MAX_BIT_FIELDS: usize = 4;
const QUALIFIERS: [DwTag; 5] = [
    DW_TAG_typedef,
    DW_TAG_const_type,
    DW_TAG_volatile_type,
    DW_TAG_restrict_type,
    DW_TAG_atomic_type,
];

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
    /// It has the bytes that its bits are in, and may share them.
    is_bit_field: bool,
}

impl Layout {
    pub(super) fn of_variable(variable: Die, units: &Units) -> Option<Self> {
        let chain = variable.chain(units);
        let typed = chain.iter().find(|die| die.has(DW_AT_type))?;
        Reader::new(units).type_of(typed, 0)
    }

    pub(super) fn of_type(own: &Die, units: &Units) -> Option<Self> {
        Reader::new(units).layout(own, 0)
    }

    /// `variables` are each after its offset.
    pub(super) fn of_block(
        size: u64,
        variables: impl Iterator<Item = (u64, Die)>,
        units: &Units,
    ) -> Self {
        let mut reader = Reader::new(units);
        let members = variables.filter_map(|(offset, die)| reader.member_at(offset, &die, 0));
        Self {
            size,
            parts: Parts::Members(members.collect()),
        }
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
                    if let Some(names) = bit_fields(members, &bytes) {
                        path += if path.is_empty() { "" } else { "." };
                        return Some(path + &names);
                    }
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

/// As `low|high`, if all the members that `bytes` touch are bit-fields.
fn bit_fields(members: &[Member], bytes: &Range<u64>) -> Option<String> {
    let is_touched = |it: &&Member| {
        it.offset < bytes.end && bytes.start < it.offset.saturating_add(it.layout.size)
    };
    let names = members.iter().filter(is_touched);
    let names = names.map(|it| it.name.as_deref().filter(|_| it.is_bit_field));
    let mut names: Vec<&str> = names.collect::<Option<_>>()?;
    if names.len() > MAX_BIT_FIELDS {
        names.splice(MAX_BIT_FIELDS - 1..names.len() - 1, ["..."]);
    }
    (!names.is_empty()).then(|| names.join("|"))
}

/// The struct or class that a variable points to, after its name without any arguments.
pub(super) fn pointee(variable: Die, units: &Units) -> Option<(String, Die)> {
    let chain = variable.chain(units);
    let mut own = chain.into_iter().find(|die| die.has(DW_AT_type))?;
    let (mut alias, mut has_passed_pointer) = (None, false);
    for _ in 0..MAX_DEPTH {
        own = own.follow(DW_AT_type, units)?;
        #[expect(non_upper_case_globals, reason = "DWARF's own names")]
        match (own.tag(), has_passed_pointer) {
            (DW_TAG_typedef, true) => alias = own.name(),
            (tag, _) if QUALIFIERS.contains(&tag) => {}
            (DW_TAG_pointer_type | DW_TAG_reference_type | DW_TAG_rvalue_reference_type, false) => {
                has_passed_pointer = true;
            }
            (DW_TAG_structure_type | DW_TAG_class_type, true) => {
                let name = own.name().or(alias)?;
                return Some((name.split('<').next()?.into(), own));
            }
            _ => break,
        }
    }
    None
}

struct Reader<'a> {
    units: &'a Units,
    budget: usize,
}

impl<'a> Reader<'a> {
    fn new(units: &'a Units) -> Self {
        Self {
            units,
            budget: MAX_ENTRIES,
        }
    }

    fn type_of(&mut self, owner: &Die, depth: usize) -> Option<Layout> {
        self.layout(&owner.follow(DW_AT_type, self.units)?, depth)
    }

    /// `None` if its size is not known.
    fn layout(&mut self, die: &Die, depth: usize) -> Option<Layout> {
        self.budget = self.budget.checked_sub(1).filter(|_| depth < MAX_DEPTH)?;
        let size = die.number(DW_AT_byte_size);
        #[expect(non_upper_case_globals, reason = "DWARF's own names")]
        let (size, parts) = match die.tag() {
            tag if QUALIFIERS.contains(&tag) => return self.type_of(die, depth + 1),
            DW_TAG_pointer_type | DW_TAG_reference_type => {
                (size.unwrap_or(POINTER_BYTES), Parts::None)
            }
            DW_TAG_array_type => {
                let element = self.type_of(die, depth + 1)?;
                let size = size.or_else(|| element_count(die)?.checked_mul(element.size));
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

    fn member(&mut self, die: &Die, depth: usize) -> Option<Member> {
        let offset = die.number(DW_AT_data_member_location);
        let Some(length) = die.number(DW_AT_bit_size) else {
            return self.member_at(offset?, die, depth);
        };
        self.budget = self.budget.checked_sub(1)?;
        // The older form counts from the highest bit of a unit of storage.
        let first = die.number(DW_AT_data_bit_offset).or_else(|| {
            let end = offset?
                .checked_add(die.number(DW_AT_byte_size)?)?
                .checked_mul(8)?;
            end.checked_sub(die.number(DW_AT_bit_offset)?.checked_add(length)?)
        })?;
        Some(Member {
            name: die.name().and_then(own_name),
            offset: first / 8,
            layout: Layout {
                size: first.checked_add(length)?.div_ceil(8) - first / 8,
                parts: Parts::None,
            },
            is_bit_field: true,
        })
    }

    /// An empty class has no bytes of its own.
    fn member_at(&mut self, offset: u64, die: &Die, depth: usize) -> Option<Member> {
        let layout = self.type_of(die, depth)?;
        let is_empty = matches!(&layout.parts, Parts::Members(all) if all.is_empty());
        (layout.size > u64::from(is_empty)).then(|| Member {
            name: die.name().and_then(own_name),
            offset,
            layout,
            is_bit_field: false,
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
