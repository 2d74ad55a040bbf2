//! Translates call frame information into rules.

use std::ops::Range;

use gimli::{CfaRule, RegisterRule};

use crate::rule::{CompactRule, GeneralRule, Source, Value};
use crate::tables::{Context, Fde, Row};
use crate::{Arch, Module, Tables, code};

/// What the CFI says of one address.
pub(crate) enum Cfi {
    Compact(CompactRule),
    General(GeneralRule),
    /// The return address is undefined.
    Root,
}

pub(crate) fn look_up(
    arch: Arch,
    module: &dyn Module,
    address: u64,
    context: &mut Context,
) -> Option<Cfi> {
    if let Some(frame) = module.go_frame(address) {
        return code::go::rule(arch, module, &frame, address);
    }
    let (tables, entry) = find_entry(module, address)?;
    // The byte before a fiber's root ends an unrelated function, or starts one that nobody called.
    let next = address.wrapping_add(1);
    let is_at_edge = address == entry.initial_address() || next == entry.end_address();
    if is_at_edge && code::is_fiber_root(arch, module, next) {
        return None;
    }
    let row = tables.row(&entry, address, context)?;
    if row.register(entry.cie().return_address_register()) == Some(RegisterRule::Undefined) {
        return Some(Cfi::Root);
    }
    match compact(arch, &entry, row) {
        Some(mut rule) => {
            if arch == Arch::X86_64 && tables.is_debug_frame() {
                code::go::add_frame_record(&mut rule, module, entry.initial_address(), address);
            }
            Some(Cfi::Compact(rule))
        }
        None => general(arch, tables, &entry, row).map(Cfi::General),
    }
}

/// The addresses of the function that holds `address`.
pub(crate) fn function(module: &dyn Module, address: u64) -> Option<Range<u64>> {
    if let Some(frame) = module.go_frame(address) {
        return Some(frame.function);
    }
    let (_, entry) = find_entry(module, address)?;
    Some(entry.initial_address()..entry.end_address())
}

fn find_entry(module: &dyn Module, address: u64) -> Option<(&Tables, Fde<'_>)> {
    fn search(tables: Option<&Tables>, address: u64) -> Option<(&Tables, Fde<'_>)> {
        Some((tables?, tables?.entry(address)?))
    }
    search(module.eh_frame(), address).or_else(|| search(module.debug_frame(), address))
}

fn general_register(arch: Arch, register: gimli::Register) -> Option<u8> {
    let number = u8::try_from(register.0).ok()?;
    (number < arch.register_count()).then_some(number)
}

fn compact(arch: Arch, entry: &Fde, row: &Row) -> Option<CompactRule> {
    let &CfaRule::RegisterAndOffset { register, offset } = row.cfa() else {
        return None;
    };
    let return_column = entry.cie().return_address_register();
    let mut rule = CompactRule {
        cfa_register: general_register(arch, register)?,
        cfa_offset: i32::try_from(offset).ok()?,
        is_blank: (arch, register, offset) == (Arch::X86_64, gimli::X86_64::RSP, 8)
            && row.start_address() == entry.initial_address()
            && row.end_address() == entry.end_address(),
        ..CompactRule::default()
    };
    for (register, source) in row.registers() {
        if *register == return_column {
            rule.return_slot = slot(source)?;
        } else if let Some(register) = general_register(arch, *register) {
            rule.slots[arch.preserved_index(register)?] = slot(source)?;
        }
    }
    let has_link = arch.link().map(u16::from) == Some(return_column.0);
    (!entry.is_signal_trampoline() && (rule.return_slot != 0 || has_link)).then_some(rule)
}

fn slot(rule: &RegisterRule<usize>) -> Option<u8> {
    match *rule {
        RegisterRule::SameValue => Some(0),
        RegisterRule::Offset(offset @ ..0) if offset % 8 == 0 => u8::try_from(offset / -8).ok(),
        _ => None,
    }
}

fn general(arch: Arch, tables: &Tables, entry: &Fde, row: &Row) -> Option<GeneralRule> {
    let value = |register, offset| {
        let value = Value::new(general_register(arch, register)?, 0).plus(offset)?;
        Some(Source::Value(value))
    };
    let source = |register, rule: &RegisterRule<usize>| match *rule {
        RegisterRule::SameValue => value(register, 0),
        RegisterRule::Register(other) => value(other, 0),
        RegisterRule::Offset(offset) => Some(Source::AtCfaPlus(offset)),
        RegisterRule::ValOffset(offset) => Some(Source::CfaPlus(offset)),
        RegisterRule::Expression(place) => tables.expression(place).map(Source::AtExpression),
        RegisterRule::ValExpression(place) => tables.expression(place).map(Source::Expression),
        _ => None,
    };
    let return_column = entry.cie().return_address_register();
    let return_rule = row.register(return_column);
    let registers = row.registers().filter_map(|(register, rule)| {
        let number = general_register(arch, *register).filter(|_| *register != return_column)?;
        // CFI that calls sp unchanged means the usual thing: the caller's sp is the CFA.
        let is_implied = number == arch.sp() && *rule == RegisterRule::SameValue;
        (!is_implied).then(|| (number, source(*register, rule).unwrap_or(Source::Unknown)))
    });
    Some(GeneralRule {
        cfa: match *row.cfa() {
            CfaRule::RegisterAndOffset { register, offset } => value(register, offset)?,
            CfaRule::Expression(place) => Source::Expression(tables.expression(place)?),
        },
        return_address: source(
            return_column,
            &return_rule.unwrap_or(RegisterRule::SameValue),
        )?,
        registers: registers.collect(),
        is_signal: entry.is_signal_trampoline(),
    })
}
