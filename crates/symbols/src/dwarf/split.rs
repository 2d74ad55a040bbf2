//! Split DWARF: the entries of a unit, kept in a `.dwo` file or a `.dwp` package.

use std::path::PathBuf;
use std::sync::Arc;

use gimli::{DwoId, SectionId};

use super::context::Context;
use super::file::{Reader, SHARED_SECTIONS};
use crate::Error;
use crate::debug_files::directory_of;
use crate::elf::Elf;
use crate::problems::ProblemKind;
use crate::source::path_from_bytes;

pub(super) struct SplitUnit {
    pub sections: gimli::Dwarf<Reader>,
    pub unit: gimli::Unit<Reader>,
}

/// The other half of `skeleton`, if it is a skeleton and that half can be found.
pub(super) fn find(context: &Context, skeleton: &gimli::Unit<Reader>) -> Option<SplitUnit> {
    let id = skeleton.dwo_id?;
    let (binary, parent) = (&context.binary, &*context.main.sections);
    let package = context.package.get_or_init(|| load_package(context));
    let packaged = package
        .as_ref()
        .and_then(|package| context.check(package.find_cu(id, parent))?);
    if let Some(found) = packaged.and_then(|sections| unit_with_id(sections, id, skeleton)) {
        return Some(found);
    }

    let name = parent
        .attr_string(skeleton, skeleton.dwo_name().ok()??)
        .ok()?;
    let name = path_from_bytes(name.bytes());
    let compiled_in = skeleton
        .comp_dir
        .as_ref()
        .map_or_else(PathBuf::new, |path| path_from_bytes(path.bytes()));
    let beside = directory_of(binary.elf.path());
    let stated = beside.join(compiled_in).join(&name);
    let mut candidates = vec![stated.clone(), beside.join(&name)];
    candidates.extend(binary.search.by_file_name(&binary.elf, &name));
    let found = binary
        .search
        .open_each(&candidates)
        .flatten()
        .find_map(|file| {
            let mut sections = binary
                .problems
                .check(gimli::Dwarf::load(|id| read_section(&file, id)))?;
            sections.make_dwo(parent);
            unit_with_id(sections, id, skeleton)
        });
    if found.is_none() {
        let message = format!(
            "{} keeps debug information in .dwo files that are missing or from another build, such \
             as {}, so inlined functions are not shown; put those files or a .dwp beside it, or \
             name their directory in PITOT_DEBUG_DIRS",
            binary.elf.path().display(),
            stated.display()
        );
        binary.problems.report(ProblemKind::SplitDwarf, message);
    }
    found
}

fn load_package(context: &Context) -> Option<gimli::DwarfPackage<Reader>> {
    let binary = &context.binary;
    let candidates = binary.search.packages(&binary.elf, binary.debug_file());
    let file = binary.search.open_each(&candidates).flatten().next()?;
    let empty = Reader::new(Arc::default(), context.main.byte_order);
    let read = |id| {
        gimli::Result::Ok(
            binary
                .problems
                .check(read_section(&file, id))
                .unwrap_or_else(|| empty.clone()),
        )
    };
    let package = gimli::DwarfPackage::load(read, empty.clone());
    binary
        .problems
        .check(package.map_err(|error| file.source.malformed(error)))
}

/// A package's index refers to every section, so unneeded ones are left out only of a `.dwo`.
fn read_section(file: &Elf, id: SectionId) -> Result<Reader, Error> {
    use SectionId::{DebugAbbrev, DebugInfo, DebugLine};
    let needed = matches!(id, DebugInfo | DebugAbbrev | DebugLine)
        || SHARED_SECTIONS.contains(&id)
        || file.section(".debug_cu_index").is_some();
    let bytes = id
        .dwo_name()
        .filter(|_| needed)
        .map(|name| file.read_named(name))
        .transpose()?;
    Ok(Reader::new(bytes.unwrap_or_default(), file.byte_order()))
}

/// The id proves that the file comes from the same compilation as the skeleton.
fn unit_with_id(
    sections: gimli::Dwarf<Reader>,
    id: DwoId,
    skeleton: &gimli::Unit<Reader>,
) -> Option<SplitUnit> {
    let mut headers = sections.units();
    while let Some(header) = headers.next().ok()? {
        if let Some(mut unit) = sections
            .unit(header)
            .ok()
            .filter(|unit| unit.dwo_id == Some(id))
        {
            unit.copy_relocated_attributes(skeleton);
            return Some(SplitUnit { sections, unit });
        }
    }
    None
}
