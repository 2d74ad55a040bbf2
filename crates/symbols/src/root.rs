//! The files of a process that has other mounts than ours, as in a container.

use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use crate::Error;
use crate::elf::Elf;
use crate::source::Source;

/// As many as the kernel follows.
const MAX_LINKS: u32 = 40;

/// The path at which we see another root directory, for as long as this is held.
pub type Root = Arc<dyn AsRef<Path> + Send + Sync>;

/// Opens what the process would find at `path`. The file goes by its real path in there.
pub(crate) fn open_within(root: &Root, path: &Path) -> Option<Result<Elf, Error>> {
    let root = (**root).as_ref();
    let real = real_path(root, path)?;
    Some(Source::open(&root.join(&real), &Path::new("/").join(real)).and_then(Elf::parse))
}

/// Relative to `root`. The kernel would start a link's absolute target from our own root.
fn real_path(root: &Path, path: &Path) -> Option<PathBuf> {
    let (mut real, mut rest, mut links) = (PathBuf::new(), path.to_owned(), 0);
    loop {
        let mut components = rest.components();
        let Some(first) = components.next() else {
            return Some(real);
        };
        let mut after = components.as_path().to_owned();
        match first {
            Component::RootDir | Component::Prefix(_) => real.clear(),
            Component::CurDir => {}
            Component::ParentDir => _ = real.pop(),
            Component::Normal(name) => {
                let place = root.join(&real).join(name);
                if !place.symlink_metadata().ok()?.is_symlink() {
                    real.push(name);
                } else if links < MAX_LINKS {
                    (after, links) = (place.read_link().ok()?.join(after), links + 1);
                } else {
                    return None;
                }
            }
        }
        rest = after;
    }
}
