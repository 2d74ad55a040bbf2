//! Spells a C++ function that has no linkage name as the demangler would: with its scopes, the
//! types of its parameters, and no typedefs.

use std::cell::Cell;
use std::sync::Arc;

use super::die::Die;
use super::unit::Units;

/// Entries can refer to each other in a circle, so one name may visit only so many, so deep.
const MAX_STEPS: u32 = 2000;
const MAX_DEPTH: u32 = 48;
const UNKNOWN_TYPE: &str = "?";

/// The name that the linker has for a function, if it has one.
type LinkedName<'a> = &'a dyn Fn(&[Die]) -> Option<Arc<str>>;

pub(super) struct CppNames<'a> {
    units: &'a Units,
    linked_name: LinkedName<'a>,
    steps: Cell<u32>,
    depth: Cell<u32>,
}

impl<'a> CppNames<'a> {
    pub fn new(units: &'a Units, linked_name: LinkedName<'a>) -> Self {
        CppNames {
            units,
            linked_name,
            steps: Cell::new(0),
            depth: Cell::new(0),
        }
    }

    /// `chain` leads from the function's code to its declaration.
    pub fn function(&self, chain: &[Die]) -> Option<String> {
        let (name, declaration) = (chain.iter().find_map(Die::name)?, chain.last()?);
        let prefix = self.prefix(declaration);
        let in_class = self
            .scope(declaration)
            .is_some_and(|scope| scope.tag() != gimli::DW_TAG_namespace);
        let is_local = in_class || prefix.contains("(anonymous") || name.contains('<');
        // A function that other files can call has a linkage name, unless it is `extern "C"`.
        if declaration.has(gimli::DW_AT_external) && !is_local {
            return Some(name);
        }
        if !declaration.unit.functions(&self.units.context).has_types {
            let is_lambda =
                declaration.has(gimli::DW_AT_artificial) && name.starts_with("operator()");
            return Some(format!(
                "{prefix}{}{name}",
                if is_lambda { "{lambda}::" } else { "" }
            ));
        }
        let qualifier = if self.is_const_method(declaration) {
            " const"
        } else {
            ""
        };
        Some(format!(
            "{prefix}{}({}){qualifier}",
            demangler_spelling(&name),
            self.parameters(declaration)
        ))
    }

    /// Runs one level of a recursion, if the limits allow it.
    fn descend(&self, spell: impl FnOnce() -> Option<String>) -> Option<String> {
        if self.steps.get() >= MAX_STEPS || self.depth.get() >= MAX_DEPTH {
            return None;
        }
        self.steps.update(|steps| steps + 1);
        self.depth.update(|depth| depth + 1);
        let spelling = spell();
        self.depth.update(|depth| depth - 1);
        spelling
    }

    fn scope(&self, die: &Die) -> Option<Die> {
        die.scope(self.units)
    }

    fn type_of(&self, die: &Die) -> Option<Die> {
        die.follow(gimli::DW_AT_type, self.units)
    }

    /// The scopes around `die`, each followed by `::`.
    fn prefix(&self, die: &Die) -> String {
        self.scope(die)
            .and_then(|scope| self.qualified(scope))
            .map_or_else(String::new, |scope| scope + "::")
    }

    /// The full name of a function, type or namespace.
    fn qualified(&self, die: Die) -> Option<String> {
        self.descend(|| {
            let chain = die.chain(self.units);
            let declaration = chain.last()?;
            let name = match (declaration.tag(), declaration.name()) {
                (gimli::DW_TAG_subprogram, _) => {
                    let linked = (self.linked_name)(&chain).map(|name| name.to_string());
                    return linked.or_else(|| self.function(&chain));
                }
                (_, Some(name)) if !name.starts_with("<lambda") => demangler_spelling(&name),
                (gimli::DW_TAG_namespace, _) => "(anonymous namespace)".to_owned(),
                _ => self
                    .lambda(declaration)
                    .unwrap_or_else(|| "{unnamed type}".to_owned()),
            };
            Some(self.prefix(declaration) + &name)
        })
    }

    /// `{lambda(int)#2}`, numbered by its place in the source among the lambdas of its scope.
    fn lambda(&self, closure: &Die) -> Option<String> {
        let place = |die: &Die| {
            (
                die.number(gimli::DW_AT_decl_line),
                die.number(gimli::DW_AT_decl_column),
                die.id().1,
            )
        };
        let operator = call_operator(closure)?;
        let functions = closure.unit.functions(&self.units.context);
        let siblings = functions
            .scope_of(closure.id().1)
            .into_iter()
            .flat_map(|scope| functions.members(scope));
        let earlier = siblings
            .filter_map(|offset| Die::new(&closure.unit, offset))
            .filter(|other| place(other) < place(closure) && call_operator(other).is_some());
        Some(format!(
            "{{lambda({})#{}}}",
            self.parameters(&operator),
            earlier.count() + 1
        ))
    }

    fn parameters(&self, function: &Die) -> String {
        let mut spelled = Vec::new();
        let unpack = |child: Die| match child.tag() {
            gimli::DW_TAG_GNU_formal_parameter_pack => child.children(),
            _ => vec![child],
        };
        for child in function.children().into_iter().flat_map(unpack) {
            match child.tag() {
                gimli::DW_TAG_unspecified_parameters => spelled.push("...".to_owned()),
                gimli::DW_TAG_formal_parameter if !child.has(gimli::DW_AT_artificial) => {
                    // A qualifier on the parameter itself is no part of the function's type.
                    spelled.push(self.type_name(self.unqualified(self.type_of(&child)), ""));
                }
                _ => {}
            }
        }
        spelled.join(", ")
    }

    fn is_const_method(&self, function: &Die) -> bool {
        let children = function.children();
        let this = children
            .iter()
            .find(|child| child.tag() == gimli::DW_TAG_formal_parameter);
        this.filter(|this| this.has(gimli::DW_AT_artificial))
            .and_then(|this| self.type_of(&self.unqualified(self.type_of(this))?))
            .is_some_and(|object| object.tag() == gimli::DW_TAG_const_type)
    }

    /// The type under any qualifiers and typedefs, short of a typedef that gives a type its name.
    fn unqualified(&self, die: Option<Die>) -> Option<Die> {
        let mut die = die?;
        for _ in 0..MAX_DEPTH {
            match die.tag() {
                gimli::DW_TAG_typedef if self.names_its_type(&die) => break,
                gimli::DW_TAG_typedef
                | gimli::DW_TAG_const_type
                | gimli::DW_TAG_volatile_type
                | gimli::DW_TAG_restrict_type => {
                    die = self.type_of(&die)?;
                }
                _ => break,
            }
        }
        Some(die)
    }

    fn names_its_type(&self, typedef: &Die) -> bool {
        self.type_of(typedef)
            .is_some_and(|inner| is_record(&inner) && inner.name().is_none())
    }

    /// Spells a type, where `None` is `void`, followed by `outer`: the pointers and qualifiers
    /// already seen.
    fn type_name(&self, die: Option<Die>, outer: &str) -> String {
        let Some(die) = die else {
            return format!("void{outer}");
        };
        let inner = |mark: &str| self.type_name(self.type_of(&die), &format!("{mark}{outer}"));
        let around = || {
            if outer.is_empty() {
                String::new()
            } else {
                format!("({outer})")
            }
        };
        let spelling = self.descend(|| {
            Some(match die.tag() {
                gimli::DW_TAG_pointer_type => inner("*"),
                gimli::DW_TAG_reference_type => inner("&"),
                gimli::DW_TAG_rvalue_reference_type => inner("&&"),
                gimli::DW_TAG_const_type if !outer.starts_with(" const") => inner(" const"),
                gimli::DW_TAG_volatile_type => inner(" volatile"),
                gimli::DW_TAG_typedef if self.names_its_type(&die) => {
                    self.qualified(die.clone())? + outer
                }
                gimli::DW_TAG_typedef | gimli::DW_TAG_const_type | gimli::DW_TAG_restrict_type => {
                    inner("")
                }
                gimli::DW_TAG_subroutine_type => {
                    format!(
                        "{} {}({})",
                        self.type_name(self.type_of(&die), ""),
                        around(),
                        self.parameters(&die)
                    )
                }
                gimli::DW_TAG_array_type => {
                    let bounds: String = die.children().iter().map(array_bound).collect();
                    format!(
                        "{} {} {bounds}",
                        self.type_name(self.type_of(&die), ""),
                        around()
                    )
                }
                gimli::DW_TAG_ptr_to_member_type => {
                    let class = die.follow(gimli::DW_AT_containing_type, self.units)?;
                    inner(&format!(" {}::*", self.qualified(class)?))
                }
                _ if is_record(&die) => self.qualified(die.clone())? + outer,
                _ => demangler_spelling(&die.name()?) + outer,
            })
        });
        spelling.unwrap_or_else(|| format!("{UNKNOWN_TYPE}{outer}"))
    }
}

fn is_record(die: &Die) -> bool {
    matches!(
        die.tag(),
        gimli::DW_TAG_class_type
            | gimli::DW_TAG_structure_type
            | gimli::DW_TAG_union_type
            | gimli::DW_TAG_enumeration_type
    )
}

/// The call operator of a lambda's closure type.
fn call_operator(die: &Die) -> Option<Die> {
    if !is_record(die) || die.name().is_some_and(|name| !name.starts_with("<lambda")) {
        return None;
    }
    die.children().into_iter().find(|child| {
        child
            .name()
            .is_some_and(|name| name.starts_with("operator()"))
    })
}

fn array_bound(dimension: &Die) -> String {
    let from_bound = || dimension.number(gimli::DW_AT_upper_bound)?.checked_add(1);
    let count = dimension.number(gimli::DW_AT_count).or_else(from_bound);
    count.map_or_else(|| "[]".to_owned(), |count| format!("[{count}]"))
}

/// gcc writes the integer types its own way, also within template arguments.
fn demangler_spelling(name: &str) -> String {
    const SPELLINGS: [(&str, &str); 6] = [
        ("long long unsigned int", "unsigned long long"),
        ("long unsigned int", "unsigned long"),
        ("short unsigned int", "unsigned short"),
        ("__int128 unsigned", "unsigned __int128"),
        ("long int", "long"),
        ("short int", "short"),
    ];
    SPELLINGS
        .iter()
        .fold(name.to_owned(), |name, (gcc, demangler)| {
            name.replace(gcc, demangler)
        })
}
