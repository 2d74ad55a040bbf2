//! Names that were found after a recording: `names/BUILD.log`, one file for each build.
//!
//! They go by address, so one file serves every run and rank, and no recorded file is touched.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, BufReader};
use std::path::Path;
use std::sync::OnceLock;

use crate::folder::Folder;
use crate::layout::{NAMES, NAMES_DRAFT_PREFIX, is_names_file};
use crate::{
    Code, Diagnostic, DiagnosticCode, Error, Frame, FrameName, LogWriter, Module, ModuleKind,
    StoredResult, Tables, diagnostic, log_reader,
};

/// Keeps a file's name short. Real build ids have 8 to 32 bytes.
const MAX_ID_BYTES: usize = 64;

/// One build's, by address.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct ModuleNames {
    pub names: BTreeMap<u64, FrameName>,
    pub code: BTreeMap<u64, Code>,
}

/// How late names change what a run's recorder had to say.
#[derive(Default)]
pub struct LateNotes {
    named_paths: Vec<String>,
    faults: Vec<Diagnostic>,
}

impl LateNotes {
    pub fn update(self, notes: &mut Vec<Diagnostic>) {
        notes.retain(|note| {
            let module = note.figures.get("module");
            note.code != DiagnosticCode::ModuleUnreadable
                || module.is_none_or(|path| !self.named_paths.contains(path))
        });
        notes.extend(self.faults);
    }
}

impl Module {
    /// The same for modules in which an address means the same code. `None` if nothing could
    /// prove that a file is the recorded one.
    pub fn build_key(&self) -> Option<String> {
        let id = hex::encode(&self.build_id[..self.build_id.len().min(MAX_ID_BYTES)]);
        match (self.kind, id.is_empty(), self.version) {
            (ModuleKind::Binary, false, _) => Some(id),
            (ModuleKind::Unreadable, false, _) => Some(id + "-offsets"),
            (ModuleKind::Binary, true, Some(version)) => {
                let path = crc32fast::hash(&self.path);
                let (size, modified) = (version.size, version.modified_ns);
                Some(format!("{path:08x}-{size:x}-{modified:x}"))
            }
            _ => None,
        }
    }
}

type Loaded = OnceLock<Result<ModuleNames, Diagnostic>>;

/// One result's. Each file is read once, when it is first needed, so all runs see the same names
/// even while `pitot resolve` replaces them.
#[derive(Default)]
pub(crate) struct LateNames {
    files: BTreeMap<String, (Folder, Loaded)>,
}

impl LateNames {
    pub fn of(result: &Folder) -> Self {
        let folder = result.child(NAMES);
        let names = folder.names().unwrap_or_default().into_iter();
        let files = (names.filter(|name| is_names_file(name)))
            .map(|name| (name, (folder.clone(), OnceLock::new())))
            .collect();
        Self { files }
    }

    fn of_module(&self, module: &Module) -> Option<&Result<ModuleNames, Diagnostic>> {
        let (name, (folder, loaded)) = self.files.get_key_value(&file_name(module)?)?;
        Some(loaded.get_or_init(|| read(folder, name)))
    }

    /// Adds at most `room` bytes, since a stranger's log may repeat one address without end.
    pub fn apply(&self, tables: &mut Tables, mut room: usize) -> LateNotes {
        let mut notes = LateNotes::default();
        if self.files.is_empty() {
            return notes;
        }
        let mut fits = |bytes| room.checked_sub(bytes).map(|left| room = left).is_some();
        let load = |module: &Module| match self.of_module(module)? {
            Ok(late) => {
                notes.named_paths.push(module.path_text().into());
                Some(late)
            }
            Err(fault) => {
                notes.faults.push(fault.clone());
                None
            }
        };
        let late: Vec<Option<&ModuleNames>> = tables.modules.iter().map(load).collect();
        for (frame, name) in tables.frames.iter().zip(&mut tables.names) {
            // One node of a cluster may have had better debug files than those that came later.
            if let Some(found) =
                late[frame.module as usize].and_then(|late| late.names.get(&frame.address))
                && (name.as_ref()).is_none_or(|name| name.detail() <= found.detail())
                && fits(size_of_val(&*found.source))
            {
                *name = Some(found.clone());
            }
        }
        let mut added = Vec::new();
        for (module, late) in (0..).zip(&late) {
            let code = late.iter().flat_map(|late| late.code.values());
            added.extend(code.take_while(|code| fits(code.size())).map(|code| Code {
                module,
                ..code.clone()
            }));
        }
        // Of two copies of a function, readers take the first.
        tables.code.splice(..0, added);
        notes
    }

    pub fn check(&self, damage: &mut Vec<Diagnostic>) {
        for (name, (folder, loaded)) in &self.files {
            let loaded = loaded.get_or_init(|| read(folder, name));
            damage.extend(loaded.as_ref().err().cloned());
        }
    }
}

impl StoredResult {
    /// Adds to the module's late names, wholly or not at all. The next reader sees them.
    pub fn add_names(&self, module: &Module, new: ModuleNames) -> Result<(), Error> {
        if self.is_packed() {
            return Err(Error::Packed(self.path.clone()));
        }
        let folder = self.folder.child(NAMES);
        let Some(name) = file_name(module) else {
            return Ok(());
        };
        // A damaged file is replaced.
        let mut all = read(&folder, &name).unwrap_or_default();
        all.names.extend(new.names);
        all.code.extend(new.code);
        let path = folder.path.join(name);
        replace(&folder.path, &path, module, all).map_err(|error| {
            // It goes only if it is empty.
            let _ = fs::remove_dir(&folder.path);
            Error::writing(&path)(error)
        })
    }
}

fn file_name(module: &Module) -> Option<String> {
    Some(module.build_key()? + ".log")
}

/// A file that is not whole is not used, since what survives of it could mislead.
fn read(folder: &Folder, name: &str) -> Result<ModuleNames, Diagnostic> {
    let log = log_reader::read_names(folder.open(name).map(BufReader::new));
    let is_of_its_build = |module| file_name(module).is_some_and(|own| own == name);
    let fault = match (&log.read_error, &log.tables.modules[..]) {
        (Some(error), _) => format!("cannot be read ({error})"),
        _ if !log.damage_offsets.is_empty() || !log.has_finish => "is damaged".into(),
        (_, [_, module]) if is_of_its_build(module) => {
            let tables = log.tables;
            let names = (tables.frames.iter().zip(tables.names).skip(1))
                .filter_map(|(frame, name)| Some((frame.address, name?)));
            let code = tables.code.into_iter().map(|code| (code.address, code));
            return Ok(ModuleNames {
                names: names.collect(),
                code: code.collect(),
            });
        }
        _ => "is of another build".into(),
    };
    let help = match log.read_error.as_ref().map(io::Error::kind) {
        Some(io::ErrorKind::PermissionDenied) => Error::GRANT,
        _ => "the figures are not affected; remove that file, and run `pitot resolve` again",
    };
    let warning = diagnostic!(
        Damaged,
        "{file} {fault}, so the names that `pitot resolve` put in it are missing",
        file = folder.path.join(name).display(),
        fault
    );
    Err(warning.with_help(help))
}

fn replace(folder: &Path, path: &Path, module: &Module, all: ModuleNames) -> io::Result<()> {
    match fs::create_dir(folder) {
        Err(error) if error.kind() != io::ErrorKind::AlreadyExists => return Err(error),
        _ if !folder.symlink_metadata()?.is_dir() => {
            return Err(io::Error::other("its directory is a link or a file"));
        }
        _ => {}
    }
    let mut number = 0u64;
    let (draft, mut log) = loop {
        let draft = folder.join(format!("{NAMES_DRAFT_PREFIX}{number}"));
        match LogWriter::without_start(draft.clone()) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => number += 1,
            created => break (draft, created?),
        }
    };
    log.define_module(0, module.clone());
    for (address, name) in all.names {
        let id = log.add_frame(Frame { module: 0, address });
        log.name_frame(id, address, &name);
    }
    for code in all.code.into_values() {
        log.add_code(Code { module: 0, ..code });
    }
    (log.end_with(&()).and_then(|()| fs::rename(&draft, path))).inspect_err(|_| {
        // The caller reports the failure that led here.
        let _ = fs::remove_file(&draft);
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::SourceFrame;

    fn module(kind: ModuleKind) -> Module {
        Module {
            build_id: vec![0xab; 20],
            ..Module::pseudo(kind, "/bin/late")
        }
    }

    fn name(function: &str, line: Option<u32>) -> FrameName {
        let frame = SourceFrame {
            function: function.into(),
            file: line.map(|_| "late.c".into()),
            line,
            local_to: None,
        };
        FrameName {
            function_start: Some(0),
            source: vec![frame],
        }
    }

    /// Has `new` as the name of address 1.
    fn stored() -> (tempfile::TempDir, std::path::PathBuf) {
        let (result, module) = (tempfile::tempdir().unwrap(), module(ModuleKind::Binary));
        let folder = result.path().join(NAMES);
        let path = folder.join(file_name(&module).unwrap());
        let names = ModuleNames {
            names: [(1, name("new", None))].into(),
            code: BTreeMap::new(),
        };
        replace(&folder, &path, &module, names).unwrap();
        (result, path)
    }

    /// The functions that frames at address 1 end up with, and the number of faults.
    fn applied(
        result: &Path,
        kind: ModuleKind,
        recorded: &[FrameName],
        room: usize,
    ) -> (String, usize) {
        let mut tables = Tables::default();
        tables.modules.push(module(kind));
        for name in recorded {
            (tables.frames).push(Frame {
                module: 1,
                address: 1,
            });
            tables.names.push(Some(name.clone()));
        }
        let notes = LateNames::of(&Folder::on_disk(result.into())).apply(&mut tables, room);
        let frames = tables.names[1..].iter().flatten().flat_map(|it| &it.source);
        let functions = Vec::from_iter(frames.map(|frame| &*frame.function));
        (functions.join(" "), notes.faults.len())
    }

    #[test]
    fn a_late_name_replaces_no_better_one_and_takes_bounded_room() {
        let (result, _) = stored();
        let recorded = [name("old", Some(7)), name("old", None), name("old", None)];
        let with = |kind, room| applied(result.path(), kind, &recorded, room).0;
        assert_eq!(with(ModuleKind::Binary, usize::MAX), "old new new");
        assert_eq!(
            with(ModuleKind::Binary, size_of::<SourceFrame>()),
            "old new old"
        );
        // Its addresses are offsets in the file.
        assert_eq!(with(ModuleKind::Unreadable, usize::MAX), "old old old");
    }

    #[test]
    fn a_file_with_any_byte_changed_is_left_out_and_named() {
        let (result, path) = stored();
        let whole = fs::read(&path).unwrap();
        for at in 0..whole.len() {
            let mut bytes = whole.clone();
            bytes[at] ^= 1 << (at % 8);
            fs::write(&path, bytes).unwrap();
            let found = applied(
                result.path(),
                ModuleKind::Binary,
                &[name("old", None)],
                usize::MAX,
            );
            assert_eq!(found, ("old".into(), 1), "byte {at}");
        }
    }
}
