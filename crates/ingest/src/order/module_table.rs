//! Finds the very file that a process mapped, even if its path now names another or nothing.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use pitot_process::procfs::path_from_bytes;
use pitot_process::{Containers, Mapping, Module};
use pitot_result::{ModuleKind, diagnostic};
use pitot_symbols::{Binary, FileStamp};
use rustc_hash::FxHashMap;

use super::procfs;
use crate::decode::record::{Identity, Map};
use crate::imported::{self, FindFile};

/// The pipeline's id for the kernel. Like unmapped code, it has no [`Module`].
pub(crate) const KERNEL: u32 = 0;

/// Files stay open this long after their last process, for the next one of a build or a script.
const MAX_IDLE_FILES: usize = 256;
const VDSO: &[u8] = b"[vdso]";

/// A path, what was there, and the offset of the code if it is a library's inside that file.
type FileKey = (Vec<u8>, Identity, Option<u64>);

struct Entry {
    module: Arc<Module>,
    last_mapped: u64,
}

pub(crate) struct ModuleTable {
    files: FxHashMap<FileKey, Entry>,
    containers: Containers,
    anonymous: Arc<Module>,
    vdso: Option<Arc<Module>>,
    last_id: u32,
    mapping_count: u64,
    next_eviction: usize,
    /// The wall clock at time 0 of the records.
    clock_origin: SystemTime,
    /// Present if the records are imported.
    find_file: Option<FindFile>,
}

impl ModuleTable {
    pub fn new(
        vdso: Option<Vec<u8>>,
        clock_origin: SystemTime,
        find_file: Option<FindFile>,
    ) -> Self {
        let anonymous = pitot_result::Module::pseudo(ModuleKind::Anonymous, "[anon]");
        let vdso = vdso.and_then(|image| Binary::from_image(image).ok());
        Self {
            files: FxHashMap::default(),
            containers: Containers::default(),
            anonymous: Arc::new(Module::without_binary(Module::ANONYMOUS, anonymous, None)),
            vdso: vdso
                .map(|binary| Arc::new(Module::with_binary(Module::ANONYMOUS + 1, VDSO, binary))),
            last_id: Module::ANONYMOUS + 1,
            mapping_count: 0,
            next_eviction: 2 * MAX_IDLE_FILES,
            clock_origin,
            find_file,
        }
    }

    /// Whether the records' processes are this machine's, so that `/proc` may be asked.
    pub fn is_live(&self) -> bool {
        self.find_file.is_none()
    }

    /// `time` is when it was mapped, if that is known.
    pub fn mapping(&mut self, map: &Map, time: Option<u64>) -> Mapping {
        // A 32-bit process has another vDSO than ours.
        let vdso = self
            .vdso
            .as_ref()
            .filter(|_| map.path == VDSO && map.start > u64::from(u32::MAX));
        let module = match vdso {
            Some(vdso) => vdso.clone(),
            None if is_file(&map.path) => {
                let file = self.file(map, time);
                let address = (file.binary.as_ref())
                    .and_then(|it| it.mapping_address(map.file_offset, map.length));
                let may_be_inside =
                    address.is_none() && self.is_live() && !map.path.starts_with(b"/memfd:");
                may_be_inside
                    .then(|| self.member(map))
                    .flatten()
                    .unwrap_or(file)
            }
            None if map.path == VDSO && !self.is_live() => self.file(map, time),
            None => self.anonymous.clone(),
        };
        let first_address = match (&module.binary, module.stored.kind) {
            (Some(binary), _) => binary.mapping_address(map.file_offset, map.length),
            // A JIT that never lets code be writable maps one piece of shared memory twice.
            (None, _) if map.path.starts_with(b"/memfd:") && !is_dump(&module) => None,
            (None, ModuleKind::Unreadable) => Some(map.file_offset),
            (None, _) => None,
        };
        let (start, end) = (map.start, map.start.saturating_add(map.length));
        match first_address {
            Some(address) => Mapping {
                start,
                end,
                bias: start.wrapping_sub(address),
                module,
            },
            None => Mapping {
                start,
                end,
                bias: 0,
                module: self.anonymous.clone(),
            },
        }
    }

    fn file(&mut self, map: &Map, time: Option<u64>) -> Arc<Module> {
        let path = map.path.strip_suffix(b" (deleted)").unwrap_or(&map.path);
        let key = (path.to_vec(), map.identity.clone(), None);
        let known = self.files.remove(&key).map(|entry| entry.module);
        let module = match (known, &self.find_file) {
            (Some(module), Some(_)) => module,
            (None, Some(find_file)) => {
                self.last_id += 1;
                Arc::new(imported::module(
                    find_file,
                    self.last_id,
                    path,
                    &map.identity,
                ))
            }
            (Some(module), None) if is_current(&module, &map.identity) => module,
            (known, None) => {
                self.last_id += 1;
                match (self.open(map, &path_from_bytes(path), time), known) {
                    (Ok(binary), _) => self.module(map.pid, path, binary),
                    (Err(_), Some(unreadable)) if unreadable.binary.is_none() => unreadable,
                    (Err(cause), _) => {
                        Arc::new(unreadable(self.last_id, path, &map.identity, cause))
                    }
                }
            }
        };
        self.keep(key, module)
    }

    /// The library that is mapped from inside an archive.
    fn member(&mut self, map: &Map) -> Option<Arc<Module>> {
        let path = map.path.strip_suffix(b" (deleted)").unwrap_or(&map.path);
        let key = (path.to_vec(), map.identity.clone(), Some(map.file_offset));
        let path = path_from_bytes(path);
        let mut places = [path.clone()]
            .into_iter()
            .chain(procfs::aliases(map, &path));
        let (actual, stamp) = places.find_map(|place| {
            let stamp = FileStamp::of(&place.metadata().ok()?);
            let fits = matches!(map.identity, Identity::BuildId(_))
                || map.identity.fits(None, Some(stamp));
            fits.then_some((place, Some(stamp)))
        })?;
        let is_unchanged =
            |module: &Arc<Module>| module.binary.as_ref().is_some_and(|it| it.stamp() == stamp);
        let known = self.files.get(&key).map(|entry| entry.module.clone());
        let module = known.filter(is_unchanged).or_else(|| {
            let binary = Binary::open_member(&actual, &path, map.file_offset, map.length)?;
            let path = binary.path().as_os_str().as_encoded_bytes().to_vec();
            self.last_id += 1;
            Some(self.module(map.pid, &path, binary))
        })?;
        Some(self.keep(key, module))
    }

    fn module(&mut self, pid: u32, path: &[u8], binary: Binary) -> Arc<Module> {
        let binary = binary.within(self.containers.root_of(pid));
        Arc::new(Module::with_binary(self.last_id, path, binary))
    }

    fn keep(&mut self, key: FileKey, module: Arc<Module>) -> Arc<Module> {
        self.mapping_count += 1;
        self.files.insert(
            key,
            Entry {
                module: module.clone(),
                last_mapped: self.mapping_count,
            },
        );
        if self.files.len() >= self.next_eviction {
            self.close_idle_files();
        }
        module
    }

    /// Fails with no error if another file has taken its place.
    fn open(
        &self,
        map: &Map,
        path: &Path,
        time: Option<u64>,
    ) -> Result<Binary, Option<pitot_symbols::Error>> {
        let mapped_at =
            time.and_then(|time| self.clock_origin.checked_add(Duration::from_nanos(time)));
        let is_the_mapped_file = |binary: &Binary| {
            map.identity.fits(binary.build_id(), binary.stamp())
                && !(matches!(map.identity, Identity::Inode { .. })
                    && written_since(binary, mapped_at))
        };
        let cause = match Binary::open(path) {
            Ok(binary) if is_the_mapped_file(&binary) => return Ok(binary),
            other => other.err(),
        };
        let open_alias = |alias: PathBuf| {
            Binary::open_as(&alias, path)
                .ok()
                .filter(is_the_mapped_file)
        };
        let from_memory = || Binary::from_image(procfs::loaded_image(map)?).ok();
        let is_the_mapped_image = |binary: &Binary| match &map.identity {
            Identity::BuildId(_) => is_the_mapped_file(binary),
            Identity::Inode { .. } => true,
        };
        (procfs::aliases(map, path).into_iter().find_map(open_alias))
            .or_else(|| from_memory().filter(is_the_mapped_image))
            .ok_or(cause)
    }

    fn close_idle_files(&mut self) {
        let is_idle = |entry: &Entry| Arc::strong_count(&entry.module) == 1;
        let mut idle: Vec<u64> = self
            .files
            .values()
            .filter(|entry| is_idle(entry))
            .map(|entry| entry.last_mapped)
            .collect();
        idle.sort_unstable();
        if let Some(&newest_to_close) = idle.iter().rev().nth(MAX_IDLE_FILES) {
            self.files
                .retain(|_, entry| !is_idle(entry) || entry.last_mapped > newest_to_close);
        }
        self.next_eviction = self.files.len() + MAX_IDLE_FILES;
    }
}

/// JITs map shared memory too, which has a path and no ELF file behind it.
pub(super) fn is_file(path: &[u8]) -> bool {
    let unbacked: [&[u8]; 4] = [b"//", b"/dev/zero", b"/anon_hugepage", b"/SYSV"];
    path.starts_with(b"/") && !unbacked.iter().any(|prefix| path.starts_with(prefix))
}

fn is_dump(module: &Module) -> bool {
    module.stored.path.ends_with(b".dump")
}

/// False if the file that we hold has been written to, as `cp` does, since we opened it.
fn is_current(module: &Module, identity: &Identity) -> bool {
    let Some(binary) = &module.binary else {
        return false;
    };
    let on_disk =
        fs::metadata(path_from_bytes(&module.stored.path)).map(|metadata| FileStamp::of(&metadata));
    match (binary.stamp(), on_disk) {
        (Some(held), Ok(on_disk)) => held == on_disk || held.inode != on_disk.inode,
        (None, Ok(on_disk)) => {
            !identity.fits(None, Some(on_disk)) && matches!(identity, Identity::Inode { .. })
        }
        (_, Err(_)) => true,
    }
}

/// A time in the future is a file server's clock, not a write.
fn written_since(binary: &Binary, mapped_at: Option<SystemTime>) -> bool {
    let modified_ns = binary
        .stamp()
        .and_then(|stamp| u64::try_from(stamp.modified_ns).ok());
    let modified = modified_ns.map(|ns| SystemTime::UNIX_EPOCH + Duration::from_nanos(ns));
    modified
        .zip(mapped_at)
        .is_some_and(|(modified, mapped_at)| mapped_at < modified && modified <= SystemTime::now())
}

fn unreadable(
    id: u32,
    path: &[u8],
    identity: &Identity,
    error: Option<pitot_symbols::Error>,
) -> Module {
    let build_id = match identity {
        Identity::BuildId(build_id) => build_id.clone(),
        Identity::Inode { .. } => Vec::new(),
    };
    let stored = pitot_result::Module {
        kind: ModuleKind::Unreadable,
        tier: None,
        path: path.to_vec(),
        build_id,
        version: None,
    };
    let problem = diagnostic!(
        ModuleUnreadable,
        "the code of {module} has no names or callers: {cause}",
        module = stored.path_text(),
        cause = error
            .as_ref()
            .map_or("it was replaced".into(), ToString::to_string)
    )
    .with_help(
        error
            .and_then(|error| error.remedy_for_limit())
            .unwrap_or("keep the file in place and readable while the program runs"),
    );
    Module::without_binary(id, stored, Some(problem))
}
