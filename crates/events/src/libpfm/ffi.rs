//! libpfm4's C interface, loaded at run time. The structures are those of `perfmon/pfmlib.h`;
//! each carries its size, by which the library keeps them compatible.
#![allow(unsafe_code)]

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::ptr::null_mut;
use std::sync::{LazyLock, Mutex, MutexGuard};

const OS_NONE: c_int = 0;
const OS_PERF_EVENT: c_int = 1;
const USER_AND_KERNEL: c_int = 0x8 | 0x1;
const ATTRIBUTE_UMASK: c_int = 1;
/// Well above the number of PMUs that any version defines.
const PMU_LIMIT: c_int = 4096;

/// `pfm_pmu_info_t`, `pfm_event_info_t` and `pfm_event_attr_info_t` all start with a name and a
/// description; `tail` is the rest.
#[repr(C)]
struct Info<Tail> {
    name: *const c_char,
    description: *const c_char,
    tail: Tail,
}

#[repr(C)]
#[derive(Default)]
struct PmuTail {
    size: usize,
    _id_type_and_count: [c_int; 3],
    first_event: c_int,
    _limits_and_flags: [c_int; 4],
}

/// For an event `numbers[3]` is how many attributes it has; for an attribute `numbers[0]` is its
/// type.
#[repr(C)]
#[derive(Default)]
struct EntryTail {
    _equivalent: usize,
    size: usize,
    _code: u64,
    numbers: [c_int; 6],
}

/// `pfm_pmu_encode_arg_t`, and with `_perf_only`, `pfm_perf_encode_arg_t`.
#[repr(C)]
struct EncodeArgument {
    output: *mut u64,
    full_name: *mut *mut c_char,
    size: usize,
    count: c_int,
    _index: c_int,
    _perf_only: [c_int; 2],
}

pub(super) struct Library {
    encode: unsafe extern "C" fn(*const c_char, c_int, c_int, *mut EncodeArgument) -> c_int,
    pmu_info: unsafe extern "C" fn(c_int, *mut Info<PmuTail>) -> c_int,
    event_info: unsafe extern "C" fn(c_int, c_int, *mut Info<EntryTail>) -> c_int,
    attribute_info: unsafe extern "C" fn(c_int, c_int, c_int, *mut Info<EntryTail>) -> c_int,
    next_event: unsafe extern "C" fn(c_int) -> c_int,
    free: unsafe extern "C" fn(*mut c_void),
    _loaded: libloading::Library,
}

pub(super) struct Encoded {
    /// `pmu::EVENT:UMASK:modifier=value…`, with all that the library filled in.
    pub full_name: String,
    pub config: u64,
    pub config1: u64,
    pub config2: u64,
}

impl Library {
    /// `None` if the system has no libpfm4. The lock keeps its global state to one thread.
    pub fn get() -> Option<MutexGuard<'static, Library>> {
        static LIBRARY: LazyLock<Option<Mutex<Library>>> =
            LazyLock::new(|| Library::load().map(Mutex::new));
        LIBRARY.as_ref()?.lock().ok()
    }

    fn load() -> Option<Library> {
        // Without this the library encodes for the host's CPU alone. It is read only during
        // `pfm_initialize`, and must not reach the profiled program.
        const OTHER_CPUS: &str = "LIBPFM_ENCODE_INACTIVE";
        // SAFETY: the library has no initialisers with preconditions, and the signatures are its
        // header's. The pointers live as long as `_loaded`. Rust's own access to the environment
        // is locked, and names are resolved before pitot starts a thread that calls into C.
        unsafe {
            let loaded = libloading::Library::new("libpfm.so.4").ok()?;
            let initialize: unsafe extern "C" fn() -> c_int = *loaded.get("pfm_initialize").ok()?;
            let was_set = std::env::var_os(OTHER_CPUS).is_some();
            if !was_set {
                std::env::set_var(OTHER_CPUS, "1");
            }
            let status = initialize();
            if !was_set {
                std::env::remove_var(OTHER_CPUS);
            }
            let library = Library {
                encode: *loaded.get("pfm_get_os_event_encoding").ok()?,
                pmu_info: *loaded.get("pfm_get_pmu_info").ok()?,
                event_info: *loaded.get("pfm_get_event_info").ok()?,
                attribute_info: *loaded.get("pfm_get_event_attr_info").ok()?,
                next_event: *loaded.get("pfm_get_event_next").ok()?,
                free: *loaded.get("free").ok()?,
                _loaded: loaded,
            };
            (status == 0).then_some(library)
        }
    }

    /// With `for_perf` as `perf_event_attr` wants it; without, as the hardware's registers do.
    pub fn encode(&self, name: &str, for_perf: bool) -> Option<Encoded> {
        let name = CString::new(name).ok()?;
        let (mut output, mut full_name) = ([0u64; 32], null_mut());
        let mut argument = EncodeArgument {
            output: output.as_mut_ptr(),
            full_name: &raw mut full_name,
            size: size_of::<EncodeArgument>() - if for_perf { 0 } else { size_of::<[c_int; 2]>() },
            count: output.len() as c_int,
            _index: 0,
            _perf_only: [0; 2],
        };
        let os = if for_perf { OS_PERF_EVENT } else { OS_NONE };
        // SAFETY: `output` is larger than any `perf_event_attr` or list of codes. On success
        // `full_name` is a string from malloc, which is ours to free.
        let full_name = unsafe {
            if (self.encode)(name.as_ptr(), USER_AND_KERNEL, os, &raw mut argument) != 0 {
                return None;
            }
            let copy = text(full_name);
            (self.free)(full_name.cast());
            copy
        };
        let (config, config1, config2) = if for_perf {
            (output[1], output[7], output[8])
        } else {
            (output[0], output[1], output[2])
        };
        Some(Encoded {
            full_name,
            config,
            config1,
            config2,
        })
    }

    /// Every `EVENT:UMASK` of a PMU, and every `EVENT` that has no masks, with its description.
    pub fn events(&self, pmu: &str) -> Vec<(String, String)> {
        let pmu_tail = || PmuTail {
            size: size_of::<Info<PmuTail>>(),
            ..PmuTail::default()
        };
        let tail = || EntryTail {
            size: size_of::<Info<EntryTail>>(),
            ..EntryTail::default()
        };
        // SAFETY, for the four calls: the library checks each index, and fills in no more of a
        // structure than its `size`.
        let mut index = (0..PMU_LIMIT)
            // SAFETY: as above.
            .filter_map(|id| ask(pmu_tail(), |info| unsafe { (self.pmu_info)(id, info) }))
            .find(|(name, _, _)| name == pmu)
            .map_or(-1, |(_, _, tail)| tail.first_event);
        let mut events = Vec::new();
        // SAFETY: as above.
        while let Some(event) = ask(tail(), |i| unsafe { (self.event_info)(index, OS_NONE, i) }) {
            let (name, description, EntryTail { numbers, .. }) = event;
            let masks: Vec<_> = (0..numbers[3])
                .filter_map(|n| {
                    // SAFETY: as above.
                    ask(tail(), |i| unsafe {
                        (self.attribute_info)(index, n, OS_NONE, i)
                    })
                })
                .filter(|(_, _, attribute)| attribute.numbers[0] == ATTRIBUTE_UMASK)
                .map(|(mask, meaning, _)| {
                    (
                        format!("{name}:{mask}"),
                        format!("{}: {meaning}", description.trim_end_matches('.')),
                    )
                })
                .collect();
            events.extend(if masks.is_empty() {
                vec![(name, description)]
            } else {
                masks
            });
            // SAFETY: as above.
            index = unsafe { (self.next_event)(index) };
        }
        events
    }
}

/// Makes one of the library's `…_info` calls, and returns the name, the description and the rest.
fn ask<T>(tail: T, call: impl FnOnce(*mut Info<T>) -> c_int) -> Option<(String, String, T)> {
    let mut info = Info {
        name: std::ptr::null(),
        description: std::ptr::null(),
        tail,
    };
    // SAFETY: on success both are null or point into the library's constant tables.
    (call(&raw mut info) == 0)
        .then(|| unsafe { (text(info.name), text(info.description), info.tail) })
}

/// # Safety
/// `pointer` is null or points to a C string.
unsafe fn text(pointer: *const c_char) -> String {
    if pointer.is_null() {
        return String::new();
    }
    // SAFETY: the caller's promise.
    unsafe { CStr::from_ptr(pointer) }
        .to_string_lossy()
        .into_owned()
}
