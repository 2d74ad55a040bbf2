//! Fortran's procedures, as `module::host::name`. A submodule's procedure goes by its module.

/// A procedure's name, and the submodule that alone can see it.
pub(crate) struct Procedure<'a> {
    pub name: String,
    pub submodule: Option<&'a str>,
}

pub(crate) fn procedure(symbol: &str) -> Option<Procedure<'_>> {
    gfortran(symbol).or_else(|| flang(symbol))
}

/// `__module_MOD_name`, or `__module.submodule_MOD_name`.
fn gfortran(symbol: &str) -> Option<Procedure<'_>> {
    let (scope, name) = symbol.strip_prefix("__")?.split_once("_MOD_")?;
    let (module, submodule) = scope.split_once('.').unzip();
    let name = in_module(module.unwrap_or(scope), name)?;
    Some(Procedure { name, submodule })
}

/// `_Q`, then names in lower case, each after a capital for its kind: module, submodule, host,
/// block or procedure.
fn flang(symbol: &str) -> Option<Procedure<'_>> {
    const MAIN_PROGRAM: &str = "MAIN";
    let (mangled, suffix) = symbol.split_at(symbol.find('.').unwrap_or(symbol.len()));
    let (mut rest, mut names, mut submodule) = (mangled.strip_prefix("_Q")?, Vec::new(), None);
    if rest == "Qmain" {
        (rest, names) = ("", vec![MAIN_PROGRAM]);
    }
    while let Some((kind, after)) = rest.split_at_checked(1) {
        let name;
        (name, rest) = after.split_at(after.find(char::is_uppercase).unwrap_or(after.len()));
        match kind {
            "F" if name.is_empty() => names.push(MAIN_PROGRAM),
            "B" if !rest.is_empty() => {}
            _ if !name.starts_with(char::is_lowercase) || (kind == "P") != rest.is_empty() => {
                return None;
            }
            "S" => submodule = Some(name),
            "M" | "F" | "P" => names.push(name),
            _ => return None,
        }
    }
    let name = names.join("::") + suffix;
    (rest.is_empty() && !names.is_empty()).then_some(Procedure { name, submodule })
}

/// Intel's `module_mp_procedure_`. A C function can look the same, so the caller must know that
/// the code is Fortran.
pub(crate) fn intel(symbol: &str) -> Option<String> {
    let (module, name) = symbol.strip_suffix('_')?.split_once("_mp_")?;
    in_module(module, name)
}

fn in_module(module: &str, name: &str) -> Option<String> {
    let is_fortran =
        module.starts_with(|first: char| first.is_ascii_lowercase()) && !name.is_empty();
    is_fortran.then(|| format!("{module}::{name}"))
}
