//! The inside of `pmu/term=value,alias/`.

use super::pmu::{Pmu, Role};
use super::{TYPE_SOFTWARE, TYPE_TRACEPOINT, generic::Generic};
use crate::syntax::modifiers::{Modifiers, wrong_value};
use crate::syntax::{nearest, number, strip_prefix_ignoring_case};
use crate::{Encoding, Event, EventError, EventKind};

/// Sets `terms` in `encoding`, and gives the event that results. `period=` and `name=` go to
/// `modifiers`.
pub(crate) fn encode(
    pmu: &Pmu,
    mut encoding: Encoding,
    terms: &[&str],
    typed: &str,
    modifiers: &mut Modifiers,
) -> Result<Event, EventError> {
    let mut scale = None;
    // An alias comes first, so that the terms beside it can change its fields.
    let mut others = Vec::new();
    for &term in terms {
        let Some(alias) = (!term.contains('=')).then(|| pmu.alias(term)).flatten() else {
            others.push(term);
            continue;
        };
        for term in alias.terms.split(',') {
            match term.strip_suffix("=?") {
                Some(key)
                    if terms
                        .iter()
                        .any(|given| given.starts_with(&format!("{key}="))) => {}
                Some(key) => return Err(wrong_value(typed, format!("it needs `{key}=N`"))),
                None => set_term(pmu, &mut encoding, term, typed, &mut Modifiers::default())?,
            }
        }
        scale = alias.scale;
    }
    for term in others {
        set_term(pmu, &mut encoding, term, typed, modifiers)?;
    }
    let kind = match (pmu.role, pmu.perf_type) {
        (Role::Uncore, _) => EventKind::Uncore,
        (_, Some(TYPE_SOFTWARE)) => Generic {
            perf_type: TYPE_SOFTWARE,
            config: encoding.config,
        }
        .kind(),
        (_, Some(TYPE_TRACEPOINT)) => EventKind::Tracepoint,
        _ => EventKind::Hardware,
    };
    let mut event = Event {
        scale,
        ..Event::new(kind, vec![encoding])
    };
    event.count_only |= pmu.name == "msr";
    Ok(event)
}

pub(crate) fn split(terms: &str) -> Vec<&str> {
    terms
        .split(',')
        .map(str::trim)
        .filter(|term| !term.is_empty())
        .collect()
}

/// Whether the PMU itself gives `term` a meaning, so that it is no vendor's event.
pub(crate) fn is_own(pmu: &Pmu, term: &str) -> bool {
    term.contains('=')
        || raw_code(term).is_some()
        || pmu.field(&term.to_ascii_lowercase()).is_some()
        || pmu.alias(term).is_some()
}

/// The number in `r01b7` or `r0x1b7`.
pub(crate) fn raw_code(name: &str) -> Option<u64> {
    let digits = strip_prefix_ignoring_case(name, "r")?;
    let digits = strip_prefix_ignoring_case(digits, "0x").unwrap_or(digits);
    u64::from_str_radix(digits, 16)
        .ok()
        .filter(|_| !digits.starts_with('+'))
}

fn set_term(
    pmu: &Pmu,
    encoding: &mut Encoding,
    term: &str,
    typed: &str,
    modifiers: &mut Modifiers,
) -> Result<(), EventError> {
    let (key, value) = term.split_once('=').unwrap_or((term, "1"));
    let key = key.trim().to_ascii_lowercase();
    if ["period", "sa", "name"].contains(&key.as_str()) && term.contains('=') {
        return modifiers
            .add(term)
            .map(drop)
            .map_err(|cause| wrong_value(typed, cause));
    }
    if let Some(code) = raw_code(term) {
        encoding.config = code;
        return Ok(());
    }
    let value = number(value).ok_or_else(|| {
        wrong_value(
            typed,
            format!("`{key}=` takes a number, not `{value}`; hexadecimal needs `0x`"),
        )
    })?;
    set_field(pmu, encoding, &key, value, typed)
}

pub(crate) fn set_field(
    pmu: &Pmu,
    encoding: &mut Encoding,
    key: &str,
    value: u64,
    typed: &str,
) -> Result<(), EventError> {
    let key = if key == "cmask" && pmu.role == Role::Uncore {
        "thresh"
    } else {
        key
    };
    let Some(field) = pmu.field(key) else {
        return Err(unknown_term(pmu, key, typed));
    };
    if field.set(encoding, value) {
        return Ok(());
    }
    Err(
        EventError::new(format!("{value:#x} is too large for `{key}` in {typed}")).note(format!(
            "on the PMU {} it goes up to {:#x}",
            pmu.name,
            field.largest()
        )),
    )
}

pub(crate) fn unknown_term(pmu: &Pmu, key: &str, typed: &str) -> EventError {
    if key == "ldlat" && pmu.role == Role::Core {
        return EventError::new(format!("`ldlat` does not apply to {typed}"))
            .note("only Intel's cores with precise sampling can choose loads by their latency")
            .help("leave it out, to sample all loads");
    }
    let aliases = pmu.alias_names();
    let fields: Vec<&str> = pmu
        .fields()
        .keys()
        .map(String::as_str)
        .chain(["config"])
        .collect();
    let error = EventError::new(format!(
        "`{key}` in {typed} is not a field or event of the PMU {}",
        pmu.name
    ))
    .note(format!("its fields are {}", fields.join(", ")));
    match nearest(
        key,
        fields
            .iter()
            .copied()
            .chain(aliases.iter().map(String::as_str)),
    )
    .first()
    {
        Some(near) => error.help(format!("did you mean `{near}`?")),
        // Such names come from the kernel's driver.
        None if pmu.perf_type.is_none() => EventError::new(format!(
            "`{key}` in {typed} is unknown, because the kernel here has no PMU {} to define it",
            pmu.name
        ))
        .help("`pitot doctor` says which PMUs this machine has, and what the others need"),
        None => error.help(format!("`pitot events {}/` lists its events", pmu.name)),
    }
}
