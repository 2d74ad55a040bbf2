//! Finds the code that an allocation is for: `operator new` and `Vec::push` only pass a request on.

use super::{CallTree, Parent};
use crate::names::bare;

const LIBRARIES: [&str; 9] = [
    "libc.",
    "libc-",
    "ld-",
    "libstdc++",
    "libc++",
    "libgfortran",
    "libpython",
    "python3",
    "libpitot-alloc",
];
const SCOPES: [&str; 14] = [
    "operator new",
    "std::",
    "__gnu_cxx::",
    "alloc::",
    "core::",
    "hashbrown::",
    "__rust_",
    "__rustc::",
    "__rdl_",
    "_gfortran_",
    "xmalloc",
    "xcalloc",
    "xrealloc",
    "xstrdup",
];

fn is_allocator(name: &str) -> bool {
    let is_in_scope = |name: &str| SCOPES.iter().any(|scope| name.starts_with(scope));
    match name.strip_prefix('<') {
        // Rust's `<Type as Trait>::method`.
        Some(rest) => is_in_scope(rest) || rest.contains(" as alloc::"),
        // A C++ template's name may start with its return type.
        None => {
            name.starts_with(SCOPES[0]) || bare(name).rsplit(' ').next().is_some_and(is_in_scope)
        }
    }
}

impl CallTree {
    /// The innermost node that is the program's, or `leaf` if none is.
    pub(crate) fn allocation_site(&self, leaf: u32, known: &mut Vec<Option<bool>>) -> u32 {
        known.resize(self.functions().len(), None);
        let mut node = leaf;
        loop {
            let id = self.function_at(node);
            let passes_on = *known[id as usize].get_or_insert_with(|| {
                let function = self.function(id);
                let module = self.module(function.module).name();
                LIBRARIES.iter().any(|start| module.starts_with(start))
                    || is_allocator(&function.source_name)
            });
            match self.node(node).parent() {
                _ if !passes_on => return node,
                Parent::Node(caller) => node = caller,
                Parent::Truncated | Parent::None => return leaf,
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_librarys_containers_are_told_from_the_programs_code() {
        for name in [
            "operator new[](unsigned long)",
            "void std::vector<int>::_M_realloc_insert<int const&>(int const&)",
            "std::string::_M_create(unsigned long&, unsigned long) const",
            "<alloc::raw_vec::RawVec<T,A>>::grow_one",
            "<T as alloc::string::ToString>::to_string",
            "__rustc::__rust_alloc",
        ] {
            assert!(is_allocator(name), "{name}");
        }
        for name in [
            "allocate_grid",
            "std::vector<int> load<int>(std::string const&)",
            "<grid::Mesh as core::clone::Clone>::clone",
            "Pool::operator new(unsigned long)",
        ] {
            assert!(!is_allocator(name), "{name}");
        }
    }
}
