//! What a function is to a parallel program, by its name and its module.

use pitot_result::{Module, ModuleKind};

/// What a thread is doing.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Activity {
    Compute,
    OpenMp,
    Mpi,
    Io,
    Lock,
    Idle,
}

impl Activity {
    pub const ALL: [Self; 6] = [
        Self::Compute,
        Self::OpenMp,
        Self::Mpi,
        Self::Io,
        Self::Lock,
        Self::Idle,
    ];

    pub fn as_str(self) -> &'static str {
        ["compute", "openmp", "mpi", "io", "lock", "idle"][self as usize]
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    Program,
    /// The body of an OpenMP region or task, which the compiler made a function.
    Outlined,
    /// Does whatever its caller is doing, as libc and the kernel do.
    Helper,
    /// A call that is input or output, takes a lock, or waits for work.
    Call(Activity),
    OpenMp,
    OpenMpLock,
    Tbb,
    MpiCall,
    MpiFile,
    /// `MPI_Init` and `MPI_Finalize`.
    MpiSetup,
    /// In one of the libraries behind MPI, whose own threads never compute.
    MpiInner,
    Loader,
    /// It stands for time of which nothing is known.
    Placeholder,
}

const OPENMP_MODULES: &[&str] = &["libgomp", "libomp.", "libomp-", "libiomp"];
const OPENMP_NAMES: &[&str] = &["GOMP_", "gomp_", "__kmp"];
const OPENMP_LOCKS: &[&str] = &[
    "gomp_mutex_lock_slow",
    "GOMP_critical",
    "GOMP_atomic",
    "__kmpc_critical",
    "__kmpc_atomic",
    "omp_set_lock",
    "omp_set_nest_lock",
];
const MPI_MODULES: &[&str] = &["libmpi.", "libmpi_", "libmpich", "libmpifort", "libmpicxx"];
const MPI_INNER_MODULES: &[&str] = &[
    "mca_",
    "libmca_",
    "libopen-pal",
    "libopen-rte",
    "libpmix",
    "libucp.",
    "libuct.",
    "libucs.",
    "libfabric",
    "libpsm",
];
const HELPER_MODULES: &[&str] = &[
    "libc.",
    "libc-",
    "libpthread",
    "libdl",
    "libgcc_s",
    "libstdc++",
    "libc++",
    "libhwloc",
    "libnuma",
    "ld-musl",
    "[vdso]",
    // What these do is for a script's function, or a Java method.
    "python3",
    "libpython",
    "libjvm.",
    "libnode.",
    "libcoreclr.",
];
/// Those of a static libc too.
const HELPER_NAMES: &[&str] = &[
    "_start",
    "__libc_",
    "__futex",
    "__lll_",
    "__gthread",
    "start_thread",
    "clone3",
    "std::",
    "omp_get_",
];
const HELPER_CRATES: &[&str] = &["core::", "alloc::", "crossbeam_"];
const IO_CALLS: &[&str] = &[
    "read",
    "write",
    "pread",
    "pwrite",
    "readv",
    "writev",
    "preadv",
    "pwritev",
    "open",
    "openat",
    "close",
    "fsync",
    "fdatasync",
    "msync",
    "fread",
    "fwrite",
    "fflush",
    "fopen",
    "fclose",
    "sendfile",
    "send",
    "sendto",
    "sendmsg",
    "recv",
    "recvfrom",
    "recvmsg",
    "connect",
    "accept",
    "accept4",
    "poll",
    "ppoll",
    "select",
    "pselect",
    "epoll_wait",
    "epoll_pwait",
];
const IO_NAMES: &[&str] = &["_gfortran_st_", "_gfortran_transfer_", "_FortranAio"];
const LOCK_NAMES: &[&str] = &[
    "pthread_mutex_lock",
    "pthread_mutex_timedlock",
    "pthread_rwlock_rdlock",
    "pthread_rwlock_wrlock",
    "pthread_spin_lock",
    "lll_lock_wait",
];
const LOCK_PARTS: &[&str] = &[
    "lock_contended",
    "read_contended",
    "write_contended",
    "RawMutex::lock_slow",
];
const IDLE_NAMES: &[&str] = &[
    "pthread_cond_wait",
    "pthread_cond_timedwait",
    "pthread_cond_clockwait",
    "pthread_barrier_wait",
    "pthread_join",
    "pthread_clockjoin_ex",
    "sem_wait",
    "sem_timedwait",
    "new_sem_wait_slow",
    "nanosleep",
    "clock_nanosleep",
    "pause",
    "wait4",
    "waitpid",
    "waitid",
    "sched_yield",
];
const IDLE_PARTS: &[&str] = &[
    "rayon_core::sleep::",
    "WorkerThread::wait_until_cold",
    "WorkerThread::find_work",
    "WorkerThread::steal",
    "WorkerThread::take_local_job",
    "Condvar::wait",
    "Parker::park",
    "_M_futex_wait",
];

fn starts_with_any(text: &str, starts: &[&str]) -> bool {
    starts.iter().any(|start| text.starts_with(start))
}

impl Role {
    /// `has_libc` says that libc is linked into the module.
    pub fn of(name: &str, module: &Module, has_libc: bool) -> Self {
        let file = module.name();
        let has_libc =
            has_libc || starts_with_any(&file, &["libc.", "libc-", "libpthread", "ld-musl"]);
        // A C++ name has its parameters.
        let is_rust = !name.ends_with(')') && !name.ends_with(" const");
        // As glibc's own aliases are named.
        let bare = name.trim_start_matches('_').trim_start_matches("GI_");
        let bare = bare.trim_start_matches('_').trim_start_matches("libc_");
        let bare = bare.trim_end_matches("_nocancel").trim_end_matches("64");
        let bare = if has_libc { bare } else { "" };
        let path = name.trim_start_matches('<');
        let has_part = |parts: &[&str]| parts.iter().any(|part| name.contains(part));
        if module.kind == ModuleKind::Kernel || name.ends_with("@plt") {
            Self::Helper
        } else if matches!(name, "[unseen waits]" | "[unsampled]") {
            Self::Placeholder
        } else if module.kind == ModuleKind::Jit {
            // A script's `read` is not libc's.
            Self::Program
        } else if pitot_result::is_outlined(name) {
            Self::Outlined
        } else if starts_with_any(name, &["MPI_", "PMPI_"]) || starts_with_any(&file, MPI_MODULES) {
            Self::of_mpi(&name.to_ascii_lowercase())
        } else if starts_with_any(&file, MPI_INNER_MODULES) {
            Self::MpiInner
        } else if starts_with_any(name, OPENMP_LOCKS) {
            Self::OpenMpLock
        } else if IO_CALLS.contains(&bare) || starts_with_any(name, IO_NAMES) {
            Self::Call(Activity::Io)
        } else if LOCK_NAMES.contains(&bare) || has_part(LOCK_PARTS) {
            Self::Call(Activity::Lock)
        } else if IDLE_NAMES.contains(&bare) || has_part(IDLE_PARTS) {
            Self::Call(Activity::Idle)
        } else if (starts_with_any(path, HELPER_NAMES)
            || (is_rust && starts_with_any(path, HELPER_CRATES)))
            && !file.starts_with("ld-linux")
        {
            Self::Helper
        } else if starts_with_any(name, OPENMP_NAMES) || starts_with_any(&file, OPENMP_MODULES) {
            Self::OpenMp
        } else if starts_with_any(&file, &["libtbb.", "libtbb_debug."]) {
            Self::Tbb
        } else if file.starts_with("ld-linux") {
            Self::Loader
        } else if starts_with_any(&file, HELPER_MODULES) {
            Self::Helper
        } else {
            Self::Program
        }
    }

    /// A call may have jumped to an inner function, as `MPI_Finalize` does to `ompi_mpi_finalize`.
    fn of_mpi(name: &str) -> Self {
        match name.rsplit_once("mpi_").map_or("", |(_, call)| call) {
            call if call.starts_with("file_") => Self::MpiFile,
            call if starts_with_any(call, &["initialized", "finalized"]) => Self::MpiCall,
            call if starts_with_any(call, &["init", "finalize"]) => Self::MpiSetup,
            _ => Self::MpiCall,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_librarys_own_names_have_its_role() {
        for (name, file, role) in [
            ("mpi_allreduce_", "libmpi_mpifh.so.40", Role::MpiCall),
            ("PMPI_Wait", "static", Role::MpiCall),
            ("MPI_Initialized", "libmpi.so.40", Role::MpiCall),
            ("mpi_setup", "sim", Role::Program),
            ("ompi_mpi_finalize", "libmpi.so.40", Role::MpiSetup),
            ("MPI_File_write_all", "libmpich.so.12", Role::MpiFile),
            ("__GI___libc_pread64", "libc.so.6", Role::Call(Activity::Io)),
            ("accept", "sim", Role::Program),
            ("accept", "static", Role::Call(Activity::Io)),
            ("kmp_search", "sim", Role::Program),
            ("core::solve()", "sim", Role::Program),
            ("core::ptr::drop_in_place", "sim", Role::Helper),
            ("read_mesh", "sim", Role::Program),
            ("grid::step._omp_fn.3", "sim", Role::Outlined),
            ("omp_get_wtime", "libgomp.so.1", Role::Helper),
            ("libompitrace.so+0x40", "libompitrace.so", Role::Program),
        ] {
            let module = Module::pseudo(ModuleKind::Binary, file);
            assert_eq!(Role::of(name, &module, file == "static"), role, "{name}");
        }
        let script = Module::pseudo(ModuleKind::Jit, "[python]");
        assert_eq!(Role::of("read", &script, false), Role::Program);
    }
}
