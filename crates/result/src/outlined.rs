//! The names that compilers give to the body of an OpenMP region.

/// gcc's, LLVM's, flang's and Intel's.
const MARKS: [&str; 4] = ["._omp_fn.", ".omp_outlined", "..omp_par", ".DIR.OMP."];

/// The function that it came from, which is empty where the name does not tell.
pub fn host_of_outlined(name: &str) -> Option<&str> {
    // Nearly every name is ruled out by this quicker search.
    name.find('.')?;
    let (host, _) = MARKS.iter().find_map(|mark| name.split_once(mark))?;
    // As a C++ name is demangled.
    Some(host.trim_end_matches(" [clone ").trim_end_matches(" ("))
}

pub fn is_outlined(name: &str) -> bool {
    host_of_outlined(name).is_some()
}
