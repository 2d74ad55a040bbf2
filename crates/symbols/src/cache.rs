//! A bounded store, shared by one user's runs, for bytes that are slow to come by.
//!
//! An entry is its bytes, and then a checksum for each block of them. It appears by a rename and
//! is held open while it is read, and a block that fails its checksum is a miss. So the directory
//! may be deleted, or damaged, at any time.

use std::fs::{self, File, Metadata};
use std::io::{self, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

pub(crate) use self::system::owner;
use crate::source::Source;

/// Small, since a home directory often has a quota.
const MAX_TOTAL_BYTES: u64 = 128 << 20;
/// Nothing is added unless the disk has room for so many full caches. A result may need it.
const FREE_SPACE_FACTOR: u64 = 8;
const MAX_ENTRIES: u64 = 512;
const BLOCK_BYTES: u64 = 4096;
const CHECKSUM_BYTES: u64 = 4;
/// The directory may be a link to one with other files, so only those that end so are touched.
const FINISHED: &str = "pitot-cache";
const UNFINISHED: &str = "pitot-cache-new";
/// By then the writer of an unfinished entry is taken to have died.
const MAX_WRITING_TIME: Duration = Duration::from_secs(600);

#[derive(Clone)]
pub struct Cache {
    directory: PathBuf,
    max_bytes: u64,
}

pub(crate) struct Entry {
    source: Source,
    checksums: Arc<[u8]>,
    seed: u32,
}

impl Cache {
    pub fn new(directory: PathBuf, max_bytes: u64) -> Self {
        Self {
            directory,
            max_bytes,
        }
    }

    pub(crate) fn of_user() -> Option<&'static Self> {
        static CACHE: LazyLock<Option<Cache>> = LazyLock::new(|| {
            let is_wanted = std::env::var_os("PITOT_NO_CACHE").is_none_or(|it| it.is_empty());
            let directory = user_caches().filter(|_| is_wanted)?.join("pitot/symbols");
            Some(Cache::new(directory, MAX_TOTAL_BYTES))
        });
        CACHE.as_ref()
    }

    /// So that one entry does not push out all the others.
    pub(crate) fn max_entry_bytes(&self) -> usize {
        (self.max_bytes / 4) as usize
    }

    fn path(&self, key: &str) -> PathBuf {
        self.directory.join(format!("{key}.{FINISHED}"))
    }

    pub(crate) fn get(&self, key: &str) -> Option<Entry> {
        let path = self.path(key);
        let source = Source::open(&path, &path).ok()?;
        source.metadata().filter(system::is_private)?;
        let table = source.size().div_ceil(BLOCK_BYTES + CHECKSUM_BYTES) * CHECKSUM_BYTES;
        let start = (source.size().checked_sub(table)).filter(|&it| it <= self.max_bytes)?;
        Some(Entry {
            checksums: source.read(start, table).ok()?,
            source,
            seed: crc32fast::hash(key.as_bytes()),
        })
    }

    /// For what a run had to work out itself. Writing takes time too, and much is needed only once.
    /// So the first run leaves an empty entry, and the next fills it.
    pub(crate) fn offer(&self, key: &str, whole: impl FnOnce() -> Vec<u8>) {
        match self.get(key) {
            Some(_) => self.put(key, whole),
            None => self.put(key, Vec::new),
        }
    }

    /// A failure costs only time, and is not reported.
    fn put(&self, key: &str, bytes: impl FnOnce() -> Vec<u8>) {
        if self.make_directory().is_ok() {
            let _ = self.write(key, bytes);
            let _ = self.trim();
        }
    }

    /// Under `sudo`, the home directory may be another user's.
    fn make_directory(&self) -> io::Result<()> {
        let free_bytes = self.max_bytes.saturating_mul(FREE_SPACE_FACTOR);
        let mut existing = (self.directory.ancestors()).filter(|path| path.exists());
        match existing.next() {
            Some(path) if system::may_add(path, free_bytes) => system::create_own(&self.directory),
            _ => Err(io::ErrorKind::PermissionDenied.into()),
        }
    }

    /// Of a thousand ranks that want to write one entry, the first does. Only it makes the bytes.
    fn write(&self, key: &str, bytes: impl FnOnce() -> Vec<u8>) -> io::Result<()> {
        let path = self.path(key);
        let unfinished = path.with_extension(UNFINISHED);
        let mut file = system::create_private(&unfinished)?;
        let (bytes, seed) = (bytes(), crc32fast::hash(key.as_bytes()));
        if bytes.len() > self.max_entry_bytes() || !system::may_write(bytes.len() as u64) {
            return fs::remove_file(&unfinished);
        }
        let blocks = (0..).zip(bytes.chunks(BLOCK_BYTES as usize));
        let checksums = Vec::from_iter(blocks.map(|(number, it)| checksum(seed, number, it)));
        (file.write_all(&bytes))
            .and_then(|()| file.write_all(checksums.as_flattened()))
            .and_then(|()| fs::rename(&unfinished, path))
            .or_else(|_| fs::remove_file(&unfinished))
    }

    /// Keeps those that were used last.
    fn trim(&self) -> io::Result<()> {
        let mut files = Vec::new();
        for file in fs::read_dir(&self.directory)?.flatten() {
            let path = file.path();
            let is_own = (path.extension()).is_some_and(|it| it == FINISHED || it == UNFINISHED);
            let (true, Ok(metadata)) = (is_own, file.metadata()) else {
                continue;
            };
            let written = metadata.modified()?;
            let is_abandoned = path.extension().is_some_and(|it| it == UNFINISHED)
                && written.elapsed().is_ok_and(|age| age > MAX_WRITING_TIME);
            let used = metadata.accessed().map_or(written, |it| it.max(written));
            let size = metadata.len().max(self.max_bytes / MAX_ENTRIES);
            files.push((used, size, is_abandoned, path));
        }
        files.sort_unstable();
        let mut room = self.max_bytes;
        for (_, size, is_abandoned, path) in files.into_iter().rev() {
            match room.checked_sub(size).filter(|_| !is_abandoned) {
                Some(left) => room = left,
                None => drop(fs::remove_file(path)),
            }
        }
        Ok(())
    }
}

impl Entry {
    pub fn size(&self) -> u64 {
        self.source.size() - self.checksums.len() as u64
    }

    /// `None` if the entry is too short or damaged.
    pub fn read(&self, Range { start, end }: Range<u64>) -> Option<Arc<[u8]>> {
        (start <= end && end <= self.size()).then_some(())?;
        let first = start / BLOCK_BYTES;
        let blocks = first * BLOCK_BYTES..end.next_multiple_of(BLOCK_BYTES).min(self.size());
        let bytes = (self.source.read(blocks.start, blocks.end - blocks.start)).ok()?;
        for (number, block) in (first..).zip(bytes.chunks(BLOCK_BYTES as usize)) {
            let stored = self.checksums.as_chunks().0.get(number as usize)?;
            (*stored == checksum(self.seed, number, block)).then_some(())?;
        }
        Some(match blocks == (start..end) {
            true => bytes,
            false => bytes[(start - blocks.start) as usize..(end - blocks.start) as usize].into(),
        })
    }
}

/// A block fails it in any other entry, and in any other place.
fn checksum(seed: u32, number: u64, block: &[u8]) -> [u8; CHECKSUM_BYTES as usize] {
    let mut hasher = crc32fast::Hasher::new_with_initial(seed ^ number as u32);
    hasher.update(block);
    hasher.finalize().to_le_bytes()
}

/// The directory in which programs keep this user's caches.
pub(crate) fn user_caches() -> Option<PathBuf> {
    let chosen = std::env::var_os("XDG_CACHE_HOME").map(PathBuf::from);
    (chosen.filter(|it| it.is_absolute())).or_else(|| Some(std::env::home_dir()?.join(".cache")))
}

#[cfg(unix)]
mod system {
    use std::fs::{self, DirBuilder};
    use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};

    use nix::sys::resource::{Resource, getrlimit};
    use nix::sys::statvfs::statvfs;
    use nix::unistd::geteuid;

    use super::{File, Metadata, Path, io};

    const STICKY: u32 = 0o1000;

    pub fn owner(metadata: &Metadata) -> u32 {
        metadata.uid()
    }

    pub fn is_private(metadata: &Metadata) -> bool {
        metadata.uid() == geteuid().as_raw() && metadata.mode() & 0o022 == 0
    }

    pub fn create_private(path: &Path) -> io::Result<File> {
        (File::options().write(true).create_new(true).mode(0o600)).open(path)
    }

    /// Its parents stay open, since a program may have to load pitot's libraries from them.
    pub fn create_own(directory: &Path) -> io::Result<()> {
        directory.parent().map_or(Ok(()), fs::create_dir_all)?;
        (DirBuilder::new().recursive(true).mode(0o700)).create(directory)
    }

    /// A write past `ulimit -f` would end the process.
    pub fn may_write(bytes: u64) -> bool {
        getrlimit(Resource::RLIMIT_FSIZE).is_ok_and(|(soft, _)| soft / 2 >= bytes)
    }

    pub fn may_add(directory: &Path, free_bytes: u64) -> bool {
        let is_ours = |it: Metadata| it.uid() == geteuid().as_raw() || it.mode() & STICKY != 0;
        let free = statvfs(directory)
            .map(|disk| u128::from(disk.blocks_available()) * u128::from(disk.fragment_size()));
        directory.metadata().is_ok_and(is_ours) && free.is_ok_and(|free| free >= free_bytes.into())
    }
}

/// Nothing is recorded there, so nothing is kept.
#[cfg(not(unix))]
mod system {
    use super::{File, Metadata, Path, io};

    pub fn owner(_: &Metadata) -> u32 {
        0
    }

    pub fn is_private(_: &Metadata) -> bool {
        false
    }

    pub fn create_private(_: &Path) -> io::Result<File> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn create_own(_: &Path) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn may_write(_: u64) -> bool {
        false
    }

    pub fn may_add(_: &Path, _: u64) -> bool {
        false
    }
}

#[cfg(test)]
#[cfg(unix)]
mod tests {
    use std::os::unix::fs::PermissionsExt;
    use std::time::SystemTime;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn cache(max_bytes: u64) -> (tempfile::TempDir, Cache) {
        let home = tempfile::tempdir().unwrap();
        let cache = Cache::new(home.path().join("a/b"), max_bytes);
        (home, cache)
    }

    fn bytes(size: usize) -> Vec<u8> {
        Vec::from_iter((0..size).map(|at| (at % 251) as u8))
    }

    fn age(path: &Path, seconds: u64) {
        let time = SystemTime::now() - Duration::from_secs(seconds);
        let times = fs::FileTimes::new().set_accessed(time).set_modified(time);
        File::open(path).unwrap().set_times(times).unwrap();
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 100, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_read_is_right_or_a_miss_however_the_file_is_damaged(
            size in prop_oneof![1..20_000usize, 4095..4098usize],
            [a, b, place] in any::<[usize; 3]>(),
            is_cut: bool,
        ) {
            let ((_home, cache), bytes) = (cache(1 << 20), bytes(size));
            let [a, b] = [a, b].map(|it| it % (size + 1));
            let read = |range: Range<usize>| cache.get("k")?.read(range.start as u64..range.end as u64);
            let range = a.min(b)..a.max(b);
            cache.put("k", || bytes.clone());
            prop_assert_eq!(&*read(range.clone()).unwrap(), &bytes[range.clone()]);
            prop_assert_eq!(read(0..size + 1), None);

            let path = cache.path("k");
            let mut stored = fs::read(&path).unwrap();
            let place = place % stored.len();
            stored[place] ^= 1;
            stored.truncate(if is_cut { place } else { usize::MAX });
            fs::write(&path, stored).unwrap();
            prop_assert!(read(range.clone()).is_none_or(|found| *found == bytes[range]));
            prop_assert_eq!(read(0..size), None);
        }
    }

    #[test]
    fn an_open_entry_outlives_its_replacement_and_the_directory() {
        let (home, cache) = cache(1 << 20);
        cache.put("k", || b"first".into());
        let entry = cache.get("k").unwrap();
        cache.put("k", || b"second".into());
        assert_eq!(&*cache.get("k").unwrap().read(0..6).unwrap(), b"second");
        drop(home);
        assert_eq!(&*entry.read(0..5).unwrap(), b"first");
    }

    #[test]
    fn an_entry_that_others_could_write_or_that_was_renamed_is_a_miss() {
        let (_home, cache) = cache(1 << 20);
        cache.put("k", || b"bytes".into());
        let [path, other] = ["k", "other"].map(|key| cache.path(key));
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o077, 0);
        fs::copy(&path, other).unwrap();
        assert!(cache.get("other").unwrap().read(0..5).is_none());
        fs::set_permissions(&path, fs::Permissions::from_mode(0o666)).unwrap();
        assert!(cache.get("k").is_none());
    }

    #[test]
    fn the_oldest_entries_make_room_and_a_huge_one_is_not_kept() {
        let (_home, cache) = cache(4000);
        for (key, seconds) in [("a", 30), ("b", 40), ("c", 20), ("d", 10), ("e", 0)] {
            cache.put(key, || bytes(990));
            age(&cache.path(key), seconds);
        }
        cache.put("f", || bytes(1001));
        let kept = ["a", "b", "c", "d", "e", "f"].map(|key| cache.get(key).is_some());
        assert_eq!(kept, [true, false, true, true, true, false]);
    }

    #[test]
    fn other_files_in_the_directory_stay() {
        let (_home, cache) = cache(4000);
        cache.put("k", || b"bytes".into());
        let others = ["thesis.dat", "notes.new"].map(|name| cache.directory.join(name));
        for path in &others {
            fs::write(path, bytes(5000)).unwrap();
            age(path, 1000);
        }
        cache.put("k", || b"bytes".into());
        assert!(others.iter().all(|path| path.exists()) && cache.get("k").is_some());
    }

    #[test]
    fn another_writer_is_left_alone_until_it_seems_dead() {
        let (_home, cache) = cache(4000);
        cache.put("other", || b"bytes".into());
        let unfinished = cache.path("k").with_extension(UNFINISHED);
        fs::write(&unfinished, "by").unwrap();
        cache.put("k", || b"bytes".into());
        assert!(cache.get("k").is_none() && unfinished.exists());
        age(&unfinished, 1000);
        cache.put("k", || b"bytes".into());
        cache.put("k", || b"bytes".into());
        assert!(cache.get("k").is_some() && !unfinished.exists());
    }
}
