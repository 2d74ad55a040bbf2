//! Opens the files that a profiled process writes, in directories where others can write too.

pub use self::system::{Root, open_descriptor, open_trusted, read_at, write_at};

#[cfg(unix)]
mod system {
    use std::fs::{self, File, Metadata};
    use std::io;
    use std::os::fd::AsRawFd;
    use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt};
    use std::path::{Path, PathBuf};

    /// A process's root directory, held open if it has other mounts than ours.
    #[derive(Default)]
    pub struct Root(Option<File>);

    impl Root {
        pub fn of(pid: u32) -> Root {
            let identity = |path: &str| {
                fs::metadata(path)
                    .ok()
                    .map(|found| (found.dev(), found.ino()))
            };
            let root = format!("{}/root", crate::procfs::directory(pid).display());
            let is_ours = ["/", "/tmp"]
                .iter()
                .all(|path| identity(path) == identity(&format!("{root}{path}")));
            Root((!is_ours).then(|| File::open(root).ok()).flatten())
        }

        pub fn resolve(&self, path: &Path) -> PathBuf {
            match (&self.0, path.strip_prefix("/")) {
                (Some(root), Ok(rest)) => {
                    Path::new(&format!("/proc/self/fd/{}", root.as_raw_fd())).join(rest)
                }
                _ => path.into(),
            }
        }
    }

    /// Follows no link and waits for no pipe. The owner must be `user`, ourselves or root.
    pub fn open_trusted(path: &Path, user: Option<u32>) -> io::Result<File> {
        let check = |found: Metadata| match found.uid() {
            _ if !found.is_file() => Err(io::Error::other("it is not a plain file")),
            owner
                if owner == 0
                    || Some(owner) == user
                    || owner == nix::unistd::geteuid().as_raw() =>
            {
                Ok(())
            }
            owner => Err(io::Error::other(format!(
                "it belongs to another user, {owner}"
            ))),
        };
        check(fs::symlink_metadata(path)?)?;
        let flags = nix::libc::O_NOFOLLOW | nix::libc::O_NONBLOCK;
        let file = File::options().read(true).custom_flags(flags).open(path)?;
        check(file.metadata()?).map(|()| file)
    }

    /// Opens a plain file that a process holds open, such as a memfd, by the name in its mappings.
    pub fn open_descriptor(pid: u32, name: &Path) -> io::Result<File> {
        const MAX_DESCRIPTORS: usize = 1 << 16;
        let mut deleted = name.as_os_str().to_owned();
        deleted.push(" (deleted)");
        let links = fs::read_dir(crate::procfs::directory(pid).join("fd"))?;
        let mut links = links.take(MAX_DESCRIPTORS).flatten().map(|it| it.path());
        let link = links.find(|link| link.read_link().is_ok_and(|to| to.as_os_str() == deleted));
        let link = link.ok_or_else(|| io::Error::other("its process has closed it, or ended"))?;
        let flags = nix::libc::O_NONBLOCK | nix::libc::O_NOCTTY;
        let file = File::options().read(true).custom_flags(flags).open(link)?;
        match file.metadata()?.is_file() {
            true => Ok(file),
            false => Err(io::Error::other("it is not a plain file")),
        }
    }

    pub fn read_at(file: &File, offset: u64, bytes: &mut [u8]) -> bool {
        file.read_exact_at(bytes, offset).is_ok()
    }

    pub fn write_at(file: &File, offset: u64, bytes: &[u8]) -> bool {
        file.write_all_at(bytes, offset).is_ok()
    }
}

/// No recorded process ran on such a system, so none of its files are here.
#[cfg(not(unix))]
mod system {
    use std::fs::File;
    use std::io;
    use std::path::{Path, PathBuf};

    #[derive(Default)]
    pub struct Root;

    impl Root {
        pub fn of(_: u32) -> Root {
            Root
        }

        pub fn resolve(&self, path: &Path) -> PathBuf {
            path.into()
        }
    }

    pub fn open_trusted(_: &Path, _: Option<u32>) -> io::Result<File> {
        Err(io::ErrorKind::NotFound.into())
    }

    pub fn open_descriptor(_: u32, _: &Path) -> io::Result<File> {
        Err(io::ErrorKind::NotFound.into())
    }

    pub fn read_at(_: &File, _: u64, _: &mut [u8]) -> bool {
        false
    }

    pub fn write_at(_: &File, _: u64, _: &[u8]) -> bool {
        false
    }
}
