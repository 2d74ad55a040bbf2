//! The callers of a sample in the kernel.

use std::sync::{Arc, Mutex};

use pitot_symbols::KernelSymbols;

/// More frames than this do not come before a precise sample's interrupt.
const MAX_NEW_FRAMES: usize = 6;

pub(crate) type SharedSymbols = Arc<Mutex<KernelSymbols>>;

#[derive(Debug, PartialEq)]
pub(crate) struct Callers<'a> {
    pub addresses: &'a [u64],
    pub is_unsure: bool,
}

/// The chain starts at the interrupt, by when a precise sample's function may have called,
/// jumped or returned. The kernel's code cannot be read, so only `function_of` an address tells.
pub(crate) fn of_precise(
    ip: u64,
    chain: &[u64],
    mut function_of: impl FnMut(u64) -> Option<u64>,
) -> Callers<'_> {
    let from = |first: usize, is_unsure| Callers {
        addresses: chain.get(first..).unwrap_or_default(),
        is_unsure,
    };
    let Some(&interrupt) = chain.first() else {
        return from(0, true);
    };
    let Some(own) = (interrupt != ip).then(|| function_of(ip)).flatten() else {
        return from(1, false);
    };
    let mut entries = chain.iter().take(MAX_NEW_FRAMES).enumerate();
    let is_own = |(depth, &address): (usize, &u64)| {
        function_of(address.wrapping_sub((depth > 0).into())) == Some(own)
    };
    match entries.position(is_own) {
        Some(depth) => from(depth + 1, false),
        // A tail call.
        None if function_of(interrupt) == Some(interrupt) => from(1, false),
        None => from(0, true),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Functions start at each hundred.
    fn callers(ip: u64, chain: &[u64]) -> (&[u64], bool) {
        let found = of_precise(ip, chain, |address| Some(address / 100 * 100));
        (found.addresses, found.is_unsure)
    }

    #[test]
    fn the_callers_are_those_of_the_sampled_function() {
        assert_eq!(callers(110, &[115, 250]), (&[250][..], false));
        let (call, last_call) = ([300, 115, 250], [300, 200, 450]);
        assert_eq!(callers(110, &call), (&[250][..], false));
        assert_eq!(callers(195, &last_call), (&[450][..], false));
        let (tail_call, returned) = ([300, 250], [250, 450]);
        assert_eq!(callers(110, &tail_call), (&[250][..], false));
        assert_eq!(callers(110, &returned), (&[250, 450][..], true));
        assert_eq!(callers(110, &[]), (&[][..], true));
    }
}
